"""Versions and ranges as small numbers, since TLC's have 32 bits and only the order matters."""

from bisect import bisect_left

from tallyproof.table import Table
from tallyproof.table.effects import all_effects
from tallyproof.table.ops import Range


class Ranks:
    """Gives a version, or an end of a range, its place among all those of the table."""

    def __init__(self, table: Table) -> None:
        ops = list(all_effects(table))
        self._versions = sorted({it for op in ops for it in (op.version, op.read_version)})
        self._ends = sorted(
            {it for op in ops for it in (*(op.range or ()), *(op.read_range or ()))}
        )
        self.version_count = len(self._versions)

    def version(self, version: int) -> int:
        return bisect_left(self._versions, version)

    def range(self, range_: Range | None) -> Range:
        """The whole buffer covers every stated range, and equals none."""
        if range_ is None:
            return 0, len(self._ends) + 1
        return bisect_left(self._ends, range_[0]), bisect_left(self._ends, range_[1])
