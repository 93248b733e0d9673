"""Ties a hook's `inputs` to the reads before it, and its `outputs` to the writes after it.

So a kernel sees and changes only what the proof has covered.
"""

from collections import defaultdict, deque
from typing import NamedTuple

from tallyproof.errors import InputError
from tallyproof.layout.memory import ALIGNMENT
from tallyproof.table import Compute, Op, Post, Read, Send, Write, polls

Hooked = Send | Write | Post | Compute


class Output(NamedTuple):
    """Where a compute's output waits for its write, among the client's outputs."""

    offset: int
    bytes: int


class Binding(NamedTuple):
    """What one operation of one step is tied to."""

    inputs: tuple[Read, ...] = ()
    outputs: tuple[Output, ...] = ()
    stores: Output | None = None


def bind_step(ops: list[Op]) -> dict[int, Binding]:
    """The bindings of a step, by position. An `InputError` starts with the position."""
    bindings: dict[int, Binding] = {}
    reads: list[Read] = []  # since the client last let anything else go on
    stores: dict[str, deque[int]] | None = None
    output_bytes = 0
    for position, op in enumerate(ops):
        if isinstance(op, Read):
            reads.append(op)
            continue
        if isinstance(op, Hooked) and op.hook is not None:
            outputs = []
            for name in op.outputs if isinstance(op, Compute) else ():
                stores = _hookless_writes(ops) if stores is None else stores
                later, write = _next_write(ops, position, stores[name], name)
                outputs.append(Output(output_bytes, write.bytes))
                bindings[later] = Binding(stores=outputs[-1])
                output_bytes += -(-write.bytes // ALIGNMENT) * ALIGNMENT
            if op.inputs or outputs:
                bindings[position] = Binding(_latest(reads, op, position), tuple(outputs))
        if reads and (isinstance(op, Send | Post) or polls(op)):
            reads = []
    return bindings


def blame(position: int, op: Op, cause: str) -> InputError:
    return InputError(f"op {position}{f' ({op.line})' if op.line else ''}: {cause}")


def _latest(reads: list[Read], op: Hooked, position: int) -> tuple[Read, ...]:
    found: list[Read] = []
    cursors: dict[str, int] = {}
    for name in reversed(op.inputs):
        cursor = cursors.get(name, len(reads)) - 1
        while cursor >= 0 and reads[cursor].buffer != name:
            cursor -= 1
        if cursor < 0:
            raise blame(
                position,
                op,
                f"the proof does not cover input {name!r} of hook {op.hook!r}: read it before "
                "this operation, with no send, post or polling of the FIFO in between",
            )
        cursors[name] = cursor
        found.append(reads[cursor])
    return tuple(reversed(found))


def _hookless_writes(ops: list[Op]) -> dict[str, deque[int]]:
    positions: dict[str, deque[int]] = defaultdict(deque)
    for position, op in enumerate(ops):
        if isinstance(op, Write) and op.hook is None:
            positions[op.buffer].append(position)
    return positions


def _next_write(ops: list[Op], position: int, free: deque[int], name: str) -> tuple[int, Write]:
    while free:
        later = free.popleft()
        if later > position and isinstance(write := ops[later], Write):
            return later, write
    raise blame(position, ops[position], f"no later write of this step stores the output {name!r}")
