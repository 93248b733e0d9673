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


class Strand(NamedTuple):
    whole: Flat
    flat: Flat
    laps: int  # its rounds in one of the whole
    kept: Array  # the whole's operations that it has, in all laps

    def next_stamp(self, ops: Array) -> Array:
        """For operations of the whole, the first from there on that their clients have here."""
        client, first = self.whole.ops.client[ops], self.flat.first_op
        place = self.kept.searchsorted(ops) - self.laps * first[client]
        lap, position = np.divmod(place, np.diff(first)[client])
        return np.asarray(lap * self.flat.size + first[client] + position)

    def whole_stamp(self, stamps: Array) -> Array:
        lap, op = np.divmod(stamps.astype(np.int64), self.flat.size)
        round_, lap = np.divmod(lap, self.laps)
        client, first = self.flat.ops.client[op], self.flat.first_op
        place = op + (self.laps - 1) * first[client] + lap * np.diff(first)[client]
        return np.asarray(round_ * self.whole.size + self.kept[place])

    def whole_race(self, race: Races, lap: int) -> Races:
        """One race, as the whole has it in a lap of its first round."""

        def in_whole(event: Array, lap: Array | int) -> Array:
            index, of_copy = event >> 2, event[0] & 3 != DONE
            op = self.flat.copies.op[index] if of_copy else index
            moved = self.whole_stamp(op + lap * self.flat.size) % self.whole.size
            if of_copy:
                moved = self.whole.ops.first_copy[moved] + index - self.flat.ops.first_copy[op]
            return np.asarray(4 * moved + (event & 3))

        deadline, loser = (it + lap * self.flat.size for it in (race.deadline, race.loser))
        rival = race.rival
        if rival[0] >= 0:
            rival = in_whole(rival, deadline // self.flat.size)
        event = in_whole(race.event, lap)
        return Races(event, self.whole_stamp(deadline), rival, self.whole_stamp(loser))


class Strands(NamedTuple):
    core: Strand
    rest: Strand
    anchors: Array  # a mask, by operation of the rest


def may_split(flat: Flat) -> bool:
    """A first look, which costs nothing."""
    return flat.period > 1 and len(flat.distinct) <= WORTH_SPLITTING * flat.size


def split(flat: Flat) -> Strands | None:
    """The strands that have the fewest operations, if that is few enough."""
    first_equal = _first_equal(flat)
    row = first_equal[flat.row]
    uses = np.bincount(row, minlength=len(flat.distinct))
    choices = []
    for laps in (it for it in range(2, flat.period + 1) if flat.period % it == 0):
        most = (WORTH_SPLITTING * laps - 1) * flat.size / (laps - 1)  # rare operations
        if (rare := _rare(flat, uses, laps, most)) is not None:
            choices.append(((flat.size + (laps - 1) * uses[rare].sum()) / laps, laps, rare))
    for _, laps, rare in sorted(choices, key=lambda choice: choice[:2]):
        if found := _strands(flat, row, laps, rare[row]):
            return found
    return None


def _first_equal(flat: Flat) -> Array:
    """By distinct operation, the first of its client that is equal to it. Only those that agree
    in their names and their first target need comparing."""
    op = np.empty(len(flat.distinct), np.int32)
    op[flat.row] = np.arange(flat.size, dtype=np.int32)
    keys = flat.ops.client[op].astype(np.int64)
    target = np.append(flat.copies.to, 0)[flat.ops.first_copy[op]] * flat.ops.injects[op]
    for column in *flat.distinct_words, target:
        keys = keys * 1_000_003 + column
    order = np.argsort(keys)
    same = np.flatnonzero(np.diff(keys[order]) == 0)
    alike = np.union1d(order[same], order[same + 1]).tolist()
    first, seen = np.arange(len(op), dtype=np.int32), dict[object, int]()
    first[alike] = [seen.setdefault(flat.distinct_effects[it], it) for it in alike]
    return first


def _rare(flat: Flat, uses: Array, laps: int, most: float) -> Array | None:
    """The distinct operations that cannot be in every lap, and those that share a name with them,
    however indirectly. None if the round has more than `most` of these."""
    words, taken = flat.distinct_words, np.zeros(len(flat.words) + 1, np.bool_)
    rare = uses % laps != 0
    for _ in range(MOST_SPREADS):
        if uses[rare].sum() > most:
            break
        taken[words[:, rare]] = True
        taken[-1] = False  # stands for no name
        if not (more := taken[words].any(axis=0) & ~rare).any():
            return np.asarray(rare)
        rare |= more
    return None


def _strands(flat: Flat, row: Array, laps: int, rare: Array) -> Strands | None:
    ops, steps, in_core = flat.ops, flat.period // laps, np.flatnonzero(~rare).astype(np.int32)
    if not _repeats(ops.client[in_core], ops.step[in_core], row[in_core], laps, steps):
        return None
    rest = np.flatnonzero(rare)
    owner, posts = ops.client[rest], np.flatnonzero((ops.sort == MESSAGE)[flat.copies.op])
    # To pop its messages while the other strand polls, a strand needs an anchor at their receiver.
    receiver, of_rest = flat.copies.to[posts], rare[flat.copies.op[posts]]
    if np.isin(receiver[~of_rest], owner[ops.polls[rest]]).any():
        return None
    if not np.isin(receiver[of_rest], owner).all():
        return None
    before = np.where(rest > flat.first_op[owner], rest, flat.first_op[owner + 1]) - 1
    in_rest = np.sort(np.concatenate([rest, before[~rare[before]]]))
    anchors = ~rare[in_rest]
    return Strands(
        Strand(flat, flat.part(in_core[ops.step[in_core] < steps], steps), laps, in_core),
        Strand(flat, flat.part(in_rest, flat.period, anchors), 1, in_rest),
        anchors,
    )


def _repeats(client: Array, step: Array, row: Array, laps: int, steps: int) -> bool:
    """Whether each client does in every lap what it does in the first."""
    lengths = np.diff(group_starts(client[step < steps], int(client.max(initial=0)) + 1))
    if not np.array_equal(laps * lengths, np.bincount(client, minlength=len(lengths))):
        return False
    later = np.flatnonzero(step >= steps).astype(np.int32)
    earlier = later - lengths[client[later]]
    return bool(((row[later] == row[earlier]) & (step[later] == step[earlier] + steps)).all())
