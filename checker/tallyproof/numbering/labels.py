"""The versions and lags under which a table's buffers have the dataflow of its reference run."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, sort_order
from tallyproof.base.compiled import compiled_if
from tallyproof.numbering.loops import NONE, STEP, Labels, Rules, label
from tallyproof.numbering.run import ROUNDS, ReferenceRun
from tallyproof.prover.schedule import LARGE
from tallyproof.table.cells import Cells
from tallyproof.table.flat import MESSAGE, PLAIN, SORTS, ZEROS
from tallyproof.table.ops import LATEST


class Numbers(NamedTuple):
    """By operation. -1 leaves it as it is."""

    version: Array  # of its write
    read_version: Array
    lag: Array


class Numbering:
    """Of the buffers in the mask `numbered`, and of any read whose lag is `LATEST`."""

    def __init__(self, run: ReferenceRun, numbered: Array) -> None:
        self.flat = flat = run.flat
        ops, (writer, written) = flat.ops, flat.writes()
        self.cells = Cells(flat)
        self.writers = np.zeros(flat.size, np.bool_)
        self.writers[writer[numbered[written]]] = True
        mixed = self.writers[writer] & ~numbered[written]
        for row in np.flatnonzero(mixed)[:1]:
            cause = "buffer {1!r} is reused at some of its destinations, but not at {0!r}"
            flat.refuse(writer[[row]], cause.format(*flat.buffer_name(written[row])))
        self._readers = np.append(numbered, False)[ops.read] | (ops.lag == LATEST)
        followed = numbered.copy()
        followed[ops.read[self._readers]] = True
        self.history = run.history(self.cells, followed)
        self._kept = np.unique(writer[followed[written] & ~numbered[written]])

    def labels(self, group: Array | None = None, least: Array | None = None) -> Labels:
        """Unless `group` says more, additions commute with each other, and so do messages."""
        flat, ops, size = self.flat, self.flat.ops, self.flat.size
        clears = ops.sort == ZEROS
        kept = self._kept[~(clears & self._readers)[self._kept]]
        version = flat.effect_column(kept, attrgetter("version"), np.int64)
        flat.refuse(kept[version >= STEP // 4], "its version is too large for the reference run")
        back = np.minimum(ops.lag[kept], ROUNDS * flat.period) * clears[kept]
        fixed = np.full(size, NONE)
        fixed[kept] = 2 * version + clears[kept] - back * STEP
        groups = np.where(clears | (ops.sort == PLAIN), -1, ops.sort).astype(np.int64)
        if group is not None:
            groups = np.where(group < 0, groups, group + len(SORTS))
        rules = Rules(fixed, np.zeros(size, np.int64) if least is None else least, groups, clears)
        found = Labels(
            np.zeros(size, np.int64),
            np.full(size, NONE),
            np.zeros(size, np.int64),
            np.zeros(size, np.bool_),
        )
        kernel = compiled_if(len(self.history.op) > 4 * LARGE, label)
        kernel(self.history, rules, len(self.cells.buffer), found)
        return found

    def numbers(self, found: Labels) -> Numbers:
        """A read that names another step than the one that it sees keeps that step, so that the
        run itself is a counterexample."""
        ops, sees = self.flat.ops, found.read != NONE
        steps, half = np.divmod(np.where(sees, found.read, 0), STEP)
        stated = self._readers & (ops.lag != LATEST) & (ops.sort != ZEROS)
        amiss = stated & ~(sees & (found.age <= ops.lag) & (ops.lag <= -steps))
        lag = np.where(steps > 0, -steps % self.flat.period, -steps)  # none sees a later step
        lag, version = np.where(amiss, ops.lag, lag), half // 2
        if amiss.any():
            first, last = self._versions_in_step(amiss, lag, found)
            version[amiss] = np.where(found.age > lag, first, last)[amiss]
        return Numbers(
            np.where(self.writers & (ops.sort != ZEROS), found.write // 2, -1),
            np.where(self._readers, version, -1),
            np.where(self._readers, lag, -1),
        )

    def early_reads(self, found: Labels, numbers: Numbers) -> Array:
        """The reads that take one part from the step that they name, and another before that step
        has written it. The prover accepts them, but would refuse a read of that part alone."""
        ops = self.flat.ops
        stated = self._readers & (ops.lag != LATEST) & (ops.sort != ZEROS)
        stated &= np.bincount(self.cells.reads.op, minlength=len(stated)) > 1
        if not stated.any():
            return np.flatnonzero(stated)
        op, first, _ = self._versions_of_cells(stated, ops.lag, found)
        return np.unique(op[first > numbers.read_version[op]])

    def unread_sends(self) -> Array:
        """The sends of which all is overwritten in the same step, before any read. That is how the
        run looks if a sender gets ahead of its reader."""
        ops, order = self.flat.ops, sort_order(self.history.cell)
        op, step, cell, writes = (column[order] for column in self.history)
        replaced = writes[1:] & (ops.sort[op[1:]] == PLAIN) & (op[1:] != op[:-1])
        replaced &= (cell[1:] == cell[:-1]) & (step[1:] == step[:-1])
        unread = self.writers & ops.injects & (ops.sort != MESSAGE)
        unread[op[writes & ~np.append(replaced, False)[: len(op)]]] = False
        return np.flatnonzero(unread)

    def _versions_in_step(self, readers: Array, lag: Array, found: Labels) -> tuple[Array, Array]:
        """The first and the last version that each reader's cells get in the step that it names."""
        op, firsts, lasts = self._versions_of_cells(readers, lag, found)
        first, last = np.full(len(lag), STEP), np.zeros(len(lag), np.int64)
        np.minimum.at(first, op, firsts)
        np.maximum.at(last, op, lasts)
        return np.minimum(first, last), last

    def _versions_of_cells(
        self, readers: Array, lag: Array, found: Labels
    ) -> tuple[Array, Array, Array]:
        """The reader and those two versions, for each of its cells that the step writes."""
        ops, period, cells = self.flat.ops, self.flat.period, self.cells
        reads = cells.reads.select(readers[cells.reads.op])
        writes = cells.writes.select(ops.sort[cells.writes.op] != ZEROS)
        keys = writes.cell.astype(np.int64) * period + ops.step[writes.op]
        order = np.lexsort((found.write[writes.op], keys))
        keys, versions = keys[order], found.write[writes.op[order]] // 2
        wanted = reads.cell.astype(np.int64) * period + (ops.step - lag)[reads.op] % period
        begin, end = keys.searchsorted(wanted), keys.searchsorted(wanted, side="right")
        fed = begin < end
        return reads.op[fed], versions[begin[fed]], versions[end[fed] - 1]
