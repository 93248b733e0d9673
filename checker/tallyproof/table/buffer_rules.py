"""What makes a table's use of its buffers well formed."""

from collections import defaultdict
from itertools import count
from operator import attrgetter

import numpy as np

from tallyproof.base.arrays import Array, number_keys
from tallyproof.table.bindings import bind, releases, uncovered
from tallyproof.table.cells import Accesses, Cells
from tallyproof.table.effects import Effects
from tallyproof.table.flat import PLAIN, SORTS, ZEROS, Flat
from tallyproof.table.ops import Compute
from tallyproof.table.origins import is_from_model

_REUSE = ". If one comes after the other, declare that on its client: buffer({!r}, reused=True)"


def check_buffers(flat: Flat) -> None:
    if flat.extras & {"range", "read_range"}:
        accesses = np.concatenate([flat.writes()[0], np.flatnonzero(flat.ops.read >= 0)])
        misfits = accesses[flat.effect_column(accesses, _misfit, np.bool_)]
        flat.refuse(misfits, lambda op: _misfit(flat.effects(op)) or "")
    cells, ops = Cells(flat), flat.ops
    for it in (cells.reads, cells.writes) if cells.versions.min(initial=0) < 0 else ():
        flat.refuse(it.op[it.version == 0], "a version cannot be negative")
    constant = flat.declared(flat.buffer_keys, lambda client: dict.fromkeys(client.constants, 1), 0)
    for row in np.flatnonzero(constant[cells.buffer[cells.writes.cell]])[:1]:
        cause = f"{_named(flat, cells.buffer[cells.writes.cell[row]])} is a constant"
        flat.refuse(cells.writes.op[[row]], cause)
    writes = cells.writes.select(ops.sort[cells.writes.op] != ZEROS)
    _check_reads(flat, cells.reads.select(constant[cells.buffer[cells.reads.cell]] == 0), cells)
    _check_rivals(flat, writes, cells)


def check_data(flat: Flat) -> None:
    """The rules that keep the data right, given the order that a proof shows."""
    _check_slots(flat)
    _check_hooks(flat)


def _named(flat: Flat, buffer: int) -> str:
    return "buffer {1!r} at {0!r}".format(*flat.buffer_name(buffer))


def _misfit(op: Effects) -> str | None:
    """Why an operation's ranges make no sense, or do not hold its bytes."""
    size = op.bytes * max(op.amount, 1)
    for stated, slot in (op.range, op.slot), (op.read_range, None):
        if stated is not None:
            (first, end), at = stated, stated[0] if slot is None else slot
            if not 0 <= first < end:
                return f"the range [{first}, {end}) is empty"
            if at < first or at + size > end:
                return f"its {size:,} bytes from byte {at:,} on leave its range [{first}, {end})"
    return None


def _check_reads(flat: Flat, reads: Accesses, cells: Cells) -> None:
    ops, period, writes = flat.ops, flat.period, cells.writes
    zeros = ops.sort[writes.op] == ZEROS  # which only the versions after their own can read
    step = (ops.step[writes.op] - ops.lag[writes.op] * zeros) % period
    written = writes.cell.astype(np.int64) * period + step
    wanted = (
        reads.cell.astype(np.int64) * period + (ops.step[reads.op] - ops.lag[reads.op]) % period
    )
    keys, numbers = number_keys(np.concatenate([written, wanted]))
    earliest = np.full(len(keys), len(cells.versions))
    np.minimum.at(earliest, numbers[: len(written)], writes.version + zeros)
    fed = np.zeros(flat.size, np.bool_)
    fed[reads.op[earliest[numbers[len(written) :]] <= reads.version]] = True
    if flat.table.format > 1:  # a clear may have to follow a wider read, of a later step's data
        stored = np.isin(reads.cell, writes.cell[~zeros])
        fed[reads.op[stored & (ops.sort[reads.op] == ZEROS)]] = True

    def unwritten(op: int) -> str:
        read, step = flat.effects(op), (ops.step[op] - ops.lag[op]) % period
        part = "" if read.read_range is None else "bytes [{}, {}) of ".format(*read.read_range)
        version = f", with a version up to {read.read_version}" if len(cells.versions) > 1 else ""
        what = part + _named(flat, ops.read[op])
        cause = f"nothing writes {what} in step {step} of the round{version}"
        if not is_from_model(read.op.line):
            return cause
        if np.isin(reads.cell[reads.op == op], writes.cell[~zeros]).any():
            return f"{cause}; for an earlier step's data, ask for `.latest()` or `.ago(steps)`"
        return f"{cause}; if it is loaded before the run, declare it with `constant=True`"

    flat.refuse(reads.op[~fed[reads.op]], unwritten)


def _check_rivals(flat: Flat, writes: Accesses, cells: Cells) -> None:
    """Nothing checks the order of the writes of one label, so it must not matter."""
    ops, sort = flat.ops, flat.ops.sort[writes.op]
    _, in_step = number_keys(writes.cell.astype(np.int64) * flat.period + ops.step[writes.op])
    labels, label = number_keys(in_step.astype(np.int64) * len(cells.versions) + writes.version)
    when = "in one step" if flat.table.format == 1 else "of one version in one step"

    def refuse(rows: Array, others: Array, what: str) -> None:
        for row in rows[:1]:
            other = next(o for o in np.flatnonzero((label == label[row]) & others) if o != row)
            what = what.format(SORTS[sort[row]], SORTS[sort[other]])
            cause = f"{_named(flat, cells.buffer[writes.cell[row]])} gets {what} {when}"
            cause += f"; the other is {flat.describe(writes.op[other])}"
            if is_from_model((op := flat.effects(writes.op[row])).op.line):
                cause += _REUSE.format(op.writes)
            flat.refuse(writes.op[[row]], cause)

    sorts = np.zeros((len(SORTS), len(labels)), np.bool_)
    sorts[sort, label] = True
    mixed = np.flatnonzero(sorts.sum(axis=0)[label] > 1)
    refuse(mixed, sort != sort[mixed[:1]].max(initial=0), "both {} and {} writes")
    if "range" in flat.extras:
        ranged = flat.effect_column(writes.op, lambda op: op.range is not None, np.bool_)
        crowded = ranged & (sort == PLAIN) & (np.bincount(label)[label] > 1)
        refuse(np.flatnonzero(crowded), sort == PLAIN, "overlapping plain writes")


def _check_slots(flat: Flat) -> None:
    ops, (writer, buffer) = flat.ops, flat.writes()
    slot = flat.effect_column(
        writer, lambda op: op.slot if op.bytes and op.slot is not None else -1, np.int64
    )
    rows = (slot >= 0) & (ops.sort[writer] == PLAIN)
    writer, buffer, slot = writer[rows], buffer[rows], slot[rows]
    version = flat.effect_column(writer, attrgetter("version"), np.int64)
    order = np.lexsort((slot, version, buffer.astype(np.int64) * flat.period + ops.step[writer]))
    writer, buffer, slot, version = writer[order], buffer[order], slot[order], version[order]
    size = flat.effect_column(writer, attrgetter("bytes"), np.int64)
    together = (np.diff(buffer) == 0) & (np.diff(ops.step[writer]) == 0) & (np.diff(version) == 0)
    reaches = np.diff(slot) // size[:-1] < np.maximum(ops.amount[writer[:-1]], 1)
    for row in np.flatnonzero(together & reaches)[:1]:
        flat.refuse(
            writer[[row + 1]],
            f"its slot and that of {flat.describe(writer[row])} overlap at byte {slot[row + 1]} "
            f"of {_named(flat, buffer[row])}, and nothing orders the two"
            + _REUSE.format(flat.buffer_name(buffer[row])[1])
            * is_from_model(flat.op(writer[row]).line),
        )


def _check_hooks(flat: Flat) -> None:
    """A hook sees and changes only what the proof covers. Steps of one shape are looked at once."""
    ops, shapes = flat.ops, defaultdict[object, int](count(1).__next__)

    def shape(effect: Effects) -> int:
        """What `bind` and `uncovered` heed. It is 0 for nothing, and -1 for a release alone."""
        op, names = effect.op, () if effect.injects else (effect.reads, effect.writes)
        if any(names) or isinstance(op, Compute) or getattr(op, "inputs", None):
            keys = [getattr(op, key, None) for key in ("hook", "inputs", "outputs")]
            return shapes[type(op), *names, effect.range, effect.read_range, *keys]
        return -releases(effect)

    own = np.flatnonzero(flat.is_original)
    column, client = flat.effect_column(own, shape, np.int64), ops.client[own].astype(np.int64)
    column += (ops.at[own] - client) % len(flat.names) * (column > 0) << 32
    step_of = client * flat.period + ops.step[own]
    kept = np.flatnonzero(column)
    again = (np.diff(column[kept], prepend=0) == 0) & (np.diff(step_of[kept], prepend=-1) == 0)
    kept = kept[~again | (column[kept] > 0)]
    parts = np.split(kept, np.flatnonzero(np.diff(step_of[kept])) + 1)
    for part in {column[part].tobytes(): part for part in reversed(parts)}.values():
        step = [flat.effects(op) for op in own[part].tolist()]
        for position, binding in bind(step).items():
            if cause := uncovered(step, position, binding):
                flat.refuse(own[part[[position]]], cause)
