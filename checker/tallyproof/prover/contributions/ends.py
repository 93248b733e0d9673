"""Where a collective begins and ends: the layers that are its inputs, and those of its results."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tallyproof.prover.contributions.declared import Collective
from tallyproof.prover.contributions.history import END, LAST, Cell, History, State, Write
from tallyproof.table.effects import Place, overlap
from tallyproof.table.ops import Range
from tallyproof.table.schema import Membership

ALL = -1  # as a set of contributions


class Entry(NamedTuple):
    """A cell of a member's input, and the layer that is its contribution."""

    client: str
    bit: int
    layer: int


class Ends:
    """Nothing that was written before the step `horizon` can hold a contribution."""

    def __init__(self, history: History, collective: Collective) -> None:
        self.history, self.collective, self.step = history, collective, collective.step
        self.bits = collective.bits()
        self.entries: dict[Cell, Entry] = {}
        self.inputs: dict[str, Range] = {}  # of a size that the table does not say: up to END
        self.outputs: dict[str, Range] = {}
        self.results: dict[str, dict[Cell, int]] = {}  # each cell's layer
        for client, member in collective.members.items():
            if member.input is not None:
                place, span = (client, member.input), member.input_range
                self.inputs[client] = span or self._whole(place)
                for cell in history.cells(place, span):
                    layer = self._first_layer(cell, member)
                    self.entries[cell] = Entry(client, self.bits[client], layer)
            if member.output is not None:
                place = client, member.output
                self.outputs[client] = span = member.output_range or self._whole(place)
                self.results[client] = {
                    cell: self._last_layer(cell, member.output_version)
                    for cell in history.cells(place, span)
                }
        self._written = [(cell, it.layer) for cell, it in self.entries.items() if cell.layers]
        self.horizon = min([self.step, *(cell.step(layer) for cell, layer in self._written)])
        constants = history.table.clients
        if any(it.input in constants[c].constants for c, it in collective.members.items()):
            self.horizon = min(self.horizon, 0)

    def _whole(self, place: Place) -> Range:
        return 0, self.history.buffer(place).size or END

    def _layers_of_step(self, cell: Cell, lag: int = 0) -> list[int]:
        layers = range(cell.at(self.step - lag, -1) + 1, cell.at(self.step - lag, LAST) + 1)
        return [layer for layer in layers if not cell.is_clear(layer)]

    def _first_layer(self, cell: Cell, member: Membership) -> int:
        version, lag = member.input_version, member.input_lag or 0
        if version is None and (layers := self._layers_of_step(cell, lag)):
            return layers[0]
        return cell.at(self.step - lag, -1 if version is None else 2 * version)

    def _last_layer(self, cell: Cell, version: int | None) -> int:
        if version is None and (layers := self._layers_of_step(cell)):
            return layers[-1]
        return cell.at(self.step, -1 if version is None else 2 * version)

    def seen(self, cell: Cell, step: int, version: int) -> int:
        """The layer that a read sees. Past the horizon, the latest round stands for all. A cell
        that nothing writes has the layer -1 before the run, and 0 from then on."""
        if not cell.layers:
            return -(step < 0)
        return self.folded(cell, cell.at(step, version))

    def folded(self, cell: Cell, layer: int) -> int:
        if layer >= 0 >= self.horizon or layer > (latest := cell.at(self.horizon, -1)):
            return layer
        return latest - (latest - layer) % len(cell.layers)

    def is_earlier_input(self, cell: Cell, layer: int) -> bool:
        """Whether it is what a member's input held in a step before its contribution's."""
        entry = self.entries.get(cell)
        if entry is None or layer >= entry.layer:
            return False
        return not cell.layers or (
            cell.step(layer) < cell.step(entry.layer) and not cell.is_clear(layer)
        )

    def unstated(self, write: Write) -> int:
        """The contributions that a write may carry without any read."""
        making = self.history.making(write)
        if making.unread is not None:
            return ALL
        return self.bits.get(write.op.client, 0) if making.hook and not making.reads else 0

    def unclear(self) -> str | None:
        """Why other layers than these may be meant, and what to state."""
        for client, member in self.collective.members.items():
            if cause := self._unclear_version(client, member) or self._goes_on(client, member):
                return cause
        return None

    def begins_late(self, by_range: bool, looks_right: bool) -> str | None:
        """Why an input with no stated version may hold the collective's own work, which would then
        go unchecked. As wholes, a present contribution is followed through it in any case."""
        # Two members that find no other's input behind a state show that there is none.
        visitors: dict[tuple[State, int], set[str]] = defaultdict(set)
        for start, first in self._written if self.history.table.format > 1 else ():
            client, name = start.buffer
            member, step = self.collective.members[client], start.step(first)
            plainly_meant = (
                member.input != member.output
                and self._layers_of_step(start, member.input_lag or 0) == [first]
                and self._is_stored(start, first)
            )
            if member.input_version is not None or (looks_right and plainly_meant):
                continue
            stack = [(start, first)]
            while stack:
                cell, layer = state = stack.pop()
                entry = self.entries.get(cell, self.entries[start])
                if entry.client != client and (
                    self.is_earlier_input(cell, layer) or (by_range and layer >= entry.layer)
                ):
                    return (
                        f"what is taken for the input {name} at {client} is made from that of "
                        f"{entry.client}, so the collective may begin earlier; state its "
                        "`input_version`, or in a model use `with collective(...)`"
                    )
                seen = visitors[state, step]
                if (
                    client not in seen
                    and len(seen) < 2
                    and cell.layers
                    and cell.step(layer) >= step
                ):
                    seen.add(client)
                    stack += self._made_from(cell, layer)
        return None

    def _made_from(self, cell: Cell, layer: int) -> Iterator[State]:
        writes = cell.writes(layer)
        if writes[0].op.sort == "accumulating":
            yield cell, layer - 1
        for read in (read for write in writes for read in self.history.making(write).reads):
            assert read.read is not None
            for source in self.history.cells(read.read, read.read_range):
                yield source, self.seen(source, *read.expects(cell.step(layer)))

    def _unclear_version(self, client: str, member: Membership) -> str | None:
        in_place = member.input == member.output and overlap(
            member.input_range, member.output_range
        )
        for side, name, span, version in (
            ("input", member.input, member.input_range, member.input_version),
            ("output", member.output, member.output_range, member.output_version),
        ):
            if name is None or version is not None:
                continue
            used_again = any(
                other is not member
                and self.step in other.steps
                and name in (other.input, other.output)
                for other in self.history.table.clients[client].collectives
            )
            for cell in self.history.cells((client, name), span):
                layers = self._layers_of_step(cell, (member.input_lag or 0) * (side == "input"))
                if layers[1:] and (
                    used_again
                    or any(self._is_new_data(cell, layer) for layer in layers[1:])
                    or (side == "input" and not (in_place and self._is_stored(cell, layers[0])))
                ):
                    return f"{name} at {client} has several versions; state its `{side}_version`"
                summed_into = side == "input" and in_place and self.collective.kind is not None
                if summed_into and layers and not self._is_stored(cell, layers[0]):
                    return (
                        f"the step's first write to {name} at {client} may be the collective's "
                        "own; give the input a version, and state it as `input_version`"
                    )
        return None

    def _is_stored(self, cell: Cell, layer: int) -> bool:
        return all(write.op.plain and not write.op.injects for write in cell.writes(layer))

    def _is_new_data(self, cell: Cell, layer: int) -> bool:
        return self._is_stored(cell, layer) and any(
            making.hook and not making.reads
            for making in map(self.history.making, cell.writes(layer))
        )

    def _goes_on(self, client: str, member: Membership) -> str | None:
        """Whether the result is written again before any input is."""
        if member.output is None or member.output_version is not None or not self._written:
            return None
        for cell in self.results[client]:
            later = self._next_write(cell)
            if later < END and all(later < self._next_write(it) for it, _ in self._written):
                return (
                    f"{member.output} at {client} is still written in step {later % cell.period}; "
                    "declare the collective only in the step in which its result is complete"
                )
        return None

    def _next_write(self, cell: Cell) -> int:
        """The first step after the collective's in which more than a clear lands."""
        last = cell.at(self.step, LAST)
        layers = range(last + 1, last + 1 + len(cell.layers))
        return next((cell.step(layer) for layer in layers if not cell.is_clear(layer)), END)
