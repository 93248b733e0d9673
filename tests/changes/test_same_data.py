"""The predicate that every repair and saving has to meet."""

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.tables import op, read, send, table, wait
from tallyproof.changes.same_data import data_difference
from tallyproof.load import load


def write(buffer, **keys):
    return op("write", buffer=buffer, **keys)


def one(*steps, **keys):
    return table({"a": {"steps": list(steps), **keys}, "b": {}}, format=2)


STAGE = op("compute", hook="f", inputs=["x"], outputs=["y"])
ADD = write("x", accumulate=True)
LOW, HIGH = {"range": [0, 8]}, {"range": [8, 16]}
SLOTS = [write("x", slot=0, bytes=8), read("x")], [write("x", slot=8, bytes=8), read("x")]

SAME = {
    "other synchronisation": (
        one([send("b", "n", "x"), wait("n", at="b")]),
        one([send("b", "m", "x", ordered=True, fence=True), op("quiet"), send("b", "k")]),
    ),
    "a send after a later read": (
        one([write("x"), send("b", None, "y"), read("x")]),
        one([write("x"), read("x"), send("b", None, "y")]),
    ),
    "two copies": (
        one([write("x"), read("x", lag=1)]),
        one([write("p"), read("q", lag=1)], [write("q"), read("p", lag=1)]),
    ),
    "two copies of a sum": (
        one([ADD, read("x"), op("clear", buffer="x")]),
        one(*([write(it, accumulate=True), read(it), op("clear", buffer=it)] for it in "pq")),
    ),
    "one buffer for two uses": (
        one([write("x"), read("x"), write("y"), read("y")]),
        one([write("x"), read("x"), write("x", version=1), read("x", version=1)]),
    ),
    "a longer buffer under a shorter": (
        one([write("x"), read("x"), write("y", **LOW), read("y")]),
        one([write("x"), read("x"), write("x", version=1, **LOW), read("x", version=1)]),
    ),
}

DIFFERENT = {
    "a read is gone": ("is gone", one([write("x"), read("x")]), one([write("x")])),
    "a write is new": ("is new", one([write("x")]), one([write("x"), write("y")])),
    "fewer packets": (
        "is gone",
        one([send("b", None, "x", packets=2)]),
        one([send("b", None, "x")]),
    ),
    "another receiver": ("is gone", one([send("b", None, "x")]), one([send("a", None, "x")])),
    "bytes with no buffer": ("is gone", one([send("b", "n", bytes=8)]), one([send("b", "n")])),
    "another step": ("is gone", one([write("x")], [op("quiet")]), one([op("quiet")], [write("x")])),
    "another lag": (
        "other data",
        one([write("x"), read("x")]),
        one([write("x"), read("x", lag=1)]),
    ),
    "another version": (
        "other data",
        one([write("x"), write("x", version=1), read("x", version=1)]),
        one([write("x"), write("x", version=1), read("x")]),
    ),
    "another buffer": (
        "other data",
        one([write("x"), write("y", bytes=1), read("x")]),
        one([write("x"), write("y", bytes=1), read("y")]),
    ),
    "two live buffers as one": (
        "other data",
        one([write("x"), write("y"), read("x"), read("y")]),
        one([write("x"), write("x", version=1), read("x", version=1), read("x", version=1)]),
    ),
    "two copies of a running sum": (
        "other data",
        one([ADD, read("x")]),
        one(*([write(it, accumulate=True), read(it)] for it in "pq")),
    ),
    "two copies of a buffer that is filled by halves": (
        "other data",
        one([write("x", **LOW), read("x")], [write("x", **HIGH), read("x")]),
        one([write("p", **LOW), read("p")], [write("q", **HIGH), read("q")]),
    ),
    "the same by slots": (
        "other data",
        one(*SLOTS),
        one(SLOTS[0], [it | {"buffer": "q"} for it in SLOTS[1]]),
    ),
    "a clear of another buffer in between": (
        "other data",
        one([write("x"), write("y"), op("clear", buffer="y"), read("x", version=1)]),
        one([write("x"), write("y"), op("clear", buffer="x"), read("x", version=1)]),
    ),
    "another type of sum": (
        "other data",
        one([ADD, read("x")]),
        one([ADD, read("x")], types={"x": "float32"}),
    ),
    "another constant": (
        "constant",
        one([read("x")], constants=["x", "y"]),
        one([read("y")], constants=["x", "y"]),
    ),
    "a send ahead of a read": (
        "moved ahead",
        one([write("x"), read("x"), send("b", None, "y")]),
        one([write("x"), send("b", None, "y"), read("x")]),
    ),
    "another input": (
        "inputs or outputs",
        one([write("x"), write("z"), read("x"), read("z"), STAGE, write("y")]),
        one([write("x"), write("z"), read("x"), read("z"), STAGE | {"inputs": ["z"]}, write("y")]),
    ),
    "a collective is gone": (
        "collectives",
        one([write("x")], collectives=[{"name": "sum", "steps": [0], "input": "x"}]),
        one([write("x")]),
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_the_data_is_the_same(name):
    assert data_difference(*SAME[name]) is None


@pytest.mark.parametrize("name", DIFFERENT)
def test_the_data_differs(name):
    words, before, after = DIFFERENT[name]
    assert words in data_difference(before, after)


def test_a_table_has_its_own_data():
    tables = [load(case.path) for case in LITMUS + LITMUS_2]
    assert [data_difference(it, it) for it in tables] == [None] * len(tables)


@pytest.mark.parametrize(("size", "droppable"), [(0, True), (8, False)])
def test_only_a_barrier_that_carries_nothing_may_go(size, droppable):
    member = {"name": "all", "steps": [0], "input": "all.here", "output": "all.here"}
    before = one(
        [write("x"), write("all.here", bytes=size), read("all.here")], collectives=[member]
    )
    assert (data_difference(before, one([write("x")])) is None) == droppable
