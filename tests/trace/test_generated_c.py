"""Traces of the small Anton model's C, as it ran and with one thing wrong."""

import pytest
from msgspec.structs import replace

from support.programs import build, needs_mpi, run
from support.traces import read_trace, trace_text
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.table import Read, Send, Wait
from tallyproof.trace.validate import validate

SMALL = bundled("models") / "anton" / "small.toml"


@pytest.fixture(scope="module")
def table():
    """With no kernel the posts choose by seed, so that even one round has many messages."""
    return replace(load(SMALL), kernel=None)


def record(table, folder, transport, rounds=1, ranks=None):
    program, path = build(table, folder, transport), folder / "trace.jsonl"
    steps = rounds * table.period
    done = run(program, "--steps", steps, "--seed", 1, "--trace", path, ranks=ranks)
    assert done.returncode == 0, done.stderr
    return path


@pytest.fixture(scope="module")
def round_trace(table, tmp_path_factory):
    return record(table, tmp_path_factory.mktemp("simulator"), "simulator")


def op_of(table, event):
    return table.clients[event.client].steps[event.step % table.period][event.op]


# Each edit returns the index of the event that must be rejected.


def remove_a_landing(table, events):
    """The last packet that one wait for a single step's counts needs."""
    for at, wait in enumerate(events):
        op = op_of(table, wait)
        if isinstance(op, Wait) and op.at is None and at > len(events) // 8:
            for before in range(at - 1, -1, -1):
                event = events[before]
                landing = event.event == "land" and event.to == wait.client
                if landing and op_of(table, event).counter == op.counter:
                    del events[before]
                    return at - 1
    raise AssertionError("no landing to remove")


def read_before_its_wait(table, events):
    last = {}
    for at, event in enumerate(events):
        if event.to is None:
            before = last.get(event.client)
            if before and isinstance(op_of(table, event), Read) and events[before].event == "wait":
                events.insert(before, events.pop(at))
                return before
            last[event.client] = at
    raise AssertionError("no read follows a wait")


def swap_ordered_packets(table, events):
    """A migration flag and the message that it must not overtake, both in flight at the time."""
    injected, last = {}, {}
    for at, event in enumerate(events):
        if event.event == "inject":
            injected[event.client, event.step, event.op] = at
        elif event.event in ("land", "enqueue") and op_of(table, event).ordered:
            before = last.get((event.client, event.to), 0)
            flag = isinstance(op_of(table, event), Send)
            if flag and injected[event.client, event.step, event.op] < before:
                events[before], events[at] = event, events[before]
                return before
            last[event.client, event.to] = at
    raise AssertionError("no two ordered packets were in flight together")


def test_tlc_accepts_a_whole_round_and_is_the_default(table, round_trace):
    result = validate(table, round_trace)
    assert (result.verdict, result.engine, result.steps) == ("valid", "tlc", table.period)
    assert result.events == len(round_trace.read_bytes().splitlines()) - 2


@pytest.mark.parametrize("engine", ["stream", pytest.param("tlc", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (remove_a_landing, "arrived"),
        (read_before_its_wait, "read, for"),
        (swap_ordered_packets, "overtake"),
    ],
)
def test_one_wrong_event_is_rejected_at_its_line(table, round_trace, edit, cause, engine, tmp_path):
    trace = read_trace(round_trace, table)
    index = edit(table, trace.events)
    (tmp_path / "edited").write_bytes(trace_text(trace.events, trace.in_flight))
    result = validate(table, tmp_path / "edited", engine)
    assert (result.verdict, result.engine, result.line) == ("rejected", engine, index + 2)
    assert cause in result.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("transport", "ranks"),
    [("simulator", None), ("threads", None), pytest.param("mpi", 4, marks=needs_mpi)],
)
@pytest.mark.parametrize("with_kernel", [False, True])
def test_long_traces_of_every_transport_are_valid(table, with_kernel, transport, ranks, tmp_path):
    table = load(SMALL) if with_kernel else table
    path = record(table, tmp_path, transport, rounds=3, ranks=ranks)
    result = validate(table, path)
    assert (result.verdict, result.engine, result.notes) == ("valid", "stream", ())
    assert result.steps == 3 * table.period
