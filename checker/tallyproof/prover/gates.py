"""Bounds how far a sender can run ahead of a receiver.

A *row* is a sending operation and a group of *marks*, operations of the receiver. Its *gate* is the
latest instance of a mark that is known to precede it, numbered round * marks + place in the group.
"""

import numpy as np

from tallyproof.base.arrays import Array, group_totals, running_totals
from tallyproof.prover.counters import require_small
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.schedule import DONE, NEVER
from tallyproof.prover.search import NEARBY, Search

NO_GATE = -NEVER


class Gates:
    def __init__(
        self, search: Search, first_mark: Array, mark_op: Array, group: Array, op: Array
    ) -> None:
        self.search, self.size = search, search.schedule.size
        self.first_mark, self.mark_op, self.group, self.op = first_mark, mark_op, group, op
        self.marks = np.diff(first_mark)[group]
        self.gate = np.full(len(op), NO_GATE)

    def decode(self, rows: Array, gates: Array) -> tuple[Array, Array]:
        """The gates' operations, and by how many rounds they lie before their rows'."""
        rounds, place = np.divmod(gates, self.marks[rows])
        return self.mark_op[self.first_mark[self.group[rows]] + place], -rounds

    def queries(self, rows: Array, gates: Array) -> tuple[Array, Array]:
        mark, shift = self.decode(rows, gates)
        return 4 * mark + DONE, self.op[rows] + shift * self.size

    def attempt(self, rows: Array, gates: Array, effort: int = NEARBY) -> Array:
        """Take those of `gates` that can be shown, and say which."""
        shown = self.search.shows(*self.queries(rows, gates), effort)
        self.gate[rows[shown]] = gates[shown]
        return shown

    def find_any(self, rows: Array, places: Array, holdback: Holdback) -> None:
        """Give each row some gate, following the mark at its entry of `places` where it leads."""
        places = places % self.marks[rows]
        events, _ = self.queries(rows, places)
        stamps, _ = self.search.ask(events, self.op[rows], np.full(len(rows), NEVER), NEVER)
        for lost in np.flatnonzero(stamps == NEVER):
            sender = self.search.schedule.client_at(self.op[rows[lost]])
            stamps[lost] = holdback.without(int(events[lost])).stuck_at[sender]
        self._follow(rows, places, stamps)

    def _follow(self, rows: Array, places: Array | int, stamps: Array) -> None:
        """Use that each mark of round 0 precedes a stamp of its row's sender."""
        shift = (stamps - self.op[rows]) // self.size + 1
        gates = np.where(stamps < NEVER, places - shift * self.marks[rows], NO_GATE)
        self.gate[rows] = np.maximum(self.gate[rows], gates)

    def improve(self, rows: Array, effort: int) -> None:
        """Bisect for the latest gates that the graph shows."""
        rows = rows[self.gate[rows] > NO_GATE]
        beyond = self.marks[rows].astype(np.int64)
        while (open_ := beyond - self.gate[rows] > 1).any():
            rows, beyond = rows[open_], beyond[open_]
            middle = (self.gate[rows] + beyond) // 2
            beyond = np.where(self.attempt(rows, middle, effort), beyond, middle)

    def make_exact(self, group: int, holdback: Holdback) -> None:
        """The best gates that a group's rows have."""
        rows = np.flatnonzero(self.group == group)
        senders = self.search.schedule.ops.client[self.op[rows]]
        for place, mark in enumerate(
            self.mark_op[self.first_mark[group] : self.first_mark[group + 1]]
        ):
            self._follow(rows, place, holdback.without(4 * int(mark) + DONE).stuck_at[senders])

    def issued_before(self, gates: Array) -> Array:
        """By mark: the most packets that its group's rows issue while its round 0 is not done.
        NEVER if one of them has no gate."""
        groups, gated = len(self.first_mark) - 1, gates > NO_GATE
        rounds, place = np.divmod(np.where(gated, gates, 0), self.marks)
        weight = self.search.schedule.ops.amount[self.op]
        require_small(np.dot(weight.astype(float), np.abs(rounds) + 1.0))
        mark = self.first_mark[self.group] + place
        opened = group_totals(weight, mark, len(self.mark_op))
        sizes = np.diff(self.first_mark)
        total = np.repeat(group_totals(-rounds * weight, self.group, groups), sizes)
        total += running_totals(opened, self.first_mark) - opened
        total[np.repeat(np.bincount(self.group[~gated], minlength=groups) > 0, sizes)] = NEVER
        return np.asarray(total)
