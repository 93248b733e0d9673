"""Each counter's increments, and each waiting client's thresholds."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, group_starts, group_totals, running_totals, sort_order
from tallyproof.table.flat import RESET, SEND, WAIT, Flat


class TooLarge(Exception):
    """A number would not fit the prover's 64-bit arithmetic."""


def require_small(magnitude: float, bits: int = 61) -> None:
    if magnitude >= 2.0**bits:
        raise TooLarge


class Counters(NamedTuple):
    """A *tally* is one client's view of a counter that it waits on; its waits and resets are its
    *marks*. Increments of counters that nobody waits on are left out."""

    start: Array  # by counter
    raised: Array  # by counter: counts a round
    first_tally: Array  # by counter
    tally_counter: Array
    tally_client: Array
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
    ops, copies, counters = flat.ops, flat.copies, len(flat.counter_keys)
    require_small(np.dot(ops.amount.astype(float), np.maximum(np.diff(ops.first_copy), 1)), 60)
    mark_op = np.flatnonzero((ops.kind == WAIT) | (ops.kind == RESET)).astype(np.int32)
    mark_op = mark_op[sort_order(ops.counter[mark_op])]
    key = ops.counter[mark_op].astype(np.int64) * len(flat.names) + ops.client[mark_op]
    begins = np.diff(key, prepend=-1) != 0
    first_mark = np.append(np.flatnonzero(begins), len(key)).astype(np.int32)
    threshold = running_totals(ops.amount[mark_op], first_mark)
    mark_of = np.full(len(ops.kind), -1, np.int32)
    mark_of[mark_op] = np.arange(len(mark_op))
    tally_counter = ops.counter[mark_op[begins]]
    first_tally = group_starts(tally_counter, counters)

    waited = np.append(np.diff(first_tally) > 0, False)  # the last stands for "no counter"
    done = np.where(ops.kind == SEND, ops.counter, -1)[copies.op]
    raises = np.stack([copies.counter, done], axis=1).ravel()
    increment = np.flatnonzero(waited[raises]).astype(np.int32)
    increment_op, increment_counter = copies.op[increment >> 1], raises[increment]
    return Counters(
        start=_start_values(flat),
        raised=group_totals(ops.amount[increment_op], increment_counter, counters),
        first_tally=first_tally,
        tally_counter=tally_counter,
        tally_client=ops.client[mark_op[begins]],
        consumed=threshold[first_mark[1:] - 1],
        first_mark=first_mark,
        mark_op=mark_op,
        mark_tally=np.cumsum(begins, dtype=np.int32) - 1,
        mark_threshold=threshold,
        mark_of=mark_of,
        increment=increment,
        increment_op=increment_op,
        increment_counter=increment_counter,
    )


def _start_values(flat: Flat) -> Array:
    words = {word: number for number, word in enumerate(flat.words)}
    start = np.zeros(len(flat.counter_keys), np.int64)
    for number, client in enumerate(flat.table.clients.values()):
        for name, value in client.start.items():
            if name in words:
                key = number * len(words) + words[name]
                counter = np.searchsorted(flat.counter_keys, key)
                if counter < len(start) and flat.counter_keys[counter] == key:
                    start[counter] = value
    return start
