"""TLC, the streaming validator and the interpreter give one answer."""

import pytest

from support.litmus import LITMUS
from support.random_tables import random_table
from support.traces import interpret, outcome, samples, trace_text
from tallyproof.load import load
from tallyproof.trace.validate import validate


def compare(cases, path):
    for table, events in cases:
        expected, in_flight = interpret(table, events)
        path.write_bytes(trace_text(events, in_flight))
        for engine in ("tlc", "stream"):
            result = validate(table, path, engine)
            assert (result.engine, outcome(result)) == (engine, expected), result.message
            if result.verdict == "valid":
                assert result.evidence == ("tlc" if engine == "tlc" else "coq",)


def one_of_each_outcome(tries):
    """A litmus trace for every verdict, and for every kind of violation."""
    found = {}
    for seed, case in enumerate(LITMUS):
        table = load(case.path)
        for events in samples(table, seed, tries):
            (verdict, _, kind), _ = interpret(table, events)
            found[kind or verdict] = table, events
    return found


@pytest.mark.slow
def test_on_a_good_and_a_corrupted_trace(tmp_path):
    found = one_of_each_outcome(2)
    compare([found["valid"], found["rejected"]], tmp_path / "trace")


@pytest.mark.slow
def test_on_every_kind_of_violation(tmp_path):
    found = one_of_each_outcome(20)
    assert len(found) == 8
    compare(found.values(), tmp_path / "trace")


@pytest.mark.slow
def test_on_random_tables(tmp_path):
    tables = {seed: random_table(seed, fifos=seed % 2 == 0) for seed in range(10)}
    cases = [(t, events) for seed, t in tables.items() for events in samples(t, seed, 2)]
    compare(cases, tmp_path / "trace")


@pytest.mark.slow
def test_on_format_2(tmp_path):
    tables = {seed: random_table(seed, format=2) for seed in range(3)}
    cases = [(t, events) for seed, t in tables.items() for events in samples(t, seed, 2)]
    compare(cases, tmp_path / "trace")
