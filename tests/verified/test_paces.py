"""Certificates of tables whose clients keep different paces."""

import random
from collections import Counter

import numpy as np
import pytest

from support.certificates import unpack
from support.tables import op, read, send, table, wait
from tallyproof.check import check, check_with_certificate
from tallyproof.machine.explore import explore
from tallyproof.prover.certificate import pack
from tallyproof.prover.paces import Unrolled
from tallyproof.verified import recheck

USES = read("x"), op("clear", buffer="x"), op("clear", buffer="x", lag=1)


def geared(rng):
    """Two clients in gear, and a third that shares a buffer with the second, at its pace."""
    made, taken = rng.sample([1, 2, 3, 4], 2)
    first = [wait("go", made), send("second", "n", packets=made)]
    second = [wait("n", taken), send("first", "go", packets=taken), send("third", "go")]
    second += [wait("back")]
    third = [wait("go"), send("second", "back")]
    second.insert(rng.choice([0, 1, 2, 4]), op("write", buffer="x"))
    third.insert(rng.choice([0, 1, 1, 1, 2]), rng.choice(USES) | {"at": "second"})
    start = {"go": made + taken}
    return {"first": {"start": start, "steps": [first]}, "second": second, "third": third}


def test_the_checker_accepts_each_proof():
    tally = Counter()
    for seed in range(60):
        found = table(geared(random.Random(seed)), format=2)
        result = check(found, "static")
        if result.verdict == "proved":
            assert (result.evidence, explore(found, 300).kind) == (("static", "coq"), None), seed
        tally[result.verdict] += 1
    assert min(tally["proved"], tally["violated"]) > 10 and not tally["unknown"]


def every_other(*use):
    """The slow client sees every other step of the fast one."""
    slow = [wait("n"), *use, send("fast", "go"), wait("n"), send("fast", "go")]
    return table({"fast": [send("slow", "n", "x"), wait("go")], "slow": slow})


def test_a_buffer_shared_across_paces_is_refused_although_the_unrolled_table_is_safe():
    unsafe, paces = every_other(read("x")), np.array([2, 1])
    result, data = check_with_certificate(Unrolled(unsafe, paces).table)
    assert (result.evidence, check(unsafe).kind) == (("static", "coq"), "overwrite")
    forged = unpack(data)._replace(awaits=np.empty((0, 4), int), paces=paces[:, None])
    outcome = recheck(unsafe, pack(forged))
    assert outcome.status == "refused" and "another pace" in outcome.reason


@pytest.mark.parametrize("paces", [[1, 1], [1, 2], [4, 2], [0, -1], [2**40, 1], [2], [2, 1, 1]])
def test_other_paces_are_refused(paces):
    _, data = check_with_certificate(safe := every_other())
    assert data.startswith(b"TPCERT3\n") and recheck(safe, data).status == "accepted"
    forged = unpack(data)._replace(paces=np.array(paces)[:, None])
    assert recheck(safe, pack(forged)).status == "refused"
