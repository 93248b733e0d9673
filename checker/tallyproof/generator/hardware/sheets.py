"""The schedule as a few relations, from which every exported format is written.

A row's number, from 0, is how other rows name it; -1 names none. docs/hardware-tables.md describes
each column.
"""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from tallyproof.errors import InputError
from tallyproof.generator.lowering import NONE, Lowering, passes_above
from tallyproof.generator.sums import ELEMENTS
from tallyproof.layout.memory import Placed, in_phase
from tallyproof.layout.multicast import Multicast
from tallyproof.table.phases import phases_in
from tallyproof.table.torus import Node, axis_name, torus_of

# Name -> description, columns of text, columns of integers.
_SCHEMA = {
    "nodes": ("The nodes' coordinates.", "", ""),
    "units": ("Clients that share a memory and counters.", "name", "node memory counters"),
    "clients": ("Programs and passive memories.", "name", "unit node fifo first_step"),
    "buffers": ("The address map.", "owner name", "client address size"),
    "counters": ("Counter numbers and start values.", "owner name", "client number start"),
    "expected": ("Counts sent and waited for in a step.", "", "counter waiter phase sent awaited"),
    "steps": ("Each step of a round, as rows of `listing`.", "", "client phase first length"),
    "listing": ("The operations of the steps, in order.", "", "op"),
    "ops": (
        "The distinct operations.",
        "",
        "kind count bytes lag ordered accumulate polls buffer counter pattern first_target targets",
    ),
    "targets": ("Where an operation's data and counts go.", "", "client buffer address counter"),
    "multicast": ("Each node's patterns.", "", "node pattern ports first_delivery deliveries"),
    "deliveries": ("The local clients of the patterns.", "", "client"),
    "types": (f"Buffers' stated elements, from 0: {', '.join(ELEMENTS)}.", "", "buffer element"),
    "flags": (
        "Flags' addresses, first values and strides.",
        "owner name",
        "client address start stride",
    ),
}
# The columns that format 2 has after those.
_SINCE_2 = {
    "buffers": "constant",
    "counters": "limit",
    "ops": "version first_byte end_byte read_version read_first_byte read_end_byte "
    "fence flag value at_least",
    "targets": "flag",
}
WHOLE = (NONE, NONE)  # in place of a range


@dataclass
class Sheet:
    """One relation. `name` and `columns` are safe as identifiers; other text is the user's."""

    name: str
    description: str
    columns: tuple[str, ...]
    values: NDArray[np.int64]  # rows by columns
    text: dict[str, list[str]] = field(default_factory=dict)
    headings: tuple[str, ...] = ()  # the columns as the user named them

    @cached_property
    def lines(self) -> bytes:
        """Each row's integers with commas between them, and newlines between the rows."""
        text = np.frombuffer(bytearray(msgspec.json.encode(self.values.ravel().tolist())), np.uint8)
        width = self.values.shape[1]
        text[np.flatnonzero(text == ord(","))[width - 1 :: width]] = ord("\n")
        return text[1:-1].tobytes()

    def widths(self) -> list[int]:
        """For each column, the bytes of the least signed type that holds it."""
        lows, highs = self.values.min(0, initial=0), self.values.max(0, initial=0)
        return [
            next(n for n in (1, 2, 4, 8) if max(high, ~low) < 1 << 8 * n - 1)
            for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
        ]


Sheets = dict[str, Sheet]


def build_sheets(lowering: Lowering) -> Sheets:
    try:
        sheets = _Builder(lowering).sheets()
        for name, attached in lowering.table.attachments.items():
            if not attached.columns:
                raise InputError(f"attachments.{name}: has no columns")
            key = _identifier("attached", name, set(sheets))
            columns: list[str] = []
            for heading in attached.columns:
                columns.append(_identifier("col", heading, set(columns)))
            values = np.array(attached.rows, np.int64).reshape(len(attached.rows), len(columns))
            about = f"{name}: {attached.description}" if attached.description else name
            sheets[key] = Sheet(key, about, tuple(columns), values, headings=attached.columns)
    except OverflowError:
        raise InputError("an address, size or count needs more than 64 bits") from None
    return sheets


def _identifier(prefix: str, name: str, taken: set[str]) -> str:
    """A file name and identifier like `name`. The prefix keeps it from being a keyword."""
    word = "_".join([prefix, *re.findall("[a-z0-9]+", name[:40].lower())])
    while word in taken:
        word += f"_{len(taken)}"
    return word


class _Builder:
    def __init__(self, lowering: Lowering) -> None:
        table = lowering.table
        self._table, self._layout, self._lowering = table, lowering.layout, lowering
        self._torus, ops = torus_of(table), (it.op for it in self._layout.placed)
        self._multicast = Multicast(table, self._torus, ops) if self._torus else None
        self._values = {name: list[int]() for name in _SCHEMA}
        self._rows = dict.fromkeys(_SCHEMA, 0)
        self._text: dict[str, list[tuple[str, ...]]] = {name: [] for name in _SCHEMA}
        self._node: dict[Node | None, int] = {}
        self._client = lowering.clients
        self._addresses = [buffer.address for buffer in lowering.buffers.values()]
        self._op: dict[tuple[object, ...], int] = {}

    def sheets(self) -> Sheets:
        shape = self._torus.shape if self._torus else ()
        if self._torus:
            self._node = {node: self._add("nodes", node) for node in self._torus}
        for unit in self._layout.units:
            node = self._node.get(unit.node, NONE)
            self._add("units", (node, unit.memory, unit.counters), unit.name)
        self._add_memories()
        for name in self._table.clients:
            self._add_program(name)
        self._add_patterns()
        sheets = {}
        for name, (description, text, numbers) in _SCHEMA.items():
            numbers += " " + _SINCE_2.get(name, "") * (self._table.format > 1)
            columns = tuple(numbers.split() or map(axis_name, range(len(shape) or 1)))
            values = np.fromiter(self._values[name], np.int64).reshape(-1, len(columns))
            words = {
                key: [row[i] for row in self._text[name]] for i, key in enumerate(text.split())
            }
            sheets[name] = Sheet(name, description, columns, values, words, columns)
        if not self._rows["types"]:
            del sheets["types"]
        if self._table.format == 1:
            del sheets["flags"]
        return sheets

    def _add(self, sheet: str, values: tuple[int, ...], *text: str) -> int:
        self._values[sheet] += values
        if text:
            self._text[sheet].append(text)
        self._rows[sheet] += 1
        return self._rows[sheet] - 1

    def _since_2(self, *values: int) -> tuple[int, ...]:
        return values if self._table.format > 1 else ()

    def _add_memories(self) -> None:
        @cache
        def by_phase(*counts: tuple[int, int]) -> list[int]:
            return [in_phase(counts, phase) for phase in range(period)]

        period = self._table.period
        for place, buffer in self._lowering.buffers.items():
            owner, name = place
            constant = self._since_2(name in self._table.clients[owner].constants)
            values = (self._client[owner], buffer.address, buffer.size, *constant)
            row = self._add("buffers", values, *place)
            if element := self._table.clients[owner].types.get(name):
                self._add("types", (row, ELEMENTS.index(element)))
        for (owner, name), word in self._lowering.flags.items():
            flag = self._table.clients[owner].flags[name]
            values = (self._client[owner], word.address, flag.start, flag.stride)
            self._add("flags", values, owner, name)
        for (owner, name), counter in self._lowering.counters.items():
            limit = self._since_2(self._table.clients[owner].limits.get(name, NONE))
            values = (self._client[owner], counter.number, counter.start, *limit)
            row = self._add("counters", values, owner, name)
            waits = [
                (self._client[it], by_phase(*own.items())) for it, own in counter.waits.items()
            ]
            for phase, sent in enumerate(by_phase(*counter.arrivals.items()) if waits else ()):
                for waiter, awaited in waits:
                    if awaited[phase] or sent:
                        self._add("expected", (row, waiter, phase, sent, awaited[phase]))

    def _add_program(self, name: str) -> None:
        client = self._table.clients[name]
        first_step = self._rows["steps"] if client.active else NONE
        place = (self._layout.unit_of[name], self._node.get(client.node, NONE))
        self._add("clients", (*place, client.fifo or 0, first_step), name)
        spans, row_of = {}, cache(self._add_op)
        for step, phases in self._layout.steps[name]:
            spans.update(dict.fromkeys(phases_in(phases), (self._rows["listing"], len(step))))
            self._values["listing"] += map(row_of, step)
            self._rows["listing"] += len(step)
        for phase, span in sorted(spans.items()):
            self._add("steps", (self._client[name], phase, *span))

    def _add_op(self, placed: Placed) -> int:
        op, (kind, buffer, counter, flag, targets) = placed.op, self._lowering.instructions[placed]
        tree = self._multicast.pattern(op) if self._multicast else None
        figures = max(op.amount, 1), op.bytes, op.lag
        flags = op.ordered, op.sort == "accumulating", op.polls
        row = (kind, *figures, *flags, buffer, counter, tree.number if tree else NONE)
        writes, reads = op.range or WHOLE, op.read_range or WHOLE
        accesses = op.version, *writes, op.read_version, *reads
        more = self._since_2(*accesses, op.fence, flag, op.value, passes_above(op))
        if (key := (*row, *more, *targets)) not in self._op:
            first = self._rows["targets"] if targets else NONE
            self._op[key] = self._add("ops", (*row, first, len(targets), *more))
            for client, buffer, offset, counter, flag in targets:
                address = NONE if buffer == NONE else self._addresses[buffer] + offset
                self._add("targets", (client, buffer, address, counter, *self._since_2(flag)))
        return self._op[key]

    def _add_patterns(self) -> None:
        for node, entries in self._multicast.tables.items() if self._multicast else ():
            for number, entry in entries.items():
                ports = sum(1 << port for port in entry.ports)
                local = (self._rows["deliveries"] if entry.clients else NONE, len(entry.clients))
                self._add("multicast", (self._node[node], number, ports, *local))
                for name in entry.clients:
                    self._add("deliveries", (self._client[name],))
