"""A table that only declares other things is checked with the arrays of the first."""

import pytest

from support.litmus import FOLDER
from tallyproof.changes import flips
from tallyproof.check import Check, check
from tallyproof.load import load
from tallyproof.table.rules import checked_flat


@pytest.mark.parametrize(
    ("name", "edit", "suits"),
    [
        ("credits-ordered", lambda it: flips.with_counter_bits(it, 1), True),
        ("credits-ordered", flips.without_start_values, True),
        ("migration-deep-fifo", lambda it: flips.with_fifo_depth(it, 1), True),
        ("credits-ordered", flips.lossy, False),
    ],
)
def test_the_verdict_is_that_of_the_changed_table(name, edit, suits):
    flat = checked_flat(safe := load(FOLDER / f"{name}.json"))
    assert flat.capacities.all() and len(flat.starts) and len(flat.depths)  # now they are cached
    result = Check(broken := edit(safe), None, None, like=flat).run("static", False, 0)
    assert (flat.suits(broken), result.verdict) == (suits, "violated")
    assert result == check(broken, "static", certify=False)
