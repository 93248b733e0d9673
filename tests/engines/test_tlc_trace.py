"""TLC follows a trace to its end, or to the very event at which the interpreter stops."""

import random

import pytest
from msgspec.structs import replace

from support.litmus import LITMUS, LITMUS_2
from support.programs import table_of
from support.traces import merged, walk
from tallyproof.engines.tlc_trace import MAX_ACTIONS, check_trace
from tallyproof.load import load
from tallyproof.machine.interpreter import Machine
from tallyproof.table.events import Event

FLAG = [
    Event("inject", "a", 0, 0),
    Event("inject", "a", 0, 1),
    Event("land", "a", 0, 0, "b"),
    Event("land", "a", 0, 1, "b"),
    Event("wait", "b", 0, 0),
    Event("read", "b", 0, 1),
]


def litmus(name):
    return load(next(case.path for case in LITMUS + LITMUS_2 if case.name == name))


@pytest.mark.parametrize(
    "name",
    [
        "migration",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("get-remote-event", "gather", "signal-step", "sentinel", "ring-buffer")
        ),
    ],
)
def test_accepts_an_execution(name):
    table = litmus(name)
    events = merged(walk(table, random.Random(1), 300))
    machine = Machine(table)
    for event in events:
        machine.apply(event)
    answer = check_trace(table, events)
    assert (answer.status, answer.index) == ("accepted", None)


def test_names_the_packet_that_overtakes():
    answer = check_trace(litmus("flag-ordered"), [*FLAG[:2], FLAG[3], FLAG[2], *FLAG[4:]])
    assert (answer.status, answer.index) == ("rejected", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("fence", [Event("inject", "a", 0, 0, count=2), FLAG[1], FLAG[3]]),
        ("quiet-other-client", [Event("inject", "a", 0, 0, count=2), Event("quiet", "a", 0, 1)]),
        ("signal-step", [FLAG[0], Event("await", "a", 0, 1)]),
    ],
)
def test_rejects_what_does_not_wait(name, events):
    answer = check_trace(litmus(name), events)
    assert (answer.status, answer.index) == ("rejected", len(events) - 1)


def test_a_violation_in_the_last_event_is_not_accepted():
    answer = check_trace(litmus("flag-unordered"), [*FLAG[:2], *FLAG[3:]])
    assert (answer.status, answer.index, answer.kind) == ("violated", 4, "premature-read")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "change"),
    [
        (0, {"client": 'no"one'}),
        (0, {"count": 2}),
        (3, {"step": 1}),  # a packet without payload still names its step
        (3, {"step": 2**40}),
        (4, {"event": "read"}),
        (5, {"op": 9}),
    ],
)
def test_rejects_an_event_that_is_slightly_off(index, change):
    events = [*FLAG]
    events[index] = replace(events[index], **change)
    answer = check_trace(litmus("flag-ordered"), events)
    assert (answer.status, answer.index) == ("rejected", index)


@pytest.mark.slow
def test_overflow_at_the_start_has_no_event():
    answer = check_trace(litmus("credits-narrow-counter"), [])
    assert (answer.status, answer.index, answer.kind) == ("violated", None, "counter-overflow")


def test_limits_give_unknown():
    table = litmus("flag-ordered")
    assert check_trace(table, FLAG, timeout=0.01).status == "unknown"
    assert check_trace(table, [replace(FLAG[0], count=MAX_ACTIONS + 1)]).status == "unknown"
    wait = {"op": "wait", "counter": "n", "count": 2**40}
    assert check_trace(table_of({"a": {"steps": [[wait]]}}), []).status == "unknown"
