"""The shapes of the benchmark get their verdicts, in any order of clients."""

import pytest

from support.shapes import SHAPES
from support.tables import table
from tallyproof.check import check


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_is_proved_and_its_fault_is_found(shape, order):
    clients = (dict(order(shape(600, it).items())) for it in (False, True))
    sound, faulty = (check(table(it, format=2)) for it in clients)
    assert (sound.verdict, sound.evidence) == ("proved", ("static", "coq"))
    assert faulty.kind in ("premature-read", "overwrite", "stale-write")
