"""Pairing each access with its neighbours in time decides the same as pairing all of them."""

import random
from collections import Counter
from functools import partial

import pytest

from support.tables import read, send, table, wait
from tallyproof import check as checking
from tallyproof.errors import InputError
from tallyproof.prover import accesses, buffers


def busy_buffer(rng):
    """A leader lets two others use one buffer in turn, and may wait too late for one turn."""
    ops, period, reads = {name: [] for name in "lab"}, rng.randint(3, 7), rng.random() < 0.6
    start, tardy, turns = {}, rng.randrange(period), [[] for _ in range(period)]
    for version in range(period):
        who, kind = rng.choice("ab"), rng.choice(["add", "add", "put", *["read", "get"] * reads])
        keys = {"version": version, "accumulate": kind == "add"}
        done = f"done{version}"
        use = {
            "read": [read("x", at="m", version=version), send("m", done)],
            "get": [send("m", done, source="x", from_="m", source_version=version)],
        }.get(kind, [send("m", done, "x", **keys)])
        ops[who] += [wait(f"go{version}"), *use]
        later = version + rng.randrange(period) * (version == tardy)
        start[done] = later // period  # in the next round, by a credit
        turns[version].insert(0, send(who, f"go{version}"))
        turns[later % period].append(wait(done, at="m"))
    ops["l"] = [it for turn in turns for it in turn]
    return table(ops | {"m": {"start": start}}, format=2)


@pytest.mark.parametrize("tables", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_the_verdict_is_that_of_all_pairs(tables, monkeypatch):
    monkeypatch.setattr(checking, "SEARCHABLE_OPS", 0)
    rng, seen = random.Random(0), Counter()
    for schedule in (busy_buffer(rng) for _ in range(tables)):
        try:
            found = checking.check(schedule, "static", certify=False)
        except InputError:
            continue
        with monkeypatch.context() as patch:
            patch.setattr(buffers, "races", partial(accesses.races, all_pairs=True))
            assert checking.check(schedule, "static", certify=False).verdict == found.verdict
        seen[found.kind or found.verdict] += 1
    assert set(seen) == {"proved", "premature-read", "overwrite", "stale-write"}
