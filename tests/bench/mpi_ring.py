"""Times the generated C on MPI, in both modes, against plain two-sided MPI, on one ring exchange.

In a step each rank sends positions to both neighbours, uses theirs, and does the same with forces.
The three run by turns and must compute the same value. A run's figure is the time of a step in its
median block of 100 steps. The table has the medians of those, and of the ratios within each turn,
since a machine's speed may change between turns. It needs an idle core for each rank.

    python tests/bench/mpi_ring.py [--ranks 2] [--bytes 8 256 4096] [--steps 10000] [--runs 15]
"""

import argparse
import json
import operator
import statistics
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from support.programs import MPI_ENVIRONMENT  # noqa: E402
from tallyproof.base.process import run_tool  # noqa: E402


def ring_table(nodes, size):
    def step(node):
        for last, buffer in enumerate(["positions", "forces"]):
            for side in -1, 1:
                to = f"node{(node + side) % nodes}"
                payload = {"bytes": size, "hook": "fill"}
                yield {"op": "send", "to": to, "buffer": buffer, "counter": buffer, **payload}
            yield {"op": "wait", "counter": buffer, "count": 2}
            yield {"op": "read", "buffer": buffer}
            yield {"op": "compute", "hook": "use", "inputs": [buffer], "args": [last]}

    files = {name: (HERE / name).read_text() for name in ["mpi_ring_kernel.c", "mpi_ring.h"]}
    return {
        "format": 1,
        "kernel": {"files": files, "sources": ["mpi_ring_kernel.c"]},
        "clients": {f"node{node}": {"steps": [list(step(node))]} for node in range(nodes)},
    }


def call(*command):
    done = run_tool(list(map(str, command)), env=MPI_ENVIRONMENT, timeout=900)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def measure(folder, size, options):
    """Each run's time in direct mode, over channels, and of the plain program."""
    table, out = folder / "ring.json", folder / "generated"
    table.write_text(json.dumps(ring_table(options.ranks, size)))
    call(Path(sys.executable).with_name("tallyproof"), "generate", table, "--out", out)
    call("make", "-C", out, "schedule-mpi")
    commands = [
        [out / "schedule-mpi", "--steps", options.steps, "--mode", "direct"],
        [out / "schedule-mpi", "--steps", options.steps, "--mode", "channels"],
        [folder / "plain", options.steps, size],
    ]
    values, times = set(), [[] for _ in commands]
    for _ in range(options.runs):
        for command, runs in zip(commands, times, strict=True):
            value, *blocks = call("mpirun", "-n", options.ranks, *command).split()
            values.add(value)
            runs.append(statistics.median(map(float, blocks)))
    if len(values) != 1:
        sys.exit(f"the programs disagree: {sorted(values)}")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--bytes", type=int, nargs="+", default=[8, 256, 4096])
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    if options.steps <= 100 or any(size < 8 or size % 8 for size in options.bytes):
        parser.error("--steps must be over 100, and --bytes positive multiples of 8")
    print("| bytes | direct, µs | channels, µs | two-sided, µs | direct, ratio | channels, ratio |")
    print("|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call("mpicc", "-std=c11", "-O2", "-o", folder / "plain", HERE / "mpi_ring_plain.c")
        for size in options.bytes:
            *modes, plain = measure(folder, size, options)
            ratios = [map(operator.truediv, mode, plain) for mode in modes]
            figures = map(statistics.median, [*modes, plain, *ratios])
            print(f"| {size} |", *(f"{figure:.2f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
