"""The interpreter: what it refuses, and its verdicts under exhaustive search."""

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.tables import op, read, send, table, wait
from tallyproof.counterexample import confirm
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.machine.interpreter import Machine, NotEnabled
from tallyproof.table.events import Event, Repeat, Run

UNBOUNDED = {"bystander-runs-on"}  # its free client drifts for ever
FINITE = [litmus for litmus in LITMUS + LITMUS_2 if litmus.name not in UNBOUNDED]


@pytest.mark.parametrize("litmus", FINITE, ids=lambda litmus: litmus.name)
def test_exhaustive_search_gives_the_litmus_verdict(litmus):
    found = explore(load(litmus.path), 4_000)
    if litmus.verdict == "proved":
        assert found.exhausted and found.kind is None
    else:
        assert found.kind in litmus.kinds
        assert confirm(load(litmus.path), found.trace).kind == found.kind


def test_a_bounded_search_is_not_exhausted():
    gather = next(litmus for litmus in LITMUS if litmus.name == "gather")
    assert not explore(load(gather.path), 5).exhausted


LANE = {
    "a": [op("post", to="b", buffer="m", max=2, ordered=True), send("b", "n", ordered=True)],
    "b": {"fifo": 1, "steps": [[wait("n"), op("drain")]]},
}
POSTED = [Event("choose", "a", 0, 0, count=2), Event("inject", "a", 0, 0, count=2)]


@pytest.mark.parametrize(
    ("backpressure", "events", "reason"),
    [
        ("pair", [Event("wait", "b", 0, 0)], "0 of 1 counts"),
        ("pair", [Event("inject", "a", 0, 1)], "the client is at"),
        ("pair", [Event("choose", "a", 0, 0, count=3)], "at most 2"),
        ("pair", [Event("land", "a", 0, 1, "b")], "no such packet"),
        ("pair", [*POSTED, Event("inject", "a", 0, 1), Event("land", "a", 0, 1, "b")], "overtake"),
        ("pair", [*POSTED, Event("enqueue", "a", 0, 0, "b", 2)], "full"),
        ("pair", [*POSTED, *(Event(a, "a", 0, 0, "b") for a in ("enqueue", "pop"))], "not polling"),
        (
            "network",
            [*POSTED, Event("enqueue", "a", 0, 0, "b", 2), Event("inject", "a", 0, 1)],
            "jam",
        ),
    ],
)
def test_actions_that_are_not_enabled(backpressure, events, reason):
    machine = Machine(table(LANE, backpressure=backpressure))
    for event in events[:-1]:
        machine.apply(event)
    assert events[-1] not in machine.enabled()
    with pytest.raises(NotEnabled, match=reason):
        machine.apply(events[-1])


PING = {"a": [send("b", "n", "x"), wait("ack")], "b": [wait("n"), read("x"), send("a", "ack")]}
ROUND = [Run("a", 1), Run("b", 3), Run("a", 1)]


@pytest.mark.parametrize(
    "moves", [[], ROUND, [Repeat(10**15, ROUND)], [Run("b", 1)], [Run("z", 1)]]
)
def test_no_trace_of_a_safe_table_is_confirmed(moves):
    assert confirm(table(PING), moves).verdict == "unknown"


def test_a_skipped_loop_stops_at_the_very_pass_that_overflows():
    leaky = table({**PING, "a": [send("b", "n", "x", packets=3), wait("ack")]}, counter_bits=40)
    last_safe = (2**40 - 1 - 3) // 2 + 1  # pass k peaks at 2 (k - 1) + 3
    result = confirm(leaky, [Repeat(2**50, ROUND)])
    assert (result.kind, result.chain[-1].step) == ("counter-overflow", last_safe)
