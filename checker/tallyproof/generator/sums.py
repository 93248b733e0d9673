"""What accumulating writes add: the type of each buffer's elements."""

from typing import get_args

from tallyproof.base.text import plural
from tallyproof.layout.memory import Layout
from tallyproof.table import Table
from tallyproof.table.effects import Effects, Place
from tallyproof.table.schema import Element

ELEMENTS: tuple[Element, ...] = get_args(Element)
ELEMENT_BYTES: dict[Element, int] = {"int32": 4, "int64": 8, "float32": 4, "float64": 8}


def element_of(table: Table, buffer: Place) -> Element:
    return table.clients[buffer[0]].types.get(buffer[1], "int32")


def misfit(table: Table, op: Effects) -> str | None:
    """Why what an operation adds is not whole elements of its buffers."""
    if op.sort != "accumulating" or not op.written:
        return None
    buffers = {element_of(table, buffer): buffer for buffer in op.written}
    holds = [f"buffer {name!r} at {owner!r} holds {it}" for it, (owner, name) in buffers.items()]
    if op.bytes and holds[1:]:
        return f"it adds one payload to two types: {holds[0]}, but {holds[1]}"
    size = ELEMENT_BYTES[next(iter(buffers))]
    stated = {"`bytes`": op.bytes, "`slot`": op.slot or 0}
    if op.bytes and op.range is not None:
        stated["the start of `range`"] = op.range[0]
    for key, value in stated.items():
        if value % size:
            return f"{holds[0]}, so sizes and offsets must be multiples of {size}; {key} is {value}"
    return None


def untyped_sums(layout: Layout) -> list[str]:
    """A warning, if data is added in any buffer whose type is not stated."""
    untyped = [
        (name, owner)
        for owner, buffers in layout.buffers.items()
        for name, buffer in buffers.items()
        if name not in layout.table.clients[owner].types
        and any(slot.op.sort == "accumulating" and slot.size for slot in buffer.slots)
    ]
    others = f" and {plural(len(untyped) - 1, 'other buffer')}" if untyped[1:] else ""
    return [
        f"sums in {name!r} at {owner!r}{others} are of 32-bit integers; `types` can change that"
        for name, owner in untyped[:1]
    ]
