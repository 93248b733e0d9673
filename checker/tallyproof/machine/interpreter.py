"""The abstract machine of docs/semantics.md, one action at a time."""

import copy
from functools import lru_cache
from typing import NamedTuple, Self, assert_never, cast

from tallyproof.machine.wiring import Span, Wiring
from tallyproof.table import Table, op_name
from tallyproof.table.effects import Effects, Label, Place
from tallyproof.table.events import Event
from tallyproof.table.kinds import TRAVELS, Action, Kind

Instance = tuple[str, int, int]  # client, step, index in the step
Copy = tuple[str, int, int, str]  # the packets of one instance for one destination
Tally = tuple[str, Place]  # a waiting client and its counter


class NotEnabled(Exception):
    """The machine cannot take this action now."""


class Violation(Exception):
    """The execution ends here. `other` is the write, if any, that the last action raced with."""

    def __init__(self, kind: Kind, where: Place, other: Instance | None = None) -> None:
        super().__init__(f"{kind} of {where[1]!r} at {where[0]!r}")
        self.kind, self.where, self.other = kind, where, other


class Version(NamedTuple):
    """A write that has landed."""

    label: Label
    writer: Instance


_shared_version = lru_cache(1)(Version)  # by the destinations of a multicast


class Machine:
    """A state of the machine. Raises `Violation` if the start counts overflow already."""

    def __init__(self, table: Table, wiring: Wiring | None = None) -> None:
        self.table = table
        self.wiring = wiring or Wiring(table)
        self.position: dict[str, tuple[int, int]] = {}  # next step and index of active clients
        self.left: dict[str, int] = {}  # packets still to inject, once a send or post has begun
        self.pending: dict[Tally, int] = {}  # counts not yet waited for
        self.network: dict[Copy, tuple[int, int]] = {}  # how many to fetch, how many to deliver
        self.lanes: dict[tuple[str, str], tuple[Copy, ...]] = {}  # ordered copies, oldest first
        self.fifos: dict[str, tuple[tuple[Copy, int], ...]] = {}
        self.jammed_by: str | None = None
        self.underway: dict[Span, dict[Copy, int]] = {}  # issued writes that have not landed
        self.newest: dict[Span, Version] = {}
        self.newest_plain: dict[Span, Version] = {}
        self.flags: dict[Place, int] = {}
        for name, client in table.clients.items():
            self.flags.update({(name, flag): it.start for flag, it in client.flags.items()})
            if client.active:
                self._move_to(name, 0, 0)
        for counter, waiters in self.wiring.waiters.items():
            self.pending.update({(waiter, counter): 0 for waiter in waiters})
            if start := table.clients[counter[0]].start.get(counter[1]):
                self._count(counter, start)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.position, twin.left, twin.pending = {**self.position}, {**self.left}, {**self.pending}
        twin.network, twin.lanes, twin.fifos = {**self.network}, {**self.lanes}, {**self.fifos}
        twin.underway = {buffer: {**writes} for buffer, writes in self.underway.items()}
        twin.newest, twin.newest_plain = {**self.newest}, {**self.newest_plain}
        twin.flags = {**self.flags}
        return twin

    def op_at(self, client: str, step: int, index: int) -> Effects:
        return self.wiring.steps[client][step % self.wiring.period][index]

    def next_op(self, client: str) -> Effects:
        return self.op_at(client, *self.position[client])

    def left_to_inject(self, op: Effects) -> int | None:
        """At the client's next operation. None if that is a post which has yet to choose."""
        return self.left.get(op.client, None if op.posts else op.amount)

    def room(self, client: str) -> int:
        """How many more messages its FIFO takes; under network backpressure the last one jams."""
        depth = self.table.clients[client].fifo or 0
        queued = sum(count for _, count in self.fifos.get(client, ()))
        return depth + (self.table.backpressure == "network") - queued

    def enabled(self) -> list[Event]:
        """Every action that can come next, a packet at a time."""
        events = [event for client in self.position for event in self.client_actions(client)]
        return events + [event for key in self.network for event in self.network_actions(key)]

    def client_actions(self, client: str) -> list[Event]:
        step, index = self.position[client]
        op = self.op_at(client, step, index)
        events = []
        if client in self.fifos and op.polls:
            events.append(Event("pop", *self.fifos[client][0][0]))
        if self.left_to_inject(op) is None:
            events += [Event("choose", client, step, index, count=n) for n in range(op.amount + 1)]
        elif self.obstacle(op) is None:
            action = "inject" if op.injects else op_name(op.op)
            events.append(Event(cast(Action, action), client, step, index))
        return events

    def network_actions(self, key: Copy) -> list[Event]:
        if self.jammed_by is not None:
            return []
        unfetched, ready = self.network[key]
        op = self.op_at(*key[:3])
        events = [Event("fetch", *key)] if unfetched else []
        if ready and not self._overtakes(key, op):
            if not op.posts:
                events.append(Event("land", *key))
            elif self.room(key[3]):
                events.append(Event("enqueue", *key))
        return events

    def obstacle(self, op: Effects) -> str | None:
        """Why a client cannot inject for, or complete, its next operation."""
        match op.blocks:
            case "nothing":
                return None
            case "network":
                return None if self.jammed_by is None else "the network is jammed"
            case "counter":
                pending = self.pending[op.client, (op.at, op.tally or "")]
                return (
                    None
                    if pending >= op.amount
                    else f"{pending} of {op.amount} counts have arrived"
                )
            case "fifo":
                return "its FIFO is not empty" if op.client in self.fifos else None
            case "flag":
                flag = op.at, op.flag or ""
                wanted = self.wiring.value(op, self.position[op.client][0], flag)
                held = self.flags[flag]
                return (
                    None if op.passes(held, wanted) else f"it holds {held}, and {wanted} is awaited"
                )
            case "arrivals":
                flying = any(key[0] == op.client for key in self.network)
                return "its packets have not all arrived" if flying else None
            case _:
                assert_never(op.blocks)

    def apply(self, event: Event) -> None:
        """Take one action, or raise `NotEnabled` and change nothing, or raise `Violation`."""
        action, count = event.event, event.count
        if count < (action != "choose"):
            raise NotEnabled(f"a count of {count}")
        if action in TRAVELS:
            if event.to is None:
                raise NotEnabled("it names no destination")
            key = (event.client, event.step, event.op, event.to)
            if action == "pop":
                self.pop(key, count)
            elif action == "fetch":
                self.fetch(key, count)
            else:
                self.deliver(key, count, to_fifo=action == "enqueue")
            return
        if event.client not in self.position:
            raise NotEnabled(f"there is no active client {event.client!r}")
        if self.position[event.client] != (event.step, event.op):
            raise NotEnabled(f"the client is at (step, op) {self.position[event.client]}")
        op = self.next_op(event.client)
        if action == "choose" and op.posts:
            self.choose(op, count)
        elif action == "inject" and op.injects:
            self.inject(op, count)
        elif action == op_name(op.op) and count == 1:
            self.complete(op)
        else:
            raise NotEnabled(f"that operation is one {op_name(op.op)}")

    # What clients do.

    def choose(self, op: Effects, count: int) -> None:
        if op.client in self.left or count > op.amount:
            raise NotEnabled(f"a post chooses once, and at most {op.amount}")
        self._leave(op.client, count)

    def inject(self, op: Effects, count: int) -> None:
        client, left = op.client, self.left_to_inject(op) or 0
        if obstacle := self.obstacle(op):
            raise NotEnabled(obstacle)
        if count > left:
            raise NotEnabled(f"it has {left} to inject")
        step, index = self.position[client]
        fetches = 0 if op.reads is None else count
        for to in op.to:
            key = (client, step, index, to)
            if op.ordered and key not in self.network:
                self.lanes[client, to] = (*self.lanes.get((client, to), ()), key)
            unfetched, ready = self.network.get(key, (0, 0))
            self.network[key] = (unfetched + fetches, ready + count - fetches)
            if op.writes is not None:
                writes = self.underway.setdefault(((to, op.writes), op.range), {})
                writes[key] = writes.get(key, 0) + count
        self._leave(client, left - count)

    def complete(self, op: Effects) -> None:
        """Do an operation that injects nothing."""
        if obstacle := self.obstacle(op):
            raise NotEnabled(obstacle)
        step, index = self.position[op.client]
        if op.tally is not None:
            counter = (op.at, op.tally)
            self.pending[op.client, counter] -= op.amount
            if op.resets and self.pending[op.client, counter]:
                raise Violation("lost-count", counter)
        if op.reads is not None:
            self._read(((op.at, op.reads), op.read_range), op.expects(step))
        if op.writes is not None:
            version = Version(op.label(step), (op.client, step, index))
            self._write(((op.at, op.writes), op.range), version, op.plain)
        if op.flag is not None and op.blocks != "flag":
            self._store((op.at, op.flag), op, (op.client, step, index))
        self._move_to(op.client, step, index + 1)

    def pop(self, key: Copy, count: int) -> None:
        owner = key[3]
        fifo = self.fifos.get(owner)
        if not fifo or fifo[0][0] != key or fifo[0][1] < count:
            raise NotEnabled("that message is not at the head of the FIFO")
        if owner not in self.position or not self.next_op(owner).polls:
            raise NotEnabled("the FIFO's owner is not polling")
        staying = fifo[0][1] - count
        self.fifos[owner] = ((key, staying), *fifo[1:]) if staying else fifo[1:]
        if not self.fifos[owner]:
            del self.fifos[owner]
        if self.jammed_by == owner:
            self.jammed_by = None
        self._land(key, self.op_at(*key[:3]), count)

    # What the network does.

    def fetch(self, key: Copy, count: int) -> None:
        unfetched, ready = self._in_network(key)
        if unfetched < count:
            raise NotEnabled(f"{unfetched} such packets have yet to fetch")
        op = self.op_at(*key[:3])
        assert op.reads is not None
        self.network[key] = (unfetched - count, ready + count)
        self._read(((op.at, op.reads), op.read_range), op.expects(key[1]))
        if op.done is not None:
            self._count((op.at, op.done), count)

    def deliver(self, key: Copy, count: int, to_fifo: bool = False) -> None:
        unfetched, ready = self._in_network(key)
        client, step, index, to = key
        op = self.op_at(client, step, index)
        if to_fifo != op.posts:
            raise NotEnabled("packets land, and messages are enqueued")
        if ready < count:
            raise NotEnabled(f"{ready} such packets are ready")
        if self._overtakes(key, op):
            what = (
                "an earlier packet, despite its fence" if op.fence else "an earlier ordered packet"
            )
            raise NotEnabled(f"it would overtake {what}")
        if to_fifo and self.room(to) < count:
            raise NotEnabled("the FIFO is full")
        if unfetched or ready > count:
            self.network[key] = (unfetched, ready - count)
        else:
            del self.network[key]
            if op.ordered and (behind := self.lanes.pop((client, to))[1:]):
                self.lanes[client, to] = behind
        if op.posts:
            self._enqueue(key, count)
        else:
            self._land(key, op, count)

    def _overtakes(self, key: Copy, op: Effects) -> bool:
        client, _, _, to = key
        if op.fence:
            return any(other < key and other[::3] == (client, to) for other in self.network)
        return op.ordered and self.lanes[client, to][0] != key

    def _in_network(self, key: Copy) -> tuple[int, int]:
        if self.jammed_by is not None:
            raise NotEnabled("the network is jammed")
        if key not in self.network:
            raise NotEnabled("no such packet is in flight")
        return self.network[key]

    def _enqueue(self, key: Copy, count: int) -> None:
        owner = key[3]
        fifo = self.fifos.get(owner, ())
        if fifo and fifo[-1][0] == key:
            fifo, count = fifo[:-1], count + fifo[-1][1]
        self.fifos[owner] = (*fifo, (key, count))
        if self.table.backpressure == "network" and not self.room(owner):
            self.jammed_by = owner

    # Effects, and the violations that they find.

    def _count(self, counter: Place, count: int) -> None:
        for waiter in self.wiring.waiters.get(counter, ()):
            self.pending[waiter, counter] += count
            if self.pending[waiter, counter] > self.table.capacity(counter):
                raise Violation("counter-overflow", counter, (waiter, *self.position[waiter]))

    def _land(self, key: Copy, op: Effects, count: int) -> None:
        if op.writes is not None:
            writes = self.underway[span := ((key[3], op.writes), op.range)]
            writes[key] -= count
            if not writes[key]:
                del writes[key]
                if not writes:
                    del self.underway[span]
            self._write(span, _shared_version(op.label(key[1]), key[:3]), op.plain)
        if op.counts is not None:
            self._count((key[3], op.counts), count)
        if op.flag is not None:
            self._store((key[3], op.flag), op, key[:3])

    def _store(self, flag: Place, op: Effects, storer: Instance) -> None:
        self.flags[flag] = self.wiring.value(op, storer[1], flag)

    def _write(self, span: Span, version: Version, plain: bool) -> None:
        self._refuse_later(
            "stale-write", self.newest if plain else self.newest_plain, span, version.label
        )
        if version.label >= self.newest.get(span, version).label:
            self.newest[span] = version
        if plain:
            self.newest_plain[span] = version

    def _read(self, span: Span, expected: Label) -> None:
        if expected[0] >= 0:
            for part in self._overlapping(span):
                for key in self.underway.get(part, ()):
                    if self.op_at(*key[:3]).label(key[1]) <= expected:
                        raise Violation("premature-read", span[0], key[:3])
            for write in self.wiring.writes(span[0]).last(span[1], expected):
                if self.position[write[0]] <= write[1:]:
                    raise Violation("premature-read", span[0], write)
        self._refuse_later("overwrite", self.newest, span, expected)

    def _refuse_later(
        self, kind: Kind, landed: dict[Span, Version], span: Span, label: Label
    ) -> None:
        for part in self._overlapping(span):
            if part in landed and landed[part].label > label:
                raise Violation(kind, span[0], landed[part].writer)

    def _overlapping(self, span: Span) -> list[Span]:
        if span[0] not in self.wiring.ranged:
            return [(span[0], None)]
        return [(span[0], part) for part in self.wiring.writes(span[0]).overlapping(span[1])]

    def _leave(self, client: str, left: int) -> None:
        """With nothing left to inject, the operation is complete."""
        self.left[client] = left
        if not left:
            del self.left[client]
            step, index = self.position[client]
            self._move_to(client, step, index + 1)

    def _move_to(self, client: str, step: int, index: int) -> None:
        steps = self.table.clients[client].steps
        while index == len(steps[step % len(steps)]):
            step, index = step + 1, 0
        self.position[client] = (step, index)
