"""The prover against exhaustive search. TALLYPROOF_RANDOM_TABLES sets how many in the slow test."""

import os
from collections import Counter

import pytest

from support.random_tables import random_table
from tallyproof import check as checking
from tallyproof.machine.explore import explore

MAX_STATES = 20_000
BATCH = 100
MANY = int(os.environ.get("TALLYPROOF_RANDOM_TABLES", "1200"))


def compare(seeds, format):
    """How often each pair of answers came up: (the prover's, the search's)."""
    tally = Counter()
    for seed in seeds:
        table = random_table(seed, format=format)
        result = checking.check(table, "static", certify=False)
        search = explore(table, MAX_STATES)
        searched = "violated" if search.kind else "proved" if search.exhausted else "unknown"
        assert {result.verdict, searched} != {"proved", "violated"}, seed
        if not any(client.fifo or client.flags for client in table.clients.values()):
            assert result.verdict != "unknown", seed
        tally[result.verdict, searched] += 1
    return tally


@pytest.fixture(autouse=True)
def prover_alone(monkeypatch):
    monkeypatch.setattr(checking, "SEARCHABLE_OPS", 0)


@pytest.mark.parametrize(
    "first",
    [
        pytest.param(first, marks=[pytest.mark.slow] if first >= 3 * BATCH else [])
        for first in range(0, MANY, BATCH)
    ],
)
@pytest.mark.parametrize("format", [1, 2])
def test_no_disagreement(first, format):
    tally = compare(range(first, first + BATCH), format)
    print(dict(tally))
    decided = tally["proved", "proved"], tally["violated", "violated"]
    assert min(decided) >= 0.25 * BATCH and sum(decided) >= 0.85 * BATCH
