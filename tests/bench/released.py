"""This checkout beside the first release, by turns in one run."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measure import measured
from support.command import ROOT

RELEASE = "19c5d4e"
DHFR = "models/anton/dhfr.toml"


def main(old, out):
    subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, old], check=True)
    subprocess.run(["git", "-C", old, "checkout", "-q", RELEASE], check=True)
    for checkout in old, ROOT:  # compiles what each of them caches
        measured("check", DHFR, "--set", "torus=4x4x4", checkout=checkout)
    print(f"| command | {RELEASE}, s | now, s | ratio | {RELEASE}, MB | now, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, times, *command in (
        ("a litmus table", 9, "check", "tests/litmus/migration.json"),
        ("512 nodes", 3, "check", DHFR),
        ("512 nodes, `fault=late-clear`", 3, "check", DHFR, "--set", "fault=late-clear"),
        ("512 nodes, `generate`", 1, "generate", DHFR, "--out", out),
        ("512 nodes, `report`", 1, "report", DHFR, "--out", out / "review.html"),
        ("4,096 nodes, `--no-coq`", 1, "check", "models/anton/dhfr-4096.toml", "--no-coq"),
    ):
        runs = []
        for checkout in old, ROOT:
            out.mkdir()
            runs.append(measured(*command, times=times, checkout=checkout))
            shutil.rmtree(out)
        then, now = runs
        assert then.exit_code == now.exit_code == ("fault" in name), runs
        seconds = f"{then.seconds:.2f} | {now.seconds:.2f} | {now.seconds / then.seconds:.2f}"
        print(f"| {name} | {seconds} | {then.megabytes:,.0f} | {now.megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "released"), Path(scratch, "out"))
