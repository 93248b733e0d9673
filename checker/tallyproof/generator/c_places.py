"""The C's entries for what operations refer to: clients, units, nodes, and what clients own."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import count

from tallyproof.errors import InputError
from tallyproof.generator.c_cells import Cells
from tallyproof.generator.c_text import Rows, comment_text, json_string, string
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.sums import element_of
from tallyproof.layout.uniform import connected
from tallyproof.table.effects import Effects, Place

MAX_UNIT_BYTES = 2**62
MAX_COORDINATE = 2**32 - 1


class Places:
    """Gives the entries. Optional ones count from 1."""

    def __init__(self, lowering: Lowering) -> None:
        self.lowering, self.layout, self.clients = lowering, lowering.layout, lowering.clients
        self.table = table = lowering.table
        self.texts = {"": 0}
        self.cells = Cells(self.layout)
        waits = ((*place, waiter) for place, it in lowering.counters.items() for waiter in it.waits)
        self.tallies: dict[tuple[str, str | None, str], int] = dict(zip(waits, count(1)))
        # A unit with no node is a node of its own.
        self.nodes: dict[Hashable, int] = {}
        self._node_of = {
            name: self.nodes.setdefault(
                self.layout.unit_of[name] if c.node is None else c.node, len(self.nodes)
            )
            for name, c in table.clients.items()
        }
        self._joined = {(node, node) for node in self.nodes.values()}
        self._watchers: dict[Place, dict[int, None]] = defaultdict(dict)  # by flag
        for placed in self.layout.placed:
            self._note(placed.op)

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def _note(self, op: Effects) -> None:
        if not op.injects:  # a client that reaches into another's memory has to share its process
            self._joined.add((self._node_of[op.client], self._node_of[op.at]))
        if op.watched:
            self._watchers[op.watched][self.clients[op.client]] = None

    def buffer_rows(self) -> Rows:
        rows = Rows()
        for place, buffer in self.lowering.buffers.items():
            owner, name = place
            rows.add(
                f"{self.clients[owner]}, {self.text(name)}, {buffer.address}, {buffer.size}, "
                f"{self.cells.of_buffer(place)}, TP_{element_of(self.table, place).upper()}, "
                f"{int(name in self.table.clients[owner].constants)}",
                _at(name, owner),
            )
        return rows

    def flag_rows(self) -> tuple[Rows, list[int]]:
        """The flags, and the clients that await each."""
        rows, watchers = Rows(), list[int]()
        for (owner, name), word in self.lowering.flags.items():
            flag, own = self.table.clients[owner].flags[name], self._watchers[owner, name]
            rows.add(
                f"{self.clients[owner]}, {self.text(name)}, {word.address}, {flag.start}, "
                f"{flag.stride}, {{{len(watchers)}, {len(own)}}}",
                _at(name, owner),
            )
            watchers += own
        return rows, watchers

    def counter_rows(self) -> Rows:
        rows, first = Rows(), 1
        for (owner, name), counter in self.lowering.counters.items():
            waiters = len(counter.waits)
            rows.add(
                f"{self.clients[owner]}, {self.text(name)}, {counter.start}, "
                f"{self.table.clients[owner].limits.get(name, 0)}, {{{first}, {waiters}}}",
                f"{_at(name, owner)}, number {counter.number}",
            )
            first += waiters
        return rows

    def tally_rows(self) -> Rows:
        rows = Rows()
        for owner, name, waiter in self.tallies:
            rows.add(f"{self.lowering.counter[owner, name] + 1}, {self.clients[waiter]}")
        return rows

    def unit_rows(self) -> tuple[Rows, list[int]]:
        """The units, and their active clients with the highest priority first."""
        rows, members, clients = Rows(placeholder=False), list[int](), self.table.clients
        for unit in self.layout.units:
            if unit.memory > MAX_UNIT_BYTES:
                raise InputError(
                    f"client {unit.clients[0]!r}: its unit's buffers take {unit.memory:,} bytes, "
                    "more than a program can address"
                )
            active = [name for name in unit.clients if clients[name].active]
            active.sort(key=lambda name: -clients[name].priority)
            rows.add(f"{unit.memory}, {{{len(members)}, {len(active)}}}", comment_text(unit.name))
            members += [self.clients[name] for name in active]
        return rows, members

    def node_rows(self, torus: tuple[int, ...]) -> tuple[Rows, list[int]]:
        """The nodes, and their coordinates after the torus's sizes."""
        rows, coordinates = Rows(placeholder=False), list(torus)
        for key in self.nodes:
            node = key if isinstance(key, tuple) else ()
            rows.add(f"{len(coordinates)}, {len(node)}")
            coordinates += node
        if max(coordinates, default=0) > MAX_COORDINATE:
            raise InputError(f"a node's coordinate is past {MAX_COORDINATE:,}")
        return rows, coordinates

    def client_rows(
        self, steps: dict[str, int], output_bytes: dict[str, int], receipts: dict[str, int]
    ) -> tuple[Rows, int]:
        """The clients, and the number of islands."""
        rows, islands, clients = Rows(placeholder=False), dict[int, int](), self.table.clients
        island_of = {node: min(group) for group in connected(self._joined) for node in group}
        ranks, first_buffer = [], 1
        for unit in self.layout.units:
            priorities = sorted({clients[name].priority for name in unit.clients}, reverse=True)
            ranks.append({priority: rank for rank, priority in enumerate(priorities)})
        for name, client in clients.items():
            index = self.layout.unit_of[name]
            island = islands.setdefault(island_of[self._node_of[name]], len(islands))
            rows.add(
                f"{string(name)}, {json_string(name)}, {string(client.role or name)}, "
                f"{self._node_of[name]}, {index}, {island}, {steps.get(name, 0)}, "
                f"{client.fifo or 0}, {output_bytes.get(name, 0)}, "
                f"{ranks[index][client.priority]}, "
                f"{{{first_buffer}, {len(self.layout.buffers[name])}}}, {receipts.get(name, 0)}"
            )
            first_buffer += len(self.layout.buffers[name])
        return rows, len(islands)


def _at(name: str, owner: str) -> str:
    return f"{comment_text(name)} at {comment_text(owner)}"
