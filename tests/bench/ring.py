"""Times one ring exchange, at growing sizes, through our prover, TLC and SPIN.

Each tool has a model of its own: ring_protocol.py, Ring.tla and ring.pml. A tool grows until it
gives no proof within the limit. Times are wall-clock; a run under 5 s is the median of three.

    python tests/bench/ring.py [--limit 60] [--plot ring.svg] [--json ring.json]
"""

import argparse
import gc
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tallyproof.base.limits import MAX_NODES
from tallyproof.base.process import run_tool
from tallyproof.check import check
from tallyproof.load import load_unchecked
from tallyproof.tools.tlc import find_jar, read_modules, run_tlc

HERE = Path(__file__).resolve().parent
SIZES = [*range(3, 13), *(4**k for k in range(2, 10) if 4**k <= MAX_NODES)]
COMPARED_AT = 6
IN_PROCESS = "tallyproof, in process"  # model to verdict, with Python started and modules imported
COMMAND = "tallyproof, whole command"
TLC = "TLC, whole command"
SPIN = "SPIN, whole command"  # generate, compile and search
SPIN_SEARCH = "SPIN, search alone"
PEERS = TLC, SPIN, SPIN_SEARCH


class Answer(NamedTuple):
    verdict: str  # proved, violated or unknown
    seconds: dict[str, float]  # by series
    states: int | None = None


def in_process(nodes, limit, needed=2):
    start = time.perf_counter()
    table = load_unchecked(
        HERE / "ring.toml", [f"torus=[{nodes}]", f"needed={needed}"]
    )  # as `check` does
    verdict = check(table, "static", certify=False, timeout=limit).verdict
    return Answer(verdict, {IN_PROCESS: time.perf_counter() - start})


def whole_command(nodes, limit, needed=2):
    command = [Path(sys.executable).with_name("tallyproof"), "check", HERE / "ring.toml"]
    command += ["--set", f"torus=[{nodes}]", "--set", f"needed={needed}", "--no-coq", "--json"]
    start = time.perf_counter()
    done = run_tool(command, timeout=limit)
    return Answer(json.loads(done.stdout)["verdict"], {COMMAND: time.perf_counter() - start})


def tlc(nodes, limit, needed=2):
    """Short runs are faster without the optimising compiler, and long ones on every core."""
    config = f"CONSTANTS N = {nodes} Needed = {needed}\nINIT Init\nNEXT Next\nINVARIANT Safe\n"
    short = nodes <= 4
    workers = 1 if short else os.cpu_count()
    modules = read_modules(HERE)
    start = time.perf_counter()
    outcome = run_tlc(modules, "Ring", config, timeout=limit, workers=workers, short=short)
    verdict = {"passed": "proved", "invariant": "violated"}.get(outcome.status, "unknown")
    return Answer(verdict, {TLC: time.perf_counter() - start}, outcome.distinct)


def spin(nodes, limit, needed=2):
    """The hash table, the stack and the compiler's effort grow with the ring."""
    bits = min(3 * nodes + 3, 28)
    flags = ["-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=16000"]
    commands = [
        ["spin", f"-DN={nodes}", f"-DNEEDED={needed}", "-a", "ring.pml"],
        ["cc", "-O0" if nodes <= 5 else "-O2", "-w", *flags, "-o", "pan", "pan.c"],
        ["./pan", "-n", f"-w{bits}", f"-m{min(2**bits, 10**8)}"],
    ]
    times = []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE / "ring.pml", folder)
        for command in commands:
            start = time.perf_counter()
            done = run_tool(command, cwd=Path(folder), timeout=limit - sum(times))
            times.append(time.perf_counter() - start)
            if done.returncode != 0:
                sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    seconds = {SPIN: sum(times), SPIN_SEARCH: times[-1]}
    if "assertion violated" in done.stdout:
        return Answer("violated", seconds)
    if "errors: 0" not in done.stdout or re.search("too small|not completed", done.stdout):
        return Answer("unknown", seconds)
    return Answer("proved", seconds, int(float(re.search(r"(\S+) states, stored", done.stdout)[1])))


def grow(tool, limit, largest):
    """Yield each size that `tool` proves, with its answer, until it raises `TimeoutExpired`."""
    for nodes in (size for size in SIZES if size <= largest):
        answers = [tool(nodes, limit)]
        if max(answers[0].seconds.values()) < 5:
            answers += [tool(nodes, limit) for _ in range(2)]
        seconds = {s: statistics.median(a.seconds[s] for a in answers) for s in answers[0].seconds}
        if max(seconds.values()) >= limit:
            raise subprocess.TimeoutExpired(tool.__name__, limit)
        for answer in answers:
            if answer.verdict == "violated":
                sys.exit(f"{tool.__name__} finds a violation in a ring of {nodes}")
            if answer.verdict != "proved":
                print(f"{tool.__name__} gives up on a ring of {nodes}", file=sys.stderr)
                return
        yield nodes, answers[0]._replace(seconds=seconds)


def report(times, states, late, limit):
    """Markdown tables of the times and of the ratios. The series in `late` ran out of time."""
    lines = [f"| nodes | peers' states | {' | '.join(times)} |", "|--:" * (len(times) + 2) + "|"]
    for nodes in sorted({nodes for series in times.values() for nodes in series}):
        cells = [f"{series[nodes]:.3g} s" if nodes in series else "" for series in times.values()]
        count = f"{states[nodes]:,}" if nodes in states else ""
        lines.append(f"| {nodes:,} | {count} | {' | '.join(cells)} |")
    largest = [f"{max(series):,}" if series else "none" for series in times.values()]
    lines += [f"| largest in {limit:g} s | | {' | '.join(largest)} |", ""]
    lines += [f"| at {COMPARED_AT} nodes | {IN_PROCESS} | {COMMAND} |", "|---|--:|--:|"]
    for peer in PEERS:
        floor = limit if peer in late else None
        cells = [_ratio(times[peer], times[ours], floor) for ours in (IN_PROCESS, COMMAND)]
        lines.append(f"| times as fast as {peer} | {' | '.join(cells)} |")
    return "\n".join(lines)


def _ratio(peer, ours, limit):
    """`limit` is given if the peer ran out of time, which bounds the ratio from below."""
    if COMPARED_AT in ours and COMPARED_AT in peer:
        return f"{peer[COMPARED_AT] / ours[COMPARED_AT]:,.1f}"
    if COMPARED_AT in ours and limit:
        return f"over {limit / ours[COMPARED_AT]:,.1f}"
    return "not measured"


def plot(times, limit, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    styles = ["C0o--", "C0o-", "C1s-", "C2^-", "C2^--"]
    for (name, series), style in zip(times.items(), styles, strict=True):
        axes.loglog(list(series), list(series.values()), style, label=name, markersize=4)
    axes.axhline(limit, color="grey", linestyle=":", label=f"limit, {limit:g} s")
    axes.set(xlabel="nodes on the ring", ylabel="seconds to a proof")
    figure.legend(loc="outside lower center", ncols=3, fontsize="small")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--limit", type=float, default=60, help="seconds for one answer")
    parser.add_argument("--largest", type=int, default=SIZES[-1], help="nodes to stop at")
    parser.add_argument("--plot", type=Path, help="an .svg or .png file")
    parser.add_argument("--json", type=Path, help="a file for the figures")
    options = parser.parse_args()
    gc.set_threshold(2_000_000)  # as the command does
    find_jar()  # so that no timed run fetches it
    times = {series: {} for series in (IN_PROCESS, COMMAND, *PEERS)}
    states, late = {}, set()
    for tool, whole in (in_process, IN_PROCESS), (whole_command, COMMAND), (tlc, TLC), (spin, SPIN):
        try:
            for nodes, answer in grow(tool, options.limit, options.largest):
                for series, seconds in answer.seconds.items():
                    times[series][nodes] = seconds
                    print(f"{series}: {nodes} nodes in {seconds:.3g} s", file=sys.stderr)
                if answer.states:
                    states.setdefault(nodes, answer.states)
        except subprocess.TimeoutExpired:
            late.add(whole)
    print(report(times, states, late, options.limit))
    if options.json:
        figures = {"format": 1, "limit": options.limit, "seconds": times, "states": states}
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    if options.plot:
        plot(times, options.limit, options.plot)


if __name__ == "__main__":
    main()
