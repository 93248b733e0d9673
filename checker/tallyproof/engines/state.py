"""The variables of a table's own TLA+ module. Each is a record, with fields in the user's names.

They are the variables of specs/machine, less all that this table cannot change.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from tallyproof.engines.ranks import Ranks
from tallyproof.engines.text import FALSE, TRUE, Names, all_of, any_of, scoped
from tallyproof.table import Table
from tallyproof.table.effects import Effects, Place, effects, overlap
from tallyproof.table.ops import Range

Variable = Literal["left", "round", "pc", "net", "fifo", "backlog", "flag", "newest", "newestPlain"]
Span = tuple[Place, Range | None]
Stage = Literal["unfetched", "ready"]

COUNT, BAG, QUEUE = "Int", "Int -> Int", "Seq({ post: Str, round: Int })"  # Apalache's types


@dataclass(frozen=True)
class Field:
    variable: Variable
    name: str
    start: object
    type: str = COUNT

    def __str__(self) -> str:
        return f"{self.variable}.{self.name}"


@dataclass(frozen=True, eq=False)
class Site:
    """An operation's place in its client's round."""

    op: Effects
    number: int  # the value of pc there, from 1
    phase: int
    index: int  # in the step
    name: str


@dataclass(frozen=True, eq=False)
class Channel:
    """The packets in flight from one operation to one destination: a bag of their rounds, or
    just their number if nothing would look at the round."""

    site: Site
    to: str
    stages: dict[Stage, Field]

    @property
    def marked(self) -> bool:
        return self.stages["ready"].type == BAG

    def some(self, stage: Stage, condition: str = TRUE, round_: str = "r") -> str:
        """That one of the packets at this stage, from the round `round_`, meets the condition."""
        packets = self.stages[stage]
        if condition == FALSE:
            return FALSE
        if self.marked and condition != TRUE:
            return scoped(f"\\E {round_} \\in InFlight({packets}) :", condition)
        held = f"InFlight({packets}) # {{}}" if self.marked else f"{packets} > 0"
        return all_of([held, condition])

    def any(self, condition: str = TRUE, round_: str = "r") -> str:
        return any_of(self.some(stage, condition, round_) for stage in self.stages)


class State:
    """The fields, by what they stand for, and the operations that touch each."""

    def __init__(self, table: Table) -> None:
        self.table, self.ranks = table, Ranks(table)
        self.fields: dict[Variable, list[Field]] = defaultdict(list)
        self._names: dict[Variable, Names] = defaultdict(Names)
        clients = Names()
        self.client = {name: clients.new(name) for name in table.clients}
        self.programs = {
            name: list(self._program(name)) for name, it in table.clients.items() if it.active
        }
        self.sites = [site for program in self.programs.values() for site in program]
        self.longest_lag = max(site.op.lag for site in self.sites)
        self.round = {c: self._add("round", 0, self.client[c]) for c in self.programs}
        self.pc = {c: self._add("pc", 1, self.client[c]) for c in self.programs}
        bursting = (it.op.client for it in self.sites if it.op.injects and _in_parts(it.op))
        self.left = {c: self._add("left", 0, self.client[c]) for c in dict.fromkeys(bursting)}
        self._add_traffic()
        self._add_signals()
        self._add_memory()

    def _program(self, client: str) -> Iterator[Site]:
        steps = enumerate(self.table.clients[client].steps)
        ops = ((op, phase, index) for phase, step in steps for index, op in enumerate(step))
        for number, (op, phase, index) in enumerate(ops, 1):
            yield Site(effects(op, client), number, phase, index, f"{self.client[client]}_{number}")

    def _add(self, variable: Variable, start: object, *words: object, type_: str = COUNT) -> Field:
        field = Field(variable, self._names[variable].new(*words), start, type_)
        self.fields[variable].append(field)
        return field

    def _add_traffic(self) -> None:
        fenced = {(it.op.client, to) for it in self.sites if it.op.fence for to in it.op.to}
        self.channels: dict[Site, list[Channel]] = defaultdict(list)
        self.sent_by: dict[str, list[Channel]] = defaultdict(list)
        self.fifo: dict[str, Field] = {}
        for site in self.sites:
            op = site.op
            marked = op.ordered or op.reads is not None or op.writes is not None
            marked |= any(map(self.stride, op.flagged))
            marked |= any((op.client, to) in fenced for to in op.to)
            start, type_ = ("Idle({})", BAG) if marked else (0, COUNT)
            for to in op.to:
                words, stages = (site.name, "to", self.client[to]), dict[Stage, Field]()
                if op.reads is not None:
                    stages["unfetched"] = self._add("net", start, *words, "unfetched", type_=type_)
                stages["ready"] = self._add("net", start, *words, type_=type_)
                self.channels[site].append(Channel(site, to, stages))
                self.sent_by[op.client].append(self.channels[site][-1])
                if op.posts and to not in self.fifo:
                    self.fifo[to] = self._add("fifo", "<<>>", self.client[to], type_=QUEUE)

    def _add_signals(self) -> None:
        waiters: dict[Place, dict[str, None]] = defaultdict(dict)
        self.feeders: dict[Place, dict[str, None]] = defaultdict(dict)
        self.storers: dict[Place, list[Site]] = defaultdict(list)
        for site in self.sites:
            if counter := site.op.awaited:
                waiters[counter][site.op.client] = None
            for counter in site.op.raised:
                self.feeders[counter][site.op.client] = None
            for flag in site.op.flagged:
                self.storers[flag].append(site)
        self.backlog: dict[Place, dict[str, Field]] = {counter: {} for counter in waiters}
        for (owner, name), clients in waiters.items():
            start = self.table.clients[owner].start.get(name, 0)
            for waiter in clients:
                whose = () if waiter == owner else ("for", self.client[waiter])
                field = self._add("backlog", start, self.client[owner], name, *whose)
                self.backlog[owner, name][waiter] = field
        self.flag = {
            (owner, name): self._add(
                "flag", self.table.clients[owner].flags[name].start, self.client[owner], name
            )
            for owner, name in self.storers
        }

    def _add_memory(self) -> None:
        self.writers: dict[Span, list[Site]] = defaultdict(list)
        for site in self.sites:
            for buffer in site.op.written:
                self.writers[buffer, site.op.range].append(site)
        self.newest: dict[Span, Field] = {}
        self.newest_plain: dict[Span, Field] = {}  # `newest` again, where all writes are plain
        self._spans: dict[Place, list[Span]] = defaultdict(list)
        for span, sites in self.writers.items():
            (owner, name), part = span
            words = self.client[owner], name, *(part or ())
            self._spans[owner, name].append(span)
            self.newest[span] = self._add("newest", "Blank", *words)
            if all(site.op.plain for site in sites):
                self.newest_plain[span] = self.newest[span]
            elif any(site.op.plain for site in sites):
                self.newest_plain[span] = self._add("newestPlain", "Blank", *words)

    def overlapping(self, buffer: Place, range_: Range | None) -> list[Span]:
        """The spans that are written, and that overlap this range of the buffer."""
        return [span for span in self._spans.get(buffer, ()) if overlap(span[1], range_)]

    def stride(self, flag: Place) -> int:
        return self.table.clients[flag[0]].flags[flag[1]].stride

    def channel(self, site: Site, to: str) -> Channel | None:
        return next((it for it in self.channels.get(site, ()) if it.to == to), None)

    # Expressions that several modules use.

    def at(self, sites: Iterable[Site]) -> str:
        """That the one client of these sites is at one of them."""
        sites = list(sites)
        if not sites:
            return FALSE
        pc, numbers = self.pc[sites[0].op.client], ", ".join(str(it.number) for it in sites)
        return f"{pc} \\in {{{numbers}}}" if sites[1:] else f"{pc} = {numbers}"

    def polling(self, client: str) -> str:
        return self.at(site for site in self.programs.get(client, ()) if site.op.polls)

    def next_round(self, site: Site) -> str:
        """The round in which the operation will next be completed."""
        client = site.op.client
        return f"NextRound({self.round[client]}, {self.pc[client]}, {site.number})"

    def value(self, site: Site, flag: Place, round_: object) -> str:
        """What the operation stores in the flag, or awaits there."""
        stride = self.stride(flag)
        return f"ValueIn({round_}, {site.op.value}, {stride})" if stride else str(site.op.value)


def _in_parts(op: Effects) -> bool:
    """Whether it takes more than one action to inject."""
    return op.posts or op.amount > 1
