"""Each flag's stores and awaits, and which store each await is taken to wait for.

If the stores to a flag land in one order, that is the order of any run. Number them in it, from 0
and on through the rounds, and by the same pattern back through negative rounds. An await of round 0
is then described by three numbers, to which each round adds the flag's stores a round:

- `awaited`: no value from `since` up to this store passes the test, so the await waits for it;
- `since`: the store that has to land before the await begins, as the one before it would pass;
- `spoiler`: the first later store that fails the test, which may land only after the await.
"""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.table.flat import ABSENT, Flat

NO_STORE = -(2**62)


class Flags(NamedTuple):
    """A *site* is a store, or a copy that stores on landing. Sites go by operation."""

    start: Array  # by flag
    stride: Array
    first_await: Array  # by flag: where its awaits begin in `await_op`
    first_site: Array  # by operation
    site_op: Array
    site_copy: Array  # or -1
    site_flag: Array
    site_value: Array
    await_op: Array
    await_value: Array
    await_exact: Array  # whether the test is equality
    await_of: Array  # by operation: its place in `await_op`


class Edges(NamedTuple):
    """By await: the site that it waits for, or -1, and how many rounds before its own."""

    site: Array
    back: Array


def tabulate_flags(flat: Flat) -> Flags:
    ops, copies, keys = flat.ops, flat.copies, flat.flag_keys
    stores, signals = (
        np.flatnonzero((ops.flag >= 0) & ~ops.awaits),
        np.flatnonzero(copies.flag >= 0),
    )
    site_op = np.concatenate([stores, copies.op[signals]])
    order = sort_order(site_op)
    awaits = np.flatnonzero(ops.awaits)
    awaits = awaits[sort_order(ops.flag[awaits])]
    await_of = np.zeros(flat.size if len(keys) else 0, np.int32)
    await_of[awaits] = np.arange(len(awaits))
    return Flags(
        start=flat.declared(keys, lambda c: {name: it.start for name, it in c.flags.items()}, 0),
        stride=flat.declared(keys, lambda c: {name: it.stride for name, it in c.flags.items()}, 0),
        first_await=group_starts(ops.flag[awaits], len(keys)),
        first_site=group_starts(site_op, len(await_of)),
        site_op=site_op[order],
        site_copy=np.concatenate([np.full(len(stores), ABSENT), signals])[order],
        site_flag=np.concatenate([ops.flag[stores], copies.flag[signals]])[order],
        site_value=flat.effect_column(site_op[order], lambda op: op.value, np.int64),
        await_op=awaits,
        await_value=flat.effect_column(awaits, lambda op: op.value, np.int64),
        await_exact=flat.effect_column(awaits, lambda op: op.test == "==", np.bool_),
        await_of=await_of,
    )


def match_awaits(flags: Flags, first: Array, values: Array, seen: Array, found: Array) -> None:
    """Fill `found` with each await's `since`, `awaited` and `spoiler`, NO_STORE where there is
    none, and whether the store before it in the run passes its test.

    `values` are the stores' in their order, a flag's from `first` on. In the run, `seen` of them
    came before each await.
    """
    for flag in range(len(flags.start)):
        stored, stride = values[first[flag] : first[flag + 1]], flags.stride[flag]
        for row in range(flags.first_await[flag], flags.first_await[flag + 1]):
            wanted, exact = flags.await_value[row], flags.await_exact[row]
            failing = _last(stored, stride, wanted, exact, seen[row], False)
            passing = (
                _last(stored, stride, wanted, exact, failing, True)
                if failing > NO_STORE
                else NO_STORE
            )
            since = NO_STORE if passing == NO_STORE else passing + 1
            awaited = NO_STORE if failing == NO_STORE else failing + 1
            if _start_passes(
                flags.start[flag] - wanted, stride, exact, len(stored), since, awaited
            ):
                since = awaited = NO_STORE
            spoiler = NO_STORE
            for later in range(seen[row] + len(stored) - 1, seen[row] - 1, -1):
                rounds, place = divmod(later, len(stored))
                if not _passes(stored[place] + rounds * stride - wanted, exact):
                    spoiler = later
            found[row, 0], found[row, 1], found[row, 2] = since, awaited, spoiler
            found[row, 3] = failing < seen[row] - 1


def _passes(excess: int, exact: bool) -> bool:
    return excess == 0 if exact else excess >= 0


def _last(stored: Array, stride: int, wanted: int, exact: bool, before: int, passes: bool) -> int:
    """The last store with a number below `before` that passes the test, or that fails it."""
    last = NO_STORE
    for place in range(len(stored)):
        round_, short = (before - 1 - place) // len(stored), wanted - stored[place]
        if _passes(round_ * stride - short, exact) != passes:
            if stride == 0 or (passes and not (exact and short % stride == 0)):
                continue
            if passes and short // stride > round_:
                continue
            round_ = short // stride if passes else (short - 1) // stride
        last = max(last, round_ * len(stored) + place)
    return last


def _start_passes(
    excess: int, stride: int, exact: bool, stores: int, since: int, awaited: int
) -> bool:
    """Whether in some round the await can begin with the start value in the flag, pass on it, and
    so miss the awaited store."""
    if awaited == NO_STORE:
        return False
    round_ = max(0, -(awaited // stores))  # the first in which the awaited store exists
    if exact and stride:
        round_ = max(round_, excess // stride)
    return _passes(excess - round_ * stride, exact) and since + round_ * stores < 0
