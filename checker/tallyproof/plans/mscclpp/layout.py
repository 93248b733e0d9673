"""The bytes that operations touch at one size, cut into *cells* that always move as wholes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from tallyproof.plans.mscclpp.effects import SCRATCH, Extent, Loop, Placed, Stride


class Shape(NamedTuple):
    """A move, whichever GPUs it is on."""

    operands: tuple[tuple[str, int], ...]  # each buffer and chunk
    extent: Extent
    loop: Loop | None
    stride: Stride


class Phase(NamedTuple):
    """Where in a chunk a range begins. Ranges that begin alike only by chance have two phases, so
    that the sizes at which they do need no table of their own."""

    byte: int
    fraction: tuple[int, int]  # if the range could be shared out evenly
    offset: int  # of its iteration


class Span(NamedTuple):
    """A move in one iteration."""

    starts: tuple[int, ...]  # by operand
    length: int
    phase: Phase


class Strand(NamedTuple):
    """Those of a block's threads that take bytes `first` to `end` of the ranges of a phase."""

    stride: Stride
    phase: Phase
    first: int
    end: int


def shape_of(placed: Placed) -> Shape:
    move = placed.move
    operands = tuple((it.buffer, it.chunk) for it in move.sources + move.targets)
    return Shape(operands, move.extent, placed.loop, move.stride)


class Geometry(NamedTuple):
    chunk: int  # bytes
    alignment: int
    wrap: int | None  # the bytes after which a pipeline's offset into scratch begins again

    def bounds(self, extent: Extent) -> tuple[int, int]:
        """Of a block's part of a range. The first parts get the odd elements."""
        each, odd = divmod(extent.chunks * self.chunk // self.alignment, extent.parts)
        first, end = (n * each + min(n, odd) for n in (extent.part, extent.part + 1))
        return first * self.alignment, end * self.alignment

    def iterations(self, loop: Loop | None) -> range:
        return range(loop.iterations(self.chunk) if loop else 1)

    def span(self, shape: Shape, iteration: int) -> Span:
        """Past its range's end, the executor's unsigned arithmetic takes a whole unit."""
        (first, end), offset = self.bounds(shape.extent), 0
        length = end - first
        if shape.loop is not None:
            offset = iteration * shape.loop.unit
            length = min(length - offset, shape.loop.unit) if offset <= length else shape.loop.unit
        share = Fraction(shape.extent.chunks * shape.extent.part, shape.extent.parts) % 1
        wrapped = offset % self.wrap if self.wrap else offset
        return Span(
            tuple(
                chunk * self.chunk + first + (wrapped if buffer == SCRATCH else offset)
                for buffer, chunk in shape.operands
            ),
            length,
            Phase(first % self.chunk, share.as_integer_ratio(), offset),
        )


class Layout:
    """`marks` are the other chunks at which cells begin, with their buffers."""

    def __init__(
        self, shapes: list[Shape], marks: list[tuple[str, int]], geometry: Geometry
    ) -> None:
        self.geometry = geometry
        self._marks = [(buffer, chunk * geometry.chunk) for buffer, chunk in marks]
        self.spans = {
            shape: [geometry.span(shape, n) for n in geometry.iterations(shape.loop)]
            for shape in shapes
        }
        self._cuts = _closed_cuts(self.spans, self._marks)

    def strands(self, shape: Shape, span: Span) -> list[Strand]:
        """One for each cell."""
        start, cuts = span.starts[0], self._cuts[shape.operands[0][0]]
        inside = cuts[bisect_left(cuts, start) : bisect_right(cuts, start + span.length)]
        return [Strand(shape.stride, span.phase, a - start, b - start) for a, b in pairwise(inside)]

    def signature(self, loops: list[Loop]) -> Hashable:
        """Sizes with one signature have tables that differ only in the lengths of their cells."""
        numbers: dict[Strand, int] = {}
        moves = tuple(
            (
                self._numbers(_ends(shape, span)),
                tuple(numbers.setdefault(it, len(numbers)) for it in self.strands(shape, span)),
            )
            if span.length
            else None
            for shape, spans in self.spans.items()
            for span in spans
        )
        iterations = tuple(len(self.geometry.iterations(it)) for it in loops)
        return moves, iterations, self._numbers(self._marks)

    def _numbers(self, cuts: Iterable[tuple[str, int]]) -> tuple[int, ...]:
        return tuple(bisect_left(self._cuts[buffer], at) for buffer, at in cuts)


def _ends(shape: Shape, span: Span) -> Iterator[tuple[str, int]]:
    for (buffer, _), start in zip(shape.operands, span.starts, strict=True):
        yield buffer, start
        yield buffer, start + span.length


def _closed_cuts(
    spans: dict[Shape, list[Span]], marks: list[tuple[str, int]]
) -> dict[str, list[int]]:
    """The ends of all ranges, and wherever a move takes one. So a way through moves that comes
    back to a cell comes back to the same byte, and what orders cells orders bytes."""
    links = {
        (frozenset(list(_ends(shape, span))[::2]), span.length)
        for shape, its in spans.items()
        for span in its
        if span.length
    }
    cuts: dict[str, list[int]] = defaultdict(list)
    for buffer, at in sorted(set(marks)):
        cuts[buffer].append(at)
    while True:
        found = {buffer: set(its) for buffer, its in cuts.items()}
        for operands, length in links:
            offsets = {0, length}
            for buffer, start in operands:
                its = cuts[buffer]
                inside = its[bisect_right(its, start) : bisect_left(its, start + length)]
                offsets.update(cut - start for cut in inside)
            for buffer, start in operands:
                found.setdefault(buffer, set()).update(start + offset for offset in offsets)
        if all(len(its) == len(cuts[buffer]) for buffer, its in found.items()):
            return cuts
        cuts = defaultdict(list, {buffer: sorted(its) for buffer, its in found.items()})
