"""Messages that could change places in a memory.

The abstract machine lets a message land after a message or a sum with a later label. A chip knows
no labels, so there the two must not share a byte unless the proof orders them. It does that if a
read or a plain write of those bytes has a label between theirs.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

MESSAGE, SUM, PLAIN, READ = range(4)  # the order within one label


class Access(NamedTuple):
    buffer: int
    phase: int  # of its label
    version: int
    sort: int
    first: int
    end: int
    op: int


def unordered(accesses: Iterable[Access]) -> tuple[Access, Access] | None:
    """Two writes that may land in either order, in a buffer that is read."""
    for _, group in groupby(sorted(accesses), lambda it: it.buffer):
        labels = [list(its) for _, its in groupby(group, lambda it: (it.phase, it.version))]
        if all(its[-1].sort != READ for its in labels):
            continue
        loose: list[Access] = []
        for its in labels * 2:  # the next round follows
            writes = [it for it in its if it.sort in (MESSAGE, SUM) and it.first < it.end]
            for old in loose:
                for new in writes:
                    shared = old.first < new.end and new.first < old.end
                    if shared and MESSAGE in (old.sort, new.sort):
                        return old, new
            loose += writes
            for first, end in {(it.first, it.end) for it in its if it.sort in (PLAIN, READ)}:
                loose = [it for it in loose if it.first < first or end < it.end]
    return None
