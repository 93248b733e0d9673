"""Each counter's increments, and each waiting client's thresholds."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, group_starts, group_totals, running_totals, sort_order
from tallyproof.table.flat import Flat


class TooLarge(Exception):
    """A number would not fit the prover's 64-bit arithmetic."""


def require_small(magnitude: float, bits: int = 61) -> None:
    if magnitude >= 2.0**bits:
        raise TooLarge


class Counters(NamedTuple):
    """The waits and resets of a tally are its *marks*. Increments of counters that nobody waits on
    are left out."""

    raised: Array  # by counter: counts a round
    consumed: Array  # by tally: counts a round
    first_mark: Array  # by tally
    mark_op: Array
    mark_tally: Array
    mark_threshold: Array  # counts waited for once this mark is passed in round 0
    mark_of: Array  # by operation
    increment: Array  # 2 * copy for a landing, and one more for a fetch
    increment_op: Array
    increment_counter: Array


def tabulate_counters(flat: Flat) -> Counters:
    ops, tallies = flat.ops, flat.tallies
    require_small(np.dot(ops.amount.astype(float), np.maximum(np.diff(ops.first_copy), 1)), 60)
    mark_op = np.flatnonzero(tallies.of_op >= 0).astype(np.int32)
    mark_op = mark_op[sort_order(tallies.of_op[mark_op])]
    first_mark = group_starts(tallies.of_op[mark_op], len(tallies.client))
    threshold = running_totals(ops.amount[mark_op], first_mark)
    mark_of = np.full(flat.size, -1, np.int32)
    mark_of[mark_op] = np.arange(len(mark_op))
    waited = np.append(np.diff(tallies.first) > 0, False)  # the last stands for "no counter"
    raises = flat.increments()
    increment = np.flatnonzero(waited[raises]).astype(np.int32)
    increment_op, increment_counter = flat.copies.op[increment >> 1], raises[increment]
    return Counters(
        raised=group_totals(ops.amount[increment_op], increment_counter, len(flat.starts)),
        consumed=threshold[first_mark[1:] - 1],
        first_mark=first_mark,
        mark_op=mark_op,
        mark_tally=tallies.of_op[mark_op],
        mark_threshold=threshold,
        mark_of=mark_of,
        increment=increment,
        increment_op=increment_op,
        increment_counter=increment_counter,
    )
