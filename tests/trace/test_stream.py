"""The streaming validator against the interpreter."""

import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.random_tables import random_table
from support.traces import interpret, outcome, samples, trace_text
from tallyproof.errors import ToolError
from tallyproof.load import load
from tallyproof.table import Clear, Client, Compute, Drain, Post, Read, Send, Table, Wait, Write
from tallyproof.table.events import Event
from tallyproof.trace.stream import Stream
from tallyproof.verified import validator
from tallyproof.verified.install import compile_program, machine_sources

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
            assert result.evidence == ("coq",) * (result.verdict == "valid")
            seen[result.kind or result.verdict] += 1
    assert set(seen) == {"valid", "rejected", *KINDS}


def test_agrees_with_the_interpreter_on_litmus_tables():
    compare([load(case.path) for case in LITMUS + LITMUS_2], 20)


@pytest.mark.parametrize("tables", [150, pytest.param(400, marks=pytest.mark.slow)])
def test_agrees_with_the_interpreter_on_random_tables(tables):
    compare((random_table(seed, format=form) for seed in range(tables) for form in (1, 2)), 10)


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
    events += [Event("land", "a", t, 0, "b", 2**53) for t in range(600)]
    stream = flood(2**53, counter_bits=100)
    assert stream.validate([trace_text(events[:1100])], "t").verdict == "valid"
    assert stream.validate([trace_text(events)], "t").verdict == "unknown"


def test_a_count_of_messages_costs_no_more_than_one():
    many = 2**50
    clients = {"a": Client(steps=[[Post(to="a", buffer="m", max=many), Drain()]], fifo=many)}
    events = [Event(action, "a", 0, 0, count=many) for action in ("choose", "inject")]
    events += [Event(action, "a", 0, 0, "a", many) for action in ("enqueue", "pop")]
    text = trace_text([*events, Event("drain", "a", 0, 1)], 0)
    assert Stream(Table(format=1, clients=clients)).validate([text], "t").steps == 1


@pytest.mark.parametrize(("client", "step", "op"), [("a", 2**53, 0), ("a", 0, 1024), ("b", 0, 0)])
def test_an_operation_that_does_not_exist_is_rejected(client, step, op):
    clients = {"a": Client(steps=[[Compute()] * 1024]), "b": Client()}
    text = trace_text([Event("compute", client, step, op)])
    result = Stream(Table(format=1, clients=clients)).validate([text], "t")
    assert outcome(result) == ("rejected", 2, None)
    assert result.message.endswith("the table has no such operation")


def test_a_timeout_gives_unknown():
    text = trace_text([Event("inject", "a", 0, 0)])
    assert flood(1).validate([text], "t", timeout=0).verdict == "unknown"


def test_start_counts_can_overflow_before_any_event():
    client = Client(steps=[[Wait(counter="n")]], start={"n": 2})
    stream = Stream(Table(format=1, counter_bits=1, clients={"a": client}))
    result = stream.validate([trace_text([Event("wait", "a", 0, 0)])], "t")
    assert outcome(result) == ("rejected", 1, "counter-overflow")


@pytest.mark.parametrize(
    ("script", "said"), [("echo oops >&2", "oops"), ("echo valid", "valid"), ("", "no output")]
)
def test_a_validator_that_dies_or_babbles_gives_no_verdict(script, said, tmp_path, monkeypatch):
    start = '{"size":0,"lines":0,"events":0,"last":0,"refusal":null}'
    (tmp_path / "validator").write_text(f"#!/bin/sh\necho '{start}'\n{script}\n")
    (tmp_path / "validator").chmod(0o755)
    monkeypatch.setattr(validator, "install_validator", lambda: tmp_path / "validator")
    with pytest.raises(ToolError, match=f"the verified validator failed: {said}"):
        flood(1).validate([trace_text([Event("inject", "a", 0, 0)])], "t")


def test_any_name_can_be_spelt_in_any_way():
    names = ["", " ", "0 a", *map(chr, [*range(32), 34, 47, 92, 127, 0xE9, 0x2028, 0x1F600])]
    stream = Stream(Table(format=1, clients={name: Client(steps=[[Compute()]]) for name in names}))
    text = trace_text([Event("compute", name, 0, 0) for name in names])
    for spelt in text, text.replace(b'"op"', b'"\\u006fp"'):
        assert stream.validate([spelt], "t").steps == 1


def test_the_hash_tables_are_coqs_dictionaries_or_refuse():
    sources = [machine_sources()[0].with_name("in_place.ml"), Path(__file__).with_name("dicts.ml")]
    assert subprocess.check_output([compile_program(sources)], text=True) == "agreed\n"


@pytest.mark.parametrize(
    ("first", "landed"),
    [(Write("x"), "a write of step 0"), (Clear("x", lag=1), "the clear of its initial contents")],
)
def test_a_lag_before_step_0_expects_the_initial_contents(first, landed):
    client = Client(steps=[[first, Read("x", lag=3), Write("x")]])
    events = [Event(type(first).__name__.lower(), "a", 0, 0), Event("read", "a", 0, 1)]
    result = Stream(Table(format=1, clients={"a": client})).validate([trace_text(events)], "t")
    assert result.message.endswith(f"should hold its initial contents, but {landed} has landed")
