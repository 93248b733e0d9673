"""The bytes that writes really fill. To a proof a write covers its whole range, which shows every
race. But what it leaves of older data is still there to be read."""

from collections import Counter, defaultdict

from tallyproof.base.limits import MAX_COUNT
from tallyproof.changes.sites import instances
from tallyproof.table import Table
from tallyproof.table.effects import Effects, Place, all_effects
from tallyproof.table.ops import Range

WHOLE: Range = (0, MAX_COUNT**2)


def extent(write: Effects) -> Range:
    """The whole buffer, if it is for the layout to say where the write goes."""
    first = write.range[0] if write.slot is None and write.range and not write.posts else write.slot
    if first is None or not write.bytes:
        return write.range or WHOLE
    return first, first + _size(write)


def _size(write: Effects) -> int:
    return write.bytes * max(write.amount, 1)


def partly_rewritten(table: Table) -> set[str]:
    """The buffers in which writes with no `extent` of their own fill less than an earlier version
    of their step did, or than a read's range. It is not known which of their old bytes are live."""
    if table.format == 1:
        return set()
    wanted: Counter[Place | None] = Counter()
    for op in all_effects(table):
        wanted[op.read] = max(wanted[op.read], op.read_range[1] if op.read_range else 0)
    filled: dict[tuple[Place, int], Counter[int]] = defaultdict(Counter)  # by version
    unplaced: set[tuple[Place, int, int]] = set()
    for phase, op in instances(table, lambda op: op.bytes > 0 and not op.posts):
        for place in op.written:
            ends, version = filled[place, phase], op.version
            if extent(op) == WHOLE and op.plain:
                ends[version] += _size(op)
                unplaced.add((place, phase, version))
            else:
                end = _size(op) if extent(op) == WHOLE else extent(op)[1]
                ends[version] = max(ends[version], end)
    return {
        place[1]
        for place, phase, version in unplaced
        for earlier, end in filled[place, phase].items()
        if earlier <= version and filled[place, phase][version] < max(end, wanted[place])
    }
