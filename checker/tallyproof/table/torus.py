"""A torus of any dimension: the ways to write one, its routes and its multicast trees.

Port 2d of a node leads up dimension d, and port 2d + 1 down. A route corrects dimension 0 first,
the shorter way round, and goes up when both ways are equal.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod

from tallyproof.base.limits import MAX_NODES
from tallyproof.errors import InputError, blaming
from tallyproof.table.schema import Table

Node = tuple[int, ...]
Link = tuple[Node, int]  # the node that it leaves, and the port
MAX_DIMENSIONS = 32


def parse_sizes(value: object) -> tuple[int, ...]:
    """Read 8x8x8, 8X8X8, 8×8×8, [8, 8, 8] or 8. Raises ValueError."""
    sizes: Sequence[object] = value if isinstance(value, list | tuple) else [value]
    if isinstance(value, str):
        words = re.split("[xX×,]", value.strip().removeprefix("[").removesuffix("]"))
        sizes = [int(word) if re.fullmatch(r"\s*[0-9]{1,99}\s*", word) else word for word in words]
    whole = tuple(size for size in sizes if type(size) is int and size >= 1)
    if not whole or len(whole) != len(sizes):
        raise ValueError(f"expected sizes of at least 1, as in 8x8x8 or [8, 8, 8], got {value!r}")
    return whole


class Torus:
    """Nodes on a grid that wraps in every dimension. Ranks count with the last one fastest."""

    def __init__(self, shape: object) -> None:
        self.shape = parse_sizes(shape)
        if len(self.shape) > MAX_DIMENSIONS:
            raise ValueError(f"{len(self.shape)} dimensions are over the limit of {MAX_DIMENSIONS}")
        self.size = prod(self.shape)
        if self.size > MAX_NODES:
            raise ValueError(f"{self} has {self.size:,} nodes, over the limit of {MAX_NODES:,}")

    def __str__(self) -> str:
        return "x".join(map(str, self.shape))

    def __iter__(self) -> Iterator[Node]:
        """The coordinates of every node, by rank."""
        return product(*map(range, self.shape))

    def rank(self, coordinates: Sequence[int]) -> int:
        """The rank of the node at `coordinates`, which wrap."""
        if len(coordinates) != len(self.shape):
            raise ValueError(f"{tuple(coordinates)} does not fit the dimensions of torus {self}")
        rank = 0
        for coordinate, size in zip(coordinates, self.shape, strict=True):
            rank = rank * size + coordinate % size
        return rank

    def shortest(self, offset: Sequence[int]) -> tuple[int, ...]:
        """The shortest offset that leads to the same node. Ties go up."""
        return tuple(
            (step + (size - 1) // 2) % size - (size - 1) // 2
            for step, size in zip(offset, self.shape, strict=True)
        )

    def hops(self, offset: Sequence[int]) -> int:
        """The length of the shortest route along `offset`."""
        return sum(map(abs, self.shortest(offset)))

    def neighbour(self, node: Node, port: int) -> Node:
        d, down = divmod(port, 2)
        return (*node[:d], (node[d] + (-1 if down else 1)) % self.shape[d], *node[d + 1 :])

    def offset(self, source: Node, target: Node) -> tuple[int, ...]:
        """The signed hops along each dimension."""
        return self.shortest([b - a for a, b in zip(source, target, strict=True)])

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


def checked_torus(shape: object) -> Torus:
    with blaming("torus", ValueError):
        return Torus(shape)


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
    torus = checked_torus(shape)
    for node, name in placed.items():
        if len(node) != len(shape) or any(x >= size for x, size in zip(node, shape, strict=True)):
            raise InputError(f"client {name!r}: node {list(node)} is not on the {torus} torus")
    return torus
