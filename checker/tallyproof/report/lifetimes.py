"""A step's dataflow in the order of time: its stages, and the buffers that each takes and gives."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.report.order import kinds_of_step
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects
from tallyproof.table.flat import Flat
from tallyproof.table.ops import Compute


class TimedStage(msgspec.Struct, frozen=True):
    """What like clients do with some buffers, whose names are folded."""

    client: str
    hook: str  # empty if it only moves data
    reads: tuple[str, ...]
    writes: tuple[str, ...]


class StepFlow(msgspec.Struct):
    steps: list[int]  # of the round
    stages: list[TimedStage]


class Lane(NamedTuple):
    """A buffer's column. For each stage: whether data is held just above it, and just below."""

    buffer: str
    held: list[tuple[bool, bool]]


_Key = tuple[str, str, tuple[str, ...]]  # a stage without its writes


def step_flows(flat: Flat, ticks: Array) -> list[StepFlow]:
    """One for each kind of step, the longest first."""
    kinds, flows = client_kinds(flat.table), dict[Hashable, StepFlow]()
    computes = flat.column(lambda op: isinstance(op, Compute), np.bool_)
    writes = flat.ops.stored >= 0
    writes[flat.copies.op[flat.copies.buffer >= 0]] = True
    matters = computes | writes | (flat.ops.read >= 0)
    for steps in kinds_of_step(flat):
        stages = _stages(flat, np.flatnonzero(matters & (flat.ops.step == steps[0])), ticks, kinds)
        flow = flows.setdefault(frozenset(stages), StepFlow([], stages))
        flow.steps = sorted(flow.steps + steps)
    return sorted((it for it in flows.values() if it.stages), key=lambda it: -len(it.stages))


def _stages(flat: Flat, ops: Array, ticks: Array, kinds: dict[str, str]) -> list[TimedStage]:
    """In the order of their first instances, but none above one that its client does first."""
    writes: dict[_Key, set[str]] = defaultdict(set)
    first: dict[_Key, int] = {}
    before: dict[_Key, set[_Key]] = defaultdict(set)
    timed = zip(map(flat.effects, ops.tolist()), ticks[ops].tolist(), strict=True)
    for client, program in groupby(timed, lambda it: it[0].client):
        own: dict[_Key, None] = {}
        for tick, hook, reads, gives in _own_stages(program):
            key = kinds[client], hook, tuple(sorted(reads))
            writes[key] |= gives
            first[key], own[key] = min(first.get(key, tick), tick), None
        for earlier, later in pairwise(own):
            before[later].add(earlier)
    left, order = dict.fromkeys(sorted(first, key=first.__getitem__)), []
    while left:
        ready = (key for key in left if left.keys().isdisjoint(before[key]))
        del left[key := next(ready, next(iter(left)))]
        order.append(TimedStage(*key, tuple(sorted(writes[key]))))
    return order


def _own_stages(
    program: Iterable[tuple[Effects, int]],
) -> list[tuple[int, str, set[str], set[str]]]:
    """Each with its tick, hook, reads and writes. A read belongs to the stage after it, and a write
    to the stage before it. Where a write or the step's end follows a read with no computing
    between, that is a stage too."""
    stages, reads, tick = list[tuple[int, str, set[str], set[str]]](), set[str](), 0
    for op, tick in program:
        if isinstance(op.op, Compute):
            stages.append((tick, family(op.op.hook or "compute"), reads, set()))
            reads = set()
        elif op.sort != "zeros":
            if op.reads is not None:
                reads.add(family(op.reads))
            if op.writes is not None:
                if reads or not stages:
                    stages.append((tick, "", reads, set()))
                    reads = set()
                stages[-1][3].add(family(op.writes))
    return [*stages, (tick, "", reads, set())] if reads else stages


def lanes(flow: StepFlow) -> list[Lane]:
    """In the order of first use. What is read before it is written comes from an earlier step, and
    what is written after its last read is for a later one."""
    drawn, end = [], len(flow.stages)
    for buffer in dict.fromkeys(name for it in flow.stages for name in it.reads + it.writes):
        reads = [row for row, it in enumerate(flow.stages) if buffer in it.reads]
        writes = [row for row, it in enumerate(flow.stages) if buffer in it.writes]
        first = -1 if not writes or (reads and reads[0] <= writes[0]) else writes[0]
        kept = not reads or (writes and writes[-1] + (first < 0) > reads[-1])
        last = end if kept else reads[-1]
        drawn.append(
            Lane(buffer, [(first < row <= last, first <= row < last) for row in range(end)])
        )
    return drawn
