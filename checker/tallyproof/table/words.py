"""Operations in plain words."""

from tallyproof.table import Clear, Compute, Op, Post, Read, Reset, Send, Wait, Write


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_op(op: Op, to: str | None = None) -> str:
    """What a client does at `op`; `to` picks one destination of a multicast."""
    at = f" at {op.at}" if isinstance(op, Wait | Read | Write | Clear | Reset) and op.at else ""
    if isinstance(op, Send):
        targets = op.destinations if to is None else (to,)
        target = targets[0] if len(targets) == 1 else plural(len(targets), "client")
        parts = [
            f"sends {plural(op.packets, 'ordered packet' if op.ordered else 'packet')} to {target}"
        ]
        if op.source is not None:
            parts.append(f"from {op.source}")
        if op.buffer is not None:
            parts.append(f"{'adding to' if op.accumulate else 'into'} {op.buffer}")
        if op.counter is not None:
            parts.append(f"counted on {op.counter}")
        return ", ".join(parts)
    if isinstance(op, Post):
        return f"posts up to {plural(op.max, 'message')} to {op.to}, into {op.buffer}"
    if isinstance(op, Wait):
        return f"waits for {op.count:,} on {op.counter}{at}"
    if isinstance(op, Read):
        return f"reads {op.buffer}{at}"
    if isinstance(op, Write):
        return f"{'adds to' if op.accumulate else 'writes'} {op.buffer}{at}"
    if isinstance(op, Clear):
        return f"clears {op.buffer}{at}"
    if isinstance(op, Reset):
        return f"resets {op.counter}{at}"
    if isinstance(op, Compute):
        return f"computes {op.hook}" if op.hook else "computes"
    return "drains its FIFO"
