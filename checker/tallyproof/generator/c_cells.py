"""The C's entries for checking reads and writes: labels, cells, and what is due in each cell.

The ends of a buffer's ranges cut it into cells, as in table/cells.py. A label is one integer: twice
the place of its version among the table's, plus 1 for a clear, plus `labels_a_step` for each step.
"""

from collections import defaultdict
from functools import cache
from itertools import accumulate

from tallyproof.generator.c_text import Rows
from tallyproof.layout.memory import Layout, Placed
from tallyproof.table.effects import Effects, Label, Place, overlap
from tallyproof.table.ops import Range
from tallyproof.table.phases import phases_in

Dues = dict[tuple[int, int], int]  # (set of phases, label if issued in step 0) -> how many


class Cells:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.parts, self.cells, self.dues, self.totals = Rows(), Rows(), Rows(), Rows()
        self._writers: dict[Place, list[Placed]] = defaultdict(list)
        self._mailboxes: dict[Place, set[Range | None]] = defaultdict(set)
        self._dues_rows: dict[frozenset[tuple[tuple[int, int], int]], int] = {frozenset(): 0}
        ends: dict[Place, set[int]] = defaultdict(set)
        versions = {0}
        for placed in layout.placed:
            op = placed.op
            versions.add(op.version)
            versions.add(op.read_version)
            if op.read_range and op.read:
                ends[op.read].update(op.read_range)
            for buffer in op.written:
                self._writers[buffer].append(placed)
                if op.range:
                    ends[buffer].update(op.range)
                if op.posts and op.bytes:
                    self._mailboxes[buffer].add(op.range)
        self.versions = sorted(versions)
        self.labels_a_step = 2 * len(versions)
        self._places = _places(self.versions)
        self._cuts = {buffer: _places(sorted({0, *own})) for buffer, own in ends.items()}
        self.label, self.part = cache(self._label), cache(self._part)

    def _label(self, label: Label) -> int:
        version, half = divmod(label[1], 2)
        return label[0] * self.labels_a_step + 2 * self._places[version] + half

    def _covered(self, buffer: Place, stated: Range | None) -> range:
        cuts = self._cuts.get(buffer)
        if cuts is None:
            return range(1)
        return range(cuts[stated[0]], cuts[stated[1]]) if stated else range(len(cuts) - 1)

    def _part(self, buffer: Place | None, stated: Range | None) -> int:
        """The entry for a range of a buffer, or for all of it."""
        if buffer is None:
            return 0
        first, end = stated or (0, self._layout.buffers[buffer[0]][buffer[1]].size)
        cells = self._covered(buffer, stated)
        return self.parts.add_once(f"{first}, {end - first}, {{{cells.start}, {len(cells)}}}")

    def of_buffer(self, buffer: Place) -> str:
        """Add the entries of a buffer's cells, and return their `tp_range`."""
        cells: list[tuple[Dues, Dues]] = [({}, {}) for _ in self._covered(buffer, None)]
        for placed in self._writers.get(buffer, ()):
            op, posts = placed.op, placed.op.posts
            key, amount = (placed.phases, self.label(op.label(0))), 1 if posts else op.amount or 1
            for cell in self._covered(buffer, op.range):
                dues = cells[cell][posts]
                dues[key] = dues.get(key, 0) + amount
        return self.cells.run(
            [f"{self._row(writes)}, {self._row(posts)}" for writes, posts in cells]
        )

    def _row(self, dues: Dues) -> int:
        if (key := frozenset(dues.items())) not in self._dues_rows:
            rises, before = defaultdict[int, int](int), 0
            labels_a_round = self.labels_a_step * self._layout.table.period
            for (phases, label), amount in dues.items():
                for phase in phases_in(phases):
                    rounds, within = divmod(phase * self.labels_a_step + label, labels_a_round)
                    rises[within] += amount
                    before -= rounds * amount
            labels = sorted(rises)
            sums = zip(labels, accumulate(map(rises.__getitem__, labels)), strict=True)
            totals = self.totals.run([f"{label}, {total % 2**64}u" for label, total in sums])
            self._dues_rows[key] = self.dues.add_once(f"{before % 2**64}u, {totals}")
        return self._dues_rows[key]

    def splits_messages(self, op: Effects, inputs: list[Effects]) -> str | None:
        """Why a post, or a hook with these inputs, would take only part of some messages."""
        if not inputs and not op.posts:
            return None
        uses = [(it.read, it.read_range) for it in inputs if it.read]
        uses += [(op.written[0], op.range)] if op.posts else []
        for buffer, stated in uses:
            mailboxes = self._mailboxes.get(buffer, ())
            if mailboxes and any(it != stated and overlap(it, stated) for it in mailboxes):
                return (
                    f"messages lie end to end in their range of buffer {buffer[1]!r} at "
                    f"{buffer[0]!r}, so a post or an input that overlaps it must state the same"
                )
        return None


def _places(values: list[int]) -> dict[int, int]:
    return {value: place for place, value in enumerate(values)}
