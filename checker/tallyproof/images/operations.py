"""The operation that a decoded instruction is."""

from typing import Any, NamedTuple

from tallyproof import table as ops
from tallyproof.errors import InputError
from tallyproof.table import Op


class Instruction(NamedTuple):
    """An instruction with names for its places, or a column of each field."""

    kind: Any
    me: Any
    to: Any
    buffer: Any
    range: Any
    counter: Any
    flag: Any
    holder: Any
    source: Any
    source_range: Any
    done: Any
    hook: Any
    args: Any
    amount: Any
    size: Any
    value: Any
    at_least: Any
    polls: Any
    ordered: Any
    accumulate: Any
    fence: Any
    lag: Any
    version: Any
    read_version: Any


def operation(it: Instruction) -> Op:
    at = None if it.to[0] == it.me else it.to[0]
    written = {"bytes": it.size, "hook": it.hook, "args": it.args, "range": it.range}
    written["version"] = 0 if it.buffer is None else it.version
    match it.kind:
        case "send":
            if it.source is not None:
                written |= {"source": it.source, "from_": it.holder, "done": it.done, "lag": it.lag}
                written |= {"source_version": it.read_version, "source_range": it.source_range}
            if it.flag is not None:
                written |= {"flag": it.flag, "value": it.value}
            to = it.to if it.to[1:] else it.to[0]
            how = it.amount, it.ordered, it.accumulate
            return ops.Send(
                to, it.buffer, it.counter, *how, drain=it.polls, fence=it.fence, **written
            )
        case "post":
            return ops.Post(it.to[0], it.buffer, it.amount, it.ordered, it.polls, **written)
        case "write":
            return ops.Write(it.buffer, at, it.accumulate, **written)
        case "read":
            return ops.Read(it.buffer, at, it.lag, it.read_version, it.range)
        case "clear":
            return ops.Clear(it.buffer, at, it.lag, it.read_version, it.range)
        case "wait":
            return ops.Wait(it.counter, it.amount, at, it.polls)
        case "reset":
            return ops.Reset(it.counter, at)
        case "drain":
            return ops.Drain()
        case "compute":
            return ops.Compute(it.hook, it.args)
        case "store":
            return ops.Store(it.flag, it.value, at)
        case "await":
            return ops.Await(it.flag, it.value, ">=" if it.at_least else "==", at, it.polls)
        case "quiet":
            return ops.Quiet(it.polls)
    raise InputError(f"images have no operation {it.kind!r}")
