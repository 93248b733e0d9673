"""Compares each byte of each result with what its collective wants there."""

from collections import defaultdict
from collections.abc import Iterator

from tallyproof.base.deadline import Deadline
from tallyproof.prover.contributions.blame import Blame, Spot, span
from tallyproof.prover.contributions.declared import Wanted, size_mismatch, wanted_bytes
from tallyproof.prover.contributions.ends import Ends
from tallyproof.prover.contributions.findings import Doubt, Wrong
from tallyproof.prover.contributions.history import END, Cell, State
from tallyproof.prover.contributions.orders import Orders, order_warning
from tallyproof.prover.contributions.ranges import Held, Piece, RangeFlow, within
from tallyproof.table.ops import Range


class RangeCheck:
    def __init__(self, ends: Ends, deadline: Deadline) -> None:
        self.ends, self.collective, self.flow = ends, ends.collective, RangeFlow(ends, deadline)
        self.results: dict[str, list[Piece]] = defaultdict(list)

    def misfit(self) -> str | None:
        """Why the sizes of the inputs and outputs do not say what each byte has to hold."""
        for side, ranges in ("input", self.ends.inputs), ("output", self.ends.outputs):
            for client, (_, end) in ranges.items():
                if end == END:
                    return f"the {side} of {client} has no size; state its `{side}_range`"
        cause = size_mismatch(self.collective, self.ends.inputs, self.ends.outputs)
        return cause and f"{cause}; state each `input_range` and `output_range`"

    def examine(self) -> Wrong | Doubt | None:
        if cause := self.misfit():
            return Doubt(cause)
        wanted = wanted_bytes(self.collective, self.ends.inputs, self.ends.outputs)
        blame, doubt = Blame(self.flow, wanted), None
        for client, parts in wanted.items():
            faults = []
            for part in parts:
                shift = part.offset - part.first
                right = {shift: part.contributions} if part.contributions else {}
                for state, piece in self._pieces(client, part[:2]):
                    self.results[client].append(piece)
                    first, end, held = piece
                    if held.terms != right or held.twice or held.doubt or held.old:
                        here = Wanted(first, end, part.contributions, first + shift)
                        faults.append((held.terms.keys() <= right.keys(), state, here, held))
            # A chunk in the wrong place is the cause of its absence from the right one.
            for _, state, here, held in sorted(faults, key=lambda it: (it[0], not it[3].twice)):
                finding = _judge(blame, state, here, held)
                if isinstance(finding, Wrong):
                    return finding
                doubt = doubt or finding
        return doubt or (self._unread() if self.collective.kind else None)

    def _pieces(self, client: str, part: Range) -> Iterator[tuple[State, Piece]]:
        results = self.ends.results[client]
        for cell in self.ends.history.cells(next(iter(results)).buffer, part):
            state = cell, results[cell]
            first, end = max(cell.first, part[0]), min(cell.end, part[1])
            for piece in within(self.flow.contents(state), first, end):
                yield state, piece

    def _unread(self) -> Doubt | None:
        """Only a read is proved to come after the writes that it expects."""
        for client, (first, end) in self.ends.outputs.items():
            results, read = self.ends.results[client], defaultdict[Cell, list[Range]](list)
            place = next(iter(results)).buffer
            for op, cell, layer in self.ends.history.reads_of(place, fetches=False):
                if cell in results and not (layer - results[cell]) % max(len(cell.layers), 1):
                    read[cell].append(op.read_range or (0, END))
            for cell in results:
                reached, stop = max(cell.first, first), min(cell.end, end)
                start = reached
                for begin, finish in sorted(read[cell]):
                    reached = max(reached, finish) if begin <= reached else reached
                if reached < stop and cell.layers:
                    return Doubt(
                        f"nothing shows when {span(start, stop - start)} of {place[1]} at {client} "
                        "are complete; state a read of the result where it is used"
                    )
        return None

    def order_warning(self, orders: Orders) -> str | None:
        """For results that were found to be right."""
        if self.collective.kind not in (None, "all-reduce"):
            return None
        models: dict[int, tuple[str, int, list[Piece]]] = {}
        for client, meant in self.collective.expected().items():
            part, pieces = self.ends.outputs[client], self.results[client]
            other, start, its = models.setdefault(meant, (client, part[0], pieces))
            back = start - part[0]
            for first, end, held in () if its == pieces else pieces:
                for a, b, model in within(its, first + back, end + back):
                    if orders.differ(model.order, held.order):
                        return order_warning(other, client, f"{span(a - start, b - a)} of ")
        return None


def _judge(blame: Blame, state: State, wanted: Wanted, held: Held) -> Wrong | Doubt | None:
    first, end, contributions, offset = wanted
    spot, right = Spot(state, first, end - first), offset - first
    strays = [
        (first + shift, stray)
        for shift, bits in held.terms.items()
        if (stray := bits & ~(contributions if shift == right else 0))
    ]
    if held.guess is None:
        if strays:
            return blame.misplaced(spot, *min(strays, key=lambda it: it[1].bit_count()))
        if held.twice:
            return blame.doubled(spot, offset, held.twice)
    stale = blame.stale(spot) if held.old else None
    if isinstance(stale, Wrong):
        return stale
    if missing := contributions & ~held.terms.get(right, 0) & ~held.hidden:
        return blame.missing(spot, offset, missing)
    cause = held.doubt or (held.guess if strays or held.twice else None)
    return Doubt(f"{spot} cannot be followed: {cause}") if cause else stale
