"""On seeded random tables, exhaustive search agrees that what `fix` and `shrink` give is safe, and
a run shows that each read gets what it got. TALLYPROOF_RANDOM_CHANGES=1000 tries more."""

import os

import pytest

from support.dataflow import assert_same_data, numbered
from support.random_tables import random_table
from tallyproof.changes.fix import fix
from tallyproof.changes.shrink import shrink
from tallyproof.check import check
from tallyproof.machine.explore import explore

SEEDS = range(int(os.environ.get("TALLYPROOF_RANDOM_CHANGES", "24")))
STATES = 20_000


@pytest.mark.slow
@pytest.mark.parametrize("format", [1, 2])
def test_every_output_is_safe_and_keeps_the_data(format):
    outputs = exhausted = 0
    for seed in SEEDS:
        table = numbered(random_table(seed, format=format))
        verdict = check(table, "static", certify=False).verdict
        if verdict == "unknown":
            continue
        changed = fix(table)[1] if verdict == "violated" else [shrink(table)[1]]
        for output in changed:
            found = explore(output, STATES)
            assert found.kind is None, seed
            assert_same_data(table, output)
            outputs, exhausted = outputs + 1, exhausted + found.exhausted
    print(f"{outputs} outputs, {exhausted} exhausted")
    assert outputs >= len(SEEDS) and exhausted >= 0.7 * outputs
