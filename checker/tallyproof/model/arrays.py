"""Declared buffers, and the bytes that an index or a slice of one stands for."""

from sys import intern
from typing import Any, get_args

from msgspec.structs import replace

from tallyproof.model.config import choices
from tallyproof.model.numbers import Number
from tallyproof.model.places import Index, Part
from tallyproof.model.program import Buffer, Program, whole
from tallyproof.table import Op, Range
from tallyproof.table.edit import read_keys
from tallyproof.table.effects import Effects
from tallyproof.table.schema import Element

ELEMENT_BYTES = {name: int(name[-2:]) // 8 for name in get_args(Element)}


def declare_buffer(
    program: Program,
    name: str,
    reused: bool,
    constant: bool,
    element: Element | None,
    length: int | None = None,
    item: int | None = None,
) -> None:
    if name in program.buffers:
        raise ValueError(f"buffer {name!r} of {program.name} is declared twice")
    if reused and constant:
        raise ValueError(f"{name!r} cannot be both reused and constant")
    if element is not None and element not in ELEMENT_BYTES:
        raise ValueError(f"there is no type {element!r}; {choices(str(element), ELEMENT_BYTES)}")
    unit = ELEMENT_BYTES[element or "int32"]
    item = unit if item is None else whole("bytes", item, 1)
    if element is not None and item % unit:
        raise ValueError(f"an item of {item} bytes is no whole number of {element}")
    whole("an array's size in bytes", (length or 1) * item)
    program.buffers[intern(name)] = Buffer(reused, constant, element, length, item)


def with_ranges(
    op: Effects, read_part: Part, written_part: Part, programs: dict[str, Program], step: int
) -> Op:
    """The operation with its ranges, and the size of its packets if they settle that."""
    changes: dict[str, Any] = {}
    read = written = None
    if op.reads is not None:
        read = _range(programs[op.at], op.reads, read_part, step)
        changes = {} if read is None else read_keys(op.op, range=read)
    if op.writes is not None and op.sort != "zeros":
        owner, *others = op.receivers
        written = _range(programs[owner], op.writes, written_part, step)
        for other in others:
            if _range(programs[other], op.writes, written_part, step) != written:
                raise ValueError(f"{op.writes!r} is not declared alike at all the destinations")
        declared = programs[owner].buffers.get(op.writes)
        if declared is not None and declared.reused and not written_part:
            if op.slot is not None and op.bytes:
                written = op.slot, op.slot + op.bytes * max(op.amount, 1)
                _check_within(written, declared, op.writes)
            elif op.slot is None and written is None and not op.posts:
                changes["slot"] = 0  # every use is of the same bytes
        if written is not None:
            changes["range"] = written
    if not op.bytes and (op.injects or written is not None):
        changes["bytes"] = _packet_size(read, written, max(op.amount, 1), op.slot)
    return replace(op.op, **changes) if changes else op.op


def _check_within(span: Range, declared: Buffer, name: str) -> None:
    if declared.length is not None and span[1] > (size := declared.length * declared.item):
        raise ValueError(f"bytes [{span[0]}, {span[1]}) are not within the {size} of {name!r}")


def _packet_size(read: Range | None, written: Range | None, packets: int, slot: int | None) -> int:
    sizes = [span[1] - span[0] for span in (read, written) if span is not None]
    if not sizes or slot is not None:
        return 0
    if sizes[0] != sizes[-1]:
        raise ValueError(
            f"the source has {sizes[0]} bytes and the target {sizes[1]}; state `bytes`"
        )
    if sizes[0] % packets:
        raise ValueError(f"{sizes[0]} bytes do not make {packets} equal packets; state `bytes`")
    return sizes[0] // packets


def _range(owner: Program, name: str, part: Part, step: int) -> Range | None:
    declared = owner.buffers.get(name)
    if declared is None or declared.length is None:
        if part:
            raise ValueError(
                f"{name!r} at {owner.name} is indexed, so declare it: array({name!r}, length, ...)"
            )
        return None
    first, length = 0, declared.length
    for subscript in part:
        if isinstance(subscript, tuple):
            low, high = subscript
            begin = 0 if low is None else _from_start(_at(low, step), length)
            end = length if high is None else _from_start(_at(high, step), length)
        else:
            begin = _from_start(_at(subscript, step), length)
            end = begin + 1
        if not 0 <= begin < end <= length:
            ends = subscript if isinstance(subscript, tuple) else (subscript,)
            text = ":".join("" if it is None else str(_at(it, step)) for it in ends)
            if begin < 0 or max(begin + 1, end) > length:
                raise ValueError(
                    f"[{text}] is not within the {length} items of {name!r} at {owner.name}"
                )
            raise ValueError(f"[{text}] of {name!r} at {owner.name} is empty")
        first, length = first + begin, end - begin
    return first * declared.item, (first + length) * declared.item


def _at(index: Index, step: int) -> int:
    if not isinstance(index, Number):
        return index
    if index.cycle.rise:
        raise ValueError("an index that grows from step to step leaves its array; use `%`")
    return index.cycle.at(step)


def _from_start(index: int, length: int) -> int:
    return index + length if index < 0 else index
