"""Numbers for what operations refer to: clients, units, nodes, buffers, counters and tallies."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import accumulate

from tallyproof.errors import InputError
from tallyproof.generator.c_text import Rows, comment_text, json_string, number_lines, string
from tallyproof.layout.memory import Buffer, Layout
from tallyproof.table import Client, Post, Send, Table
from tallyproof.table.phases import phases_in

MAX_UNIT_BYTES = 2**62
MAX_COORDINATE = 2**32 - 1

# (set of phases, shift) -> how many: each counts for a read of v if issued by step v + shift.
Dues = Counter[tuple[int, int]]


class Places:
    """The numbering of one table. Once all operations are noted, it gives the C's entries."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self.clients = {name: index for index, name in enumerate(table.clients)}
        self.texts = {"": 0}
        self.buffers: dict[tuple[str, str], int] = {}
        self.counters: dict[tuple[str, str], int] = {}
        self.tallies: dict[tuple[str, str, str], int] = {}  # by owner, counter and waiter
        for owner in table.clients:
            for name in layout.buffers[owner]:
                self.buffers[owner, name] = len(self.buffers) + 1
            for name, counter in layout.counters[owner].items():
                self.counters[owner, name] = len(self.counters) + 1
                for waiter in counter.waits:
                    self.tallies[owner, name, waiter] = len(self.tallies) + 1

        # A unit with no node is a node of its own.
        self.nodes: dict[Hashable, int] = {}
        self._node_of = {
            name: self.nodes.setdefault(self._node_key(name, client), len(self.nodes))
            for name, client in table.clients.items()
        }
        self._joined = list(range(len(self.nodes)))
        self._clears: dict[tuple[str, str], Dues] = defaultdict(Counter)
        self._dues_rows: dict[frozenset[tuple[tuple[int, int], int]], int] = {}
        self.dues_lines = ["0,"]

    def _node_key(self, name: str, client: Client) -> Hashable:
        return self.layout.unit_of[name] if client.node is None else client.node

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def owner(self, client: str, at: str | None) -> str:
        """Whose memory an operation's `at` means. The two then have to share a process."""
        if at is None:
            return client
        self._joined[self._island(at)] = self._island(client)
        return at

    def note_clear(self, owner: str, buffer: str, phases: int, lag: int) -> None:
        """A clear issued in step t is labelled t - lag + 1/2."""
        self._clears[owner, buffer][phases, lag - 1] += 1

    def _island(self, client: str) -> int:
        node, joined = self._node_of[client], self._joined
        while joined[node] != node:
            joined[node] = joined[joined[node]]
            node = joined[node]
        return node

    def buffer_rows(self) -> Rows:
        rows = Rows()
        for owner, name in self.buffers:
            buffer = self.layout.buffers[owner][name]
            writes, posts = _issued(buffer)
            writes.update(self._clears.get((owner, name), ()))
            rows.add(
                f"{self.clients[owner]}, {self.text(name)}, {buffer.address}, {buffer.size}, "
                f"{self._dues_row(writes)}, {self._dues_row(posts)}",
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
        for owner, name in self.counters:
            counter = self.layout.counters[owner][name]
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
            rows.add(f"{self.counters[owner, name]}, {self.clients[waiter]}")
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
        ranks = []
        for unit in self.layout.units:
            priorities = sorted({clients[name].priority for name in unit.clients}, reverse=True)
            ranks.append({priority: rank for rank, priority in enumerate(priorities)})
        for name, client in clients.items():
            index = self.layout.unit_of[name]
            island = islands.setdefault(self._island(name), len(islands))
            rows.add(
                f"{string(name)}, {json_string(name)}, {string(client.role or name)}, "
                f"{self._node_of[name]}, {index}, {island}, {steps.get(name, 0)}, "
                f"{client.fifo or 0}, {output_bytes.get(name, 0)}, {ranks[index][client.priority]}"
            )
        return rows, len(islands)


def _at(name: str, owner: str) -> str:
    return f"{comment_text(name)} at {comment_text(owner)}"


def _issued(buffer: Buffer) -> tuple[Dues, Dues]:
    """The writes, and the posts, that operations issue to a buffer."""
    writes, posts = Dues(), Dues()
    for slot in buffer.slots:
        op = slot.op
        if isinstance(op, Post):
            posts[slot.phases, 0] += 1
        else:
            writes[slot.phases, 0] += op.packets if isinstance(op, Send) else 1
    return writes, posts


def _running_totals(dues: Dues, period: int) -> list[int]:
    """How many are due at a read of each step of the first round; last, how many a round adds."""
    rises = [0] * period
    a_round = 0
    for (phases, shift), count in dues.items():
        for phase in phases_in(phases):
            rounds, first = divmod(phase - shift, period)
            rises[0] -= rounds * count
            rises[first] += count
            a_round += count
    return [*accumulate(rises), a_round]
