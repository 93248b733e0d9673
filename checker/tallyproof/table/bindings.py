"""Which read feeds each of an operation's `inputs`, and which write stores each of its `outputs`.

The generated C passes data this way, and the check of a collective's result follows the same way.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

import msgspec

from tallyproof.table.effects import Effects, overlap
from tallyproof.table.ops import Compute, Hooked

UNBOUND = -1


class Binding(msgspec.Struct):
    """Positions in the step, or UNBOUND."""

    reads: list[int]  # by input: the latest reads of that name
    writes: list[int]  # by output: the next write of that name that has no hook and is not taken
    stage: int  # of such a write: whose output it stores
    released: int  # the last operation before it at which the client let others go on


def releases(op: Effects) -> bool:
    """Whether it may let another client go on, and so overwrite what this one has read."""
    return op.injects or op.polls or bool(op.flagged)


def bind(step: Sequence[Effects]) -> dict[int, Binding]:
    """By position, for the operations that can have a hook."""
    bindings: dict[int, Binding] = {}
    reads: dict[str, list[int]] = defaultdict(list)
    unstored: dict[str | None, deque[tuple[int, int]]] = defaultdict(deque)
    released = UNBOUND
    for position, effect in enumerate(step):
        if isinstance(op := effect.op, Hooked):
            bindings[position] = binding = Binding([], [], UNBOUND, released)
            repeats = Counter(op.inputs) if op.inputs else {}
            for name in op.inputs:
                earlier, back = reads[name], repeats[name]
                binding.reads.append(earlier[-back] if back <= len(earlier) else UNBOUND)
                repeats[name] -= 1
            if not effect.injects and op.hook is None and unstored.get(effect.writes):
                binding.stage, output = unstored[effect.writes].popleft()
                bindings[binding.stage].writes[output] = position
            for output, name in enumerate(op.outputs if isinstance(op, Compute) else ()):
                binding.writes.append(UNBOUND)
                unstored[name].append((position, output))
        if releases(effect):
            released = position
        if effect.reads is not None and not effect.injects and effect.writes is None:
            reads[effect.reads].append(position)
    return bindings


def uncovered(step: Sequence[Effects], position: int, binding: Binding) -> str | None:
    """Why the operation's hook would see or change more than the proof has covered."""
    op = step[position].op
    if not isinstance(op, Hooked) or op.hook is None:
        return None
    for name, read in zip(op.inputs, binding.reads, strict=True):
        since = step[read + 1 : position] if read > binding.released else []
        rewritten = any(
            step[read].read in it.written and overlap(it.range, step[read].read_range)
            for it in since
        )
        if read <= binding.released or rewritten:
            return (
                f"the proof does not cover input {name!r} of hook {op.hook!r}: read it before "
                "this operation, with no send, post, store, polling of the FIFO or write to it "
                "in between"
            )
    if isinstance(op, Compute) and UNBOUND in binding.writes:
        name = op.outputs[binding.writes.index(UNBOUND)]
        return f"no later write of this step stores the output {name!r}"
    return None
