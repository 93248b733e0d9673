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
ONE_STEP = "--set", "migration_interval=1", "--set", "long_range_interval=1"  # so nothing repeats


def main(old, out):
    subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, old], check=True)
    subprocess.run(["git", "-C", old, "checkout", "-q", RELEASE], check=True)
    for checkout in old, ROOT:  # compiles what each of them caches
        subprocess.run([sys.executable, "-m", "compileall", "-q", checkout / "checker"], check=True)
        for fault in "none", "late-clear":
            measured("check", DHFR, "--set", f"fault={fault}", checkout=checkout)
        measured("report", DHFR, "--set", "torus=6x6x6", "--out", out, checkout=checkout)
        out.unlink()
    print(f"| command | {RELEASE}, s | now, s | ratio | {RELEASE}, MB | now, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, times, *command in (
        ("a litmus table", 9, "check", "tests/litmus/migration.json"),
        ("512 nodes", 5, "check", DHFR),
        ("512 nodes, `fault=late-clear`", 5, "check", DHFR, "--set", "fault=late-clear"),
        ("512 nodes, a round of one step", 3, "check", DHFR, *ONE_STEP),
        ("512 nodes, `generate`", 1, "generate", DHFR, "--out", out),
        ("512 nodes, `report`", 1, "report", DHFR, "--out", out / "review.html"),
        ("4,096 nodes, `--no-coq`", 1, "check", "models/anton/dhfr-4096.toml", "--no-coq"),
    ):
        runs = {old: [], ROOT: []}
        for checkout in [old, ROOT] * times:
            out.mkdir()
            runs[checkout].append(measured(*command, checkout=checkout))
            shutil.rmtree(out)
        then, now = (sorted(its)[times // 2] for its in runs.values())
        assert then.exit_code == now.exit_code == ("fault" in name), runs
        seconds = f"{then.seconds:.2f} | {now.seconds:.2f} | {now.seconds / then.seconds:.2f}"
        print(f"| {name} | {seconds} | {then.megabytes:,.0f} | {now.megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "released"), Path(scratch, "out"))
