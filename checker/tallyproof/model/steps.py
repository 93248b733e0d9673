"""The steps of a round in which an operation runs."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from operator import index

from tallyproof.base.limits import MAX_PERIOD


class When:
    """A set of steps that repeats: bit t of `mask` says whether step t mod `period` is in it."""

    __slots__ = ("mask", "period")

    def __init__(self, period: int, mask: int) -> None:
        self.period, self.mask = period, mask

    def over(self, period: int) -> int:
        """The mask over a multiple of its own period."""
        if period == self.period:
            return self.mask
        return int(f"{self.mask:0{self.period}b}" * (period // self.period), 2)


class Calendar:
    """Tracks the `every` and `during` blocks that are open, and the round that they add up to."""

    def __init__(self) -> None:
        self.now = When(1, 1)
        self.period = 1
        self._known: dict[tuple[When, int, tuple[int, ...]], When] = {}
        self.unopened: dict[object, str] = {}  # the lines of blocks that no `with` has entered

    def during(self, steps: Iterable[int], period: int, line: str) -> AbstractContextManager[None]:
        self.unopened[block := object()] = line
        return self._open(block, steps, period)

    @contextmanager
    def _open(self, block: object, steps: Iterable[int], period: int) -> Iterator[None]:
        del self.unopened[block]
        if index(period) < 1:
            raise ValueError(f"an interval must be at least 1 step, not {period}")
        whole = math.lcm(self.period, period)
        if whole > MAX_PERIOD:
            raise ValueError(f"a round of {whole:,} steps is over the limit of {MAX_PERIOD:,}")
        outer, self.period = self.now, whole
        key = outer, index(period), tuple(map(index, steps))
        if key not in self._known:
            inner = When(key[1], sum({1 << step % key[1] for step in key[2]}))
            common = math.lcm(outer.period, period)
            self._known[key] = When(common, outer.over(common) & inner.over(common))
        self.now = self._known[key]
        try:
            yield
        finally:
            self.now = outer


def partition(masks: Iterable[int], period: int) -> list[int]:
    """Split the round into the fewest sets of steps that each mask holds whole or not at all."""
    parts = [(1 << period) - 1]
    for mask in masks:
        parts = [piece for part in parts for piece in (part & mask, part & ~mask) if piece]
    return parts
