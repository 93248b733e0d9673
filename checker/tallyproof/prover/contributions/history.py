"""Which writes a read sees, and which reads a write takes its data from.

In a table without races a read sees just the writes up to its label, so this is the same in every
execution. The ends of a buffer's writes cut it into *cells*. The writes of one label to a cell are
a *layer*, and layers are numbered on through the rounds, backwards too.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import msgspec

from tallyproof.machine.wiring import Wiring
from tallyproof.machine.writes import Site
from tallyproof.table.bindings import UNBOUND, Binding, bind
from tallyproof.table.effects import Effects, Label, Place
from tallyproof.table.ops import Compute, Hooked, Range

END = 2**62  # past every byte
WHOLE = (0, END)
LAST = 2**55 - 1  # past the doubled version of every label
SEVERAL_OUTPUTS = "is one of several outputs of a stage; state a stage for each, with its inputs"


class Write(msgspec.Struct, eq=False, gc=False):
    """An operation's write to one buffer. It is taken to touch the bytes from `first` to `end`."""

    site: Site
    op: Effects
    buffer: Place
    first: int
    end: int
    size: int  # of its data, which begins at `first`; 0 if the table does not say
    shared: bool = False  # the generator chooses its slot among those of others
    making: "Making | None" = None  # once it has been asked for


class Cell(msgspec.Struct, eq=False, gc=False):
    buffer: Place
    first: int
    end: int
    period: int
    labels: list[Label]  # of the layers of round 0
    layers: list[list[Write]]

    def at(self, step: int, version: int) -> int:
        """The number of the last layer up to that label; 0 if there are none."""
        if not self.labels:
            return 0
        rounds, phase = divmod(step, self.period)
        return rounds * len(self.labels) + bisect_right(self.labels, (phase, version)) - 1

    def step(self, layer: int) -> int:
        rounds, index = divmod(layer, len(self.labels))
        return rounds * self.period + self.labels[index][0]

    def writes(self, layer: int) -> list[Write]:
        return self.layers[layer % len(self.layers)] if self.layers else []

    def is_clear(self, layer: int) -> bool:
        return bool(self.layers) and self.layers[layer % len(self.layers)][0].op.sort == "zeros"


State = tuple[Cell, int]  # a cell's contents once one of its layers has landed


class Buffer(NamedTuple):
    cuts: list[int]
    cells: list[Cell]
    size: int  # 0 if the table does not say


class Making(msgspec.Struct, gc=False):
    """Where a write's data comes from."""

    reads: list[Effects]
    hook: bool = False  # the kernel makes it
    mixing: str | None = None  # why it may not be made from all of the reads
    unread: str | None = None  # an input that no read feeds
    seen: tuple[Effects, ...] = ()  # of a hook with no inputs: what its client has read before


class History:
    """With `by_slot`, a write that states its slot leaves the rest of the buffer as it was."""

    def __init__(self, wiring: Wiring, by_slot: bool) -> None:
        self.wiring, self.table, self.by_slot = wiring, wiring.table, by_slot
        self._buffers: dict[Place, Buffer] = {}
        self._bindings: dict[int, dict[int, Binding]] = {}
        self._read_layers: dict[Place, dict[Cell, set[int]]] = {}

    def buffer(self, place: Place) -> Buffer:
        if (found := self._buffers.get(place)) is None:
            found = self._buffers[place] = self._lay_out(place)
        return found

    def cells(self, place: Place, span: Range | None = None) -> list[Cell]:
        cuts, cells, _ = self._buffers.get(place) or self.buffer(place)
        if span is None:
            return cells
        return cells[bisect_right(cuts, span[0]) - 1 : bisect_left(cuts, span[1])]

    def _write(self, site: Site, place: Place) -> Write:
        op = site.op
        first, end = op.range or WHOLE
        start = first if op.slot is None else op.slot
        size = op.bytes * max(op.amount, 1)
        if not size and op.range:
            size = end - start
        elif not size and op.injects and op.read_range:
            size = op.read_range[1] - op.read_range[0]
        if size and not op.posts and (op.range or (op.slot is not None and self.by_slot)):
            first, end = start, start + size
        return Write(site, op, place, first, end, size)

    def _lay_out(self, place: Place) -> Buffer:
        period = self.wiring.period
        writes = [self._write(site, place) for site in self.wiring.writers.get(place, ())]
        timed = [
            (((phase + shift) % period, version), write)
            for write in writes
            for shift, version in [write.op.label(0)]
            for phase in write.site.phases
        ]
        timed.sort(key=itemgetter(0))
        members = self.table.clients[place[0]].collectives
        declared = [m.input_range for m in members if m.input == place[1] and m.input_range]
        spans = [WHOLE, *declared, *((write.first, write.end) for write in writes)]
        cuts = sorted({byte for span in spans for byte in span})
        cells = [Cell(place, first, end, period, [], []) for first, end in pairwise(cuts)]
        index = {byte: number for number, byte in enumerate(cuts)}
        for label, write in timed:
            for cell in cells[index[write.first] : index[write.end]]:
                if cell.labels and cell.labels[-1] == label:
                    cell.layers[-1].append(write)
                else:
                    cell.labels.append(label)
                    cell.layers.append([write])
        if any(write.end == END for write in writes):
            self._mark_shared(timed)
        data = [write for write in writes if write.op.sort != "zeros"]
        if any(write.shared or not write.size for write in data):
            return Buffer(cuts, cells, 0)
        ends = [write.first + write.size for write in data] + [end for _, end in declared]
        return Buffer(cuts, cells, max(ends, default=0))

    def _mark_shared(self, timed: list[tuple[Label, Write]]) -> None:
        hardware, rivals = self.table.hardware, Counter(map(itemgetter(0), timed))
        one_address = hardware is not None and hardware.one_address
        for label, write in timed:
            if write.end == END and write.op.sort == "plain":
                write.shared |= rivals[label] > 1 or (one_address and len(write.op.to) > 1)

    def making(self, write: Write) -> Making:
        if write.making is None:
            write.making = self._making(write)
        return write.making

    def _making(self, write: Write) -> Making:
        op, (phases, position, _) = write.op, write.site
        if op.reads is not None:
            return Making([op] if op.injects else [])
        step = self.wiring.steps[op.client][phases[0]]
        if (bindings := self._bindings.get(id(step))) is None:
            bindings = self._bindings[id(step)] = bind(step)
        if bindings[position].stage != UNBOUND:
            position = bindings[position].stage
        maker, bound = step[position].op, bindings[position].reads
        assert isinstance(maker, Hooked)
        hook = maker.hook is not None or isinstance(maker, Compute)
        earlier = step[:position] if hook and not bound else ()
        return Making(
            [step[at] for at in bound if at != UNBOUND],
            hook,
            SEVERAL_OUTPUTS if bindings[position].writes[1:] and bound[1:] else None,
            maker.inputs[bound.index(UNBOUND)] if UNBOUND in bound else None,
            tuple(it for it in earlier if it.read and it.writes is None and not it.injects),
        )

    @cached_property
    def _readers(self) -> dict[Place, list[tuple[list[int], Effects]]]:
        readers = defaultdict(list)
        for steps in self.wiring.steps.values():
            phases_of = defaultdict(list)
            for phase, step in enumerate(steps):
                phases_of[id(step)].append(phase)
            for phases in phases_of.values():
                for op in steps[phases[0]]:
                    if op.reads is not None and op.sort != "zeros":
                        readers[op.at, op.reads].append((phases, op))
        return readers

    def reads_of(self, place: Place, fetches: bool = True) -> Iterator[tuple[Effects, Cell, int]]:
        """Each read of the buffer in round 0, with each cell and layer that it sees."""
        for phases, op in self._readers.get(place, ()):
            for cell in self.cells(place, op.read_range) if fetches or not op.injects else ():
                for phase in phases:
                    yield op, cell, cell.at(*op.expects(phase))

    def read_layers(self, cell: Cell) -> set[int]:
        """Those of round 0 that something reads."""
        if (found := self._read_layers.get(cell.buffer)) is None:
            found = self._read_layers[cell.buffer] = defaultdict(set)
            for _, seen, layer in self.reads_of(cell.buffer):
                found[seen].add(layer % max(len(seen.layers), 1))
        return found[cell]
