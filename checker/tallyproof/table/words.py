"""Operations in plain words."""

from typing import assert_never

from tallyproof.base.text import plural
from tallyproof.table.effects import Effects
from tallyproof.table.ops import Compute, Range, op_name


def describe_op(op: Effects, to: str | None = None, value: int | None = None) -> str:
    """What a client does at `op`. `to` picks one destination of a multicast, and `value` is that
    of its flag in some round."""
    adds, value = op.sort == "accumulating", op.value if value is None else value
    read, written = part(op.reads, op.read_range), part(op.writes, op.range)
    at = f" at {op.at}" if op.at != op.client else ""
    if op.posts:
        return f"posts up to {plural(op.amount, 'message')} to {op.to[0]}, into {written}"
    if op.injects:
        target = plural(len(op.to), "client") if to is None and op.to[1:] else to or op.to[0]
        packets = plural(op.amount, "fenced " * op.fence + "ordered " * op.ordered + "packet")
        parts = {
            "from": read and read + at,
            "adding to" if adds else "into": written,
            "counted on": op.counts,
            f"storing {value} in": op.flag,
        }
        named = (f"{word} {name}" for word, name in parts.items() if name is not None)
        return ", ".join([f"sends {packets} to {target}", *named])
    match op.blocks:
        case "counter":
            return f"waits for {op.amount:,} on {op.tally}{at}"
        case "flag":
            return f"awaits {op.flag} {op.test} {value}{at}"
        case "arrivals":
            return "waits until its packets have arrived"
        case "fifo":
            return "drains its FIFO"
        case "nothing" | "network":
            verb = "adds to" if adds else f"{op_name(op.op)}s" + f" {value} in" * bool(op.flagged)
            return f"{verb} {written or read or subject(op)}".rstrip() + at
        case _:
            assert_never(op.blocks)


def part(buffer: str | None, range_: Range | None) -> str | None:
    """A buffer's name, with a range of bytes as a slice."""
    return buffer if range_ is None else f"{buffer}[{range_[0]}:{range_[1]}]"


def moment(step: int, version: int, versioned: bool) -> str:
    return f"step {step}" + f", version {version}" * versioned


def subject(op: Effects) -> str:
    """The hook, counter or buffer that an operation is known by."""
    if isinstance(op.op, Compute):
        return op.op.hook or ""
    return op.counts or op.tally or op.flag or op.writes or ("" if op.injects else op.reads or "")
