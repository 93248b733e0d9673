"""Operations in plain words."""

from tallyproof.base.text import plural
from tallyproof.table.effects import Effects
from tallyproof.table.ops import Compute, op_name


def describe_op(op: Effects, to: str | None = None) -> str:
    """What a client does at `op`; `to` picks one destination of a multicast."""
    adds = op.sort == "accumulating"
    if op.posts:
        return f"posts up to {plural(op.amount, 'message')} to {op.to[0]}, into {op.writes}"
    if op.injects:
        target = plural(len(op.to), "client") if to is None and op.to[1:] else to or op.to[0]
        packets = plural(op.amount, "ordered packet" if op.ordered else "packet")
        parts = {
            "from": op.reads if op.at == op.client else f"{op.reads} at {op.at}",
            "adding to" if adds else "into": op.writes,
            "counted on": op.counts,
        }
        named = (f"{word} {name}" for word, name in parts.items() if name is not None)
        return ", ".join([f"sends {packets} to {target}", *named])
    if op.flag is not None and not op.injects:
        what = (
            f"awaits {op.flag} {op.test} {op.value}"
            if op.watched
            else f"stores {op.value} in {op.flag}"
        )
        return what + (f" at {op.at}" if op.at != op.client else "")
    if op.blocks == "arrivals":
        return "waits until its packets have arrived"
    if op.blocks == "fifo":
        return "drains its FIFO"
    verb = (
        "adds to" if adds else f"waits for {op.amount:,} on" if op.awaited else f"{op_name(op.op)}s"
    )
    return f"{verb} {subject(op)}".rstrip() + (f" at {op.at}" if op.at != op.client else "")


def subject(op: Effects) -> str:
    """The hook, counter or buffer that an operation is known by."""
    if isinstance(op.op, Compute):
        return op.op.hook or ""
    return op.counts or op.tally or op.flag or op.writes or ("" if op.injects else op.reads or "")
