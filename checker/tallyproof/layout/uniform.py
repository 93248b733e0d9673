"""Giving things in several memories one offset, as the receivers of a multicast may need."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)
ALWAYS = -1  # every phase


class Spaces:
    """Ranges that are taken, each in a set of phases, in any number of address spaces."""

    def __init__(self) -> None:
        self._taken: dict[Hashable, set[tuple[int, int, int]]] = defaultdict(set)

    def take(self, space: Hashable, start: int, size: int, phases: int = ALWAYS) -> None:
        self._taken[space].add((start, start + size, phases))

    def first_fit(
        self, spaces: Sequence[Hashable], size: int, alignment: int = 1, phases: int = ALWAYS
    ) -> int:
        """Take the lowest range that is free in all the spaces, and return its start."""
        start = 0
        for low, high, when in sorted(set().union(*(self._taken[space] for space in spaces))):
            if when & phases and low < start + size:
                start = max(start, round_up(high, alignment))
        for space in spaces:
            self.take(space, start, size, phases)
        return start


def connected(links: Iterable[Sequence[Item]]) -> list[list[Item]]:
    """The groups of items that are linked, directly or through others; the largest first."""
    group_of: dict[Item, list[Item]] = {}
    for items in links:
        groups = {id(g): g for item in items for g in [group_of.setdefault(item, [item])]}
        largest, *others = sorted(groups.values(), key=len, reverse=True)
        for other in others:
            largest += other
            group_of.update(dict.fromkeys(other, largest))
    return sorted({id(g): g for g in group_of.values()}.values(), key=len, reverse=True)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
