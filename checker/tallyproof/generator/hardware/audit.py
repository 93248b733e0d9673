"""Checks exported tables against the schedule table and the machine's limits.

Nothing here uses the code that chose the addresses, numbers and trees.
"""

from collections import Counter, defaultdict
from functools import cache
from typing import NoReturn

import numpy as np

from tallyproof.errors import InputError
from tallyproof.generator.hardware.sheets import WHOLE, Sheets
from tallyproof.generator.lowering import NONE
from tallyproof.generator.sums import ELEMENTS
from tallyproof.table import Hardware, Table, op_name
from tallyproof.table.effects import Effects, effects
from tallyproof.table.kinds import OPERATIONS
from tallyproof.table.origins import origin_of
from tallyproof.table.phases import distinct_steps, phases_in
from tallyproof.table.schema import Flag
from tallyproof.table.torus import Node, torus_of

Place = tuple[str, str] | None  # a client, and the name of a buffer, counter or flag of its own
# What a row of format 1 means in the columns that it lacks.
_UNSTATED = {
    "buffers": [0],
    "counters": [NONE],
    "ops": [0, *WHOLE, 0, *WHOLE, 0, NONE, 0, 0],
    "targets": [NONE],
}
_FLAG_BYTES = 8


def audit(table: Table, sheets: Sheets) -> None:
    """Raise `InputError`, naming the node, at the first thing that is wrong or does not fit."""
    try:
        _Audit(table, sheets).run()
    except IndexError:
        raise InputError("an exported row names a row that does not exist") from None


class _Audit:
    def __init__(self, table: Table, sheets: Sheets) -> None:
        self._table, self._limits = table, table.hardware or Hardware()
        self._torus = torus_of(table)
        self._rows: dict[str, list[list[int]]] = {"flags": [], "types": []}
        for name, sheet in sheets.items():
            unstated = np.array(_UNSTATED.get(name, []) * (table.format == 1), np.int64)
            padding = np.tile(unstated, (len(sheet.values), 1))
            self._rows[name] = np.hstack([sheet.values, padding]).tolist()
        self._names = sheets["clients"].text["name"]
        self._nodes = [tuple(row) for row in self._rows["nodes"]]
        self._places: dict[str, list[Place]] = {}
        for kind in "buffers", "counters", "flags":
            text = sheets[kind].text if kind in sheets else {"owner": [], "name": []}
            owners = [self._names[row[0]] for row in self._rows[kind]]
            places = list(zip(owners, text["name"], strict=True))
            self._places[kind] = [*places, None]  # so that NONE finds None
            if owners != text["owner"] or len(set(places)) < len(places):
                raise InputError(f"the exported {kind} are misnamed")
        self._entries = {(self._nodes[row[0]], row[1]): row[2:] for row in self._rows["multicast"]}
        self._waiting: set[int] = set()  # the kinds of operation that wait
        self._reached: dict[tuple[Node, int], list[str]] = {}
        # By buffer and version.
        self._slots: dict[tuple[int, int], list[tuple[int, int, int, str]]] = defaultdict(list)
        # Counts by counter, and then by phases or by waiter and phases.
        self._sent: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._awaited: dict[int, dict[tuple[int, int], int]] = defaultdict(lambda: defaultdict(int))

    def run(self) -> None:
        if self._names != list(self._table.clients):
            raise InputError("the exported clients are not the table's")
        self._check_pattern_numbers()
        self._check_memories()
        self._check_buffers()
        self._check_flags()
        self._check_counters()
        for index in range(len(self._names)):
            self._check_program(index)
        self._check_slots()
        self._check_expected()

    def _fail(self, client: str, cause: str, *, of_unit: bool = False) -> NoReturn:
        node, unit = self._table.clients[client].node, self._table.clients[client].unit
        who = f"unit {unit!r}" if of_unit and unit is not None else f"client {client!r}"
        raise InputError(f"{who}: {cause}" if node is None else f"node {node}, {who}: {cause}")

    def _fail_at(self, op: Effects, cause: str) -> NoReturn:
        self._fail(op.client, cause + (f" ({origin_of(op.op.line)})" if op.op.line else ""))

    def _range(self, sheet: str, first: int, count: int) -> list[list[int]]:
        rows = self._rows[sheet][first : first + count]
        if len(rows) != count or (count and first < 0):
            raise IndexError
        return rows

    def _unit_of(self, client: int) -> int:
        return self._rows["clients"][client][0]

    def _check_pattern_numbers(self) -> None:
        if len(self._entries) < len(self._rows["multicast"]):
            raise InputError("a node has two multicast entries with one number")
        limit = self._limits.max_patterns
        needed = max((number + 1 for _, number in self._entries), default=0)
        if limit is not None and needed > limit:
            load = Counter(node for node, _ in self._entries)
            node = max((n for n, number in self._entries if number >= limit), key=load.__getitem__)
            raise InputError(
                f"node {node}: {load[node]} multicast trees cross it, and numbering all trees "
                f"takes {needed} patterns, but a node holds {limit}"
            )

    def _check_memories(self) -> None:
        rows = zip(self._names, self._rows["clients"], self._table.units(), strict=True)
        for name, (unit, node, fifo, _), its_unit in rows:
            client = self._table.clients[name]
            if (
                its_unit != unit
                or fifo != (client.fifo or 0)
                or node != self._rows["units"][unit][0]
                or (self._torus and self._nodes[node] != client.node)
            ):
                self._fail(name, "its exported unit, node or FIFO is not the table's")
            _, memory, counters = self._rows["units"][unit]
            for need, limit, what in (
                (memory, self._limits.max_memory, "bytes of memory"),
                (counters, self._limits.max_counters, "counters"),
            ):
                if limit is not None and need > limit:
                    self._fail(name, f"needs {need:,} {what}, but has {limit:,}", of_unit=True)
        ends: dict[int, int] = defaultdict(int)
        taken = [
            (address, size, owner, "buffer") for owner, address, size, _ in self._rows["buffers"]
        ]
        taken += [
            (address, _FLAG_BYTES, owner, "flag") for owner, address, *_ in self._rows["flags"]
        ]
        for address, size, client_index, what in sorted(taken):
            unit = self._unit_of(client_index)
            if not ends[unit] <= address <= address + size <= self._rows["units"][unit][1]:
                cause = f"the {what} at address {address} overlaps another, or leaves the memory"
                self._fail(self._names[client_index], cause)
            ends[unit] = address + size

    def _check_buffers(self) -> None:
        elements = {row: ELEMENTS[element] for row, element in self._rows["types"]}
        for row, (owner, name) in enumerate(filter(None, self._places["buffers"])):
            client = self._table.clients[owner]
            if elements.get(row) != client.types.get(name):
                self._fail(owner, f"buffer {name!r} has the wrong type")
            if self._rows["buffers"][row][3] != (name in client.constants):
                self._fail(owner, f"buffer {name!r} is wrongly marked as a constant, or as none")

    def _check_flags(self) -> None:
        places = filter(None, self._places["flags"])
        for (owner, name), (_, address, start, stride) in zip(
            places, self._rows["flags"], strict=True
        ):
            if self._table.clients[owner].flags.get(name) != Flag(start=start, stride=stride):
                self._fail(owner, f"flag {name!r} has the wrong start value or stride")
            if address % _FLAG_BYTES:
                self._fail(owner, f"flag {name!r} is not aligned")

    def _check_counters(self) -> None:
        taken = set()
        for place, (client, number, start, limit) in zip(
            self._places["counters"], self._rows["counters"], strict=False
        ):
            assert place is not None
            owner, name = place
            unit = self._unit_of(client)
            if (unit, number) in taken or not 0 <= number < self._rows["units"][unit][2]:
                self._fail(owner, f"counter {name!r} has a number that is taken or out of range")
            taken.add((unit, number))
            if start != self._table.clients[owner].start.get(name, 0):
                self._fail(owner, f"counter {name!r} has the wrong start value")
            if limit != self._table.clients[owner].limits.get(name, NONE):
                self._fail(owner, f"counter {name!r} has the wrong limit")

    def _check_program(self, index: int) -> None:
        name = self._names[index]
        client, first_step = self._table.clients[name], self._rows["clients"][index][3]
        if client.active != (first_step != NONE):
            self._fail(name, "its exported program is not the table's")
        checked: set[tuple[int, int]] = set()
        uses: dict[tuple[int, int], int] = defaultdict(int)  # (row, repeat in its step) -> phases
        for ops, phases in distinct_steps(client) if client.active else ():
            first = self._rows["steps"][first_step + min(phases_in(phases))][2]
            for phase in phases_in(phases):
                if self._rows["steps"][first_step + phase] != [index, phase, first, len(ops)]:
                    self._fail(name, f"its exported step {phase} is not the table's")
            repeats: dict[int, int] = {}
            for op, (row,) in zip(ops, self._range("listing", first, len(ops)), strict=True):
                if (id(op), row) not in checked:
                    self._check_op(effects(op, name), row)
                    checked.add((id(op), row))
                repeats[row] = repeat = repeats.get(row, 0) + 1
                uses[row, repeat] |= phases
        for (row, _), phases in uses.items():
            self._note_effects(index, row, phases)

    def _check_op(self, op: Effects, row: int) -> None:
        values = self._rows["ops"][row]
        kind, (buffer, counter, pattern, first, count), flag = values[0], values[7:12], values[19]
        places = self._places
        buffers, counters, flags = places["buffers"], places["counters"], places["flags"]
        rows = self._range("targets", first, count)
        targets = [(self._names[to], buffers[b], counters[c], flags[f]) for to, b, _, c, f in rows]
        figures = *values[1:7], *values[12:19], *values[20:]
        said = OPERATIONS[kind], figures, buffers[buffer], counters[counter], flags[flag], targets
        if said != _meaning(op):
            self._fail_at(op, f"an exported {op_name(op.op)} is not the table's")
        if op.range or op.read_range:
            ranges = [(buffer, op.read_range), *((target[1], op.range) for target in rows)]
            if any(stated and stated[1] > self._rows["buffers"][it][2] for it, stated in ranges):
                self._fail_at(op, "a range goes past the end of its buffer")
        if op.awaited:
            self._waiting.add(kind)
        limit = self._limits.max_payload
        if op.injects and limit is not None and op.bytes > limit:
            self._fail_at(op, f"a packet carries {op.bytes:,} bytes, but {limit:,} is the most")
        if op.read and op.amount * op.bytes > self._rows["buffers"][buffer][2]:
            self._fail_at(op, "a send fetches past the end of its source")
        if self._limits.one_address and count > 1 and len(set(map(self._header, rows))) > 1:
            cause = "a multicast cannot have one address and counter for all its destinations"
            self._fail_at(op, f"{cause}; are two of them in one unit?")
        if len(op.to) > 1 and self._torus:
            if self._walk(self._table.clients[op.at].node or (), pattern) != sorted(op.to):
                self._fail_at(op, f"pattern {pattern} does not reach exactly its destinations")
        elif pattern != NONE:
            self._fail_at(op, "an operation that is no multicast has a pattern")

    def _header(self, target: list[int]) -> tuple[int, int, int]:
        """The address, counter number and flag's address that a packet for this target carries."""
        _, _, address, counter, flag = target
        number = NONE if counter == NONE else self._rows["counters"][counter][1]
        return address, number, NONE if flag == NONE else self._rows["flags"][flag][1]

    def _walk(self, root: Node, pattern: int) -> list[str]:
        """The clients that get a packet, found as the routers would."""
        assert self._torus is not None
        if (root, pattern) not in self._reached:
            reached, seen, pending = [], set(), [root]
            while pending:
                node = pending.pop()
                if node in seen or (node, pattern) not in self._entries:
                    trouble = "arrives twice" if node in seen else "arrives and has no entry"
                    raise InputError(f"node {node}: pattern {pattern} from {root} {trouble}")
                seen.add(node)
                ports, first, count = self._entries[node, pattern]
                for (client,) in self._range("deliveries", first, count):
                    if self._table.clients[self._names[client]].node != node:
                        raise InputError(f"node {node}: pattern {pattern} names a remote client")
                    reached.append(self._names[client])
                links = (port for port in range(ports.bit_length()) if ports >> port & 1)
                pending.extend(self._torus.neighbour(node, port) for port in links)
            self._reached[root, pattern] = sorted(reached)
        return self._reached[root, pattern]

    def _note_effects(self, client: int, row: int, phases: int) -> None:
        """Collect the bytes that an operation writes and the counts that it causes or takes."""
        values = self._rows["ops"][row]
        kind, count, size, _, _, accumulate, _, _, counter, _, first, copies = values[:12]
        version, first_byte, end_byte = values[12:15]
        if kind in self._waiting:
            self._awaited[counter][client, phases] += count
        elif copies and counter != NONE:
            self._sent[counter][phases] += count * copies
        for _, buffer, address, counter, _ in (
            self._range("targets", first, copies) if copies else ()
        ):
            if counter != NONE:
                self._sent[counter][phases] += count
            if buffer != NONE:
                exclusive = phases if size and not accumulate else 0
                slot = (address, address + count * size, exclusive, self._names[client])
                self._slots[buffer, version].append(slot)
                self._check_bounds(buffer, slot, first_byte, end_byte)

    def _check_bounds(
        self, buffer: int, slot: tuple[int, int, int, str], first: int, end: int
    ) -> None:
        (start, stop, _, writer), (_, base, size, _) = slot, self._rows["buffers"][buffer]
        whole = (first, end) == WHOLE
        if start < base + (0 if whole else first) or stop > base + (size if whole else end):
            owner, name = self._places["buffers"][buffer] or ("", "")
            part = "" if whole else f"its range [{first}, {end}) of "
            self._fail(owner, f"{writer!r} writes outside {part}buffer {name!r}")

    def _check_slots(self) -> None:
        for (buffer, _), slots in self._slots.items():
            place, base = self._places["buffers"][buffer], self._rows["buffers"][buffer][1]
            assert place is not None
            owner, name = place
            open_slots: list[tuple[int, int, str]] = []
            for start, end, phases, writer in sorted(slots):
                if not phases:
                    continue
                open_slots = [other for other in open_slots if other[0] > start]
                for _, other_phases, other in open_slots:
                    if both := phases & other_phases:
                        self._fail(
                            owner,
                            f"the slots of {other!r} and {writer!r} overlap at byte {start - base} "
                            f"of buffer {name!r}, in step {min(phases_in(both))}",
                        )
                open_slots.append((end, phases, writer))

    def _check_expected(self) -> None:
        exported, by_phase = defaultdict(list), cache(_by_phase)
        for row in self._rows["expected"]:
            exported[row[0]].append(tuple(row[1:]))
        for counter in sorted({*exported, *self._awaited}):
            sent = by_phase(*self._sent[counter].items())
            waits = defaultdict(list)
            for (waiter, phases), count in self._awaited[counter].items():
                waits[waiter].append((phases, count))
            derived = [
                (waiter, phase, sent.get(phase, 0), counts.get(phase, 0))
                for waiter, own in waits.items()
                for counts in [by_phase(*own)]
                for phase in {*sent, *counts}
            ]
            if sorted(derived) != sorted(exported[counter]):
                place = self._places["counters"][counter]
                assert place is not None
                self._fail(place[0], f"the expected counts of {place[1]!r} are wrong")


def _by_phase(*counts: tuple[int, int]) -> Counter[int]:
    """The totals of counts that each come with a set of phases."""
    totals: Counter[int] = Counter()
    for phases, count in counts:
        for phase in phases_in(phases):
            totals[phase] += count
    return totals


def _meaning(op: Effects) -> tuple[object, ...]:
    """What an operation's row and targets must say, with names for numbers."""
    at, writes, counts, flag = op.at, op.writes, op.counts, op.flag
    figures = (
        *(max(op.amount, 1), op.bytes, op.lag, op.ordered, op.sort == "accumulating", op.polls),
        *(op.version, *(op.range or WHOLE), op.read_version, *(op.read_range or WHOLE)),
        *(op.fence, op.value, op.test == ">="),
    )
    owners = () if op.sort == "zeros" else op.receivers
    targets = [(to, _place(to, writes), _place(to, counts), _place(to, flag)) for to in owners]
    counter = _place(at, op.done if op.tally is None else op.tally)
    own_flag = None if op.injects else _place(at, flag)
    return op_name(op.op), figures, op.read, counter, own_flag, targets


def _place(owner: str, name: str | None) -> Place:
    return None if name is None else (owner, name)
