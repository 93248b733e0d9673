"""The flat form's reads and writes, with ranges and versions made into small numbers.

The ends of all ranges cut a buffer into *cells*, and an access stands for one access to each cell
that it covers. So two accesses overlap if and only if they share a cell.
"""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, group_starts, offsets
from tallyproof.base.limits import MAX_OPERATIONS
from tallyproof.errors import InputError
from tallyproof.table.flat import ABSENT, Flat

WHOLE = (0, 2**62)


class Accesses(NamedTuple):
    op: Array
    copy: Array  # of a packet's or a message's write; otherwise -1
    cell: Array
    version: Array  # its place in `Cells.versions`

    def select(self, rows: Array) -> "Accesses":
        return Accesses._make(column[rows] for column in self)


class Cells:
    """Without ranges, a cell is a buffer. A buffer's cells are consecutive."""

    def __init__(self, flat: Flat) -> None:
        ops, copies = flat.ops, flat.copies
        reader, (writer, written) = np.flatnonzero(ops.read >= 0), flat.writes()
        copy = np.full(len(writer), ABSENT, np.int32)
        copy[ops.injects[writer]] = np.flatnonzero(copies.buffer >= 0)

        def extra(field: str, op: Array, default: Any, dtype: Any) -> Array:
            if field not in flat.extras:
                return np.broadcast_to(default, (len(op), *np.shape(default)))
            return flat.effect_column(op, lambda it: attrgetter(field)(it) or default, dtype)

        versions = extra("read_version", reader, 0, np.int64), extra("version", writer, 0, np.int64)
        if flat.extras & {"version", "read_version"}:
            self.versions = np.unique(np.concatenate(versions))
            versions = (
                self.versions.searchsorted(versions[0]),
                self.versions.searchsorted(versions[1]),
            )
        else:
            self.versions = np.zeros(1, np.int64)
        self.reads = Accesses(
            reader, np.broadcast_to(ABSENT, len(reader)), ops.read[reader], versions[0]
        )
        self.writes = Accesses(writer, copy, written, versions[1])
        self.buffer = np.arange(len(flat.buffer_keys))  # by cell
        self.first_byte = np.zeros(len(self.buffer), np.int64)
        if flat.extras & {"range", "read_range"}:
            pair = np.dtype((np.int64, 2))
            self._cut(extra("read_range", reader, WHOLE, pair), extra("range", writer, WHOLE, pair))

    @property
    def first_cell(self) -> Array:
        """By buffer, and then the number of cells."""
        return group_starts(self.buffer, int(self.buffer.max(initial=-1)) + 1)

    def _cut(self, read_ranges: Array, write_ranges: Array) -> None:
        ranges = np.concatenate([read_ranges, write_ranges])
        ends, places = np.unique(ranges, return_inverse=True)
        buffer = np.concatenate([self.reads.cell, self.writes.cell]).astype(np.int64)
        keys = buffer[:, None] * len(ends) + places.reshape(-1, 2)
        cuts = np.unique(keys[ranges < WHOLE[1]])
        self.buffer, self.first_byte = cuts // len(ends), ends[cuts % len(ends)]
        first, end = cuts.searchsorted(keys).T
        if (total := int((end - first).sum())) > MAX_OPERATIONS:
            raise InputError(
                f"ranges cut the accesses into {total:,} pieces; the limit is {MAX_OPERATIONS:,}"
            )

        def spread(accesses: Accesses, first: Array, lengths: Array) -> Accesses:
            rows = np.repeat(np.arange(len(lengths)), lengths)
            cell = first[rows] + np.arange(len(rows)) - offsets(lengths)[rows]
            return accesses.select(rows)._replace(cell=cell)

        reads = len(read_ranges)
        self.reads = spread(self.reads, first[:reads], (end - first)[:reads])
        self.writes = spread(self.writes, first[reads:], (end - first)[reads:])
