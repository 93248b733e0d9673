"""A collective's input and output, and the plan's names for their parts."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from tallyproof.table.ops import Range
from tallyproof.table.schema import CollectiveKind

KINDS: dict[str, CollectiveKind] = {
    "allreduce": "all-reduce",
    "allgather": "all-gather",
    "reducescatter": "reduce-scatter",
    "reduce_scatter": "reduce-scatter",
    "alltoall": "all-to-all",
}


class Area(NamedTuple):
    """Some bytes of a GPU's buffer."""

    gpu: int
    buffer: str
    first: int
    end: int

    @property
    def range(self) -> Range:
        return self.first, self.end

    def overlaps(self, other: "Area") -> bool:
        return self[:2] == other[:2] and self.first < other.end and other.first < self.end


def uncovered(wanted: Iterable[Area], covering: Iterable[Area]) -> Iterator[Area]:
    """The bytes that are in some of `wanted` and in none of `covering`."""
    edges = sorted(
        (area.gpu, area.buffer, at, side, change)
        for side, areas in enumerate((wanted, covering))
        for area in areas
        for at, change in ((area.first, 1), (area.end, -1))
    )
    depths = [0, 0]
    for (gpu, buffer, first, side, change), (_, _, end, _, _) in pairwise(edges):
        depths[side] += change
        if depths[0] > 0 and depths[1] == 0 and first < end:
            yield Area(gpu, buffer, first, end)


class Buffers(NamedTuple):
    """The sizes of `i` and `o` in chunks. In place, the smaller is a rank's share of the larger."""

    gpus: int
    inputs: int
    outputs: int
    inplace: bool

    def locate(self, gpu: int, buffer: str) -> tuple[str, int]:
        """The table's buffer that holds one of the plan's, and the chunk at which that begins."""
        if not self.inplace or buffer not in ("i", "o"):
            return buffer, 0
        larger = "o" if self.outputs > self.inputs else "i"
        share = 0 if self.inputs == self.outputs else min(self.inputs, self.outputs)
        return larger, 0 if buffer == larger else gpu * share

    def area(self, gpu: int, buffer: str, chunk_bytes: int) -> Area:
        """All of the input or the output."""
        name, first = self.locate(gpu, buffer)
        chunks = self.inputs if buffer == "i" else self.outputs
        return Area(gpu, name, first * chunk_bytes, (first + chunks) * chunk_bytes)


def chunks_text(buffer: str, first: int, end: int, chunk_bytes: int) -> str:
    """Such as s[3], s[3..5] or s[3] bytes 0..511."""
    low, high = first // chunk_bytes, (end - 1) // chunk_bytes
    name = f"{buffer}[{low}]" if low == high else f"{buffer}[{low}..{high}]"
    if first % chunk_bytes or end % chunk_bytes:
        name += f" bytes {first - low * chunk_bytes}..{end - 1 - low * chunk_bytes}"
    return name
