"""The streaming validator against the interpreter."""

from collections import Counter

import pytest

from support.litmus import LITMUS
from support.random_tables import random_table
from support.traces import interpret, outcome, samples, trace_text
from tallyproof.errors import ToolError
from tallyproof.load import load
from tallyproof.table import Clear, Client, Read, Send, Table, Wait, Write
from tallyproof.table.events import Event
from tallyproof.trace.library import library
from tallyproof.trace.stream import Stream

KINDS = {"premature-read", "overwrite", "stale-write", "lost-count", "counter-overflow", "deadlock"}


def compare(tables, count):
    seen = Counter()
    for seed, table in enumerate(tables):
        stream = Stream(table)
        for events in samples(table, seed, count):
            expected, in_flight = interpret(table, events)
            result = stream.validate([trace_text(events, in_flight if seed % 2 else None)], "t")
            if expected[2] == "deadlock":
                assert in_flight is None  # so the last line is the last event's
            assert outcome(result) == expected, (seed, events)
            seen[result.kind or result.verdict] += 1
    assert set(seen) == {"valid", "rejected", *KINDS}


def test_agrees_with_the_interpreter_on_litmus_tables():
    compare([load(case.path) for case in LITMUS], 20)


@pytest.mark.parametrize("tables", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_agrees_with_the_interpreter_on_random_tables(tables):
    compare(map(random_table, range(tables)), 10)


def flood(packets, **keys):
    send, wait = Send(to="b", counter="n", packets=packets), Wait(counter="n", count=packets)
    clients = {"a": Client(steps=[[send]]), "b": Client(steps=[[wait]])}
    return Stream(Table(format=1, clients=clients, **keys))


def test_the_end_record_must_account_for_every_packet():
    events = [Event("inject", "a", 0, 0, count=3), Event("land", "a", 0, 0, "b")]
    assert flood(3).validate([trace_text(events, 2)], "t").verdict == "valid"
    assert outcome(flood(3).validate([trace_text(events, 1)], "t")) == ("rejected", 4, None)


def test_many_packets_in_flight_at_once():
    steps = range(5000)
    events = [Event("inject", "a", t, 0) for t in steps]
    events += [Event("land", "a", t, 0, "b") for t in reversed(steps)]
    events += [Event("wait", "b", t, 0) for t in steps]
    result = flood(1).validate([trace_text(events, 0)], "t")
    assert (result.verdict, result.events, result.steps) == ("valid", 15000, 5000)


def test_counts_too_large_to_hold_give_unknown():
    events = [Event("inject", "a", t, 0, count=2**53) for t in range(600)]
    stream = flood(2**53, counter_bits=100)
    assert stream.validate([trace_text(events[:500])], "t").verdict == "valid"
    assert stream.validate([trace_text(events)], "t").verdict == "unknown"


def test_a_timeout_gives_unknown():
    text = trace_text([Event("inject", "a", 0, 0)])
    assert flood(1).validate([text], "t", timeout=0).verdict == "unknown"


def test_start_counts_can_overflow_before_any_event():
    client = Client(steps=[[Wait(counter="n")]], start={"n": 2})
    stream = Stream(Table(format=1, counter_bits=1, clients={"a": client}))
    result = stream.validate([trace_text([Event("wait", "a", 0, 0)])], "t")
    assert outcome(result) == ("rejected", 1, "counter-overflow")


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_a_missing_or_failing_compiler_is_named(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("TALLYPROOF_CACHE", str(tmp_path))
    with pytest.raises(ToolError, match=compiler):
        library.__wrapped__()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("first", "landed"),
    [(Write("x"), "a write of step 0"), (Clear("x", lag=1), "the clear of its initial contents")],
)
def test_a_lag_before_step_0_expects_the_initial_contents(first, landed):
    client = Client(steps=[[first, Read("x", lag=3), Write("x")]])
    events = [Event(type(first).__name__.lower(), "a", 0, 0), Event("read", "a", 0, 1)]
    result = Stream(Table(format=1, clients={"a": client})).validate([trace_text(events)], "t")
    assert result.message.endswith(f"should hold its initial contents, but {landed} has landed")
