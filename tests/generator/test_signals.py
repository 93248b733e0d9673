"""Flags, fences and quiets in the generated C, where they meet FIFOs and the end of a run."""

import pytest

from support.programs import (
    EVERY_TRANSPORT,
    build,
    check_against_interpreter,
    read_events,
    run,
    table_of,
)
from support.tables import document, op, read, send, wait


def table(clients, **keys):
    return table_of(document(clients)["clients"], format=2, **keys)


def runs(table, transport, folder, seeds=4):
    """What each run said, once its trace has been checked."""
    program, trace = build(table, folder, transport), folder / "trace"
    for seed in range(seeds if transport == "simulator" else 1):
        ranks = 3 if transport == "mpi" else None
        done = run(program, "--steps", 4, "--seed", seed, "--trace", trace, ranks=ranks)
        yield check_against_interpreter(table, done, trace), done.stderr


def flagged(ops, **flag):
    return {"flags": {"f": flag}, "steps": [ops]}


@pytest.mark.parametrize("transport", ["simulator", "threads"])
@pytest.mark.parametrize(
    ("stride", "stored", "awaited", "test", "said"),
    [
        (2, 1, 21, ">=", "ok: "),
        (2, 1, 20, "==", 'awaits 20 in f at "slow", which holds'),
        (0, 1, 2, ">=", 'awaits at least 2 in f at "slow", which holds 1'),
        (1, 9, 1, "==", 'awaits 1 in f at "slow", which holds 12'),
    ],
    ids=["in time", "steps over it", "stays short", "is past it"],
)
def test_a_storer_runs_on_only_if_its_values_can_help(
    transport, stride, stored, awaited, test, said, tmp_path
):
    clients = {
        "slow": flagged([op("await", flag="f", value=awaited, test=test)], stride=stride),
        "fast": [op("store", at="slow", flag="f", value=stored)],
    }
    for kind, text in runs(table(clients), transport, tmp_path):
        assert (kind, said in text) == ("ok" if said == "ok: " else "deadlock", True), text
    events, _ = read_events(tmp_path / "trace")
    assert any(event.step >= 4 for event in events) == (said == "ok: ")


BURST = op("post", to="b", buffer="m", max=9)


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
def test_a_fence_and_a_quiet_wait_for_messages_that_a_fifo_refuses(transport, tmp_path):
    """So does a quiet for a packet that a third process fetches."""
    get = send("b", buffer="x", source="k", from_="c")
    fenced = [BURST, get, send("b", flag="f", value=1, fence=True), wait("free")]
    quieted = [BURST, get, op("quiet"), send("b", flag="f", value=2), wait("free")]
    rest = [op("drain"), read("m"), read("x"), send("a", "free")]
    awaits = [[op("await", flag="f", value=value, drain=True), *rest] for value in (1, 2)]
    clients = {
        "a": {"steps": [fenced, quieted]},
        "b": {"fifo": 1, "flags": {"f": {}}, "steps": awaits},
        "c": {"constants": ["k"]},
    }
    kinds = {kind for kind, _ in runs(table(clients, backpressure="pair"), transport, tmp_path)}
    assert kinds == {"ok"}


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
def test_the_owner_of_a_fifo_runs_on_for_a_quiet(transport, tmp_path):
    """It pops only in step 7, and the run is of 4."""
    steps = [[op("compute")]] * 7 + [[op("drain")]]
    clients = {"a": {"steps": [[BURST, op("quiet")]] * 8}, "b": {"fifo": 1, "steps": steps}}
    kinds = {kind for kind, _ in runs(table(clients, backpressure="pair"), transport, tmp_path)}
    assert kinds == {"ok"}


@pytest.mark.parametrize(
    ("signal", "said"),
    [
        ([op("quiet"), send("b", flag="f", value=1)], "of its packets and messages to arrive"),
        ([send("b", flag="f", value=1, fence=True)], "awaits"),
        (
            [send("b", fence=True, ordered=True), send("b", flag="f", value=1, ordered=True)],
            "awaits",
        ),
    ],
    ids=["quiet", "fence", "ordered behind a fence"],
)
def test_a_signal_behind_a_fifo_that_is_never_popped_is_a_deadlock(signal, said, tmp_path):
    receiver = flagged([op("await", flag="f", value=1, test=">="), op("drain")], stride=1)
    clients = {"a": [BURST, *signal], "b": {"fifo": 1, **receiver}}
    found = runs(table(clients, backpressure="pair"), "simulator", tmp_path)
    assert any(kind == "deadlock" and said in text for kind, text in found)


def test_a_store_can_end_a_jam(tmp_path):
    owner = flagged([op("await", flag="f", value=9, test=">="), op("drain")], stride=1)
    clients = {
        "a": [BURST],
        "b": {"fifo": 1, **owner},
        "c": [op("store", at="b", flag="f", value=0)],
    }
    assert {kind for kind, _ in runs(table(clients), "simulator", tmp_path)} == {"ok"}


def test_values_never_wrap(tmp_path):
    ops = [op("store", flag="f", value=1), op("await", flag="f", value=1)]
    program = build(table({"a": flagged(ops, stride=2**53)}), tmp_path)
    assert run(program, "--steps", 1024).returncode == 0
    done = run(program, "--steps", 1025)
    assert (done.returncode, 'flag f at "a" outgrow 64-bit' in done.stderr) == (2, True)


def test_a_limit_may_be_above_the_width(tmp_path):
    client = {"start": {"n": 5}, "limits": {"n": 5}, "steps": [[wait("n"), send("a", "n")]]}
    found = runs(table({"a": client}, counter_bits=2), "simulator", tmp_path)
    assert {kind for kind, _ in found} == {"ok"}
