"""One all-reduce in place a step, by three algorithms, with a kernel that checks the sums."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, assert_never

from msgspec.structs import replace

from tallyproof.model import Model, ModelError, Node, rewrite
from tallyproof.model.collectives import halving_all_reduce, pipeline_all_reduce, ring_all_reduce
from tallyproof.table import Op, Send, Table, Wait
from tallyproof.table.ops import Positive
from tallyproof.table.schema import Kernel

Fault = Literal["none", "wrong-chunk", "no-add", "added-twice", "not-ready", "early-return"]


@dataclass(frozen=True)
class Parameters:
    algorithm: Literal["ring", "halving", "pipeline"]
    items: Positive  # floats
    chunks: Positive  # of the pipeline
    fault: Fault


def prepare(model: Model) -> Parameters:
    p: Parameters = model.parameters
    if p.fault != "none" and model.torus.size < 2:
        raise ModelError(f"fault {p.fault} needs at least 2 nodes")
    source = Path(__file__).with_name("sums.c").read_text("utf-8-sig")
    model.kernel = Kernel(files={"sums.c": source}, sources=("sums.c",))
    return p


def protocol(node: Node, p: Parameters) -> None:
    me = node.client("rank")
    me.compute("produce", writes=me.array("x", p.items, type="float32"), work=p.items)
    match p.algorithm:
        case "ring":
            total = ring_all_reduce(me, "sum", "x")
        case "halving":
            total = halving_all_reduce(me, "sum", "x")
        case "pipeline":
            total = pipeline_all_reduce(me, "sum", "x", p.chunks)
        case _:
            assert_never(p.algorithm)
    me.compute("verify", uses=total, work=p.items)


def amend(table: Table, p: Parameters) -> Table:
    """A fault is at the first rank, but for `early-return`, which is at the last."""
    if p.fault == "none":
        return table
    client = list(table.clients)[-(p.fault == "early-return")]
    return rewrite(table, client, lambda ops: broken(ops, p))


def broken(ops: list[Op], p: Parameters) -> list[Op]:
    sends = [(n, op) for n, op in enumerate(ops) if isinstance(op, Send) and op.source_range]
    at, first = sends[0]
    match p.fault:
        case "wrong-chunk":
            at, last = sends[-1]  # it takes its data from just after, or before, the right place
            start, end = last.source_range or (0, 0)
            shift = min(4 * p.items - end, last.bytes) or -min(start, last.bytes)
            if not shift:
                raise ModelError("fault wrong-chunk needs a second chunk")
            wrong = [replace(last, source_range=(start + shift, end + shift))]
        case "no-add":
            wrong = [replace(first, accumulate=False)]
        case "added-twice":
            wrong = [replace(first, counter=None, done=None), replace(first, fence=True)]
        case "not-ready":  # it writes to its peer before it has heard that it may
            at = next(n for n, op in enumerate(ops) if isinstance(op, Wait))
            return [*ops[:at], ops[at + 1], ops[at], *ops[at + 2 :]]
        case "early-return":  # the next step may refill the array while it is being fetched
            fetched = [op for op in ops if isinstance(op, Wait) and op.counter == first.done]
            return [
                replace(op, done=None) if isinstance(op, Send) else op
                for op in ops
                if op not in fetched
            ]
        case "none":
            wrong = [first]
        case _:
            assert_never(p.fault)
    return [*ops[:at], *wrong, *ops[at + 1 :]]
