"""A block's threads as clients.

Between two barriers, thread j handles the j-th channel of each operation, and each cell of the data
has threads of its own. Only what holds at every size of a class is kept as an order.
"""

from collections.abc import Iterator
from typing import NamedTuple, assert_never

from tallyproof.plans.buffers import Area, chunks_text
from tallyproof.plans.launch import START, Counter, Launch, Program, Site, block_name
from tallyproof.plans.mscclpp.effects import Move, Request, Signal, Take
from tallyproof.plans.mscclpp.layout import Strand
from tallyproof.plans.mscclpp.segments import Action, Copy, Segment, client_of, is_packets


class Store(NamedTuple):
    """One that may not have landed."""

    landed: Counter
    area: Area
    segment: Segment
    program: Program
    text: str


class Context(NamedTuple):
    launch: Launch
    ordered_stores: bool
    packets: set[Area]  # the cells that get any in this launch

    def counter(self, gpu: int, name: str) -> Counter:
        """One of this step alone, as another client may wait on that of the next."""
        return Counter(gpu, f"{name}, launch {self.launch.step}")

    def landing(self, action: Action, area: Area, cell: int, target: int = 0) -> Counter:
        name = f"GPU {action.segment.code.gpu} {action.name} store {cell}.{target}"
        return self.counter(area.gpu, name)

    def of_request(self, action: Action, what: str) -> Counter:
        return self.counter(action.segment.code.gpu, f"{action.name} {what}")

    def named(self, area: Area, gpu: int) -> str:
        where = "" if area.gpu == gpu else f" at GPU {area.gpu}"
        return chunks_text(*area[1:], self.launch.chunk_bytes) + where

    def flag(self, area: Area) -> str | None:
        return f"flag of {self.named(area, area.gpu)}" if is_packets(area) else None


class Threads:
    def __init__(self, segments: list[Segment], context: Context) -> None:
        self.segments, self.context, self.launch = segments, context, context.launch
        self.code = segments[0].code
        self.main = self._program(block_name(*self.code[:2]))
        self.pending: list[Store] = []
        self.released: set[Counter] = set()
        self.exposed: list[tuple[Store, Site]] = []  # taken to land sooner than they are known to
        self._needed: dict[Counter, Store] = {}
        self._overtaken = set() if context.ordered_stores else set(self._before_weak_signals())

    def write(self) -> None:
        self.launch.begin(self.main, self.code.line)
        opened = Site(self.code.line, START)
        for segment in self.segments:
            closed = segment.end[0] if segment.end else Site(self.code.line, "end")
            self._write_segment(segment, opened, closed)
            self.pending = [it for it in self.pending if it.landed not in self.released]
            if segment.end is None or segment.end[1].blocks > 1:
                self._release(self.main, None, closed)
                self.pending = []
            if segment.end is not None and segment.end[1].blocks > 1:
                barrier, blocks = segment.end[1]
                name = f"barrier {barrier}, use {segment.passed[barrier]}"
                self.main.signal(Counter(self.code.gpu, name), closed, f"reaches barrier {barrier}")
                text = f"waits for {blocks} blocks at barrier {barrier}"
                self.main.wait(Counter(self.code.gpu, name), closed, text, blocks)
            opened = closed
        self.launch.end(self.main, self.code.line)

    def _before_weak_signals(self) -> Iterator[Action]:
        """Other stores may as well land at once, since nothing can show that they have not."""
        follows = False
        for segment in reversed(self.segments):
            follows &= segment.end is not None and segment.end[1].blocks == 1
            for action in reversed(segment.actions):
                follows |= action.weak
                if follows:
                    yield action

    def _program(self, name: str) -> Program:
        return self.launch.program(name, self.code.gpu)

    def _write_segment(self, segment: Segment, opened: Site, closed: Site) -> None:
        tasks = list(self._tasks(segment))
        helpers = [it for it in dict.fromkeys(task[0] for task in tasks) if it is not self.main]
        begun, ended = (
            self.context.counter(self.code.gpu, f"block {self.code.block} {it} {segment.number}")
            for it in ("begins segment", "ends segment")
        )
        if helpers:
            self.main.signal(begun, opened, "lets the block's other threads go on")
        for helper in helpers:
            helper.wait(begun, opened, "waits for the block's other threads")
        for program, action, cell, copy in tasks:
            self._act(program, action, cell, copy)
        for helper in helpers:
            helper.signal(ended, closed, "gets here")
        if helpers:
            self.main.wait(ended, closed, "waits for the block's other threads", len(helpers))

    def _tasks(self, segment: Segment) -> Iterator[tuple[Program, Action, int, Copy]]:
        """If thread 0 has no channel to handle, its client is free for the first strand."""
        free = all(action.thread != 0 for action in segment.actions)
        numbers: dict[Strand, int] = {}
        for action in segment.actions:
            if segment.in_order or action.thread is not None:
                yield self._program(client_of(action)), action, 0, action.copy
                continue
            for cell, strand in enumerate(action.strands):
                number = numbers.setdefault(strand, len(numbers) + (not free))
                name = self.main.name + f" strand {number}" * bool(number)
                yield self._program(name), action, cell, action.copy.cell(strand)

    def _act(self, program: Program, action: Action, cell: int, copy: Copy) -> None:
        site = action.site
        if action.weak and self._needed:
            unreleased = (it for key, it in self._needed.items() if key not in self.released)
            self.exposed += [(store, site) for store in unreleased]
        match effect := action.effect:
            case Move():
                self._move(program, action, cell, copy)
            case Signal():
                if not action.weak:
                    self._release(program, action.segment, site)
                if action.counter is not None:
                    weakly = ", in no order with the block's stores" * action.weak
                    program.signal(action.counter, site, signal_text(effect.counter) + weakly)
                if action.weak and not effect.relaxed:  # it is its wait that acquires nothing
                    self._release(program, action.segment, site)
            case Take():
                text = f"waits on {effect.counter.name}"
                if action.counter is None:
                    text += ", for a signal that nothing sends"
                unsent = self.context.counter(program.gpu, f"{action.name} unsent")
                program.wait(action.counter or unsent, site, text)
            case Request():
                self._release(program, action.segment, site)
                self._request(program, action, effect)
            case _:
                assert_never(effect)

    def _release(self, program: Program, segment: Segment | None, site: Site) -> None:
        """Of the stores before this segment: a thread knows nothing of the others' since."""
        for store in self.pending:
            if store.segment is not segment:
                program.wait_once(store.landed, site, store.text)
                self.released.add(store.landed)

    def _move(self, program: Program, action: Action, cell: int, copy: Copy) -> None:
        context, site, gpu = self.context, action.site, program.gpu
        for area in filter(is_packets, copy.sources):
            text = f"waits for {context.named(area, gpu)}"
            if area in context.packets:
                program.await_flag(area.gpu, context.flag(area) or "", site, text)
            else:
                unsent = context.counter(gpu, f"unsent {context.flag(area)}")
                program.wait_once(unsent, site, f"{text}, which nothing sends")
        self._see_own_stores(program, action, copy)
        if action.segment.in_order and action.strands[1:]:
            program.read_parts((area for it in action.cells() for area in it.sources), site)
        for area in copy.sources:
            program.read(area, site)
        for number, area in enumerate(copy.targets):
            if not is_packets(area) and action not in self._overtaken:
                if copy.changes(area):
                    program.write(area, copy.sources, site)
                continue
            landed, name = context.landing(action, area, cell, number), context.named(area, gpu)
            if copy.changes(area):
                program.send(area, copy.sources, landed, site, f"stores {name}", context.flag(area))
            else:
                program.read_later(area, landed, site, f"stores {name} back")
            text = f"waits until its store to {name} has landed"
            self.pending.append(Store(landed, area, action.segment, program, text))

    def _see_own_stores(self, program: Program, action: Action, copy: Copy) -> None:
        """A block sees its own stores. The table can say so only by having them land."""
        plain = [area for area in copy.sources + copy.targets if not is_packets(area)]
        for store in self.pending if plain else ():
            ordered = store.segment is not action.segment or store.program is program
            if ordered and any(map(store.area.overlaps, plain)):
                program.wait_once(store.landed, action.site, store.text)
                self._needed[store.landed] = store
                self.exposed += [(store, action.site)] * action.weak

    def _request(self, program: Program, action: Action, request: Request) -> None:
        context, site, port = self.context, action.site, f"port channel {request.port}"
        for cell, ((source,), (target,)) in enumerate(action.cells()):
            names = context.named(source, program.gpu), context.named(target, program.gpu)
            text = "has the proxy copy {} to {}".format(*names)
            landed = context.landing(action, target, cell)
            program.send(target, [source], landed, site, text, context.flag(target), fetch=True)
        if action.counter is not None or request.flush:
            program.signal(
                context.of_request(action, "request"), site, f"queues a request on {port}"
            )
        if request.flush:
            program.wait(context.of_request(action, "flush"), site, f"waits for a flush of {port}")


def signal_text(counter: Counter) -> str:
    return f"signals {counter.name} at GPU {counter.gpu}"
