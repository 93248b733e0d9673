"""Where everything lives: each unit's address map and counter numbers.

The generated C, the exported tables and the design review all use this one layout. It depends only
on the table's value, not on which of its steps and operations are shared objects; and from format 2
only on what the digest covers.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import gcd
from typing import Literal

import msgspec
from msgspec.structs import replace

from tallyproof.layout.uniform import Spaces, connected, round_up
from tallyproof.table import Client, Op, Table
from tallyproof.table.effects import Effects, Place, effects
from tallyproof.table.ops import Range
from tallyproof.table.phases import distinct_steps, phases_in

ALIGNMENT = 8  # of every buffer, in bytes
FLAG_BYTES = 8


class Slot(msgspec.Struct, gc=False):
    """The bytes of a buffer that one operation writes, the same in every step that has it.

    Packet or message k starts at `offset + k * op.bytes`.
    """

    op: Effects
    phases: int  # bit p is set if the operation runs in the steps t with t mod P = p
    offset: int  # from the start of the buffer

    @property
    def size(self) -> int:
        return self.op.bytes * max(self.op.amount, 1)


class Placed(msgspec.Struct, gc=False, eq=False):
    """An operation with its slot at each receiver. The steps that have it share this object."""

    op: Effects
    slots: list[Slot]
    phases: int = 0


class Buffer(msgspec.Struct, gc=False):
    """A buffer, with its writers in the table's order of clients and operations."""

    address: int = 0  # in its unit's memory
    size: int = 0
    slots: list[Slot] = []


class Counter(msgspec.Struct, gc=False):
    """A counter. Its counts are kept by set of phases, as in `Slot.phases`."""

    number: int = 0  # within its unit
    start: int = 0
    arrivals: dict[int, int] = msgspec.field(default_factory=lambda: defaultdict(int))
    waits: dict[str, dict[int, int]] = {}  # by waiting client

    def sent(self, phase: int) -> int:
        """The counts that the operations of one step cause."""
        return in_phase(self.arrivals.items(), phase)

    def expected(self, waiter: str, phase: int) -> int:
        """The counts that a client waits for in one step."""
        return in_phase(self.waits[waiter].items(), phase)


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
        self.unit_of = dict(zip(table.clients, table.units(), strict=True))
        # All by owning client and then by name, in rising order of name.
        self.buffers: dict[str, dict[str, Buffer]] = {c: defaultdict(Buffer) for c in table.clients}
        self.counters: dict[str, dict[str, Counter]] = {
            c: defaultdict(Counter) for c in table.clients
        }
        self.flags = {
            owner: {name: Buffer(size=FLAG_BYTES) for name in sorted(client.flags)}
            for owner, client in table.clients.items()
        }
        self.placed: list[Placed] = []  # each once, in the order of its first use
        self.steps = {name: self._collect(name) for name in table.clients}  # each with its phases
        one_address = table.hardware is not None and table.hardware.one_address
        self._multicasts = [it for it in self.placed if it.op.to[1:]] if one_address else []
        self._group_units()
        self._place_slots()
        self._give_addresses()
        self._give_numbers()

    def _collect(self, name: str) -> list[tuple[list[Placed], int]]:
        """A client's different steps. Notes every buffer and counter that they mention."""
        client = self.table.clients[name]
        for counter, start in client.start.items():
            self.counters[name][counter].start = start
        for constant in client.constants:
            self.buffers[name].setdefault(constant, Buffer())
        made: dict[tuple[Op, int], Placed] = {}  # a step may hold an operation more than once
        steps = []
        digested = client if self.table.format == 1 else _without_lines(client)
        for keys, phases in distinct_steps(digested) if client.active else ():
            step, seen = [], dict[Op, int]()
            for key, op in zip(keys, client.steps[next(phases_in(phases))], strict=True):
                seen[key] = repeat = seen.get(key, -1) + 1
                placed = made.get((key, repeat)) or made.setdefault(
                    (key, repeat), Placed(effects(op, name), [])
                )
                placed.phases |= phases
                step.append(placed)
            steps.append((step, phases))
        for placed in made.values():
            self._mention(placed)
        self.placed += made.values()
        return steps

    def _mention(self, placed: Placed) -> None:
        op, phases = placed.op, placed.phases
        for owner, name in op.written:
            buffer = self.buffers[owner][name]
            if op.range:
                buffer.size = max(buffer.size, op.range[1])
            if op.sort != "zeros":
                placed.slots.append(Slot(op, phases, 0))
                buffer.slots.append(placed.slots[-1])
        for owner, name in op.counted:
            self.counters[owner][name].arrivals[phases] += op.amount
        if op.reads is not None:
            source = self.buffers[op.at][op.reads]
            end = op.read_range[1] if op.read_range else op.bytes * op.amount
            source.size = max(source.size, end)
        if op.done is not None:
            self.counters[op.at][op.done].arrivals[phases] += op.amount * len(op.to)
        if op.awaited:
            waits = self.counters[op.at][op.awaited[1]].waits
            waits.setdefault(op.client, defaultdict(int))[phases] += op.amount

    def _group_units(self) -> None:
        for name, client in self.table.clients.items():
            if (index := self.unit_of[name]) == len(self.units):
                self.units.append(Unit(client.node, client.unit or client.role or name))
            self.units[index].clients.append(name)
            self.buffers[name] = dict(sorted(self.buffers[name].items()))
            self.counters[name] = dict(sorted(self.counters[name].items()))

    def _place_slots(self) -> None:
        spaces = Spaces()
        known: set[Place] = set()
        for slots in (placed.slots for placed in self._multicasts):
            if slots and _fixed_offset(slots[0]) is None:
                op, places = slots[0].op, slots[0].op.written
                for place in set(places) - known:
                    for slot in self.buffers[place[0]][place[1]].slots:
                        if (offset := _fixed_offset(slot)) is not None:
                            spaces.take((place, slot.op.version), offset, slot.size, slot.phases)
                    known.add(place)
                size, phases = slots[0].size, slots[0].phases
                labelled = [(place, op.version) for place in places]
                offset = spaces.first_fit(labelled, size, gcd(op.bytes, ALIGNMENT), phases)
                for slot in slots:
                    slot.offset = offset
        shared = {id(slot) for placed in self._multicasts for slot in placed.slots}
        for buffers in self.buffers.values():
            for buffer in buffers.values():
                buffer.size = max(buffer.size, _place(buffer.slots, shared))

    def _groups(
        self, key: Literal["written", "counted", "flagged"]
    ) -> Iterator[tuple[list[Place], list[int]]]:
        """What multicasts tie to one address or number, with the units that it is in.

        Two of a unit cannot have the same; they are left apart, for the export to refuse.
        """
        for group in connected(filter(None, (getattr(it.op, key) for it in self._multicasts))):
            units = [self.unit_of[owner] for owner, _ in group]
            if len(set(units)) == len(units):
                yield group, units

    def _give_addresses(self) -> None:
        spaces, given = Spaces(), {}
        kinds: dict[Literal["written", "flagged"], dict[str, dict[str, Buffer]]]
        kinds = {"written": self.buffers, "flagged": self.flags}
        for key, owned in kinds.items():
            for group, units in self._groups(key):
                size = max(owned[owner][name].size for owner, name in group)
                address = spaces.first_fit(units, size, ALIGNMENT)
                given.update({(key, *place): address for place in group})
                for unit in map(self.units.__getitem__, units):
                    unit.memory = max(unit.memory, address + round_up(size, ALIGNMENT))
        for key, owned in kinds.items():
            for owner, buffers in owned.items():
                unit = self.units[self.unit_of[owner]]
                for name, it in buffers.items():
                    it.address = given.get((key, owner, name), unit.memory)
                    unit.memory = max(unit.memory, it.address + round_up(it.size, ALIGNMENT))

    def _give_numbers(self) -> None:
        spaces, given = Spaces(), {}
        used: dict[int, set[int]] = defaultdict(set)
        for group, units in self._groups("counted"):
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


def _without_lines(client: Client) -> Client:
    bare = client.map_steps(
        lambda step: [replace(op, line=None) if op.line is not None else op for op in step]
    )
    return replace(client, steps=bare)


def _fixed_offset(slot: Slot) -> int | None:
    """The offset that the table itself settles, if it does."""
    op = slot.op
    if op.slot is not None or op.posts:
        return op.slot
    return op.range[0] if op.range else 0 if op.sort == "accumulating" else None


def _place(slots: list[Slot], shared: set[int]) -> int:
    """Set the offsets of a buffer's slots, but for those whose ids are `shared` with other
    buffers, and return the bytes that they span."""
    # By version and range: for each set of phases, the end of what is taken in them.
    taken: dict[tuple[int, Range | None], dict[int, int]] = defaultdict(dict)
    free = []
    for slot in slots:
        if (fixed := _fixed_offset(slot)) is not None:
            slot.offset = fixed
        elif id(slot) not in shared:
            free.append(slot)
            continue
        tops = taken[slot.op.version, slot.op.range]
        tops[slot.phases] = max(tops.get(slot.phases, 0), slot.offset + slot.size)
    for slot in free:
        op, tops = slot.op, taken[slot.op.version, slot.op.range]
        first = op.range[0] if op.range else 0
        top = max([end for phases, end in tops.items() if phases & slot.phases], default=first)
        slot.offset = first + round_up(top - first, gcd(op.bytes, ALIGNMENT)) if slot.size else top
        tops[slot.phases] = slot.offset + slot.size
    return max((end for tops in taken.values() for end in tops.values()), default=0)


def in_phase(counts: Iterable[tuple[int, int]], phase: int) -> int:
    return sum(count for phases, count in counts if phases >> phase & 1)
