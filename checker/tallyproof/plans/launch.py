"""Launches back to back, as a table: a GPU is a caller with its buffers, and a step a launch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from tallyproof.plans.buffers import KINDS, Area, Buffers, chunks_text, uncovered
from tallyproof.plans.parameters import Parameters
from tallyproof.table import Table
from tallyproof.table.ops import Await, Op, Read, Send, Wait, Write
from tallyproof.table.schema import Client, Flag, Hardware, Membership


class Site(NamedTuple):
    """A place in the plan."""

    line: int
    label: str  # such as "step 3 (rcs)"


CALLER = Site(0, "caller")
LEFTOVER = Site(0, "earlier work")  # whatever last used the scratch
START = "start"


class Counter(NamedTuple):
    gpu: int
    name: str


class Saying(NamedTuple):
    """An operation in the plan's words. With no text, the table's words will do."""

    site: Site
    text: str | None


class Draft(NamedTuple):
    table: Table
    chunk_bytes: int
    sayings: dict[str, list[list[Saying]]]  # by client, step and operation
    doubts: tuple[str, ...]  # why a violation of the table counts, but a proof would not
    warnings: tuple[str, ...]


def gpu_name(gpu: int) -> str:
    return f"GPU {gpu}"


def block_name(gpu: int, block: int) -> str:
    return f"GPU {gpu} block {block}"


class Program:
    """One client, written operation by operation into the launch's present step."""

    def __init__(self, launch: "Launch", name: str, gpu: int) -> None:
        self.launch, self.name, self.gpu = launch, name, gpu
        self.steps: list[list[Op]] = [[] for _ in range(launch.period)]
        self.sayings: list[list[Saying]] = [[] for _ in range(launch.period)]
        self._seen: set[tuple[int, Counter]] = set()

    def add(self, op: Op, site: Site, text: str | None = None) -> None:
        self.steps[self.launch.step].append(op)
        self.sayings[self.launch.step].append(Saying(site, text))
        self.launch.order.append(self)

    def read(self, area: Area, site: Site, text: str | None = None, lag: int = 0) -> None:
        at, line = self.at(area.gpu), self.launch.line(site)
        self.launch.note_read(area)
        self.add(Read(area.buffer, at, lag, range=area.range, line=line), site, text)

    def read_parts(self, parts: Iterable[Area], site: Site) -> None:
        """Ahead of a wider read of scratch. That alone would be content with a write to some of
        its range, and take the rest from an earlier launch."""
        for area in parts:
            if area.buffer not in ("i", "o"):
                self.read(area, site)

    def write(
        self, area: Area, sources: Sequence[Area], site: Site, text: str | None = None
    ) -> None:
        """Store the sum of `sources`, which it has just read."""
        self.launch.note_write(area, site)
        write = Write(
            area.buffer,
            self.at(area.gpu),
            bytes=area.end - area.first,
            inputs=tuple(it.buffer for it in sources),
            range=area.range,
            line=self.launch.line(site),
        )
        self.add(write, site, text)

    def send(
        self,
        area: Area,
        sources: Sequence[Area],
        landed: Counter,
        site: Site,
        text: str,
        flag: str | None = None,
        fetch: bool = False,
    ) -> None:
        """A write that lands later. With `fetch`, its one source is read later too."""
        self.launch.note_write(area, site)
        if fetch:
            self.launch.note_read(sources[0])
        send = Send(
            gpu_name(area.gpu),
            area.buffer,
            landed.name,
            source=sources[0].buffer if fetch else None,
            from_=self.at(self.gpu) if fetch else None,
            source_range=sources[0].range if fetch else None,
            inputs=() if fetch else tuple(it.buffer for it in sources),
            bytes=area.end - area.first,
            range=area.range,
            flag=flag,
            value=None if flag is None else self.launch.flag_value(area.gpu, flag),
            line=self.launch.line(site),
        )
        self.add(send, site, text)

    def read_later(self, area: Area, done: Counter, site: Site, text: str) -> None:
        send = Send(
            gpu_name(area.gpu),
            counter=done.name,
            source=area.buffer,
            from_=self.at(area.gpu),
            source_range=area.range,
            line=self.launch.line(site),
        )
        self.add(send, site, text)

    def signal(self, counter: Counter, site: Site, text: str) -> None:
        line = self.launch.line(site)
        self.add(Send(gpu_name(counter.gpu), counter=counter.name, line=line), site, text)

    def wait(self, counter: Counter, site: Site, text: str, count: int = 1) -> None:
        wait = Wait(counter.name, count, self.at(counter.gpu), line=self.launch.line(site))
        self.add(wait, site, text)

    def wait_once(self, counter: Counter, site: Site, text: str) -> None:
        """For something that happens once in a launch, and may have been seen already."""
        if (self.launch.step, counter) not in self._seen:
            self._seen.add((self.launch.step, counter))
            self.wait(counter, site, text)

    def await_flag(self, gpu: int, flag: str, site: Site, text: str) -> None:
        value, line = self.launch.flag_value(gpu, flag), self.launch.line(site)
        self.add(Await(flag, value, at=self.at(gpu), line=line), site, text)

    def at(self, gpu: int) -> str | None:
        return None if gpu_name(gpu) == self.name else gpu_name(gpu)


class Launch:
    """The programs of one kernel, for each of the `period` launches after which it repeats."""

    def __init__(
        self, file: str, collective: str, buffers: Buffers, chunk_bytes: int, period: int = 1
    ) -> None:
        self.file, self.collective, self.buffers = file, collective, buffers
        self.chunk_bytes, self.period, self.step = chunk_bytes, period, 0
        self.programs: dict[str, Program] = {}
        self.callers = [self.program(gpu_name(gpu), gpu) for gpu in range(buffers.gpus)]
        self.start: dict[int, dict[str, int]] = defaultdict(dict)
        self.flags: dict[int, dict[str, Flag]] = defaultdict(dict)
        self.doubts: list[str] = []
        self.warnings: dict[str, int] = {}  # each with its first line
        self.order: list[Program] = []  # whose each operation is, as they were written
        self._blocks: dict[int, set[str]] = defaultdict(set)
        self._read: dict[tuple[int, int], set[Area]] = defaultdict(set)  # by step and GPU
        self._written: dict[tuple[int, int], set[Area]] = defaultdict(set)
        self._lines: dict[int, str | None] = {0: None}

    def program(self, name: str, gpu: int) -> Program:
        if name not in self.programs:
            self.programs[name] = Program(self, name, gpu)
        return self.programs[name]

    def line(self, site: Site) -> str | None:
        if site.line not in self._lines:
            self._lines[site.line] = f"{self.file}:{site.line}"
        return self._lines[site.line]

    def flag_value(self, gpu: int, flag: str) -> int:
        """Each launch has its own."""
        self.flags[gpu].setdefault(flag, Flag(stride=self.period))
        return self.step + 1

    def begin(self, block: Program, line: int) -> None:
        self._blocks[block.gpu].add(block.name)
        block.wait(Counter(block.gpu, "launch"), Site(line, START), "waits for the launch")

    def end(self, block: Program, line: int) -> None:
        block.signal(Counter(block.gpu, "end of a block"), Site(line, "end"), "ends")

    def doubt(self, site: Site, cause: str) -> None:
        self.doubts.append(f"line {site.line}: {cause}")

    def warn(self, site: Site, text: str) -> None:
        self.warnings.setdefault(text, site.line)

    def note_read(self, area: Area) -> None:
        self._read[self.step, area.gpu].add(area)

    def note_write(self, area: Area, site: Site) -> None:
        self._written[self.step, area.gpu].add(area)
        if area.buffer == "i" and not self.buffers.inplace and site != CALLER:
            self.warn(site, "out of place, it writes to the caller's input")

    def draft(self, description: str, parameters: Parameters) -> Draft:
        for step in range(self.period):
            self.step = step
            for caller in self.callers:
                self._call(caller, parameters)
        clients = {name: self._client(program) for name, program in self.programs.items()}
        table = Table(
            format=2,
            description=description,
            counter_bits=64,
            hardware=Hardware(torus=(self.buffers.gpus,)),
            parameters=msgspec.to_builtins(parameters),
            clients=clients,
        )
        sayings = {name: program.sayings for name, program in self.programs.items()}
        warnings = tuple(f"line {line}: {text}" for text, line in self.warnings.items())
        return Draft(table, self.chunk_bytes, sayings, tuple(self.doubts), warnings)

    def _areas(self, gpu: int) -> list[Area]:
        return [self.buffers.area(gpu, buffer, self.chunk_bytes) for buffer in "io"]

    def _call(self, caller: Program, parameters: Parameters) -> None:
        """What it leaves in the output is old data, so that no result may build on it."""
        gpu, site = caller.gpu, CALLER
        given, result = self._areas(gpu)
        spare = [result]
        if self.buffers.inplace:
            spare = [result._replace(end=given.first), result._replace(first=given.end)]
        for area in (it for it in spare if it.first < it.end):
            caller.read(area, site, "uses its last output", lag=1)
            caller.write(area, [area], site, "changes its last output")
        if given.first < given.end:
            caller.write(given, (), site, "fills its input")
        if parameters.barrier_before:
            self._barrier(caller, "barrier before", site)
        if blocks := len(self._blocks[gpu]):
            caller.signal(Counter(gpu, "launch"), site, "launches the kernel")
            caller.wait(Counter(gpu, "end of a block"), site, "waits for the kernel's end", blocks)
        if parameters.barrier_after:
            self._barrier(caller, "barrier after", site)
        if result.first < result.end:
            caller.read(result, site, "reads its output")
        for area in uncovered(self._read[self.step, gpu], self._written[self.step, gpu]):
            name = chunks_text(*area[1:], self.chunk_bytes)
            caller.write(area, (), LEFTOVER, f"leaves anything in {name}")

    def _barrier(self, caller: Program, name: str, site: Site) -> None:
        caller.signal(Counter(0, name), site, "reaches the callers' barrier")
        caller.wait(Counter(0, name), site, "waits at the callers' barrier", self.buffers.gpus)

    def _client(self, program: Program) -> Client:
        gpu = program.gpu
        client = Client(
            steps=program.steps if any(program.steps) else [],
            node=(gpu,),
            role=program.name.removeprefix(gpu_name(gpu)).strip() or "caller",
            unit="gpu",
        )
        if program is not self.callers[gpu]:
            return client
        (given, result), kind = self._areas(gpu), KINDS.get(self.collective)
        member = Membership(
            name=self.collective,
            steps=tuple(range(self.period)),
            kind=kind,
            input=given.buffer,
            input_range=given.range,
            input_version=0,
            output=result.buffer,
            output_range=result.range,
        )
        return msgspec.structs.replace(
            client,
            start=self.start[gpu],
            flags=self.flags[gpu],
            collectives=(member,) if kind else (),
        )
