"""The shape of a machine, and the ways in which people write one."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from tallyproof.base.limits import MAX_NODES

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
        self.size = math.prod(self.shape)
        if self.size > MAX_NODES:
            raise ValueError(f"{self} has {self.size:,} nodes, over the limit of {MAX_NODES:,}")

    def __str__(self) -> str:
        return "x".join(map(str, self.shape))

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        """The coordinates of every node, by rank."""
        return itertools.product(*map(range, self.shape))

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
