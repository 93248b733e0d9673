"""Follows each member's contribution to a collective, to see that it arrives just once.

In a table without races a read sees exactly the writes of its step, so the flow is the same in
every execution. Sets of contributions are bit masks.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tallyproof.base.deadline import Deadline
from tallyproof.errors import InputError
from tallyproof.machine.wiring import Site, Wiring
from tallyproof.result import Link, Result
from tallyproof.table import Table
from tallyproof.table.bindings import UNBOUND, bind
from tallyproof.table.effects import Place
from tallyproof.table.origins import is_from_model, origin_of
from tallyproof.table.schema import Membership
from tallyproof.table.words import describe_op

MAX_LINKS = 8


class Collective(NamedTuple):
    name: str
    step: int
    members: dict[str, Membership]


class Held(NamedTuple):
    """The contributions in a buffer."""

    once: int  # or more often
    twice: int


class Version(NamedTuple):
    """A buffer's data of some step of the round: the collective's own, or an `earlier` one."""

    buffer: Place
    phase: int
    earlier: bool


class Feed(NamedTuple):
    """A write, and a buffer whose data of `lag` steps before it passes on."""

    site: Site
    source: Place
    lag: int

    def remark(self, written: Version) -> str:
        if self.source == written.buffer and self.site.op.sort == "accumulating":
            return f"{self.source[1]} has not been cleared, and still holds it"
        return f"carries it from {self.source[1]}" + (f", lag {self.lag}" if self.lag else "")


class Hop(NamedTuple):
    site: Site
    phase: int
    buffer: Place
    remark: str


def find_collectives(table: Table) -> list[Collective]:
    """Each collective in each step of the round that it runs in, or `InputError`."""
    groups: dict[tuple[int, str], dict[str, Membership]] = defaultdict(dict)
    for client, its in table.clients.items():
        for member in its.collectives:
            where = _where(client, member)
            if not member.steps or max(member.steps) >= table.period:
                raise InputError(f"{where}: `steps` must name steps of the round")
            for step in member.steps:
                if groups[step, member.name].setdefault(client, member) is not member:
                    raise InputError(f"{where}: takes part twice in step {step}")
    for (step, _), members in groups.items():
        where = _where(*next(iter(members.items())))
        if len({member.personalised for member in members.values()}) > 1:
            raise InputError(f"{where}: only some members say that it is personalised")
        if all(m.input is None for m in members.values()) or all(
            m.output is None for m in members.values()
        ):
            raise InputError(f"{where}: needs an input and an output in step {step}")
        for client, member in members.items():
            for other in member.expects or ():
                if other not in members or members[other].input is None:
                    raise InputError(
                        f"{_where(client, member)}: expects {other!r}, which "
                        f"contributes nothing in step {step}"
                    )
    return [Collective(name, step, members) for (step, name), members in sorted(groups.items())]


def _where(client: str, member: Membership) -> str:
    if is_from_model(member.line):
        return f"{origin_of(member.line)} ({client} in collective {member.name})"
    return f"clients.{client}.collectives ({member.name})"


def wrong_result(table: Table, collectives: list[Collective], deadline: Deadline) -> Result | None:
    """The first result that lacks a contribution, has one twice, or has one not meant for it."""
    if not collectives:
        return None
    if table.format > 1:
        raise InputError("format 2 is not supported here yet")
    wiring = Wiring(table)
    for collective in collectives:
        flow = _Flow(wiring, collective)
        for client, member in collective.members.items():
            deadline.remaining()
            if member.output is not None and (failure := flow.examine(client, member)):
                return failure
    return None


class _Flow:
    """Bit n stands for the contribution of member n. If the collective is personalised, one
    addressee's parts are followed at a time."""

    def __init__(self, wiring: Wiring, collective: Collective) -> None:
        self.wiring, (self.name, self.step, self.members) = wiring, collective
        self.number = {client: number for number, client in enumerate(self.members)}
        self.inputs = {(c, m.input): c for c, m in self.members.items() if m.input is not None}
        self.everyone = sum(map(self._own, self.inputs))
        self.all_feeds = cache(lambda buffer, phase: list(self._all_feeds(buffer, phase)))
        self.bindings = cache(lambda client, phase: bind(wiring.steps[client][phase]))
        self.addressee: str | None = None
        self.held: dict[Place, Held] = {}
        self.searched: set[Version] = set()
        self.met_a_lag = False
        self.pure: set[Place] = set()  # the inputs that hold no other member's contribution
        self.pure = {at for at in self.inputs if self._evaluate(at) == (self._own(at), 0)}

    def examine(self, client: str, member: Membership) -> Result | None:
        assert member.output is not None
        if member.personalised:
            self.addressee, self.held, self.searched = client, {}, set()
        buffer, result = (client, member.output), f"{member.output} at {client}"
        once, twice = self._evaluate(buffer)
        meant = self.everyone
        if member.expects is not None:
            meant = sum(1 << self.number[other] for other in set(member.expects))
        for bits, fault in (
            (twice, "reaches {} twice"),
            (meant & ~once, "never reaches {}"),
            (once & ~meant, "reaches {}, for which it is not meant"),
        ):
            if bits:
                origin = list(self.members)[(bits & -bits).bit_length() - 1]
                more = f" (and so with {bits.bit_count() - 1} more)" if bits.bit_count() > 1 else ""
                message = f"the contribution of {origin} {fault.format(result)}{more}"
                way = self._way(buffer, bits & -bits)
                return self._violation(message, way, fault.format("the result"))
        if self.met_a_lag and (stale := self._stale(buffer)):
            message = f"{stale[0]}'s contribution of an earlier step reaches {result}"
            return self._violation(message, stale[1], "reaches the result in a later step")
        return None

    def _own(self, buffer: Place) -> int:
        return 1 << self.number[buffer[0]] if buffer in self.inputs else 0

    def _writes(self, buffer: Place, phase: int) -> list[Site]:
        sites = self.wiring.writers.get(buffer, ())
        return [site for site in sites if phase in site.phases and site.op.sort != "zeros"]

    def _all_feeds(self, buffer: Place, phase: int) -> Iterator[Feed]:
        writes = self._writes(buffer, phase)
        for site in writes:
            step = self.wiring.steps[site.op.client][phase]
            binding = self.bindings(site.op.client, phase).get(site.position)
            if binding and binding.stage != UNBOUND:
                binding = self.bindings(site.op.client, phase)[binding.stage]
            reads = [step[at] for at in reversed(binding.reads) if at != UNBOUND] if binding else []
            for read in [site.op] if site.op.read else reads:
                yield Feed(site, (read.at, read.reads or ""), read.lag)
        if writes and writes[0].op.sort == "accumulating":
            yield from self._left_over(buffer, phase, writes[0])

    def _left_over(self, buffer: Place, phase: int, addition: Site) -> Iterator[Feed]:
        """An accumulator's previous version, unless a clear comes between."""
        period, sites = self.wiring.period, self.wiring.writers[buffer]
        cleared = {
            (step - site.op.lag) % period
            for site in sites
            if site.op.sort == "zeros"
            for step in site.phases
        }
        for lag in range(1, period + 1):
            if (phase - lag) % period in cleared:
                return
            if self._writes(buffer, (phase - lag) % period):
                yield Feed(addition, buffer, lag)
                return

    def _feeds(self, buffer: Place, phase: int) -> list[Feed]:
        """Those that carry parts for the addressee."""
        feeds = self.all_feeds(buffer, phase)
        if self.addressee is None:
            return feeds
        return [
            feed
            for feed in feeds
            if (parts := getattr(feed.site.op.op, "only_for", None)) is None
            or self.addressee in parts
        ]

    def _fresh_feeds(self, buffer: Place) -> list[Feed]:
        """Those that bring contributions of the collective's own step."""
        return (
            [] if buffer in self.pure else [f for f in self._feeds(buffer, self.step) if not f.lag]
        )

    def _evaluate(self, wanted: Place) -> Held:
        stack = [wanted]
        while stack:  # there is no cycle, as each read follows the writes that it expects
            buffer = stack[-1]
            if buffer in self.held:
                stack.pop()
                continue
            feeds = [] if buffer in self.pure else self._feeds(buffer, self.step)
            sources = [feed.source for feed in feeds if not feed.lag]
            self.met_a_lag |= len(sources) < len(feeds)
            if unknown := [source for source in sources if source not in self.held]:
                stack += unknown
                continue
            once, twice = self._own(buffer), 0
            for source in sources:
                part = self.held[source]
                once, twice = once | part.once, twice | part.twice | (once & part.once)
            self.held[buffer] = Held(once, twice)
        return self.held[wanted]

    def _stale(self, result: Place) -> tuple[str, list[Hop]] | None:
        """A member whose input of an earlier step gets into the result, and its way, backwards."""
        start = Version(result, self.step, False)
        onward: dict[Version, tuple[Version, Feed]] = {}
        stack = [start]
        while stack:
            version = stack.pop()
            if version.earlier and version.buffer in self.inputs:
                origin, way = version.buffer[0], []
                while version != start:
                    version, feed = onward[version]
                    way.append(Hop(feed.site, version.phase, version.buffer, feed.remark(version)))
                return origin, way[::-1]
            for feed in [] if version.buffer in self.pure else self._feeds(*version[:2]):
                phase = (version.phase - feed.lag) % self.wiring.period
                source = Version(feed.source, phase, version.earlier or feed.lag > 0)
                if source not in self.searched:
                    self.searched.add(source)
                    onward[source] = version, feed
                    stack.append(source)
        return None

    def _way(self, result: Place, bit: int) -> list[Hop]:
        """The writes on the contribution's way, back to where two of its copies meet."""
        way: list[Hop] = []
        buffer, branches = result, 1
        while branches == 1 and (buffer == result or self._own(buffer) != bit):
            carriers = [f for f in self._fresh_feeds(buffer) if self.held[f.source].once & bit]
            doubled = [feed for feed in carriers if self.held[feed.source].twice & bit]
            shown = doubled[:1] or carriers[:2]
            remarks = [(feed.site, f"carries it from {feed.source[1]}") for feed in shown]
            if not shown and self._own(buffer) != bit:
                remarks = [(s, "does not carry it") for s in self._writes(buffer, self.step)[:1]]
            way += [Hop(site, self.step, buffer, remark) for site, remark in remarks]
            if not shown:
                break
            buffer, branches = shown[0].source, len(shown)
        return way

    def _violation(self, message: str, way: list[Hop], fault: str) -> Result:
        links: list[Link] = []
        for site, phase, (owner, _), remark in reversed(way[:1] + way[1:][1 - MAX_LINKS :]):
            last = len(links) == min(len(way), MAX_LINKS) - 1
            to = owner if site.op.injects else None
            links.append(
                Link(
                    site.op.client,
                    phase,
                    site.position,
                    f"{describe_op(site.op, to)}: {remark}" + (f"; it {fault}" if last else ""),
                    "violation" if last else "cause",
                    to,
                    node=self.wiring.table.clients[site.op.client].node,
                    **origin_of(site.op.op.line)._asdict(),
                )
            )
        return Result(
            verdict="violated",
            kind="wrong-result",
            message=f"in {self.name}, {message}",
            evidence=("static",),
            chain=tuple(links),
        )
