"""A step's dataflow in the order of time: its stages, and the buffers that each takes and gives."""

from collections.abc import Hashable
from typing import NamedTuple

import msgspec
import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.report.order import kinds_of_step
from tallyproof.table.alike import client_kinds, family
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
    stages: list[TimedStage]  # by their first instance in the machine


class Lane(NamedTuple):
    """A buffer's column. For each stage: whether data is held just above it, and just below."""

    buffer: str
    held: list[tuple[bool, bool]]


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
    """A read belongs to the stage after it, and a write to the stage before it. Where a write or
    the step's end follows a read with no computing between, that is a stage too."""
    found: dict[tuple[str, str, frozenset[str]], tuple[list[tuple[int, int]], set[str]]] = {}
    client, when, reads, gives = "", (0, 0), set[str](), None

    def begin(hook: str) -> set[str]:
        first, writes = found.setdefault((kinds[client], hook, frozenset(reads)), ([when], set()))
        first[0] = min(first[0], when)
        reads.clear()
        return writes

    for index, (row, tick) in enumerate(
        zip(flat.row[ops].tolist(), ticks[ops].tolist(), strict=True)
    ):
        op = flat.distinct_effects[row]
        if op.client != client:
            if reads:
                begin("")
            client, gives = op.client, None
        when = tick, index
        if isinstance(op.op, Compute):
            gives = begin(family(op.op.hook or "compute"))
        elif op.sort != "zeros":
            if op.reads is not None:
                reads.add(family(op.reads))
            if op.writes is not None:
                gives = begin("") if reads or gives is None else gives
                gives.add(family(op.writes))
    if reads:
        begin("")
    return [
        TimedStage(kind, hook, tuple(sorted(takes)), tuple(sorted(writes)))
        for (kind, hook, takes), (_, writes) in sorted(found.items(), key=lambda it: it[1][0])
    ]


def lanes(flow: StepFlow) -> list[Lane]:
    """In the order of first use. What is read before it is written comes from an earlier step, and
    what is written after its last read is for a later one."""
    drawn, end = [], len(flow.stages)
    for buffer in dict.fromkeys(name for it in flow.stages for name in it.reads + it.writes):
        reads = [row for row, it in enumerate(flow.stages) if buffer in it.reads]
        writes = [row for row, it in enumerate(flow.stages) if buffer in it.writes]
        first = -1 if not writes or (reads and reads[0] <= writes[0]) else writes[0]
        last = end if not reads or (writes and writes[-1] >= reads[-1]) else reads[-1]
        drawn.append(
            Lane(buffer, [(first < row <= last, first <= row < last) for row in range(end)])
        )
    return drawn
