"""A block's operations at one size, as *segments* from one barrier of its threads to the next."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from tallyproof.plans.buffers import Area
from tallyproof.plans.launch import Counter, Site, block_name
from tallyproof.plans.mscclpp.effects import (
    PACKETS,
    Code,
    Effect,
    Move,
    Request,
    Signal,
    Sync,
    Take,
    move_of,
    placed,
)
from tallyproof.plans.mscclpp.layout import Layout, Strand, shape_of

SECOND_HALF = "'"


class Copy(NamedTuple):
    """All of a move, or one cell of it."""

    sources: tuple[Area, ...]
    targets: tuple[Area, ...]

    def changes(self, target: Area) -> bool:
        """Storing back what was read harms only a write that comes between, as a late read does."""
        return self.sources != (target,)

    def cell(self, strand: Strand) -> "Copy":
        def part(area: Area) -> Area:
            return Area(area.gpu, area.buffer, area.first + strand.first, area.first + strand.end)

        return Copy(tuple(map(part, self.sources)), tuple(map(part, self.targets)))


@dataclass(eq=False, slots=True)
class Segment:
    code: Code
    number: int
    passed: dict[int, int]  # how often the block has been through each of its barriers
    actions: list["Action"] = field(default_factory=list)
    end: tuple[Site, Sync] | None = None
    in_order: bool = True  # one client can stand for all its threads


@dataclass(eq=False, slots=True)
class Action:
    segment: Segment
    number: int  # in the block
    site: Site
    effect: Move | Signal | Take | Request
    copy: Copy
    strands: list[Strand]
    weak: bool  # others can see it ahead of the block's earlier stores
    counter: Counter | None = None  # what a take waits on, or a signal adds to

    @property
    def thread(self) -> int | None:
        return None if isinstance(self.effect, Move) else self.effect.thread

    @property
    def relaxed(self) -> bool:
        return isinstance(self.effect, Signal | Take) and self.effect.relaxed

    @property
    def name(self) -> str:
        return f"block {self.segment.code.block} action {self.number}"

    def cells(self) -> list[Copy]:
        return [self.copy.cell(strand) for strand in self.strands]

    def precedes(self, other: "Action") -> bool:
        """In every execution of a launch. Only barriers are looked at."""
        mine, its = self.segment, other.segment
        if mine.code is not its.code:
            return any(its.passed.get(barrier, 0) > n for barrier, n in mine.passed.items())
        if mine is its:
            return self.thread == other.thread and self.number < other.number
        return mine.number < its.number


def is_packets(area: Area) -> bool:
    return area.buffer.startswith(PACKETS)


def segments_of(code: Code, layout: Layout, second_half: bool) -> list[Segment]:
    effects = list(_unrolled(code, layout, second_half))
    barriers = {it.barrier: 0 for _, it, _, _ in effects if isinstance(it, Sync) and it.blocks > 1}
    segments, numbers = [Segment(code, 0, barriers)], count()
    for site, effect, copy, strands in effects:
        last = segments[-1]
        if isinstance(effect, Sync):
            last.end, passed = (site, effect), last.passed
            if effect.blocks > 1:
                passed = passed | {effect.barrier: passed[effect.barrier] + 1}
            segments.append(Segment(code, len(segments), passed))
        elif strands or not isinstance(effect, Move):
            weak = isinstance(effect, Move) and any(map(is_packets, copy.targets))
            last.actions.append(Action(last, next(numbers), site, effect, copy, strands, weak))
    return segments


def _unrolled(
    code: Code, layout: Layout, second_half: bool
) -> Iterator[tuple[Site, Effect, Copy, list[Strand]]]:
    for loop, steps in code.stretches:
        for iteration in layout.geometry.iterations(loop):
            for site, effects in steps:
                if loop is not None:
                    site = Site(site.line, f"{site.label} of iteration {iteration}")
                for effect in effects:
                    if (move := move_of(effect)) is None:
                        yield site, effect, Copy((), ()), []
                        continue
                    shape = shape_of(placed(site, move, loop))
                    span = layout.spans[shape][iteration if shape.loop else 0]
                    areas = tuple(
                        Area(
                            gpu,
                            buffer + SECOND_HALF * (halved and second_half),
                            at,
                            at + span.length,
                        )
                        for (gpu, buffer, _, halved), at in zip(
                            move.sources + move.targets, span.starts, strict=True
                        )
                    )
                    copy = Copy(areas[: len(move.sources)], areas[len(move.sources) :])
                    yield site, effect, copy, layout.strands(shape, span)


def runs_in_order(segment: Segment) -> bool:
    """Whether no order among its threads can be told from another: it only signals, then moves
    plain data without conflicts, and then waits."""
    stages = [_stage(action) for action in segment.actions]
    signals = {(it.weak, it.relaxed) for it in segment.actions if _stage(it) == 0}
    if stages != sorted(stages) or -1 in stages or len(signals) > 1:
        return False
    accesses = sorted(
        (area, action.effect.stride, written)
        for action in segment.actions
        if isinstance(action.effect, Move)
        for written, areas in enumerate(action.copy)
        for area in areas
    )
    open_: list[tuple[Area, str, int]] = []
    for area, stride, written in accesses:
        open_ = [it for it in open_ if it[0].overlaps(area)]
        if any((it.first, its) != (area.first, stride) and (written or w) for it, its, w in open_):
            return False
        open_.append((area, stride, written))
    return True


def _stage(action: Action) -> int:
    effect = action.effect
    if isinstance(effect, Move):
        return -1 if effect.stride == "packet" else 1
    if isinstance(effect, Request) and effect.flush:
        return -1
    return 2 if isinstance(effect, Take) else 0


def client_of(action: Action) -> str:
    """Of a signal, wait or request. The block's own client is its thread 0."""
    name = block_name(*action.segment.code[:2])
    return (
        name if action.segment.in_order or not action.thread else f"{name} thread {action.thread}"
    )
