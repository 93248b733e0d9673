"""Shapes that the litmus set lacks: huge numbers, unequal paces, and large irregular tables."""

import random

import pytest

from support.tables import op, read, send, table, wait
from tallyproof import check as checking
from tallyproof.check import check
from tallyproof.table.events import Repeat

HUGE = 10**12


@pytest.fixture(autouse=True)
def prover_alone(monkeypatch):
    monkeypatch.setattr(checking, "SEARCHABLE_OPS", 0)


def outcome(clients, **keys):
    result = check(table(clients, **keys), "static")
    return result.kind or result.verdict


def exchange(packets=1, count=1, **read_keys):
    return {
        "a": [send("b", "n", "x", packets=packets), wait("ack")],
        "b": [wait("n", count), read("x", **read_keys), send("a", "ack")],
    }


@pytest.mark.parametrize(
    ("clients", "bits", "expected"),
    [
        (exchange(HUGE, HUGE), 40, "proved"),
        (exchange(HUGE, HUGE), 39, "counter-overflow"),
        (exchange(HUGE, HUGE - 1), 64, "premature-read"),
        (exchange(HUGE, HUGE + 1), 64, "deadlock"),
        (exchange(lag=HUGE), 32, "overwrite"),
    ],
)
def test_huge_counts(clients, bits, expected):
    assert outcome(clients, counter_bits=bits) == expected


@pytest.mark.parametrize("bits", [8, 32, 64, 200])
def test_one_count_too_many_overflows_at_any_width(bits):
    clients = {"a": [send("b", "n", packets=2), wait("ack")], "b": [wait("n"), send("a", "ack")]}
    clients["a"].append(send("b", "go"))
    clients["b"].append(wait("go"))
    result = check(table(clients, counter_bits=bits), "static")
    assert result.kind == "counter-overflow"
    assert any(isinstance(move, Repeat) and move.times >= 2 ** (bits - 1) for move in result.trace)


def test_a_leak_of_a_trillion_credits_ends_in_deadlock():
    clients = {
        "a": {
            "start": {"credit": HUGE},
            "steps": [[wait("credit", 2), send("b", "n"), wait("ack")]],
        },
        "b": [wait("n"), send("a", "credit"), send("a", "ack")],
    }
    assert outcome(clients, counter_bits=64) == "deadlock"


@pytest.mark.parametrize(("bits", "expected"), [(41, "proved"), (40, "counter-overflow")])
def test_two_senders_with_a_trillion_credits(bits, expected):
    sender = {"start": {"credit": HUGE}, "steps": [[wait("credit"), send("c", "n")]]}
    clients = {"a": sender, "b": sender, "c": [wait("n", 2), send(["a", "b"], "credit")]}
    assert outcome(clients, counter_bits=bits) == expected


def half_speed(*consumer, **send_keys):
    return {
        "fast": {"start": {"go": 2}, "steps": [[wait("go"), send("slow", "n", **send_keys)]]},
        "slow": [wait("n", 2), *consumer, send("fast", "go", packets=2)],
    }


def test_unequal_paces_are_unrolled():
    result = check(table(half_speed()))
    assert (result.verdict, result.evidence) == ("proved", ("static", "coq"))
    assert outcome(half_speed(), counter_bits=1) == "counter-overflow"


def test_a_buffer_shared_across_paces_is_not_proved():
    assert outcome(half_speed(read("x"), buffer="x")) == "overwrite"


def test_a_fetch_guarded_by_its_own_lane_is_proved_without_a_certificate():
    shift = send("a", "n", "x", source="x", lag=1)
    result = check(table({"a": [shift, wait("n")]}))
    assert (result.verdict, result.evidence) == ("proved", ("static",))
    assert outcome({"a": [shift | {"packets": 2}, wait("n", 2)]}) == "overwrite"


def credit_ring(size, credits):
    def client(i):
        steps = [
            [
                wait("credit"),
                send(f"c{(i + 1) % size}", "n", f"slot{slot}", ordered=True),
                wait("n"),
                read(f"slot{slot}"),
                send(f"c{(i - 1) % size}", "credit"),
            ]
            for slot in range(4)
        ]
        return {"start": {"credit": credits(i)}, "steps": steps}

    return {f"c{i}": client(i) for i in range(size)}


def test_a_large_ring_with_credits():
    assert check(table(credit_ring(1500, lambda i: 4))).evidence == ("static", "coq")
    assert outcome(credit_ring(1500, lambda i: 5 if i == 700 else 4)) == "overwrite"


def irregular(size, seed, forgetful=None):
    """Each client sends to a few others, which answer on a counter of the sender's."""
    rng = random.Random(seed)
    users = [rng.sample(range(size), rng.randint(1, 6)) for _ in range(size)]
    ops = [[send([f"c{u}" for u in mine], f"n{i}", f"x{i}")] for i, mine in enumerate(users)]
    for i, mine in enumerate(users):
        for u in mine:
            use = [wait(f"n{i}"), read(f"x{i}"), send(f"c{i}", "done")]
            ops[u] += [use[0], use[2], use[1]] if i == forgetful else use
    return {f"c{i}": [*ops[i], wait("done", len(users[i]))] for i in range(size)}


def test_a_large_irregular_table():
    assert check(table(irregular(2000, seed=1))).evidence == ("static", "coq")
    assert outcome(irregular(2000, seed=1, forgetful=1234)) == "overwrite"


def test_fifo_rules_that_fail_never_prove():
    """Safe, but the flag behind the message is waited for by a third client."""
    clients = {
        "a": [
            op("post", to="b", buffer="m", ordered=True),
            send("b", "n", ordered=True),
            wait("k"),
        ],
        "b": {"fifo": 1, "steps": [[wait("go", drain=True), op("drain"), send("a", "k")]]},
        "c": [wait("n", at="b"), send("b", "go")],
    }
    result = check(table(clients, backpressure="pair"), "static")
    assert result.verdict == "unknown"
    assert "another client's polling" in result.message
