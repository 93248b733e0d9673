"""Where everything lives: each unit's address map and counter numbers.

The generated C, the exported tables and the design review all use this one layout. It depends only
on the table's value, not on which of its steps and operations are shared objects.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from math import gcd
from typing import Literal

import msgspec

from tallyproof.layout.uniform import Spaces, connected, round_up
from tallyproof.table import Clear, Op, Post, Read, Reset, Send, Table, Wait, Write
from tallyproof.table.phases import distinct_steps, phases_in

ALIGNMENT = 8  # of every buffer, in bytes
Place = tuple[str, str]  # a client, and the name of one of its buffers or counters


class Slot(msgspec.Struct, gc=False):
    """The bytes of a buffer that one operation writes, the same in every step that has it.

    Packet or message k starts at `offset + k * op.bytes`.
    """

    writer: str
    op: Send | Write | Post
    phases: int  # bit p is set if the operation runs in the steps t with t mod P = p
    offset: int  # from the start of the buffer
    size: int

    @property
    def accumulates(self) -> bool:
        return not isinstance(self.op, Post) and self.op.accumulate


class Buffer(msgspec.Struct, gc=False):
    """A buffer, with its writers in the table's order of clients and operations."""

    address: int = 0  # in its unit's memory
    size: int = 0
    slots: list[Slot] = []

    def slots_in(self, phase: int) -> list[Slot]:
        """The slots that are written in one step of the round."""
        return [slot for slot in self.slots if slot.phases >> phase & 1]


class Counter(msgspec.Struct, gc=False):
    """A counter. Its counts are kept by set of phases, as in `Slot.phases`."""

    number: int = 0  # within its unit
    start: int = 0
    arrivals: dict[int, int] = {}
    waits: dict[str, dict[int, int]] = {}  # by waiting client

    def sent(self, phase: int) -> int:
        """The counts that the operations of one step cause."""
        return _in_phase(self.arrivals, phase)

    def expected(self, waiter: str, phase: int) -> int:
        """The counts that a client waits for in one step."""
        return _in_phase(self.waits[waiter], phase)


class Unit(msgspec.Struct, gc=False):
    """Clients that share a memory and a set of counters. A client with no `unit` is one alone."""

    node: tuple[int, ...] | None
    name: str
    clients: list[str] = []
    memory: int = 0  # bytes
    counters: int = 0


class Layout:
    """The layout of a well-formed table. Limits are not checked here."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.units: list[Unit] = []
        self.unit_of: dict[str, int] = {}  # client -> index in `units`
        # Both by owning client and then by name, in rising order of name.
        self.buffers: dict[str, dict[str, Buffer]] = {c: defaultdict(Buffer) for c in table.clients}
        self.counters: dict[str, dict[str, Counter]] = {
            c: defaultdict(Counter) for c in table.clients
        }
        self._slots: dict[str, list[list[tuple[Slot, ...]]]] = {}
        self._one_address = table.hardware is not None and table.hardware.one_address
        self._multicasts: list[tuple[Send, tuple[Slot, ...]]] = []  # those that need one address
        for name in table.clients:
            self._collect(name)
        self._group_units()
        self._place_slots()
        self._give_addresses()
        self._give_numbers()

    def slots(self, client: str, step: int) -> list[tuple[Slot, ...]]:
        """For each operation of a step, its slot at each destination; () if it writes nothing.

        Equal steps of a client give the same list.
        """
        steps = self._slots[client]
        return steps[step % len(steps)] if steps else []

    def _collect(self, name: str) -> None:
        """Note every buffer and counter that one client mentions."""
        client = self.table.clients[name]
        for counter, start in client.start.items():
            self.counters[name][counter].start = start
        made: dict[Op, list[tuple[Slot, ...]]] = {}  # a step may hold an operation more than once
        multicasts: dict[object, tuple[Send, tuple[Slot, ...]]] = {}
        by_phase: list[list[tuple[Slot, ...]]] = [[]] * len(client.steps)
        for ops, phases in distinct_steps(client):
            row: list[tuple[Slot, ...]] = []
            seen: dict[Op, int] = {}
            for op in ops:
                self._mention(name, op, phases)
                if not isinstance(op, Send | Write | Post) or op.buffer is None:
                    row.append(())
                    continue
                copies = made.setdefault(op, [])
                seen[op] = repeat = seen.get(op, -1) + 1
                if repeat == len(copies):
                    copies.append(self._new_slots(name, op, op.buffer))
                slots = copies[repeat]
                for slot in slots:
                    slot.phases |= phases
                row.append(slots)
            if self._one_address:
                multicasts.update(
                    ((op, id(slots)), (op, slots))
                    for op, slots in zip(ops, row, strict=True)
                    if isinstance(op, Send) and len(op.destinations) > 1
                )
            for phase in phases_in(phases):
                by_phase[phase] = row
        self._slots[name] = by_phase
        self._multicasts += multicasts.values()

    def _new_slots(self, name: str, op: Send | Write | Post, buffer: str) -> tuple[Slot, ...]:
        if isinstance(op, Send):
            owners, size = op.destinations, op.bytes * op.packets
        elif isinstance(op, Post):
            owners, size = (op.to,), op.bytes * op.max
        else:
            owners, size = (owner_of(op.at, name),), op.bytes
        slots = tuple([Slot(name, op, 0, 0, size) for _ in owners])
        for owner, slot in zip(owners, slots, strict=True):
            self.buffers[owner][buffer].slots.append(slot)
        return slots

    def _mention(self, name: str, op: Op, phases: int) -> None:
        if isinstance(op, Send):
            if op.counter is not None:
                for owner in op.destinations:
                    _add(self.counters[owner][op.counter].arrivals, phases, op.packets)
            if op.source is not None:
                owner = owner_of(op.from_, name)
                source = self.buffers[owner][op.source]
                source.size = max(source.size, op.bytes * op.packets)
                if op.done is not None:
                    copies = op.packets * len(op.destinations)
                    _add(self.counters[owner][op.done].arrivals, phases, copies)
        elif isinstance(op, Wait):
            waits = self.counters[owner_of(op.at, name)][op.counter].waits
            _add(waits.setdefault(name, {}), phases, op.count)
        elif isinstance(op, Read | Clear):
            self.buffers[owner_of(op.at, name)].setdefault(op.buffer, Buffer())
        elif isinstance(op, Reset):
            self.counters[owner_of(op.at, name)].setdefault(op.counter, Counter())

    def _group_units(self) -> None:
        indices: dict[object, int] = {}
        for name, client in self.table.clients.items():
            key = name if client.unit is None else (client.node, client.unit)
            index = self.unit_of[name] = indices.setdefault(key, len(indices))
            if index == len(self.units):
                self.units.append(Unit(client.node, client.unit or client.role or name))
            self.units[index].clients.append(name)
            self.buffers[name] = dict(sorted(self.buffers[name].items()))
            self.counters[name] = dict(sorted(self.counters[name].items()))

    def _place_slots(self) -> None:
        spaces = Spaces()
        placed: set[Place] = set()
        for op, slots in self._multicasts:
            if slots and _fixed_offset(slots[0]) is None:
                places = [(owner, op.buffer or "") for owner in op.destinations]
                for place in set(places) - placed:
                    for slot in self.buffers[place[0]][place[1]].slots:
                        if (offset := _fixed_offset(slot)) is not None:
                            spaces.take(place, offset, slot.size, slot.phases)
                    placed.add(place)
                size, phases = slots[0].size, slots[0].phases
                offset = spaces.first_fit(places, size, gcd(op.bytes, ALIGNMENT), phases)
                for slot in slots:
                    slot.offset = offset
        shared = {id(slot) for _, slots in self._multicasts for slot in slots}
        for buffers in self.buffers.values():
            for buffer in buffers.values():
                buffer.size = max(buffer.size, _place(buffer.slots, shared))

    def _groups(self, key: Literal["buffer", "counter"]) -> Iterator[tuple[list[Place], list[int]]]:
        """What multicasts tie to one address or number, with the units that it is in.

        Two of a unit cannot have the same; they are left apart, for the export to refuse.
        """
        for group in connected(
            [(owner, name) for owner in op.destinations]
            for op, _ in self._multicasts
            if (name := getattr(op, key)) is not None
        ):
            units = [self.unit_of[owner] for owner, _ in group]
            if len(set(units)) == len(units):
                yield group, units

    def _give_addresses(self) -> None:
        spaces, given = Spaces(), {}
        for group, units in self._groups("buffer"):
            size = max(self.buffers[owner][name].size for owner, name in group)
            address = spaces.first_fit(units, size, ALIGNMENT)
            given.update(dict.fromkeys(group, address))
            for unit in map(self.units.__getitem__, units):
                unit.memory = max(unit.memory, address + round_up(size, ALIGNMENT))
        for owner, buffers in self.buffers.items():
            unit = self.units[self.unit_of[owner]]
            for name, buffer in buffers.items():
                buffer.address = given.get((owner, name), unit.memory)
                unit.memory = max(unit.memory, buffer.address + round_up(buffer.size, ALIGNMENT))

    def _give_numbers(self) -> None:
        spaces, given = Spaces(), {}
        used: dict[int, set[int]] = defaultdict(set)
        for group, units in self._groups("counter"):
            number = spaces.first_fit(units, 1)
            given.update(dict.fromkeys(group, number))
            for index in units:
                used[index].add(number)
        for index, unit in enumerate(self.units):
            free = itertools.filterfalse(used[index].__contains__, itertools.count())
            for owner in unit.clients:
                for name, counter in self.counters[owner].items():
                    counter.number = given[owner, name] if (owner, name) in given else next(free)
                    unit.counters = max(unit.counters, counter.number + 1)


def _fixed_offset(slot: Slot) -> int | None:
    """The offset that the table itself settles, if it does."""
    stated = None if isinstance(slot.op, Post) else slot.op.slot
    return 0 if stated is None and slot.accumulates else stated


def _place(slots: list[Slot], shared: set[int]) -> int:
    """Set the offsets of a buffer's slots, but for those whose ids are `shared` with other
    buffers, and return the bytes that they span."""
    tops: dict[int, int] = {}  # set of phases -> the end of what is taken in them
    free = []
    for slot in slots:
        if (fixed := _fixed_offset(slot)) is not None:
            slot.offset = fixed
        elif id(slot) not in shared:
            free.append(slot)
            continue
        tops[slot.phases] = max(tops.get(slot.phases, 0), slot.offset + slot.size)
    for slot in free:
        top = max([end for phases, end in tops.items() if phases & slot.phases], default=0)
        slot.offset = round_up(top, gcd(slot.op.bytes, ALIGNMENT)) if slot.size else top
        tops[slot.phases] = slot.offset + slot.size
    return max(tops.values(), default=0)


def owner_of(stated: str | None, client: str) -> str:
    """The client that an `at` or `from` means."""
    return client if stated is None else stated


def _add(counts: dict[int, int], phases: int, count: int) -> None:
    counts[phases] = counts.get(phases, 0) + count


def _in_phase(counts: dict[int, int], phase: int) -> int:
    return sum(count for phases, count in counts.items() if phases >> phase & 1)
