"""For contributions that are followed as wholes: what each write reads, and whether it surely
carries all of that."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import msgspec

from tallyproof.prover.contributions.ends import ALL, Ends
from tallyproof.prover.contributions.history import END, WHOLE, Cell, Making, State, Write
from tallyproof.table.effects import Effects, Label, Place
from tallyproof.table.ops import Range

BY_RANGE = "state the `range` of each part and the collective's `kind`"

Node = tuple[Write, int]  # a write in some step


class Source(msgspec.Struct, gc=False):
    """One thing that a read sees: a write, or else a member's input."""

    node: Node | None
    state: State
    size: int  # 0 if the table does not say
    partly: bool  # the read sees only some of its bytes
    in_input: bool  # it lies under an input, which may not be all the member's own
    only_for: tuple[str, ...] | None


class Edge(msgspec.Struct, gc=False):
    source: Source
    read: Effects | None  # None where a result is looked at
    doubt: str | None = None  # why less than all of the source may be carried
    cuts: int = 0  # the contributions of which surely only a part is carried
    unsized: bool = False
    unstated: bool = False  # the hook may have kept it, though it is none of its inputs


class Carriers:
    """What each write takes from each thing that it reads, and how sure that is."""

    def __init__(self, ends: Ends) -> None:
        self.ends, self.history, self.collective = ends, ends.history, ends.collective
        self.personalised = ends.collective.personalised
        self.sources, self.edges = cache(self._sources), cache(self._edges)
        self.larger = cache(lambda n: sum(ends.bits[c] for c, s in self.sizes.items() if s > n))
        self.sizes = {client: self._size(client, "input") for client in ends.inputs}
        self.result_size = max(self._size(client, "output") for client in ends.outputs)
        parts = max(1, *map(int.bit_count, self.collective.expected().values()))
        self.least_part = min(self.sizes.values()) // parts
        members = self.collective.members.items()
        self._pure = {client for client, member in members if member.input_version is not None}
        self.all_pure = False
        self._readers = cache(lambda at: Counter(it[1:] for it in self.history.reads_of(at)))

    def stop_at(self, pure: set[str]) -> None:
        """From now on, nothing lies under the inputs of these members."""
        self._pure |= pure
        self.all_pure = self._pure >= set(self.ends.bits)
        self.sources.cache_clear()
        self.edges.cache_clear()

    def _size(self, client: str, side: str) -> int:
        ends = self.ends
        first, end = (ends.inputs if side == "input" else ends.outputs)[client]
        if end < END:
            return end - first
        cell = self.history.cells((client, getattr(self.collective.members[client], side)))[0]
        layer = ends.entries[cell].layer if side == "input" else ends.results[client][cell]
        return max((write.size for write in cell.writes(layer)), default=0)

    def _sources(self, place: Place, span: Range | None, label: Label) -> list[Source]:
        cells = self.history.cells(place, span)
        return self.under([(cell, self.ends.seen(cell, *label)) for cell in cells], span or WHOLE)

    def under(self, states: list[State], span: Range) -> list[Source]:
        """All that makes up these bytes of these states."""
        found: dict[object, Source] = {}
        covered: dict[object, int] = {}
        for cell, top in states:
            for write, layer, in_input in self._layers(cell, top):
                key: object
                if write is None:
                    client, node = cell.buffer[0], None
                    key, size = layer == self.ends.entries[cell].layer, self.sizes[client]
                    first, end = self.ends.inputs[client]
                else:
                    key = node = write, cell.step(layer)
                    first, end, size = write.first, write.end, write.size
                    end = min(end, first + size) if size and not write.shared else end
                if (seen := min(cell.end, span[1], end) - max(cell.first, span[0], first)) > 0:
                    covered[key] = seen = seen + covered.get(key, 0)
                    partly = seen < end - first
                    parts = None if write is None else getattr(write.op.op, "only_for", None)
                    found[key] = Source(node, (cell, layer), size, partly, in_input, parts)
        return list(found.values())

    def _layers(self, cell: Cell, layer: int) -> Iterator[tuple[Write | None, int, bool]]:
        """The writes that show in a state, the latest layer first. None is an input."""
        entry, in_input = self.ends.entries.get(cell), False
        oldest = min(layer, cell.at(self.ends.horizon, -1)) - len(cell.layers)
        while not cell.is_clear(layer) or (entry is not None and layer == entry.layer):
            if self.ends.is_earlier_input(cell, layer):
                yield None, layer, in_input
                return
            if entry is not None and layer == entry.layer:
                yield None, layer, False
                if entry.client in self._pure:
                    return
                in_input = True
            writes = cell.writes(layer)
            yield from ((write, layer, in_input) for write in writes)
            layer -= 1
            if not writes or writes[0].op.sort != "accumulating" or layer <= oldest:
                return

    def _edges(self, write: Write, step: int, to_addressee: bool) -> list[Edge]:
        making, edges = self.history.making(write), []
        for read in [*making.reads, *making.seen]:
            assert read.read is not None
            sources = self.sources(read.read, read.read_range, read.expects(step))
            width = sum(it.size for it in sources if it.node and it.node[0].op.sort == "plain")
            for source in sources:
                doubt, cuts = self._doubt(write, making, source, width, to_addressee)
                unsized = not (write.size and source.size)
                edges.append(Edge(source, read, doubt, cuts, unsized, bool(making.seen)))
        return edges

    def _doubt(
        self, write: Write, making: Making, source: Source, width: int, to_addressee: bool
    ) -> tuple[str | None, int]:
        op, size, (cell, layer) = write.op, write.size, source.state
        name, width = cell.buffer[1], max(width, source.size)
        if source.partly:
            return f"carries only a part of what was put in {name}; {BY_RANGE}", ALL
        if op.posts:
            return f"posts as much of {name} as the data decides; state a `send`", 0
        if not size or (size >= width and source.size):
            return making.mixing, 0
        whole = f"of the {width:,} bytes of {name}" if width > size else "bytes of a larger input"
        narrower = f"carries {size:,} {whole}, and does not say which; "
        if self.personalised:
            if (parts := getattr(op.op, "only_for", None)) is not None:
                if size < min(width, len(parts) * self.least_part):
                    return narrower + BY_RANGE, 0
            elif size < width and (op.injects or not to_addressee):
                passes_on = op.injects and not to_addressee and size < source.size
                return narrower + f"state `only_for`, or {BY_RANGE}", ALL * passes_on
        elif size < width and op.read:
            return narrower + BY_RANGE, ALL
        elif size < source.size or (self.larger(size) and not source.size):
            summarises = making.hook and size >= self.result_size
            return narrower + BY_RANGE, 0 if summarises else self.larger(size)
        elif size < width and self._readers(cell.buffer)[cell, layer % len(cell.layers)] > 1:
            return narrower + BY_RANGE, 0
        return making.mixing, 0
