"""Which sizes of an MSCCL++ plan can be modelled, and which of them share a table."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from math import lcm

from tallyproof.plans.buffers import KINDS, Buffers
from tallyproof.plans.mscclpp.document import Document
from tallyproof.plans.mscclpp.effects import PACKETS, SCRATCH, Code, Placed, all_moves
from tallyproof.plans.mscclpp.layout import Geometry, Layout, shape_of
from tallyproof.plans.mscclpp.slack import slack
from tallyproof.plans.parameters import limit_text, size_text
from tallyproof.plans.plan import SizeClass, Sizes, Unmodelled, assumed

SHARED_SCRATCH = 2**26  # what the plans that reuse resources divide among their chunks
MAX_OFFSET = 2**32 - 1
MAX_ITERATIONS = 2**16 - 1
LEAST_ITERATIONS = 4
MOST_ITERATIONS = 128  # that are checked unless more are asked for
MOST_RUNS = 4096
MOST_CLASSES = 512
TYPICAL = 64  # elements a part: enough to keep several warps busy


class SizeRules:
    """A chunk has a whole number of *elements*, each of the plan's alignment."""

    def __init__(self, document: Document, buffers: Buffers, codes: list[Code]) -> None:
        self.document, self.buffers, self.codes = document, buffers, codes
        self.moves = all_moves(codes)
        self.shapes = list(dict.fromkeys(map(shape_of, self.moves)))
        self.loops = sorted({loop for code in codes for loop, _ in code.stretches if loop})
        self.alignment = document.buffer_alignment
        self.scratch_chunks = max(gpu.scratch_chunks for gpu in document.gpus)
        self.wrap, self._whole_wrap = None, True
        if document.reuse_resources and self.scratch_chunks:
            room = SHARED_SCRATCH // (1 + document.use_double_scratch_buffer)
            self.wrap = room // self.scratch_chunks // self.alignment * self.alignment
            self._whole_wrap = self.wrap * self.scratch_chunks == room

    def layout(self, elements: int) -> Layout:
        """Cells also end where buffers do, and where one rank's share of a result does."""
        gpus, inputs, outputs, _ = self.buffers
        shares = 1 if KINDS.get(self.document.collective) in (None, "all-reduce") else gpus
        whole = max(inputs, outputs)
        marks = [(it, n * whole // shares) for it in "io" for n in range(shares + 1)]
        marks += [("i", inputs), ("o", outputs)]
        marks += sorted({(SCRATCH, gpu.scratch_chunks) for gpu in self.document.gpus})
        return Layout(self.shapes, marks, self.geometry(elements))

    def geometry(self, elements: int) -> Geometry:
        return Geometry(elements * self.alignment, self.alignment, self.wrap)

    def addressable(self) -> int:
        """The most elements at which the executor's offsets and iteration counts hold."""
        document, chunks = self.document, max(self.buffers.inputs, self.buffers.outputs)
        if not document.reuse_resources:
            doublings = (document.protocol == "LL") + document.use_double_scratch_buffer
            chunks = max(chunks, self.scratch_chunks << doublings)
        bounds = (MAX_ITERATIONS * loop.unit // loop.chunks for loop in self.loops)
        return min([MAX_OFFSET // chunks, *bounds]) // self.alignment

    def unwrapped(self) -> tuple[int, int] | None:
        """The most elements that fit shared scratch, and the line of an operation that cannot wrap
        round it. None if all can."""
        users = [it for it in self.moves if _uses_scratch(it)]
        if self.wrap is None or not users:
            return None
        unfit = [it for it in self.moves if not self._wraps(it, self.wrap)]
        if not unfit:
            return None
        longest = max(it.loop.chunks if it.loop else 1 for it in users)
        return self.wrap // longest // self.alignment, unfit[0].site.line

    def _wraps(self, placed: Placed, wrap: int) -> bool:
        move, loop = placed.move, placed.loop
        if loop is None:
            return move.extent.parts == 1 and not _uses_scratch(placed)
        alike = len({gpu.scratch_chunks for gpu in self.document.gpus}) == len(self.loops) == 1
        single = move.extent.chunks == move.extent.parts == loop.chunks == 1
        whole = self._whole_wrap and wrap % loop.unit == 0
        return alike and single and whole and not move.wraps_wrongly

    def refuse_beyond(self, elements: int) -> None:
        if elements > self.addressable():
            raise Unmodelled("at this size the executor's offsets or iteration counts overflow")
        if (limit := self.unwrapped()) and elements > limit[0]:
            raise Unmodelled(f"line {limit[1]}: at this size, {_OUTGROWN}")

    def classes(self, least: int, most: int, multiple: int, iterations: int | None) -> Sizes:
        """`multiple` is the size at which a chunk has one element."""
        self.refuse_beyond(least)
        assumption = note = gap = ""
        if most > self.addressable():
            most = self.addressable()
            note = (
                f"sizes from {size_text((most + 1) * multiple)} on are not covered: the executor's "
                "offsets have 32 bits, and its iteration counts 16"
            )
        if (limit := self.unwrapped()) and most > limit[0]:
            most, note = limit[0], ""
            gap = f"line {limit[1]}: above {size_text(most * multiple)}, {_OUTGROWN}"
        needed = self._iterations_to_wrap()
        enough = iterations or min(needed, MOST_ITERATIONS)
        if self.loops and most > (last := self._last_needed(least, enough)):
            claim = (
                f"larger sizes, to {limit_text(most * multiple, multiple)}, only repeat its loops"
            )
            assumption, most = assumed(claim, "iterations", enough), last
            if enough < needed:
                gap = gap or (
                    f"its semaphores and scratch have wrapped only after {needed} iterations; "
                    f"use --set iterations={needed}"
                )
        classes = [
            SizeClass(*(elements * multiple for elements in its))
            for its in self._grouped(least, most)
        ]
        return Sizes(classes, multiple, assumption, note, gap)

    def _iterations_to_wrap(self) -> int:
        """Two more than credits allow, or than there are units in a chunk of scratch."""
        spans = [slack(self.document, self.codes)]
        if self.wrap is not None and self.unwrapped() is None:
            spans += [
                self.wrap // it.loop.unit for it in self.moves if it.loop and _uses_scratch(it)
            ]
        return max(LEAST_ITERATIONS, max(spans) + 2)

    def _last_needed(self, least: int, iterations: int) -> int:
        lengths = [-(-loop.unit // loop.chunks) for loop in self.loops]
        last = max(max(iterations * it, least * self.alignment + it) for it in lengths)
        return last // self.alignment

    def _grouped(self, least: int, most: int) -> list[tuple[int, int, int]]:
        """A typical member of each class, its least and its greatest."""
        by_order: dict[Hashable, list[range]] = {}
        for count, (order, run) in enumerate(self._runs(least, most)):
            by_order.setdefault(order, []).append(run)
            if count > MOST_RUNS:
                raise Unmodelled(_TOO_MANY)
        classes: dict[Hashable, list[range]] = {}
        for runs in by_order.values():
            signature = self.layout(runs[0][0]).signature(self.loops)
            classes.setdefault(signature, []).extend(runs)
            if len(classes) > MOST_CLASSES:
                raise Unmodelled(_TOO_MANY)
        found = []
        for runs in classes.values():
            longest = max(runs, key=lambda run: (len(run[:TYPICAL]), run[:TYPICAL][-1]))
            ends = min(run[0] for run in runs), max(run[-1] for run in runs)
            found.append((longest[:TYPICAL][-1], *ends))
        return sorted(found, key=lambda it: it[1:])

    def _runs(self, least: int, most: int) -> Iterator[tuple[Hashable, range]]:
        """Among the sizes that leave one remainder when shared out, each end of a range is linear
        in the size. So the sizes at which all ends lie in one order are consecutive."""
        period = lcm(*(shape.extent.parts for shape in self.shapes))
        for start in range(least, min(least + period, most + 1)):
            rest = range(start, most + 1, period)
            while rest:
                order = self._order(rest[0])
                length = bisect_left(rest, True, key=lambda it: self._order(it) != order)
                yield order, rest[:length]
                rest = rest[length:]

    def _order(self, elements: int) -> Hashable:
        """The chunk in which each range and each iteration ends, and their order within chunks."""
        geometry, ends = self.geometry(elements), [0]
        for extent, loop in dict.fromkeys((it.extent, it.loop) for it in self.shapes):
            first, end = geometry.bounds(extent)
            ends += first, end
            if loop is not None:
                ends += (first + (n + 1) * loop.unit for n in geometry.iterations(loop))
        places = [divmod(end, geometry.chunk) for end in ends]
        ranks = {offset: n for n, offset in enumerate(sorted({it[1] for it in places}))}
        counts = tuple(loop.iterations(geometry.chunk) for loop in self.loops)
        return counts, tuple((chunk, ranks[offset]) for chunk, offset in places)


_OUTGROWN = "chunks outgrow the shared scratch, and this operation does not wrap round it evenly"
_TOO_MANY = "its sizes fall into too many classes; check some with --set bytes=N"


def _uses_scratch(placed: Placed) -> bool:
    move = placed.move
    return any(it.buffer in (SCRATCH, PACKETS) for it in move.sources + move.targets)
