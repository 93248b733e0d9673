"""What `fix` and `shrink` find, and how long they take. Arguments choose among the three parts."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.command import PROGRAM, ROOT
from support.wasteful import anton_with_acknowledgements

MODELS, ON_64_NODES = ROOT / "models", ("--set", "torus=4x4x4")
FAULTS = "short-count early-forces late-clear shared-fft-counter unordered-flag no-polling"
MACHINES = [
    ("anton/dhfr", "4x4x4"),
    ("anton/dhfr", "2x2x2"),
    ("desmond/dhfr", "4x4x4"),
    ("namd/small", "2x2x1"),
    ("qsnet/stencil", "2x2x2"),
    ("angara/desmos", "4x2x2x2"),
    ("gromacs/halo", "2x2x2"),
]
SAVINGS = "packets", "bytes", "counters", "FIFO entries", "bits", "µs", "minimal"


def timed(*arguments):
    """The answer, and the cells for its wall-clock and CPU seconds."""

    def clocks():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = clocks()
    done = subprocess.run([PROGRAM, *arguments, "--json"], check=True, capture_output=True)
    seconds = (f"{end - begin:.0f}" for begin, end in zip(started, clocks(), strict=True))
    return json.loads(done.stdout), *seconds


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells, "seconds", "CPU seconds")
    row(*["---"] * (len(cells) + 2))


def faults():
    heading("fault", "first repair", "adds")
    for fault in FAULTS.split():
        model = MODELS / "anton/dhfr.toml"
        answer, *seconds = timed("fix", model, *ON_64_NODES, "--set", f"fault={fault}")
        first = answer["repairs"][0]
        edits = "; ".join(f"{edit['where']}: {edit['change']}" for edit in first["edits"])
        adds = ", ".join(f"{key} {n:+,}" for key, n in first["cost"].items() if n)
        row(f"`{fault}`", edits, adds or "nothing", *seconds)


def shrunk(name, model, torus):
    answer, *seconds = timed("shrink", model, "--set", f"torus={torus}")
    before, after = (
        {key: f"{n:,.0f}" for key, n in it["cost"].items()} | {"µs": f"{it['latency_us']:,.1f}"}
        for it in (answer["before"], answer["after"])
    )
    keys = "packets", "bytes", "counters", "fifo_entries", "counter_bits", "µs"
    figures = (" → ".join(dict.fromkeys([before[key], after[key]])) for key in keys)
    row(name, torus, *figures, "yes" if answer["minimal"] else "not shown", *seconds)
    for made in answer["made"]:
        print(f"{made['where']}: {made['change']}", file=sys.stderr)


def machines():
    heading("model", "torus", *SAVINGS)
    for name, torus in MACHINES:
        shrunk(f"`{name}`", MODELS / f"{name}.toml", torus)


def acknowledgements():
    heading("model", "torus", *SAVINGS)
    with tempfile.TemporaryDirectory() as scratch:
        model = anton_with_acknowledgements(Path(scratch)) / "dhfr.toml"
        shrunk("`anton/dhfr`, acknowledged", model, "2x2x2")


if __name__ == "__main__":
    for part in faults, machines, acknowledgements:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
