"""The requirements that a proved design can do without, although it uses their features.

Two can each be needless alone and stand in for one another, and a small FIFO can need what a large
one does not. So those that are left out are proved needless together, at the least sizes too.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from tallyproof.changes import flips
from tallyproof.changes.sizes import Size
from tallyproof.changes.trials import Trial, Trials, as_trial, check_changed
from tallyproof.prover.contributions.arrivals import UnorderedSum, unordered_sums
from tallyproof.report.requirements import BACKPRESSURE, Flip, Requirement, worded
from tallyproof.table import Table
from tallyproof.table.effects import all_effects

KEPT = (
    "Harmless alone, but it stays: without it and those that are left out, at the least sizes, the"
    " design is not proved, or a sum loses its order."
)


class Spared(NamedTuple):
    table: Table  # as it acts on hardware without them
    proof: Trial


def spare(
    trials: Trials,
    listed: list[Requirement],
    weakenings: Sequence[Flip],
    width: Size | None,
    depth: Size | None,
    sums: list[UnorderedSum],
) -> Spared | None:
    """Mark them in `listed`, whose flips have been tried."""

    def attempt(chosen: list[Flip]) -> Spared | None:
        table = trials.table
        for flip in chosen:
            table = flip.edit(table)
        narrow = flips.with_counter_bits(table, width.value) if width else table
        shallow = [flips.with_fifo_depth(narrow, depth.value)] if depth else []
        for sized in (*shallow, narrow):
            result = check_changed(partial(replace, sized), True, trials.timeout, trials.flat)
            if result.verdict != "proved":
                return None
        if _effects(unordered_sums(table)) != _effects(sums):
            return None
        change = ", ".join(flip.requirement.id for flip in chosen) + " flipped"
        return Spared(table, as_trial(change, result, None))

    harmless = [f for f in weakenings if f.whole and f.requirement.flipped[0].verdict == "proved"]
    chosen, spared = harmless, attempt(harmless) if harmless else None
    if spared is None:
        chosen = []
        for flip in harmless if harmless[1:] else ():
            if found := attempt([*chosen, flip]):
                chosen, spared = [*chosen, flip], found
    for flip in harmless:
        if flip not in chosen:
            flip.requirement.kept = KEPT
        elif (it := flip.requirement).id == "R10":  # the weaker promise remains
            weaker = worded("R10", **BACKPRESSURE["network"])
            it.text, it.test = weaker["text"], weaker["test"]
        else:
            _leave_out(it, f"the design is proved even if {flip.change}")
    by_id = {requirement.id: requirement for requirement in listed}
    if not any(it.applies for it in listed if it.id.startswith("R4.")):
        _leave_out(by_id["R4"], "no pair of clients relies on it")
    if sums:
        places = ", ".join(dict.fromkeys(it.buffer for it in sums))
        by_id["R7"].text = worded("R7", sums=f". Nothing orders the additions to: {places}")["text"]
    elif by_id["R7"].applies and _all_sums_are_read(trials.table):
        _leave_out(by_id["R7"], "the schedule itself orders all additions to each place")
    return spared


def _leave_out(requirement: Requirement, reason: str) -> None:
    if requirement.applies:
        requirement.applies, requirement.spared = False, reason


def _all_sums_are_read(table: Table) -> bool:
    """`unordered_sums` follows reads, and so knows nothing of a sum that is only cleared."""
    ops = list(all_effects(table))
    sums = {place for op in ops if op.sort == "accumulating" for place in op.written}
    return sums <= {op.read for op in ops if op.sort != "zeros"}


def _effects(sums: list[UnorderedSum]) -> set[tuple[str, str]]:
    return {(it.buffer, it.effect) for it in sums}
