"""Events a second, and memory, of the streaming validator as its trace grows.

    .venv/bin/python tests/bench/validate.py [FILE] [--set KEY=VALUE] [--steps N ...]

The model's C is generated, built and run in the simulator. Each trace is then given to
`tallyproof validate --engine stream`, and that whole process is measured, start-up included.
Its time is that of Python and the validator together, and its memory that of the larger.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tallyproof.resources import bundled

TALLYPROOF = Path(sys.executable).with_name("tallyproof")
LEAST_RATE = 300_000
MOST_GROWTH = 1.1


def measure(command):
    """The events accepted, the seconds of CPU, and the peak memory in MB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        result = json.loads(child.stdout.read())
        _, _, usage = os.wait4(child.pid, 0)
    if result["verdict"] != "valid":
        sys.exit(result["message"])
    return result["events"], usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", default=bundled("models") / "anton" / "small.toml")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--steps", nargs="+", type=int, default=[64, 512, 4096])
    options = parser.parse_args()
    model = [options.file, *(f"--set={setting}" for setting in options.set)]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, trace = Path(scratch, "c"), Path(scratch, "trace.jsonl")
        generate = [TALLYPROOF, "generate", *model, "--unchecked", "--out", folder]
        subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
        # With no kernel the atoms stand still, so a run can be of any length.
        subprocess.run(["make", "-s", "-C", folder, "KERNEL=kernel/empty.c"], check=True)
        print(
            "| steps | events | CPU, s | events a second | peak memory, MB |\n" + "|---" * 5 + "|"
        )
        for steps in options.steps:
            run = [folder / "schedule", "--steps", str(steps), "--seed", "1", "--trace", trace]
            subprocess.run(run, check=True, capture_output=True)
            validate = [TALLYPROOF, "validate", *model, trace, "--engine", "stream", "--json"]
            if not rows:
                measure(validate)  # the first use may compile the validator
            events, seconds, memory = measure(validate)
            rows.append((events / seconds, memory))
            print(f"| {steps:,} | {events:,} | {seconds:.1f} | {rows[-1][0]:,.0f} | {memory:.0f} |")
    rate, growth = rows[-1][0], rows[-1][1] / rows[0][1]
    print(f"\nMemory for the longest trace is {growth:.2f} times that for the shortest.")
    if rate < LEAST_RATE or growth > MOST_GROWTH:
        sys.exit(
            f"wanted {LEAST_RATE:,} events a second, in at most {MOST_GROWTH} times the memory"
        )


if __name__ == "__main__":
    main()
