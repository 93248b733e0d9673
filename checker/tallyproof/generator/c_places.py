"""The C's entries for what operations refer to: clients, units, nodes, buffers and counters."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import accumulate, count

from tallyproof.errors import InputError
from tallyproof.generator.c_text import Rows, comment_text, json_string, number_lines, string
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.sums import element_of
from tallyproof.layout.uniform import connected
from tallyproof.table.effects import Effects, Place
from tallyproof.table.phases import phases_in

MAX_UNIT_BYTES = 2**62
MAX_COORDINATE = 2**32 - 1

# (set of phases, shift) -> how many: each counts for a read of v if issued by step v + shift.
Dues = Counter[tuple[int, int]]


class Places:
    """Gives the entries. Optional ones count from 1."""

    def __init__(self, lowering: Lowering) -> None:
        self.lowering, self.layout, self.clients = lowering, lowering.layout, lowering.clients
        self.table = table = lowering.table
        self.texts = {"": 0}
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
        self._dues: dict[tuple[Place, bool], Dues] = defaultdict(Counter)  # of writes, and of posts
        self._dues_rows: dict[frozenset[tuple[tuple[int, int], int]], int] = {}
        self.dues_lines = ["0,"]
        for placed in self.layout.placed:
            self._note(placed.op, placed.phases)

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def _note(self, op: Effects, phases: int) -> None:
        """A client that reaches into another's memory has to share its process."""
        if not op.injects:
            self._joined.add((self._node_of[op.client], self._node_of[op.at]))
        for buffer in op.written:
            self._dues[buffer, op.posts][
                phases, -1 - op.label(0)[0] if op.sort == "zeros" else 0
            ] += 1 if op.posts else max(op.amount, 1)

    def buffer_rows(self) -> Rows:
        rows = Rows()
        for (owner, name), buffer in self.lowering.buffers.items():
            writes = self._dues.get(((owner, name), False), Dues())
            posts = self._dues.get(((owner, name), True), Dues())
            rows.add(
                f"{self.clients[owner]}, {self.text(name)}, {buffer.address}, {buffer.size}, "
                f"{self._dues_row(writes)}, {self._dues_row(posts)}, "
                f"TP_{element_of(self.table, (owner, name)).upper()}",
                _at(name, owner),
            )
        return rows

    def _dues_row(self, dues: Dues) -> int:
        key = frozenset(dues.items())
        if dues and key not in self._dues_rows:
            row = [f"{total % 2**64}u" for total in _running_totals(dues, self.table.period)]
            self._dues_rows[key] = 1 + len(self._dues_rows) * len(row)
            self.dues_lines += [f"/* {self._dues_rows[key]} */", *number_lines(row)]
        return self._dues_rows.get(key, 0)

    def counter_rows(self) -> Rows:
        rows, first = Rows(), 1
        for (owner, name), counter in self.lowering.counters.items():
            waiters = len(counter.waits)
            rows.add(
                f"{self.clients[owner]}, {self.text(name)}, {counter.start}, "
                f"{{{first}, {waiters}}}",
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

    def client_rows(self, steps: dict[str, int], output_bytes: dict[str, int]) -> tuple[Rows, int]:
        """The clients, and the number of islands."""
        rows, islands, clients = Rows(placeholder=False), dict[int, int](), self.table.clients
        island_of = {node: min(group) for group in connected(self._joined) for node in group}
        ranks = []
        for unit in self.layout.units:
            priorities = sorted({clients[name].priority for name in unit.clients}, reverse=True)
            ranks.append({priority: rank for rank, priority in enumerate(priorities)})
        for name, client in clients.items():
            index = self.layout.unit_of[name]
            island = islands.setdefault(island_of[self._node_of[name]], len(islands))
            rows.add(
                f"{string(name)}, {json_string(name)}, {string(client.role or name)}, "
                f"{self._node_of[name]}, {index}, {island}, {steps.get(name, 0)}, "
                f"{client.fifo or 0}, {output_bytes.get(name, 0)}, {ranks[index][client.priority]}"
            )
        return rows, len(islands)


def _at(name: str, owner: str) -> str:
    return f"{comment_text(name)} at {comment_text(owner)}"


def _running_totals(dues: Dues, period: int) -> list[int]:
    """How many are due at a read of each step of the first round; last, how many a round adds."""
    rises = [0] * period
    a_round = 0
    for (phases, shift), amount in dues.items():
        for phase in phases_in(phases):
            rounds, first = divmod(phase - shift, period)
            rises[0] -= rounds * amount
            rises[first] += amount
            a_round += amount
    return [*accumulate(rises), a_round]
