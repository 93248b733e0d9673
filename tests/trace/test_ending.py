"""How a trace ends: in a deadlock, or too soon."""

import random
from collections import Counter

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.random_tables import random_table
from support.tables import op, send, table, wait
from support.traces import interpret, trace_text, walk
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.machine.deadlock import stuck_clients
from tallyproof.machine.interpreter import Machine
from tallyproof.table.events import Event
from tallyproof.trace import stream
from tallyproof.trace.doom import doomed_clients
from tallyproof.trace.validate import validate

ENGINES = ["stream", pytest.param("tlc", marks=pytest.mark.slow)]
BYSTANDER = [send("z", "n"), wait("n")]


@pytest.fixture
def verdict(tmp_path):
    def of(clients, events, engine="stream", steps=0, **keys):
        (tmp_path / "trace").write_bytes(trace_text(events))
        return validate(table(clients, **keys), tmp_path / "trace", engine, steps=steps)

    return of


@pytest.mark.parametrize("engine", ENGINES)
def test_a_packet_for_a_bystander_hides_no_deadlock(verdict, engine):
    clients = {"p": [wait("n"), send("q", "n")], "q": [wait("n"), send("p", "n")], "z": BYSTANDER}
    result = verdict(clients, [Event("inject", "z", 0, 0)], engine)
    assert (result.verdict, result.kind) == ("rejected", "deadlock")
    assert "'p' waiting" in result.message
    assert "2 clients can never go on" in result.message


@pytest.mark.parametrize(("count", "kind"), [(2, None), (3, "deadlock")])
def test_packets_in_flight_free_a_client_only_if_they_are_enough(verdict, count, kind):
    clients = {"p": [send("q", "n", packets=2), wait("n")], "q": [wait("n", count), send("p", "n")]}
    assert verdict(clients, [Event("inject", "p", 0, 0, count=2)]).kind == kind


@pytest.mark.parametrize(("count", "kind"), [(50, None), (51, "deadlock")])
def test_a_feeder_that_still_runs_frees_a_client_only_if_it_lasts(verdict, count, kind):
    clients = {
        "p": {"steps": [[wait("credit"), send("q", "n")]], "start": {"credit": 50}},
        "q": [wait("n", count), send("p", "credit", packets=count)],
        "z": BYSTANDER,
    }
    events = [Event("wait", "p", 0, 0), Event("inject", "p", 0, 1)]
    assert verdict(clients, events).kind == kind


def awaiting(value, test="=="):
    return op("await", flag="f", value=value, test=test)


@pytest.mark.parametrize("test", ["==", ">="])
@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize(("start", "kind"), [(0, "deadlock"), (1, None)])
def test_clients_that_await_each_other_s_flags_are_stuck(verdict, test, local, start, kind):
    def client(other, start):
        signal = (
            op("store", at=other, flag="f", value=1) if local else send(other, flag="f", value=1)
        )
        steps = [[op("compute"), awaiting(1, test), signal]]
        return {"flags": {"f": {"start": start}}, "steps": steps}

    clients = {"a": client("b", 0), "b": client("a", start)}
    assert verdict(clients, [Event("compute", "a", 0, 0)], format=2).kind == kind


@pytest.mark.parametrize(("value", "kind"), [(1, None), (2, None), (3, "deadlock")])
def test_any_value_in_flight_may_be_the_one_that_is_seen(verdict, value, kind):
    clients = {
        "p": [send("q", flag="f", value=1), send("q", flag="f", value=2), wait("n")],
        "q": {"flags": {"f": {}}, "steps": [[op("compute"), awaiting(value), send("p", "n")]]},
    }
    events = [Event("inject", "p", 0, 0), Event("inject", "p", 0, 1)]
    assert verdict(clients, events, format=2).kind == kind


def test_a_wait_too_long_to_look_ahead_to_is_no_deadlock(verdict):
    clients = {"p": [send("q", "n")], "q": [wait("n", 2**31)]}
    assert verdict(clients, [Event("inject", "p", 0, 0)]).verdict == "valid"


def test_a_client_that_would_be_stuck_only_later_is_not_stuck_yet(verdict):
    clients = {"p": [send("p", "n"), wait("n"), wait("never")]}
    events = [Event("inject", "p", 0, 0), Event("land", "p", 0, 0, "p"), Event("wait", "p", 0, 1)]
    assert [verdict(clients, events[:n]).kind for n in (1, 2, 3)] == [None, None, "deadlock"]


@pytest.mark.parametrize("backpressure", ["network", "pair"])
@pytest.mark.parametrize(("polls", "kind"), [(True, None), (False, "deadlock")])
def test_a_flag_behind_a_full_fifo_comes_only_if_that_is_polled(verdict, backpressure, polls, kind):
    clients = {
        "p": [op("post", to="q", buffer="m", max=3, ordered=True), send("q", "n", ordered=True)],
        "q": {"steps": [[wait("n", drain=polls), op("drain")]], "fifo": 1},
        "z": [op("compute")],
    }
    events = [Event("choose", "p", 0, 0, count=3), Event("inject", "p", 0, 0, count=3)]
    events += [Event("inject", "p", 0, 1), Event("enqueue", "p", 0, 0, "q")]
    events += [Event("enqueue", "p", 0, 0, "q")] * (backpressure == "network")
    assert verdict(clients, events, backpressure=backpressure).kind == kind


@pytest.mark.parametrize("engine", ENGINES)
def test_every_client_must_complete_the_steps_asked_for(verdict, engine):
    clients = {"fast": [op("compute")], "slow": [op("compute"), op("compute", line="m.py:7")]}
    events = [Event("compute", "fast", step, 0) for step in range(3)]
    events += [Event("compute", "slow", *at) for at in [(0, 0), (0, 1), (1, 0)]]
    assert verdict(clients, events, engine, steps=1).verdict == "valid"
    short = verdict(clients, events, engine, steps=2)
    assert (short.verdict, short.kind, short.steps, short.line) == ("rejected", None, 1, 7)
    assert "short of 2 steps: op 1 of 'slow' in step 1 (m.py:7)" in short.message


def test_negative_steps_are_an_error(verdict):
    with pytest.raises(InputError, match="steps must be at least 0"):
        verdict({"p": [op("compute")]}, [Event("compute", "p", 0, 0)], steps=-1)


def endings(tables):
    """Executions with no violation, each with its last state."""
    for seed, each in enumerate(tables):
        rng = random.Random(seed)
        for _ in range(4):
            events = walk(each, rng, rng.randint(1, 30))
            if interpret(each, events)[0][::2] in (("valid", None), ("rejected", "deadlock")):
                machine = Machine(each)
                for event in events:
                    machine.apply(event)
                yield each, events, machine


def test_the_streaming_validator_ends_in_the_state_of_the_interpreter(monkeypatch):
    monkeypatch.setattr(stream, "conclude", lambda engine, machine, *_: machine)
    seen = Counter()
    parts = "position", "left", "pending", "network", "lanes", "fifos", "jammed_by", "flags"
    for each, events, expected in endings(load(case.path) for case in LITMUS + LITMUS_2):
        found = stream.Stream(each).validate([trace_text(events)], "t")
        for part in parts:
            assert getattr(found, part) == getattr(expected, part), (part, events)
            seen[part] += bool(getattr(found, part))
    assert all(seen.values())


class Heedless(Machine):
    """Runs on through violations, as the definition of a deadlock does."""

    def _read(self, *_):
        pass

    _write = _read

    def _count(self, counter, count):
        for waiter in self.wiring.waiters.get(counter, ()):
            self.pending[waiter, counter] += count

    def complete(self, op):
        if op.resets:
            self.pending[op.client, (op.at, op.tally)] = 0
        super().complete(op)


def never_seen_to_move(machine, rng, tries):
    still = set(machine.position)
    for _ in range(tries):
        twin = machine.copy()
        twin.__class__ = Heedless
        for _ in range(300):
            if not still or not (enabled := twin.enabled()):
                break
            twin.apply(rng.choice(enabled))
            still = {
                client for client in still if twin.position[client] == machine.position[client]
            }
    return still


@pytest.mark.parametrize("tables", [200, pytest.param(2000, marks=pytest.mark.slow)])
def test_the_doomed_never_move_and_without_fifos_none_is_missed(tables):
    rng, seen = random.Random(0), Counter()
    for each, events, machine in endings(map(random_table, range(tables))):
        doomed, still = doomed_clients(machine), never_seen_to_move(machine, rng, 3)
        assert set(doomed) <= still, (each, events)
        if not any(client.fifo for client in each.clients.values()):
            assert bool(doomed) == bool(still), (each, events)
        seen[bool(doomed), bool(stuck_clients(machine))] += 1
    assert set(seen) == {(False, False), (True, False), (True, True)}


def test_those_doomed_by_flags_never_move():
    rng, awaits = random.Random(0), 0
    for each, events, machine in endings(random_table(seed, format=2) for seed in range(200)):
        if doomed := doomed_clients(machine):
            assert set(doomed) <= never_seen_to_move(machine, rng, 3), (each, events)
            awaits += not stuck_clients(machine) and any(
                machine.next_op(client).watched for client in doomed
            )
    assert awaits
