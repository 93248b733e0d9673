"""Ill-formed tables are refused with their place and cause."""

import pytest

from support.tables import op, read, send, table, wait
from tallyproof.check import check, check_with_certificate
from tallyproof.check.stored import check_certificate
from tallyproof.errors import InputError
from tallyproof.table.codec import digest
from tallyproof.table.rules import check_rules

WRITE = op("write", buffer="x")
USE = op("compute", hook="use", inputs=["x"], line="model.py:9")
STORE, FLAGS = op("store", flag="f", value=1), {"f": {}}


def slot(at, size, **keys):
    return send("a", buffer="x", slot=at, bytes=size, **keys)


def flagged(*ops):
    return {"a": {"flags": FLAGS, "steps": [list(ops)]}}


@pytest.mark.parametrize(
    ("clients", "message"),
    [
        ({"a": [op("jump")]}, r"clients.a.steps\[0\]\[0\].op: Invalid value 'jump'"),
        ({"a": [wait("n", colour=1)]}, r"steps\[0\]\[0\]: .*unknown field `colour`"),
        ({"a": {"depth": 1}}, "clients.a: .*unknown field `depth`"),
        ({"a": [send("b")]}, r"steps\[0\]\[0\] \(send\): there is no client 'b'"),
        ({"a": [WRITE, read("x", at="m")]}, r"steps\[0\]\[1\] \(read\): there is no client 'm'"),
        ({"a": [send("a", source="x", from_="q")]}, "there is no client 'q'"),
        ({"a": [wait("n", 0)]}, r"count: Expected `int` >= 1"),
        ({"a": [wait("n", 1.5)]}, r"count: Expected `int`, got `float`"),
        ({"a": [wait("n", True)]}, r"count: Expected `int`, got `bool`"),
        ({"a": [read("x", lag=-1)]}, r"lag: Expected `int` >= 0"),
        ({"a": {"fifo": 0, "steps": [[WRITE]]}}, "clients.a.fifo"),
        ({"a": {"start": {"n": -1}, "steps": [[WRITE]]}}, "clients.a.start"),
        ({"a": [WRITE], "b": {"steps": [[WRITE], []]}}, "clients.b.steps: has 2 steps"),
        ({"a": [send([])]}, "`to` is empty"),
        ({"a": [send(["a", "a"])]}, "names a client twice"),
        ({"a": [], "b": {}}, "no client is active"),
        ({"a": [op("post", to="a", buffer="m")]}, "has no FIFO"),
        ({"a": [op("drain")]}, "has no FIFO"),
        ({"a": [wait("n", drain=True)]}, "has no FIFO"),
        ({"a": [op("reset", counter="n")]}, "only the one client that waits"),
        ({"a": [wait("n"), op("reset", counter="n")], "b": [wait("n", at="a")]}, "only the one"),
        ({"a": [send("a", lag=0)]}, "need a `source`"),
        ({"a": [send("a", done="d")]}, "need a `source`"),
        ({"a": [WRITE, read("y")]}, "nothing writes buffer 'y' at 'a' in step 0"),
        ({"a": {"steps": [[WRITE], [read("x")]]}}, "nothing writes buffer 'x' at 'a' in step 1"),
        ({"a": [op("clear", buffer="x")]}, "nothing writes buffer 'x'"),
        ({"a": [WRITE, send("a", buffer="x", accumulate=True)]}, "both plain and accumulating"),
        ({"a": [slot(0, 8)], "b": [slot(4, 8)]}, r"clients.b.* and that of clients.a.* at byte 4"),
        ({"a": [slot(0, 4, packets=3), WRITE | {"slot": 8, "bytes": 1}]}, "overlap at byte 8"),
        ({"a": [WRITE, USE]}, "model.py:9.*the proof does not cover input 'x' of hook 'use'"),
        ({"a": [WRITE, read("x"), send("a"), USE]}, "does not cover input 'x'"),
        ({"a": [read("x"), WRITE, USE]}, "does not cover input 'x'"),
        ({"a": [WRITE, read("x"), USE | {"inputs": ["x", "x"]}]}, "does not cover input 'x'"),
        ({"a": [WRITE, op("compute", hook="h", outputs=["x"])]}, "no later write .* 'x'"),
        ({"a": [WRITE | {"version": 1}]}, 'a version or a range needs "format": 2'),
        ({"a": [op("quiet")]}, 'needs "format": 2'),
        ({"a": [send("a", fence=True)]}, 'needs "format": 2'),
        (flagged(STORE), 'clients.a.flags: needs "format": 2'),
    ],
)
def test_refused(clients, message):
    with pytest.raises(InputError, match=message):
        check_rules(table(clients))


@pytest.mark.parametrize(
    ("clients", "message"),
    [
        ({"a": [STORE]}, "'a' declares no flag 'f'"),
        ({"a": [send("b", flag="f", value=1)], "b": {}}, "'b' declares no flag 'f'"),
        (flagged(op("await", flag="f", value=1)), "nothing stores in flag 'f' at 'a'"),
        (flagged(send("a", flag="f", value=1, packets=2)), "has one packet"),
        (flagged(send("a", flag="f")), "go together"),
        (flagged(WRITE, read("x"), STORE, USE), "does not cover input 'x'"),
        ({"a": {"constants": ["x"], "steps": [[WRITE]]}}, "'x' at 'a' is a constant"),
        ({"a": {"limits": {"n": 0}, "steps": [[WRITE]]}}, "clients.a.limits"),
        ({"a": [WRITE | {"range": [4, 4]}]}, r"range \[4, 4\) is empty"),
        ({"a": [WRITE | {"range": [0, 4], "bytes": 8}]}, "8 bytes from byte 0 on leave its range"),
        ({"a": [WRITE | {"version": 1}, read("x")]}, "nothing writes .* a version up to 0"),
        (
            {"a": [WRITE | {"range": [0, 4]}, read("x", range=[4, 8])]},
            r"nothing writes bytes \[4, 8\)",
        ),
        ({"a": [WRITE, WRITE | {"range": [0, 4]}]}, "overlapping plain writes of one version"),
        ({"a": [slot(0, 8, version=2), slot(4, 8, version=2)]}, "overlap at byte 4"),
        ({"a": [send("a", version=1)]}, "need a `buffer`"),
        ({"a": [send("a", source_range=[0, 1])]}, "need a `source`"),
    ],
)
def test_refused_in_format_2(clients, message):
    with pytest.raises(InputError, match=message):
        check_rules(table(clients, format=2))


@pytest.mark.parametrize(
    "ops",
    [
        [slot(0, 4, packets=2), slot(8, 8)],
        [slot(0, 8), slot(4, 8, version=1)],
        [WRITE | {"range": [0, 4]}, WRITE | {"range": [4, 8], "accumulate": True}],
        [WRITE, WRITE | {"accumulate": True, "version": 1}],
    ],
)
def test_writes_that_differ_in_place_or_version_are_no_rivals(ops):
    assert check_rules(table({"a": [*ops, read("x", version=1)]}, format=2)) == []


@pytest.mark.parametrize(("format_", "kept"), [(1, False), (2, True)])
def test_only_the_digest_of_format_2_leaves_out_lines_and_descriptions(format_, kept):
    def digest_of(write, **keys):
        return digest(table({"a": [write]}, format=format_, **keys))

    assert (digest_of(WRITE) == digest_of(WRITE | {"line": "m.py:1"})) == kept
    assert (digest_of(WRITE) == digest_of(WRITE, description="new")) == kept
    assert digest_of(WRITE) != digest_of(WRITE | {"bytes": 1})


def test_the_result_names_the_buffers_whose_slots_are_taken_to_be_disjoint():
    ops = [WRITE, WRITE, WRITE | {"buffer": "y"}, WRITE | {"buffer": "y", "version": 1}]
    result = check(table({"a": [*ops, read("x")]}, format=2), "static", certify=False)
    assert (result.verdict, result.disjoint_slots) == ("proved", ("x",))


def test_so_does_that_of_a_recheck():
    shared = table({"a": [WRITE, WRITE, read("x")]})
    certificate = check_with_certificate(shared, certify=False)[1]
    assert check_certificate(shared, certificate).disjoint_slots == ("x",)


def test_warnings():
    clients = {
        "a": {"start": {"spare": 1}, "steps": [[send(["a", "b"], "n", "sum", accumulate=True)]]},
        "b": {},
    }
    assert check_rules(table(clients)) == [
        "nobody waits on counter 'n' at 'a' (and at 1 more)",
        "nobody waits on counter 'spare' at 'a', which has a start value",
        "nobody reads buffer 'sum' at 'a' (and at 1 more)",
        "accumulator 'sum' at 'a' is never cleared or stored to (and at 1 more)",
    ]
    assert check_rules(table({"a": [WRITE, read("x")]})) == []
