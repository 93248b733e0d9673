"""The abstract machine of docs/semantics.md, one action at a time."""

import copy
from typing import NamedTuple, TypeVar, cast

from tallyproof.machine.wiring import Place, Wiring, label_offset, place
from tallyproof.result import Kind
from tallyproof.table import (
    Clear,
    Drain,
    Op,
    Post,
    Read,
    Reset,
    Send,
    Table,
    Wait,
    Write,
    op_name,
    polls,
)
from tallyproof.table.events import Action, Event

Instance = tuple[str, int, int]  # client, step, index in the step
Copy = tuple[str, int, int, str]  # the packets of one instance for one destination
Tally = tuple[str, Place]  # a waiting client and its counter
SomeMachine = TypeVar("SomeMachine", bound="Machine")


class NotEnabled(Exception):
    """The machine cannot take this action now."""


class Violation(Exception):
    """The execution ends here. `other` is the write, if any, that the last action raced with."""

    def __init__(self, kind: Kind, where: Place, other: Instance | None = None) -> None:
        super().__init__(f"{kind} of {where[1]!r} at {where[0]!r}")
        self.kind, self.where, self.other = kind, where, other


class Version(NamedTuple):
    """A write that has landed, with its label doubled."""

    label: int
    writer: Instance


class Machine:
    """A state of the machine. Raises `Violation` if the start counts overflow already."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.wiring = Wiring(table)
        self.capacity = table.counter_capacity
        self.position: dict[str, tuple[int, int]] = {}  # next step and index of active clients
        self.left: dict[str, int] = {}  # packets still to inject, once a send or post has begun
        self.pending: dict[Tally, int] = {}  # counts not yet waited for
        self.network: dict[Copy, tuple[int, int]] = {}  # how many to fetch, how many to deliver
        self.lanes: dict[tuple[str, str], tuple[Copy, ...]] = {}  # ordered copies, oldest first
        self.fifos: dict[str, tuple[tuple[Copy, int], ...]] = {}
        self.jammed_by: str | None = None
        self.underway: dict[Place, dict[Copy, int]] = {}  # issued writes that have not landed
        self.newest: dict[Place, Version] = {}
        self.newest_plain: dict[Place, Version] = {}
        for name, client in table.clients.items():
            if client.active:
                self._move_to(name, 0, 0)
        for counter, waiters in self.wiring.waiters.items():
            self.pending.update({(waiter, counter): 0 for waiter in waiters})
            if start := table.clients[counter[0]].start.get(counter[1]):
                self._count(counter, start)

    def copy(self: SomeMachine) -> SomeMachine:
        twin = copy.copy(self)
        twin.position, twin.left, twin.pending = {**self.position}, {**self.left}, {**self.pending}
        twin.network, twin.lanes, twin.fifos = {**self.network}, {**self.lanes}, {**self.fifos}
        twin.underway = {buffer: {**writes} for buffer, writes in self.underway.items()}
        twin.newest, twin.newest_plain = {**self.newest}, {**self.newest_plain}
        return twin

    def op_at(self, client: str, step: int, index: int) -> Op:
        return self.table.clients[client].steps[step % self.wiring.period][index]

    def next_op(self, client: str) -> Op:
        return self.op_at(client, *self.position[client])

    def queued(self, client: str) -> int:
        """How many messages are in the client's FIFO."""
        return sum(count for _, count in self.fifos.get(client, ()))

    def room(self, client: str) -> int:
        """How many more messages its FIFO takes; under network backpressure the last one jams."""
        depth = self.table.clients[client].fifo or 0
        return depth + (self.table.backpressure == "network") - self.queued(client)

    def enabled(self) -> list[Event]:
        """Every action that can come next, a packet at a time."""
        events = [event for client in self.position for event in self.client_actions(client)]
        return events + [event for key in self.network for event in self.network_actions(key)]

    def client_actions(self, client: str) -> list[Event]:
        step, index = self.position[client]
        op = self.op_at(client, step, index)
        events = []
        if client in self.fifos and polls(op):
            events.append(Event("pop", *self.fifos[client][0][0]))
        if isinstance(op, Post) and client not in self.left:
            events += [Event("choose", client, step, index, count=n) for n in range(op.max + 1)]
        elif self.obstacle(client, op) is None:
            action = "inject" if isinstance(op, Send | Post) else op_name(op)
            events.append(Event(cast(Action, action), client, step, index))
        return events

    def network_actions(self, key: Copy) -> list[Event]:
        if self.jammed_by is not None:
            return []
        unfetched, ready = self.network[key]
        op = self.op_at(*key[:3])
        assert isinstance(op, Send | Post)
        events = [Event("fetch", *key)] if unfetched else []
        if ready and (not op.ordered or self.lanes[key[0], key[3]][0] == key):
            if isinstance(op, Send):
                events.append(Event("land", *key))
            elif self.room(key[3]):
                events.append(Event("enqueue", *key))
        return events

    def obstacle(self, client: str, op: Op) -> str | None:
        """Why the client cannot inject for, or complete, its next operation."""
        if type(op) is Wait:
            pending = self.pending[client, place(client, op.at, op.counter)]
            return None if pending >= op.count else f"{pending} of {op.count} counts have arrived"
        if type(op) is Drain and client in self.fifos:
            return "its FIFO is not empty"
        if self.jammed_by is not None and isinstance(op, Send | Post):
            return "the network is jammed"
        return None

    def apply(self, event: Event) -> None:
        """Take one action, or raise `NotEnabled` and change nothing, or raise `Violation`."""
        action, count = event.event, event.count
        if count < (action != "choose"):
            raise NotEnabled(f"a count of {count}")
        if action in ("fetch", "land", "enqueue", "pop"):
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
        if action == "choose" and isinstance(op, Post):
            self.choose(event.client, op, count)
        elif action == "inject" and isinstance(op, Send | Post):
            self.inject(event.client, op, count)
        elif action == op_name(op) and count == 1:
            self.complete(event.client, op)
        else:
            raise NotEnabled(f"that operation is one {op_name(op)}")

    # What clients do.

    def choose(self, client: str, op: Post, count: int) -> None:
        if client in self.left or count > op.max:
            raise NotEnabled(f"a post chooses once, and at most {op.max}")
        if count:
            self.left[client] = count
        else:
            self._move_on(client)

    def inject(self, client: str, op: Send | Post, count: int) -> None:
        left = self.left.get(client, op.packets if isinstance(op, Send) else 0)
        if obstacle := self.obstacle(client, op):
            raise NotEnabled(obstacle)
        if count > left:
            raise NotEnabled(f"it has {left} to inject")
        step, index = self.position[client]
        fetches = count if isinstance(op, Send) and op.source is not None else 0
        for to in op.destinations if isinstance(op, Send) else (op.to,):
            key = (client, step, index, to)
            if op.ordered and key not in self.network:
                self.lanes[client, to] = (*self.lanes.get((client, to), ()), key)
            unfetched, ready = self.network.get(key, (0, 0))
            self.network[key] = (unfetched + fetches, ready + count - fetches)
            if op.buffer is not None:
                writes = self.underway.setdefault((to, op.buffer), {})
                writes[key] = writes.get(key, 0) + count
        if count < left:
            self.left[client] = left - count
        else:
            self.left.pop(client, None)
            self._move_on(client)

    def complete(self, client: str, op: Op) -> None:
        """Do an operation that injects nothing."""
        if obstacle := self.obstacle(client, op):
            raise NotEnabled(obstacle)
        step, index = self.position[client]
        if isinstance(op, Wait):
            self.pending[client, place(client, op.at, op.counter)] -= op.count
        elif isinstance(op, Reset):
            counter = place(client, op.at, op.counter)
            if self.pending[client, counter]:
                raise Violation("lost-count", counter)
        if isinstance(op, Read | Clear):
            self._read(place(client, op.at, op.buffer), step - op.lag)
        if isinstance(op, Write | Clear):
            version = Version(2 * step + label_offset(op), (client, step, index))
            plain = isinstance(op, Clear) or not op.accumulate
            self._write(place(client, op.at, op.buffer), version, plain)
        self._move_on(client)

    def pop(self, key: Copy, count: int) -> None:
        owner = key[3]
        fifo = self.fifos.get(owner)
        if not fifo or fifo[0][0] != key or fifo[0][1] < count:
            raise NotEnabled("that message is not at the head of the FIFO")
        if owner not in self.position or not polls(self.next_op(owner)):
            raise NotEnabled("the FIFO's owner is not polling")
        staying = fifo[0][1] - count
        self.fifos[owner] = ((key, staying), *fifo[1:]) if staying else fifo[1:]
        if not self.fifos[owner]:
            del self.fifos[owner]
        if self.jammed_by == owner:
            self.jammed_by = None
        op = self.op_at(*key[:3])
        assert isinstance(op, Post)
        self._land_payload(key, (owner, op.buffer), count, plain=False)

    # What the network does.

    def fetch(self, key: Copy, count: int) -> None:
        unfetched, ready = self._in_network(key)
        if unfetched < count:
            raise NotEnabled(f"{unfetched} such packets have yet to fetch")
        op = self.op_at(*key[:3])
        assert isinstance(op, Send) and op.source is not None
        self.network[key] = (unfetched - count, ready + count)
        self._read(place(key[0], op.from_, op.source), key[1] - (op.lag or 0))
        if op.done is not None:
            self._count(place(key[0], op.from_, op.done), count)

    def deliver(self, key: Copy, count: int, to_fifo: bool = False) -> None:
        unfetched, ready = self._in_network(key)
        client, step, index, to = key
        op = self.op_at(client, step, index)
        assert isinstance(op, Send | Post)
        if to_fifo != isinstance(op, Post):
            raise NotEnabled("packets land, and messages are enqueued")
        if ready < count:
            raise NotEnabled(f"{ready} such packets are ready")
        if op.ordered and self.lanes[client, to][0] != key:
            raise NotEnabled("it would overtake an earlier ordered packet")
        if to_fifo and self.room(to) < count:
            raise NotEnabled("the FIFO is full")
        if unfetched or ready > count:
            self.network[key] = (unfetched, ready - count)
        else:
            del self.network[key]
            if op.ordered and (behind := self.lanes.pop((client, to))[1:]):
                self.lanes[client, to] = behind
        if isinstance(op, Post):
            self._enqueue(key, count)
            return
        if op.buffer is not None:
            self._land_payload(key, (to, op.buffer), count, plain=not op.accumulate)
        if op.counter is not None:
            self._count((to, op.counter), count)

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
            if self.pending[waiter, counter] > self.capacity:
                raise Violation("counter-overflow", counter, (waiter, *self.position[waiter]))

    def _land_payload(self, key: Copy, buffer: Place, count: int, plain: bool) -> None:
        writes = self.underway[buffer]
        writes[key] -= count
        if not writes[key]:
            del writes[key]
            if not writes:
                del self.underway[buffer]
        self._write(buffer, Version(2 * key[1], key[:3]), plain)

    def _write(self, buffer: Place, version: Version, plain: bool) -> None:
        rival = (self.newest if plain else self.newest_plain).get(buffer)
        if rival is not None and rival.label > version.label:
            raise Violation("stale-write", buffer, rival.writer)
        if version.label >= self.newest.get(buffer, version).label:
            self.newest[buffer] = version
        if plain:
            self.newest_plain[buffer] = version

    def _read(self, buffer: Place, expected: int) -> None:
        if expected >= 0:
            for key in self.underway.get(buffer, ()):
                if key[1] <= expected:
                    raise Violation("premature-read", buffer, key[:3])
            for client, offset, index in self.wiring.last_writes(buffer, expected):
                if self.position[client] <= (expected + offset, index):
                    raise Violation("premature-read", buffer, (client, expected + offset, index))
        newest = self.newest.get(buffer)
        if newest is not None and newest.label > 2 * expected:
            raise Violation("overwrite", buffer, newest.writer)

    def _move_on(self, client: str) -> None:
        step, index = self.position[client]
        self._move_to(client, step, index + 1)

    def _move_to(self, client: str, step: int, index: int) -> None:
        steps = self.table.clients[client].steps
        while index == len(steps[step % len(steps)]):
            step, index = step + 1, 0
        self.position[client] = (step, index)
