"""Multicast patterns and their numbers.

A packet carries one pattern number, which every node on its tree looks up, also those that only
pass it on. So two trees may share a number only if they have no node in common.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import msgspec

from tallyproof.layout.routes import Routes
from tallyproof.table import Table
from tallyproof.table.effects import Effects, all_effects
from tallyproof.table.torus import Node, Torus

PASSES = 20  # of colouring
MOST_PASSES = 200  # while the numbers are more than a node holds


class Entry(msgspec.Struct, frozen=True, gc=False):
    """What one node does with a packet. With no clients it is a transit entry."""

    ports: tuple[int, ...]
    clients: tuple[str, ...]


class Pattern(msgspec.Struct, gc=False):
    """The tree from one node to one set of clients."""

    source: Node
    entries: dict[Node, Entry]
    number: int = 0


class Multicast:
    """The patterns of every send that has more than one destination."""

    def __init__(self, table: Table, torus: Torus, ops: Iterable[Effects] | None = None) -> None:
        """`ops` are the table's effects in order, if they are at hand."""
        self._nodes = {name: client.node or () for name, client in table.clients.items()}
        self._patterns: dict[tuple[Node, frozenset[str]], Pattern] = {}
        routes = Routes(torus)
        for op in all_effects(table) if ops is None else ops:
            if op.to[1:] and (key := self._key(op)) not in self._patterns:
                self._patterns[key] = build_pattern(routes, self._nodes, *key)
        self.patterns = list(self._patterns.values())
        limit = table.hardware.max_patterns if table.hardware else None
        self.numbers = number_patterns(self.patterns, limit)  # how many are in use
        self.tables: dict[Node, dict[int, Entry]] = {}  # by node and number, both rising
        for pattern in sorted(self.patterns, key=lambda pattern: pattern.number):
            for node, entry in pattern.entries.items():
                self.tables.setdefault(node, {})[pattern.number] = entry
        self.tables = dict(sorted(self.tables.items()))

    def pattern(self, op: Effects) -> Pattern | None:
        """The pattern that a send uses; None for a unicast."""
        return self._patterns[self._key(op)] if op.to[1:] else None

    def _key(self, op: Effects) -> tuple[Node, frozenset[str]]:
        """A fetched payload starts at the node that holds it."""
        return self._nodes[op.at], frozenset(op.to)


def build_pattern(
    torus: Torus, nodes: Mapping[str, Node], source: Node, clients: Iterable[str]
) -> Pattern:
    local = defaultdict(list)
    for name in sorted(clients):
        local[nodes[name]].append(name)
    entries = {
        node: Entry(tuple(sorted(ports)), tuple(local.get(node, ())))
        for node, ports in torus.tree(source, local).items()
    }
    return Pattern(source, entries)


def number_patterns(patterns: list[Pattern], limit: int | None) -> int:
    """Colour the trees, and return how many numbers that took.

    Colouring again, from the highest number down, never takes more numbers and often takes fewer.
    """
    index: dict[Node, int] = {}
    trees = [
        (pattern, [index.setdefault(node, len(index)) for node in pattern.entries])
        for pattern in sorted(patterns, key=lambda pattern: -len(pattern.entries))
    ]
    least = max(Counter(node for _, nodes in trees for node in nodes).values(), default=0)
    for attempt in range(1, MOST_PASSES + 1):
        taken = [0] * len(index)  # a bit for each number
        for pattern, nodes in trees:
            busy = 0
            for node in nodes:
                busy |= taken[node]
            lowest_free = ~busy & (busy + 1)
            pattern.number = lowest_free.bit_length() - 1
            for node in nodes:
                taken[node] |= lowest_free
        numbers = max(taken, default=0).bit_length()
        may_yet_fit = limit is not None and least <= limit < numbers
        if numbers == least or (attempt >= PASSES and not may_yet_fit):
            break
        trees.sort(key=lambda tree: -tree[0].number)
    return numbers
