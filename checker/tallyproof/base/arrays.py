"""Small numpy idioms for tables that are stored as columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets(lengths: Array) -> Array:
    """Where each of consecutive groups starts, and then where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts


def group_starts(groups: Array, count: int) -> Array:
    """`offsets` for rows that are sorted by their group, of which there are `count`."""
    return offsets(np.bincount(groups, minlength=count))


def expand(starts: Array, groups: Array) -> tuple[Array, Array]:
    """Pair each entry of `groups` with every row of that group: (entry, row)."""
    first = starts[groups]
    lengths = starts[groups + 1] - first
    entry = np.repeat(np.arange(len(groups), dtype=np.int32), lengths)
    row = np.repeat(first - offsets(lengths)[:-1], lengths)
    row += np.arange(len(entry), dtype=np.int32)
    return entry, row


def number_keys(keys: Array) -> tuple[Array, Array]:
    """The distinct natural numbers in `keys`, sorted, and the place of each key among them."""
    bound = int(keys.max(initial=0)) + 1
    if bound > 8 * len(keys):
        distinct, numbers = np.unique(keys, return_inverse=True)
        return distinct, numbers.astype(np.int32)
    present = np.zeros(bound, np.bool_)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[keys]


def sort_order(keys: Array) -> Array:
    """The stable order of natural numbers. Sorting keys packed with their rows is the fast way."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 62:
        return np.argsort(keys, kind="stable").astype(np.int32)
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed.astype(np.int32)


def running_totals(values: Array, starts: Array) -> Array:
    """Cumulative sums that begin again with each group."""
    totals = np.cumsum(values, dtype=np.int64)  # may wrap; the differences are right all the same
    before = np.concatenate([[0], totals])[starts[:-1]]
    return np.asarray(totals - np.repeat(before, np.diff(starts)))


def group_totals(values: Array, groups: Array, count: int) -> Array:
    """The exact sum of `values` in each of `count` groups."""
    totals = np.zeros(count, np.int64)
    np.add.at(totals, groups, values)
    return totals
