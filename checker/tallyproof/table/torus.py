"""Dimension-ordered routes and multicast trees on a torus of any dimension.

Port 2d of a node leads up dimension d, and port 2d + 1 down. A route corrects dimension 0 first,
the shorter way round, and goes up when both ways are equal.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod

from tallyproof.base.limits import MAX_NODES
from tallyproof.errors import InputError
from tallyproof.table import Table

Node = tuple[int, ...]
Link = tuple[Node, int]  # the node that it leaves, and the port


class Torus:
    """A torus with `shape[d]` nodes along dimension d."""

    def __init__(self, shape: Iterable[int]) -> None:
        self.shape = tuple(shape)

    def nodes(self) -> Iterator[Node]:
        """Every node, with the last coordinate running fastest."""
        return product(*map(range, self.shape))

    def neighbour(self, node: Node, port: int) -> Node:
        d, down = divmod(port, 2)
        return (*node[:d], (node[d] + (-1 if down else 1)) % self.shape[d], *node[d + 1 :])

    def offset(self, source: Node, target: Node) -> tuple[int, ...]:
        """The signed hops along each dimension."""
        return tuple(
            (b - a + (size - 1) // 2) % size - (size - 1) // 2
            for a, b, size in zip(source, target, self.shape, strict=True)
        )

    def hops(self, source: Node, target: Node) -> int:
        return sum(map(abs, self.offset(source, target)))

    def route(self, source: Node, target: Node) -> list[Link]:
        """The links that a packet crosses, in order."""
        links = []
        for d, hops in enumerate(self.offset(source, target)):
            port = 2 * d + (hops < 0)
            for _ in range(abs(hops)):
                links.append((source, port))
                source = self.neighbour(source, port)
        return links

    def tree(self, source: Node, targets: Iterable[Node]) -> dict[Node, list[int]]:
        """The union of the routes: each node's outgoing ports. Parents come before children."""
        ports: dict[Node, list[int]] = {source: []}
        for target in targets:
            if target not in ports:
                for node, port in self.route(source, target):
                    if port not in ports[node]:
                        ports[node].append(port)
                        ports[self.neighbour(node, port)] = []
        return ports


def port_name(port: int) -> str:
    """Such as "+x"; past the third dimension, "+d3"."""
    return "+-"[port % 2] + axis_name(port // 2)


def axis_name(dimension: int) -> str:
    return "xyz"[dimension] if dimension < 3 else f"d{dimension}"


def torus_of(table: Table) -> Torus | None:
    """The table's torus, or the least that holds its nodes; None unless every client has a node."""
    nodes = {client.node: name for name, client in table.clients.items()}
    placed = {node: name for node, name in nodes.items() if node is not None}
    if len(placed) < len(nodes) or not any(placed):
        return None
    if table.hardware and table.hardware.torus:
        shape = table.hardware.torus
    else:
        shape = tuple(max(along) + 1 for along in zip(*placed, strict=False))
    if prod(shape) > MAX_NODES:
        raise InputError(f"the torus has {prod(shape):,} nodes; the limit is {MAX_NODES:,}")
    for node, name in placed.items():
        if len(node) != len(shape) or any(x >= size for x, size in zip(node, shape, strict=True)):
            size = "x".join(map(str, shape))
            raise InputError(f"client {name!r}: node {list(node)} is not on the {size} torus")
    return Torus(shape)
