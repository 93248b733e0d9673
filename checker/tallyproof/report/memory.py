"""Where a unit's memory and counter numbers go, so that each total is the sum of its parts."""

from collections import defaultdict

import msgspec

from tallyproof.layout.memory import ALIGNMENT, Layout, Unit
from tallyproof.layout.uniform import round_up
from tallyproof.table.alike import family

MOST_ROWS = 40  # of one unit; the smaller buffers share one more


class Allocation(msgspec.Struct, frozen=True):
    """Like buffers of like clients. The row for all the rest has no `owner`."""

    name: str
    owner: str
    buffers: int
    bytes: int
    constant: bool = False


class MemoryMap(msgspec.Struct, frozen=True, kw_only=True):
    """Of like units, the one with the most memory, and the one with the most counter numbers."""

    name: str
    example: str  # a client of the first
    buffers: list[Allocation]
    flag_bytes: int
    alignment_bytes: int
    gaps: list[tuple[int, int]]  # first byte and end; a multicast has one address everywhere
    gap_bytes: int
    memory_bytes: int
    counters_used: int
    counters_skipped: int  # likewise, a multicast has one counter number


def memory_map(name: str, units: list[Unit], layout: Layout, kinds: dict[str, str]) -> MemoryMap:
    unit, counting = max(units, key=lambda u: u.memory), max(units, key=lambda u: u.counters)
    alike: dict[tuple[str, str, bool], list[tuple[str, int]]] = defaultdict(list)
    for owner in unit.clients:
        for buffer, it in layout.buffers[owner].items():
            constant = buffer in layout.table.clients[owner].constants
            alike[kinds[owner], family(buffer), constant].append((buffer, it.size))
    rows = [
        Allocation(
            folded if its[1:] else its[0][0], kind, len(its), sum(n for _, n in its), constant
        )
        for (kind, folded, constant), its in alike.items()
    ]
    rows.sort(key=lambda row: -row.bytes)
    if rest := rows[MOST_ROWS:]:
        totals = sum(row.buffers for row in rest), sum(row.bytes for row in rest)
        rows[MOST_ROWS:] = [Allocation("smaller buffers", "", *totals)]
    flags = [it for owner in unit.clients for it in layout.flags[owner].values()]
    placed = [it for owner in unit.clients for it in layout.buffers[owner].values()] + flags
    gaps, end = [], 0
    spans = [(it.address, round_up(it.size, ALIGNMENT)) for it in placed if it.size]
    for address, size in [*sorted(spans), (unit.memory, 0)]:
        gaps += [(end, address)] if address > end else []
        end = address + size
    used = sum(len(layout.counters[owner]) for owner in counting.clients)
    return MemoryMap(
        name=name,
        example=unit.clients[0],
        buffers=rows,
        flag_bytes=sum(it.size for it in flags),
        alignment_bytes=sum(-it.size % ALIGNMENT for it in placed),
        gaps=gaps,
        gap_bytes=sum(end - first for first, end in gaps),
        memory_bytes=unit.memory,
        counters_used=used,
        counters_skipped=counting.counters - used,
    )
