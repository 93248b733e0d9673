"""Certificates of tables whose first round needs counts that a later round sends."""

import random
from collections import Counter

import numpy as np
import pytest

from support.certificates import unpack
from support.tables import op, read, send, table, wait
from tallyproof.check import check, check_with_certificate
from tallyproof.machine.explore import explore
from tallyproof.prover.certificate import pack
from tallyproof.verified import recheck


def borrowing(ahead=1, credits=2):
    """The sink waits for the echo's counts before it asks for them, so it takes the source's."""
    return {
        "source": {"start": {"go": credits}, "steps": [[wait("go"), send("sink", "n")]]},
        "sink": {"steps": [[wait("n", 1 + ahead), send("echo", "go"), send("source", "go")]]},
        "echo": {"steps": [[wait("go"), send("sink", "n", packets=ahead)]]},
    }


def with_buffers(rng):
    ahead, banks = rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2, 3, 4, 6])
    clients = borrowing(ahead, ahead + rng.choice([1, 1, 2]))
    for client in clients.values():
        client["steps"] = [[*client["steps"][0]] for _ in range(banks)]
    for buffer in "xy"[: rng.choice([1, 2])]:
        writer, reader = (rng.choice([*clients.values()])["steps"] for _ in range(2))
        at, lag = rng.choice([*clients]), rng.choice([0, 0, 0, 1, 2, 3])
        first, second = rng.randint(0, len(writer[0])), rng.randint(0, len(reader[0]))
        for step in range(banks):
            writer[step].insert(first, op("write", buffer=f"{buffer}{step}", at=at))
            reader[step].insert(second, read(f"{buffer}{(step - lag) % banks}", at=at, lag=lag))
    return table(clients, counter_bits=rng.choice([3, 4, 32]))


@pytest.mark.parametrize("ahead", [1, 4, 10**5])
def test_a_source_that_has_to_run_ahead_is_certified(ahead):
    assert check(table(borrowing(ahead, ahead + 1))).evidence == ("static", "coq")


@pytest.mark.parametrize("pace", [2, 3])
def test_so_is_one_whose_sink_keeps_a_slower_pace(pace):
    clients = borrowing(credits=2 * pace)
    clients["sink"] = [wait("n", 2 * pace), send(["echo", "source"], "go", packets=pace)]
    result, data = check_with_certificate(table(clients))
    assert (result.evidence, data[:7]) == (("static", "coq"), b"TPCERT4")
    assert unpack(data).paces.max() == pace


def test_the_checker_accepts_each_proof():
    tally = Counter()
    for seed in range(120):
        result = check(found := with_buffers(random.Random(seed)), "static")
        if result.verdict == "proved":
            assert (result.evidence, explore(found, 300).kind) == (("static", "coq"), None), seed
        tally[result.verdict] += 1
    assert min(tally["proved"], tally["violated"]) > 10 and not tally["unknown"]


def test_a_read_that_is_safe_only_by_being_a_round_ahead_has_no_certificate_and_says_so():
    clients = borrowing()
    clients["source"]["steps"][0].insert(1, read("x", at="sink", lag=2))
    clients["sink"]["steps"][0].insert(1, op("write", buffer="x"))
    result = check(table(clients))
    assert (result.verdict, result.evidence) == ("proved", ("static",))
    assert "a whole round ahead" in result.notes[0]


def test_a_run_does_not_hide_a_deadlock():
    _, data = check_with_certificate(table(borrowing()))
    stuck = table(borrowing(credits=1))
    assert check(stuck).kind == "deadlock"
    assert recheck(stuck, data).status == "refused"


@pytest.mark.parametrize(
    "change",
    [lambda turns: -np.sort(-turns), np.flip, lambda turns: turns[:3], lambda turns: turns + 1],
)
def test_turns_that_are_no_run_are_refused(change):
    _, data = check_with_certificate(safe := table(borrowing()))
    turns = unpack(data).turns[:, 0]
    assert data.startswith(b"TPCERT4\n") and recheck(safe, data).status == "accepted"
    forged = unpack(data)._replace(turns=change(turns)[:, None])
    assert recheck(safe, pack(forged)).status == "refused"
