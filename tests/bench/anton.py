"""Time and peak memory from model to verdict, each as a whole command."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measure import measured
from support.command import PROGRAM, ROOT

DHFR, LARGE = ROOT / "models/anton/dhfr.toml", ROOT / "models/anton/dhfr-4096.toml"
FAULTS = "short-count early-forces late-clear shared-fft-counter unordered-flag no-polling"


def measure(name, *arguments, times=1):
    run = measured("check", *arguments, "--json", times=times)
    print(f"| {name} | {run.outcome} | {run.seconds:.2f} | {run.megabytes:,.0f} |", flush=True)
    return run


def main():
    print("| check | outcome | seconds | MB |\n|---|---|---|---|")
    measure("a litmus table", ROOT / "tests/litmus/migration.json", times=9)
    small = measure("8×8×8, static prover", DHFR, "--no-coq", times=3)
    certified = measure("8×8×8, with the verified checker", DHFR)
    one_step = DHFR.with_name("dhfr-one-step.toml")
    measure("8×8×8 as one step with versions, static prover", one_step, "--no-coq", times=3)
    measure("8×8×8 as one step, with the verified checker", one_step)
    with tempfile.NamedTemporaryFile(suffix=".json") as table:
        subprocess.run([PROGRAM, "table", DHFR], stdout=table, check=True)
        size = os.path.getsize(table.name) / 1e6
        measure(f"8×8×8 from {size:.0f} MB of JSON, with the verified checker", table.name)
    for fault in FAULTS.split():
        measure(f"8×8×8, `fault={fault}`", DHFR, "--set", f"fault={fault}")
    large = measure("16×16×16, static prover", LARGE, "--no-coq")
    measure("16×16×16, with the verified checker", LARGE)
    sizes = [run.result["stats"]["operations"] for run in (small, large)]
    scale = sizes[1] / sizes[0]
    print(f"\nThe verified checker's part: {certified.result['stats']['coq_seconds']:.1f} s.")
    print(
        f"From {sizes[0]:,} to {sizes[1]:,} operations, time per operation changes by a factor of "
        f"{large.seconds / small.seconds / scale:.2f} and memory per operation by "
        f"{large.megabytes / small.megabytes / scale:.2f}."
    )


if __name__ == "__main__":
    main()
