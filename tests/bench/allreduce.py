"""The ring all-reduce in place on 256 ranks: the time of each part, from model to verdict."""

import gc
import os
import time
from collections import Counter
from pathlib import Path

from tallyproof.check import check
from tallyproof.load import load_unchecked

MODEL = Path(__file__).parents[2] / "models/collectives/allreduce.toml"
PARTS = {
    "checking the table's form": "the rules of well-formed tables, and the digest",
    "running the verified checker": "the verified checker",
    "following the collectives' contributions": "following the contributions",
}


def cpu_seconds():
    return sum(os.times()[:4])  # with those of finished children


def main():
    gc.set_threshold(2_000_000)  # as the command does
    seconds, started = Counter(), time.perf_counter()
    part, since = "building the table, with its versions", cpu_seconds()

    def begin(stage):
        nonlocal part, since
        now = cpu_seconds()
        seconds[part] += now - since
        part, since = PARTS.get(stage, "the static prover"), now

    result = check(load_unchecked(MODEL, ["torus=256"]), progress=begin)
    begin(None)
    print("| part | CPU, s |\n|---|--:|")
    for name, spent in [*seconds.items(), ("in all", seconds.total())]:
        print(f"| {name} | {spent:.1f} |")
    print(
        f"\n{result.verdict} ({', '.join(result.evidence)}): {result.stats['operations']:,} "
        f"operations, in {time.perf_counter() - started:.1f} s by the clock."
    )


if __name__ == "__main__":
    main()
