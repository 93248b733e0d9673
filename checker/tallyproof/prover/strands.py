"""Splits a round that repeats its steps into two tables that share no buffer or counter.

The *core* has the operations that come again in each *lap*, a whole fraction of the round, and its
round is one lap. The *rest* has the others. Before each run of them it has an *anchor*, which
stands for the core's operation there and does nothing but poll.
"""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, group_starts
from tallyproof.prover.accesses import Races
from tallyproof.prover.schedule import DONE
from tallyproof.table.flat import MESSAGE, Flat

WORTH_SPLITTING = 0.6  # the most of a round's operations that the two strands may have
MOST_SPREADS = 8  # of a rare operation's names to other operations, and so to more names


class Strands(NamedTuple):
    whole: Flat
    laps: int
    core: Flat
    in_core: Array  # the whole's operations that are the core's, in all laps
    rest: Flat
    in_rest: Array
    anchors: Array  # by operation of the rest

    def core_stamp(self, ops: Array) -> Array:
        """For operations of the whole, the next that their clients have in the core."""
        client, first = self.whole.ops.client[ops], self.core.first_op
        place = self.in_core.searchsorted(ops) - self.laps * first[client]
        lap, position = np.divmod(place, np.diff(first)[client])
        return np.asarray(lap * self.core.size + first[client] + position)

    def whole_stamp(self, stamps: Array) -> Array:
        """For stamps of the core, those of the whole."""
        lap, op = np.divmod(stamps, self.core.size)
        round_, lap = np.divmod(lap, self.laps)
        client, first = self.core.ops.client[op], self.core.first_op
        place = op + (self.laps - 1) * first[client] + lap * np.diff(first)[client]
        return np.asarray(round_ * self.whole.size + self.in_core[place])

    def whole_race(self, race: Races, lap: int) -> Races:
        """One race of the core, as the whole has it in a lap of its first round."""

        def in_whole(event: Array, lap: Array | int) -> Array:
            index, of_copy = event >> 2, event[0] & 3 != DONE
            op = self.core.copies.op[index] if of_copy else index
            moved = self.whole_stamp(op + lap * self.core.size) % self.whole.size
            if of_copy:
                moved = self.whole.ops.first_copy[moved] + index - self.core.ops.first_copy[op]
            return np.asarray(4 * moved + (event & 3))

        deadline, loser = (it + lap * self.core.size for it in (race.deadline, race.loser))
        rival = (
            race.rival if race.rival[0] < 0 else in_whole(race.rival, deadline // self.core.size)
        )
        return Races(
            in_whole(race.event, lap), self.whole_stamp(deadline), rival, self.whole_stamp(loser)
        )


def split(flat: Flat) -> Strands | None:
    """The strands that have the fewest operations, if that is few enough."""
    if len(flat.distinct) > WORTH_SPLITTING * flat.size:
        return None
    uses = np.bincount(flat.row, minlength=len(flat.distinct))
    choices = []
    for laps in (it for it in range(2, flat.period + 1) if flat.period % it == 0):
        if (rare := _spread(flat, uses % laps != 0)) is not None:
            choices.append(((flat.size + (laps - 1) * uses[rare].sum()) / laps, laps, rare))
    for size, laps, rare in sorted(choices, key=lambda choice: choice[:2]):
        if size <= WORTH_SPLITTING * flat.size and (found := _strands(flat, laps, rare[flat.row])):
            return found
    return None


def _spread(flat: Flat, rare: Array) -> Array | None:
    """The distinct operations that share a name with `rare` ones, however indirectly."""
    words, taken = flat.distinct_words, np.zeros(len(flat.words) + 1, np.bool_)
    for _ in range(MOST_SPREADS):
        taken[words[:, rare]] = True
        taken[-1] = False  # stands for no name
        if not (more := taken[words].any(axis=0) & ~rare).any():
            return rare
        rare = rare | more
    return None


def _strands(flat: Flat, laps: int, rare: Array) -> Strands | None:
    ops, steps, in_core = flat.ops, flat.period // laps, np.flatnonzero(~rare).astype(np.int32)
    client, step, row = ops.client[in_core], ops.step[in_core], flat.row[in_core]
    counts = np.diff(group_starts(client, len(flat.names)))
    if (counts % laps).any():
        return None
    later = np.flatnonzero(step >= steps)
    earlier = later - (counts // laps)[client[later]]
    if (
        len(later) * laps != len(in_core) * (laps - 1)
        or not (
            (row[later] == row[earlier])
            & (step[later] == step[earlier] + steps)
            & (client[later] == client[earlier])
        ).all()
    ):
        return None
    # The core has no anchors, and so cannot pop its messages at an operation of the rest.
    receivers = flat.copies.to[((ops.sort == MESSAGE) & ~rare)[flat.copies.op]]
    if np.isin(ops.client[rare & ops.polls], receivers).any():
        return None
    rest = np.flatnonzero(rare)
    owner = ops.client[rest]
    before = np.where(rest > flat.first_op[owner], rest, flat.first_op[owner + 1]) - 1
    in_rest = np.sort(np.concatenate([rest, before[~rare[before]]]))
    anchors = ~rare[in_rest]
    core = flat.part(in_core[step < steps], steps)
    return Strands(
        flat, laps, core, in_core, flat.part(in_rest, flat.period, anchors), in_rest, anchors
    )
