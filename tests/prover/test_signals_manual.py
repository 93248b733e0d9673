"""What docs/semantics.md says of its example and of its encodings."""

import re

import pytest

from support.command import ROOT
from support.tables import op, read, send, table, wait
from tallyproof.check import check
from tallyproof.table.codec import parse_table

SECTION = (ROOT / "docs/semantics.md").read_text("utf-8").partition("A counter is not a flag")[2]
(BARRIER,) = re.findall(r"```json\n(.*?)```", SECTION, re.S)


def outcome(schedule):
    result = check(schedule, "static")
    return result.kind or result.verdict


def test_the_barrier():
    at_least = BARRIER.replace('"await",', '"await", "test": ">=",')
    assert outcome(parse_table(BARRIER.encode())) == "deadlock"
    assert outcome(parse_table(at_least.encode())) == "proved"


@pytest.mark.parametrize(("limits", "expected"), [({}, "proved"), ({"n": 1}, "counter-overflow")])
def test_a_limit_shows_that_a_sum_can_overshoot(limits, expected):
    clients = {
        own: {"limits": limits, "steps": [[send(other, "n"), wait("n")]]}
        for own, other in ("ab", "ba")
    }
    assert outcome(table(clients, format=2)) == expected


@pytest.mark.parametrize(("flushed", "expected"), [("b", "proved"), ("c", "premature-read")])
def test_a_flush_of_one_rank_completes_no_other(flushed, expected):
    flush = [send(flushed, "flushed", fence=True), wait("flushed", at=flushed)]
    clients = {
        "a": [send("b", buffer="x"), *flush, send("c", "go"), wait("ack")],
        "b": {},
        "c": [wait("go"), read("x", at="b"), send("a", "ack")],
    }
    assert outcome(table(clients, format=2)) == expected
    clients["a"][1:3] = [op("quiet")]
    assert outcome(table(clients, format=2)) == "proved"
