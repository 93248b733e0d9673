"""The writes to one buffer in a round, indexed by range and label."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from math import inf
from typing import NamedTuple

from tallyproof.table.effects import Effects, Label
from tallyproof.table.ops import Range


class Site(NamedTuple):
    """An operation of a client, at one index of the given steps of the round."""

    phases: list[int]
    position: int
    op: Effects


class Writes:
    def __init__(self, sites: list[Site], period: int) -> None:
        self._period = period
        # By range, then by client and by how far the label's step is from that of its issue:
        # the phase, version and position of each write.
        self._runs: dict[Range | None, dict[tuple[str, int], list[tuple[int, int, int]]]] = {}
        for phases, position, op in sites:
            shift, version = op.label(0)
            run = self._runs.setdefault(op.range, defaultdict(list))[op.client, shift]
            run += [(phase, version, position) for phase in phases]
        for run in (run for runs in self._runs.values() for run in runs.values()):
            run.sort()
            for at in range(1, len(run)):  # the position becomes the last of its phase so far
                if run[at][0] == run[at - 1][0]:
                    run[at] = *run[at][:2], max(run[at][2], run[at - 1][2])
        self._ranges = sorted(filter(None, self._runs))
        self._reach = list(accumulate((end for _, end in self._ranges), max))

    def overlapping(self, range_: Range | None) -> list[Range | None]:
        """The ranges that writes have, and that overlap this one."""
        if range_ is None:
            return list(self._runs)
        first, end = range_
        near = self._ranges[bisect_right(self._reach, first) : bisect_left(self._ranges, (end,))]
        return [None] * (None in self._runs) + [it for it in near if it[1] > first]

    def last(self, range_: Range | None, expected: Label) -> Iterator[tuple[str, int, int]]:
        """Writes to the range with a label up to `expected`, as (client, step, index), among which
        is each client's last. The step may lie before step 0."""
        for part in self.overlapping(range_):
            for (client, shift), run in self._runs[part].items():
                round_, phase = divmod(expected[0] - shift, self._period)
                at = bisect_right(run, (phase, expected[1], inf)) - 1
                yield client, (round_ - (at < 0)) * self._period + run[at][0], run[at][2]
