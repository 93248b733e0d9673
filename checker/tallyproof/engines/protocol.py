"""A table as a TLA+ module of its own, with an action for each thing that an operation does.

It says what specs/machine says of that table, and tests compare the two state by state.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, assert_never, cast, get_args

from tallyproof.engines.instance import INVARIANT_OF
from tallyproof.engines.state import Channel, Field, Site, Span, Stage, State, Variable
from tallyproof.engines.text import (
    FALSE,
    TRUE,
    Names,
    all_of,
    annotation,
    any_of,
    comment,
    definition,
    hang,
    listed,
    module,
    negated,
    record,
    scoped,
    section,
)
from tallyproof.resources import bundled
from tallyproof.table import Table, op_name
from tallyproof.table.effects import Place
from tallyproof.table.events import Event
from tallyproof.table.kinds import Action, Kind
from tallyproof.table.origins import origin_of
from tallyproof.table.words import describe_op, subject
from tallyproof.tools.tlc import read_modules

_MECHANISMS = "Network", "InOrder", "Counters", "Fifos", "Versions", "Flags"
_MEANING: dict[Variable, str] = {
    "round": "The rounds that each client has completed.",
    "pc": "The number of the operation that it is at.",
    "left": "The packets that it has left to inject there, or 0 if it has not begun.",
    "net": "The packets in flight, by operation and destination: for each round how many, or just "
    "how many where the round does not matter.",
    "fifo": "The messages in each FIFO, oldest first.",
    "backlog": "The counts that each counter's waiter has not yet waited for.",
    "flag": "The value in each flag.",
    "newest": "The highest label that has landed in each buffer, or range of one.",
    "newestPlain": "The same of plain writes alone, where there are others too.",
}


def mechanisms() -> dict[str, str]:
    """The modules that a protocol extends, by name."""
    return read_modules(bundled("specs") / "mechanisms")


def _packet(site: Site) -> str:
    """The name of the record that tells StaysBehind of this operation's packets."""
    return ("Ordered" * site.op.ordered + "Fenced" * site.op.fence or "Unordered") + "Packet"


def _order(site: Site) -> str:
    """That record."""
    asked = ("ordered", site.op.ordered), ("fence", site.op.fence)
    return record((name, TRUE if it else FALSE) for name, it in asked)


class Origin(NamedTuple):
    """What an action is in a trace, but for its round and its count."""

    action: Action
    site: Site
    to: str | None


class _Change:
    """The conjuncts of one action."""

    def __init__(self, *guards: str) -> None:
        self.guards = list(guards)
        self.updates: dict[Variable, list[str]] = defaultdict(list)
        self.violations: list[tuple[Kind, str]] = []  # the first that holds is the one

    def set(self, field: Field, value: str) -> None:
        self.updates[field.variable].append(f"!.{field.name} = {value}")


class Protocol:
    """`fit` may lessen a capacity or a depth. With `logs` the module is for a program: it has no
    comments on operations, and `event` records each action's place in `origins`, round and count.
    """

    def __init__(self, table: Table, fit: Callable[[int], int] = int, logs: bool = False) -> None:
        self.table, self.state, self.fit, self.logs = table, State(table), fit, logs
        self.variables = [name for name in _MEANING if name in self.state.fields]
        self.origins: list[Origin] = []
        self._names = Names()  # of definitions
        self._actions: list[str] = []
        self._due = {
            span: self._names.new(field.name, "due") for span, field in self.state.newest.items()
        }
        jams = table.backpressure == "network"
        self.jamming = {
            owner: f"Jams(Len({fifo}), {self.depth(owner)})"
            for owner, fifo in self.state.fifo.items()
            if jams
        }
        self.jammed = "Jammed" if self.jamming else FALSE
        self._units = [*self._declarations(), *self._clients(), *self._specification()]

    def module(self, about: Iterable[str] = ()) -> str:
        return module("Protocol", about, ["Sequences", *_MECHANISMS], self._units)

    def event(self, logged: Mapping[str, Any]) -> Event:
        """What a value of `event` stands for. A packet without a round has -1."""
        name, site, to = self.origins[logged["action"]]
        step = logged["round"] * self.table.period + site.phase
        return Event(name, site.op.client, step, site.index, to, logged["count"])

    def depth(self, owner: str) -> int:
        return self.fit(self.table.clients[owner].fifo or 0)

    def capacity(self, counter: Place) -> int:
        return self.fit(self.table.capacity(counter))

    # The module, from top to bottom.

    def _declarations(self) -> Iterator[str]:
        state, versions = self.state, self.state.ranks.version_count
        declared = []
        for name in self.variables:
            type_ = annotation("type:", ((it.name, it.type) for it in state.fields[name]))
            declared.append(f"{comment(_MEANING[name])}\n{type_}\n{name}")
        about = comment('"none", or the kind of violation that the last action was.')
        declared.append(f"{about}\n\\* @type: Str;\nviolation")
        declared += ["\\* @type: { action: Int, round: Int, count: Int };\nevent"] * self.logs
        yield scoped("VARIABLES", ",\n".join(declared))
        yield definition(
            "Label(r, step, version)",
            f"LabelOf(r * {self.table.period} + step, version, {versions})",
            "The logical time of a write or a read. Versions are numbered from 0, in their order.",
        )
        yield definition(
            "Blank",
            f"Label(0, {-state.longest_lag}, 0)",
            'No read or write is older than this label, so it serves for "never written".',
        )
        yield definition(
            "NextRound(r, at, number)",
            "IF at <= number THEN r ELSE r + 1",
            "When a client that is at one operation in round r will next complete another.",
        )
        channels = (channel for sent in state.sent_by.values() for channel in sent)
        packets = {_packet(it.site): it.site for each in channels for it in self._lane(each)}
        if packets:
            kinds = (definition(kind, _order(it)) for kind, it in packets.items())
            yield "\n".join([comment("The order that a packet asks for."), *kinds])
        if self.jamming:
            about = "While a FIFO is over its depth, nothing is injected, fetched or delivered."
            yield definition("Jammed", any_of(self.jamming.values()), about)
        read = {
            span: None
            for site in state.sites
            if site.op.read
            for span in state.overlapping(site.op.read, site.op.read_range)
        }
        if read:
            yield section(
                "For each buffer or range: some write that a read of label v needs is yet to be "
                "issued, in the network, or in a FIFO."
            )
        for span in read:
            yield definition(f"{self._due[span]}(v)", any_of(self._unlanded(span)))

    def _clients(self) -> Iterator[str]:
        for client, program in self.state.programs.items():
            yield section(f"Client {client}")
            for site in program:
                yield from self._operation(site)

    def _specification(self) -> Iterator[str]:
        state = self.state
        overfull = any(
            self.table.clients[owner].start.get(name, 0) > self.table.capacity((owner, name))
            for owner, name in state.backlog
        )
        starts = [
            hang(f"{name} = ", record((it.name, it.start) for it in state.fields[name]))
            for name in self.variables
        ]
        starts.append(f'violation = "{"counter-overflow" if overfull else "none"}"')
        starts += ["event = [action |-> -1, round |-> 0, count |-> 0]"] * self.logs
        names = [*self.variables, "violation", *["event"] * self.logs]
        yield section("The whole. An execution ends at its first violation, as no action follows.")
        yield definition("Init", all_of(starts))
        yield definition("Next", any_of(self._actions))
        yield definition("vars", f"<<{', '.join(names)}>>")
        yield definition("Spec", "Init /\\ [][Next]_vars")
        yield "\n".join(
            definition(name, f'violation # "{kind}"')
            for kind, name in INVARIANT_OF.items()
            if kind != "deadlock"
        )

    # Actions.

    def _operation(self, site: Site) -> Iterator[str]:
        op = site.op
        place = [f"step {site.phase}"] * (self.table.period > 1)
        place += [str(origin_of(op.op.line))] * bool(op.op.line)
        about = f"{op.client} {describe_op(op)}" + (f"  ({', '.join(place)})" if place else "")
        first, *others = self._injecting(site) if op.injects else [self._instant(site)]
        yield first if self.logs else f"{comment(about)}\n{first}"
        yield from others

    def _instant(self, site: Site) -> str:
        op, state = site.op, self.state
        round_ = state.round[op.client]
        change = _Change(state.at([site]), self.free(site))
        if op.tally is not None:
            backlog = state.backlog[op.at, op.tally][op.client]
            change.set(backlog, "0" if op.resets else f"Claimed(@, {op.amount})")
            change.violations += [("lost-count", f"Reached({backlog}, 1)")] * op.resets
        self._read(change, site, round_)
        self._deliver(change, site, op.at, round_)
        self._complete(change, site)
        origin = Origin(cast(Action, op_name(op.op)), site, None)
        return self._action(origin, (op_name(op.op), subject(op)), change, round_)

    def _injecting(self, site: Site) -> Iterator[str]:
        op, state = site.op, self.state
        round_, left = state.round[op.client], state.left.get(op.client)
        change = _Change(state.at([site]), f"{left} > 0" if op.posts else TRUE, self.free(site))
        if left is not None and op.posts:
            choice = _Change(state.at([site]), f"{left} = 0")
            choice.set(left, "n")
            self._complete(choice, site, left)
            binder = f"\\E n \\in 0..{op.amount} :"
            origin = Origin("choose", site, None)
            yield self._action(origin, ("choose",), choice, round_, binder, count="n")
            change.set(left, "@ - 1")
        elif left is not None and op.amount > 1:
            change.set(left, f"IF @ = 0 THEN {op.amount - 1} ELSE @ - 1")
        else:
            left = None
        for channel in state.channels[site]:
            packets = next(iter(channel.stages.values()))
            change.set(packets, f"Injected(@, {{{round_}}}, 1)" if channel.marked else "@ + 1")
        self._complete(change, site, left)
        words = op_name(op.op), subject(op)
        yield self._action(Origin("inject", site, None), words, change, round_)
        for channel in state.channels[site]:
            yield from self._travelling(channel)

    def _travelling(self, channel: Channel) -> Iterator[str]:
        site, to, op = channel.site, channel.to, channel.site.op
        moving, destination = negated(self.jammed), self.state.client[to]

        def leaving(stage: Stage, action: Action, verb: str, change: _Change) -> str:
            packets, origin = channel.stages[stage], Origin(action, site, to)
            if not channel.marked:
                change.guards.insert(0, channel.some(stage))
                change.set(packets, "@ - 1")
                return self._action(origin, (verb, destination), change, -1)
            change.set(packets, "Trimmed(Arrived(@, r))")
            binder = f"\\E r \\in InFlight({packets}) :"
            return self._action(origin, (verb, destination), change, "r", binder)

        if op.reads is not None:
            fetch = _Change(moving)
            self._read(fetch, site, "r")
            self._count(fetch, op.at, op.done)
            fetch.set(channel.stages["ready"], "Injected(@, {r}, 1)")
            yield leaving("unfetched", "fetch", "fetches for", fetch)
        arrival = _Change(moving, negated(self.held_in_lane(channel)))
        if not op.posts:
            self._deliver(arrival, site, to, "r")
            yield leaving("ready", "land", "lands at", arrival)
            return
        fifo = self.state.fifo[to]
        arrival.guards.append(self.has_room(to))
        arrival.set(fifo, f'Append(@, [post |-> "{site.name}", round |-> r])')
        yield leaving("ready", "enqueue", "is queued at", arrival)
        if (polling := self.state.polling(to)) != FALSE:
            pop = _Change(polling, f"Len({fifo}) > 0", f'Head({fifo}).post = "{site.name}"')
            pop.set(fifo, "Tail(@)")
            self._deliver(pop, site, to, round_ := f"Head({fifo}).round")
            yield self._action(Origin("pop", site, to), ("is popped by", destination), pop, round_)

    def _action(
        self,
        origin: Origin,
        words: Iterable[str],
        change: _Change,
        round_: object,
        binder: str = "",
        count: object = 1,
    ) -> str:
        # Were this guard in Next instead, TLC would call every action of a trace "Next".
        parts = ['violation = "none"', *change.guards]
        for name in get_args(Variable):  # `left` comes first, as others read its new value
            if name in change.updates:
                parts.append(listed(f"{name}' = [{name} EXCEPT ", change.updates[name], "]"))
        kept: list[str] = [name for name in self.variables if name not in change.updates]
        if violations := [(kind, test) for kind, test in change.violations if test != FALSE]:
            tests = "".join(f'{hang("IF ", it)}\nTHEN "{kind}" ELSE\n' for kind, it in violations)
            parts.append(hang("violation' = ", tests.removesuffix("\n") + ' "none"'))
        else:
            kept.append("violation")
        if self.logs:
            logged = ("action", len(self.origins)), ("round", round_), ("count", count)
            parts.append(hang("event' = ", record(logged)))
        parts += [f"UNCHANGED <<{', '.join(kept)}>>"] * bool(kept)
        self.origins.append(origin)
        self._actions.append(self._names.new(origin.site.name, *words))
        body = scoped(binder, all_of(parts)) if binder else all_of(parts)
        return definition(self._actions[-1], body)

    # Conditions.

    def free(self, site: Site) -> str:
        """That the client, being at this operation, can inject for it or complete it."""
        op, state = site.op, self.state
        match op.blocks:
            case "nothing":
                return TRUE
            case "network":
                return negated(self.jammed)
            case "counter":
                return f"Reached({state.backlog[op.at, op.tally or ''][op.client]}, {op.amount})"
            case "fifo":
                return f"Len({state.fifo[op.client]}) = 0" if op.client in state.fifo else TRUE
            case "flag":
                return self.satisfies(state.flag[op.at, op.flag or ""], site)
            case "arrivals":
                return negated(any_of(it.any() for it in state.sent_by[op.client]))
            case _:
                assert_never(op.blocks)

    def satisfies(self, value: object, site: Site) -> str:
        """That the await at this site would pass, were the value in its flag."""
        op = site.op
        wanted = self.state.value(site, (op.at, op.flag or ""), self.state.round[op.client])
        return f'Passes("{op.test}", {value}, {wanted})'

    def has_room(self, owner: str) -> str:
        level = f"Len({self.state.fifo[owner]})"
        return f'Admits({level}, {self.depth(owner)}, "{self.table.backpressure}")'

    def held_in_lane(self, channel: Channel) -> str:
        """That its packet from round r would overtake one that it must stay behind."""
        site = channel.site
        return any_of(
            all_of(
                [
                    f"StaysBehind({_packet(site)}, {_packet(other.site)})",
                    other.any(f"Earlier(s, {other.site.number}, r, {site.number})", "s"),
                ]
            )
            for other in self._lane(channel)
        )

    def _lane(self, channel: Channel) -> list[Channel]:
        """Those that it may have to stay behind, if it asks for any order. Packets without a round
        are not among them: they are unordered, and no fence follows them."""
        op = channel.site.op
        sent = self.state.sent_by[op.client] if op.ordered or op.fence else []
        return [other for other in sent if other.to == channel.to and other.marked]

    def _unlanded(self, span: Span) -> Iterator[str]:
        state, owner = self.state, span[0][0]
        for site in state.writers[span]:
            yield f"Needs(v, {self._label(site, state.next_round(site))})"
            if channel := state.channel(site, owner):
                yield channel.any(f"Needs(v, {self._label(site, 'r')})")
            if site.op.posts:
                message = f"{state.fifo[owner]}[i]"
                needed = f"Needs(v, {self._label(site, f'{message}.round')})"
                its = all_of([f'{message}.post = "{site.name}"', needed])
                yield scoped(f"\\E i \\in DOMAIN {state.fifo[owner]} :", its)

    def _label(self, site: Site, round_: object) -> str:
        if site.op.sort == "zeros":
            return f"Cleared({self._expected(site, round_)})"
        return f"Label({round_}, {site.phase}, {self.state.ranks.version(site.op.version)})"

    def _expected(self, site: Site, round_: object) -> str:
        version = self.state.ranks.version(site.op.read_version)
        return f"Label({round_}, {site.phase - site.op.lag}, {version})"

    # Effects.

    def _read(self, change: _Change, site: Site, round_: object) -> None:
        if buffer := site.op.read:
            expected = self._expected(site, round_)
            spans = self.state.overlapping(buffer, site.op.read_range)
            due = any_of(f"{self._due[span]}({expected})" for span in spans)
            later = any_of(f"Superseded({expected}, {self.state.newest[span]})" for span in spans)
            change.violations += [("premature-read", due), ("overwrite", later)]

    def _deliver(self, change: _Change, site: Site, owner: str, round_: object) -> None:
        """The operation's write, count and store, at one client."""
        op, state = site.op, self.state
        if op.writes is not None:
            label, span = self._label(site, round_), ((owner, op.writes), op.range)
            rivals = state.newest if op.plain else state.newest_plain
            later = (rivals[it] for it in state.overlapping(*span) if it in rivals)
            stale = any_of(f"Superseded({label}, {it})" for it in later)
            change.violations.append(("stale-write", stale))
            raised = [state.newest[span], *([state.newest_plain[span]] if op.plain else [])]
            for field in dict.fromkeys(raised):
                change.set(field, f"Newer(@, {label})")
        self._count(change, owner, op.counts)
        if op.flagged:
            flag = owner, op.flag or ""
            change.set(state.flag[flag], state.value(site, flag, round_))

    def _count(self, change: _Change, owner: str, name: str | None) -> None:
        if name is not None and (backlogs := self.state.backlog.get((owner, name))):
            most = self.capacity((owner, name))
            full = any_of(f"Overflows(Counted({it}), {most})" for it in backlogs.values())
            change.violations.append(("counter-overflow", full))
            for backlog in backlogs.values():
                change.set(backlog, "Counted(@)")

    def _complete(self, change: _Change, site: Site, left: Field | None = None) -> None:
        """Move on to the next operation, unless there are packets `left`."""
        client = site.op.client
        last = site is self.state.programs[client][-1]
        moves = [(self.state.pc[client], "1" if last else str(site.number + 1))]
        for field, value in moves + [(self.state.round[client], "@ + 1")] * last:
            change.set(field, f"IF left'.{left.name} = 0 THEN {value} ELSE @" if left else value)
