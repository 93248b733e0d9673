"""Anton's round means the same as one step with the old steps as versions."""

import pytest

from support.models import anton
from tallyproof.check import check
from tallyproof.table.effects import all_effects

SPARSE = {"atoms": 100, "box": 30, "cutoff": 8, "spreading_radius": 3, "grid": 6, "padding": 5}


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("none", "proved"),
        ("late-clear", "overwrite"),
        ("unordered-flag", "premature-read"),
        ("no-polling", "deadlock"),
    ],
)
def test_the_verdict_is_the_same(fault, outcome):
    old, new = (
        anton(name, torus="3x2x1", fault=fault, migration_interval=4, **SPARSE)
        for name in ("dhfr", "dhfr-one-step")
    )
    assert (new.format, new.period, new.operations) == (2, 1, old.operations)
    assert {op.version for op in all_effects(new)} == set(range(old.period))
    results = [check(table, "static", certify=False) for table in (old, new)]
    assert [it.kind or it.verdict for it in results] == [outcome] * 2
