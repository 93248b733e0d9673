"""Whether accumulating writes to one place land in one order, and the sums where they do not."""

from collections.abc import Iterator, Sequence
from functools import cached_property, cmp_to_key
from itertools import pairwise
from typing import Literal

import msgspec
import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.base.deadline import Deadline
from tallyproof.machine.wiring import Wiring
from tallyproof.prover.contributions.findings import where
from tallyproof.prover.contributions.history import Cell, History, Write
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.holdback import run_without
from tallyproof.prover.schedule import ARRIVED, DONE, Schedule, Unsettled
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table import Table
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import all_effects
from tallyproof.table.flat import Flat
from tallyproof.table.schema import Element

EFFORT = 50_000_000  # operations in all hold-back runs; past it, writes count as unordered
MOST_RUNS = 2_000
MOST_LINES = 4


class Addition(msgspec.Struct, frozen=True, gc=False):
    write: Write
    cell: Cell
    layer: int


class UnorderedSum(msgspec.Struct, frozen=True, kw_only=True):
    """Accumulating writes to one place that nothing is found to order. Like ones are told once."""

    buffer: str  # with its numbers folded
    owner: str  # of the first case
    type: Element
    additions: int
    lines: tuple[str, ...]
    # Integers are exact, and two numbers that are added to zeros commute.
    effect: Literal["exact", "commutes", "rounding"]


def is_integer(element: Element) -> bool:
    return element.startswith("int")


class _Unordered(Exception):
    pass


class Arrivals:
    """For a table without races."""

    def __init__(self, history: History, deadline: Deadline) -> None:
        self.history, self.deadline = history, deadline
        self._stuck: dict[int, Array | None] = {}  # by event

    def in_order(self, additions: Sequence[Addition], swap: bool) -> list[Addition] | None:
        """As they always land, or None. With `swap`, the first two may land either way."""
        loose: set[frozenset[Addition]] = set()

        def compare(later: Addition, earlier: Addition) -> int:
            if self._precedes(earlier, later):
                return 1
            if self._precedes(later, earlier):
                return -1
            loose.add(frozenset((earlier, later)))
            if len(loose) > swap:
                raise _Unordered
            return 0

        try:
            order = sorted(additions, key=cmp_to_key(compare))
        except _Unordered:
            return None
        pairs = [*pairwise(order[swap:]), *zip(order[:1], order[2:3], strict=False)]
        return order if all(self._precedes(*pair) for pair in pairs) else None

    def _precedes(self, one: Addition, other: Addition) -> bool:
        cell, first, second = one.cell, one.write.op, other.write.op
        if one.layer != other.layer and cell is other.cell:
            read, between = self.history.read_layers(cell), sorted((one.layer, other.layer))
            if any(layer % len(cell.layers) in read for layer in range(*between)):
                return one.layer < other.layer
        steps = [it.cell.step(it.layer) for it in (one, other)]
        if first.client == second.client:
            ahead = (steps[0], one.write.site.position) < (steps[1], other.write.site.position)
            in_lane = second.fence or (first.ordered and second.ordered)
            if not first.injects or (second.injects and in_lane and ahead):
                return ahead
        return self._holds_up(one, other, *steps)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(Flat(self.history.table), self.deadline)

    @cached_property
    def _client_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.history.table.clients)}

    def _numbers(self, write: Write, step: int) -> tuple[int, int]:
        """Its operation's number in the flat form, and the event of its landing."""
        flat, client = self._schedule.flat, self._client_numbers[write.op.client]
        first, end = flat.first_op[client : client + 2].tolist()
        op = first + int(flat.ops.step[first:end].searchsorted(step % flat.period))
        op += write.site.position
        if not write.op.injects:
            return op, 4 * op + DONE
        return op, 4 * (int(flat.ops.first_copy[op]) + write.op.to.index(write.buffer[0])) + ARRIVED

    def _holds_up(self, one: Addition, other: Addition, step: int, other_step: int) -> bool:
        """The exact test: `other` cannot land while `one`, of round 1, is held back."""
        schedule, period = self._schedule, one.cell.period
        (_, event), (op, rival) = (
            self._numbers(one.write, step),
            self._numbers(other.write, other_step),
        )
        rounds = other_step // period - step // period
        if schedule.stays_behind(*np.array([[event], [rival], [rounds]]))[0]:
            return True
        if event not in self._stuck:
            if len(self._stuck) >= min(MOST_RUNS, max(EFFORT // schedule.size, 1)):
                return False
            try:
                self._stuck[event] = run_without(schedule, event, 1).state.position
            except (Suspicion, TooLarge, Unsettled):
                self._stuck[event] = None
        stuck, stamp = self._stuck[event], (1 + rounds) * schedule.size + op
        return stuck is not None and bool(stuck[schedule.client_at(op)] <= stamp)

    def sums(self, cell: Cell) -> Iterator[tuple[list[Addition], bool]]:
        """The additions before each read, back to the last read or store, and whether they are
        added to zeros."""
        read = self.history.read_layers(cell) if cell.layers else set()
        for layer in sorted(read):
            additions: list[Addition] = []
            while cell.writes(layer)[0].op.sort == "accumulating":
                additions[:0] = [Addition(write, cell, layer) for write in cell.writes(layer)]
                layer -= 1
                if layer % len(cell.layers) in read:
                    break
            if len(additions) > 1:
                base = cell.writes(layer)
                yield additions, all(map(self._is_zeros, base))

    def _is_zeros(self, write: Write) -> bool:
        making = self.history.making(write)
        return write.op.plain and not (making.hook or making.reads or making.unread)


def unordered_sums(table: Table) -> list[UnorderedSum]:
    """The sums of a proved table whose addends can arrive in different orders."""
    places = {p: None for op in all_effects(table) if op.sort == "accumulating" for p in op.written}
    if not places:
        return []
    history, kinds = History(Wiring(table), by_slot=True), client_kinds(table)
    arrivals = Arrivals(history, Deadline(None))
    found: dict[tuple[str, str, Element], UnorderedSum] = {}
    for owner, name in places:
        element = table.clients[owner].types.get(name, "int32")
        key = kinds[owner], family(name), element
        if key in found and found[key].effect != "commutes":
            continue
        for additions, on_zeros in (
            it for cell in history.cells((owner, name)) for it in arrivals.sums(cell)
        ):
            commutes = on_zeros and arrivals.in_order(additions, swap=True) is not None
            if (commutes and key in found) or arrivals.in_order(additions, swap=False) is not None:
                continue
            found[key] = UnorderedSum(
                buffer=key[1],
                owner=owner,
                type=element,
                additions=len(additions),
                lines=tuple(dict.fromkeys(where(it.write) for it in additions))[:MOST_LINES],
                effect="exact" if is_integer(element) else "commutes" if commutes else "rounding",
            )
            if found[key].effect != "commutes":
                break
    return list(found.values())
