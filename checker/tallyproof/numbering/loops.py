"""The inner loop that labels a history. A label is step * STEP + 2 * version, and 1 more for the
zeros of a clear."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.numbering.run import History

STEP = 2**42
NONE = -(2**62)


class Rules(NamedTuple):
    """For each operation's write. Labels count from the beginning of the operation's step."""

    fixed: Array  # the label that it has to keep, or NONE
    least: Array  # otherwise, the lowest that it may get
    group: Array  # the writes of one group need no order among themselves; -1 is no group
    clears: Array


class Labels(NamedTuple):
    """By operation, and counted from the beginning of its step."""

    write: Array
    read: Array  # of the newest write that it sees, or NONE
    age: Array  # how many steps ago the last write that it sees was issued
    overtaken: Array  # whether its write follows an access of a later step, which no label can say


def label(history: History, rules: Rules, cells: int, found: Labels) -> None:
    """Give each write the lowest label that is above all the accesses that it has to follow."""
    written, issued = np.full(cells, NONE), np.full(cells, NONE)
    touched = np.full(cells, NONE)  # the highest label of a read or a write
    group, before_group = np.full(cells, -1), np.full(cells, NONE)
    begin, rows = 0, len(history.op)
    while begin < rows:
        op, step, writes = history.op[begin], history.step[begin], history.writes[begin]
        end, base = begin + 1, step * STEP
        while end < rows and (
            history.op[end] == op and history.step[end] == step and history.writes[end] == writes
        ):
            end += 1
        own, begin = history.cell[begin:end], end
        highest = NONE
        if not writes:
            newest = NONE
            for cell in own:
                highest = max(highest, touched[cell] if rules.clears[op] else written[cell])
                newest = max(newest, issued[cell])
            if newest == NONE:
                continue
            highest += highest & 1
            found.read[op], found.age[op] = highest - base, step - newest
            for cell in own:
                touched[cell], group[cell] = max(touched[cell], highest), -1
            continue
        for cell in own:
            if rules.group[op] < 0 or group[cell] != rules.group[op]:
                group[cell], before_group[cell] = rules.group[op], touched[cell]
            highest = max(highest, before_group[cell])
        if rules.fixed[op] != NONE:
            mine = rules.fixed[op]
        elif not rules.clears[op]:
            mine = max(rules.least[op], (highest | 1) + 1 - base)
            found.overtaken[op] = mine >= STEP
            if found.overtaken[op]:
                mine = STEP // 2 + 2 * np.int64(op)  # one that no other write has
        elif found.read[op] != NONE and highest != NONE:
            mine = found.read[op] + 1
        else:
            continue
        found.write[op] = mine
        for cell in own:
            written[cell] = max(written[cell], base + mine)
            touched[cell] = max(touched[cell], base + mine)
            issued[cell] = max(issued[cell], step)
