"""The time of each later stage on 512 nodes. Arguments are KEY=VALUE, such as structure=FILE."""

import filecmp
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("tallyproof")
DHFR = Path(__file__).parents[2] / "models/anton/dhfr.toml"


def timed(name, *command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"| {name} | {time.perf_counter() - started:.0f} |", flush=True)


def main(out, settings):
    model = [DHFR, *(word for setting in settings for word in ("--set", setting))]
    print("| stage | seconds |\n|---|---|")
    timed(
        "`generate --no-images`, with the proof and the hardware tables",
        PROGRAM,
        "generate",
        *model,
        "--no-images",
        "--out",
        out,
    )
    timed("building its C", "make", "-s", "-C", out)
    steps = "--steps", "16", "--seed", "1"
    timed("16 steps in the simulator", out / "schedule", *steps, "--", out / "parallel")
    subprocess.run(["make", "-s", "-C", out, "serial"], check=True)
    timed("16 steps of the serial program", out / "serial", "16", out / "expected")
    if not filecmp.cmp(out / "parallel", out / "expected", shallow=False):
        sys.exit("the two programs differ")
    timed("`report`", PROGRAM, "report", *model, "--out", out / "review.html")
    timed("`mutate`, at 4×4×4", PROGRAM, "mutate", *model, "--set", "torus=4x4x4")
    print(f"\nThe page has {(out / 'review.html').stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "dhfr"), sys.argv[1:])
