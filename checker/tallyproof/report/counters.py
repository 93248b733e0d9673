"""The counters and flags of a design: who signals, who waits, and how many counts can pile up."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal

import msgspec
import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.flags import Edges
from tallyproof.prover.holdback import run_without
from tallyproof.prover.prove import prove
from tallyproof.prover.runs import TESTING
from tallyproof.prover.schedule import DONE, Schedule, Unsettled
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Place

FEW_NAMES = 4  # more that differ only in their numbers share a row
MOST_RUNS = 600  # to sharpen the prover's bounds
EFFORT = 20_000_000  # operations in all of those runs


class Senders(msgspec.Struct, frozen=True):
    kind: str
    clients: int
    counts: int  # a round; of a flag, stores


class Waits(msgspec.Struct, frozen=True):
    """A client waits `times` a round for `count`. An await has a count of 1."""

    count: int
    times: int


class Signal(msgspec.Struct, frozen=True, kw_only=True):
    """Like counters, or like flags. Its senders and waiters are those of `example`."""

    name: str
    owner: str  # a kind of client
    sort: Literal["counter", "flag"]
    instances: int
    example: Place  # the busiest
    start: int
    limit: int | None
    senders: list[Senders]
    waiters: dict[str, list[Waits]]
    most_pending: int | None  # no instance ever holds more counts that a waiter has not taken
    reached: bool  # whether an execution was found that holds so many
    bits: int | None


def list_signals(schedule: Schedule, proved: bool) -> list[Signal]:
    """Only a `proved` design gets bounds."""
    flat, ops = schedule.flat, schedule.ops
    kinds, backlogs = client_kinds(flat.table), _Backlogs(schedule) if proved else None
    raises, sites = flat.increments(), schedule.flags
    counting = np.flatnonzero(raises >= 0)
    uses = {
        "counter": (
            _Users(flat.copies.op[counting >> 1], raises[counting], len(flat.starts)),
            _Users(np.flatnonzero(ops.waits), ops.counter[ops.waits], len(flat.starts)),
        ),
        "flag": (
            _Users(sites.site_op, sites.site_flag, len(flat.flag_keys)),
            _Users(np.flatnonzero(ops.awaits), ops.flag[ops.awaits], len(flat.flag_keys)),
        ),
    }
    signals = []
    sort: Literal["counter", "flag"]
    for sort, name_of in (("counter", flat.counter_name), ("flag", flat.flag_name)):
        sending, waiting = uses[sort]
        amount = np.maximum(ops.amount, 1)
        traffic = np.bincount(sending.places, amount[sending.ops], sending.count)
        for (owner, name), members in _alike(sending.count, name_of, kinds).items():
            example, most, reached = members[int(np.argmax(traffic[members]))], None, False
            if backlogs and sort == "counter":
                most, reached = backlogs.most(members)
            place = name_of(example)
            client = flat.table.clients[place[0]]
            counts: dict[str, Counter[str]] = defaultdict(Counter)
            for op in sending.of(example):
                counts[kinds[sender := flat.names[ops.client[op]]]][sender] += int(amount[op])
            waits: dict[str, Counter[int]] = defaultdict(Counter)
            for op in waiting.of(example):
                waits[flat.names[ops.client[op]]][int(amount[op])] += 1
            signals.append(
                Signal(
                    name=name,
                    owner=owner,
                    sort=sort,
                    instances=len(members),
                    example=place,
                    start=int((flat.starts if sort == "counter" else sites.start)[example]),
                    limit=client.limits.get(place[1]) if sort == "counter" else None,
                    senders=[Senders(kind, len(by), by.total()) for kind, by in counts.items()],
                    waiters={who: [Waits(*it) for it in by.items()] for who, by in waits.items()},
                    most_pending=most,
                    reached=reached,
                    bits=None if most is None else max(most.bit_length(), 1),
                )
            )
    return signals


class _Users:
    """Operations, by the counter or flag that they use."""

    def __init__(self, ops: Array, places: Array, count: int) -> None:
        self.ops, self.places, self.count = ops, places, count
        self._sorted, self._first = ops[sort_order(places)], group_starts(places, count)

    def of(self, place: int) -> list[int]:
        return list(self._sorted[self._first[place] : self._first[place + 1]].tolist())


def _alike(
    count: int, name_of: Callable[[int], Place], kinds: dict[str, str]
) -> dict[Place, list[int]]:
    families: dict[Place, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number in range(count):
        owner, name = name_of(number)
        families[kinds[owner], family(name)][name].append(number)
    groups: dict[Place, list[int]] = defaultdict(list)
    for (kind, folded), names in families.items():
        for name, members in names.items():
            groups[kind, name if len(names) <= FEW_NAMES else folded] += members
    return groups


class _Backlogs:
    """For each wait, a bound on the counts that it finds, and a number that it does find in some
    execution. The prover gives the first bounds. Holding a wait back closes the gap: in a balanced
    table its first instance finds the most (see prover/by_runs.py)."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, flat, marks = schedule, schedule.flat, schedule.counters.mark_op
        self.counter = schedule.ops.counter[marks]
        self.low, self.high = schedule.ops.amount[marks], flat.capacities[self.counter]
        self.edges: Edges | None = None if schedule.ops.awaits.any() else TESTING
        try:
            proof = prove(schedule, None)
        except Suspicion:  # it was TLC that proved the design
            pass
        else:
            bounds = proof.counter_backlog if proof.backlogs is None else proof.backlogs
            self.high, self.edges = np.minimum(self.high, bounds), proof.edges or self.edges
        self.runs = min(MOST_RUNS, EFFORT // schedule.size) if schedule.balanced else 0

    def most(self, counters: list[int]) -> tuple[int | None, bool]:
        """The most that one of `counters` can hold, and whether that is reached."""
        marks = np.flatnonzero(np.isin(self.counter, counters))
        if not len(marks):
            return None, False
        allowance, tried = (self.runs + 1) // 2, set[int]()  # some are left for other rows
        while True:
            worst = int(marks[np.lexsort((self.low[marks], self.high[marks]))[-1]])
            reached = bool(self.low[worst] == self.high[worst])
            if reached or worst in tried or len(tried) == allowance:
                self.runs -= len(tried)
                return int(self.high[worst]), reached
            tried.add(worst)
            try:
                self.low[worst] = found = self._held_back(worst, TESTING)
                if self.edges is not None:
                    bound = found if self.edges is TESTING else self._held_back(worst, self.edges)
                    self.high[worst] = min(self.high[worst], bound)
            except (Suspicion, TooLarge, Unsettled):
                pass

    def _held_back(self, mark: int, edges: Edges) -> int:
        counters = self.schedule.counters
        state = run_without(self.schedule, 4 * int(counters.mark_op[mark]) + DONE, 0, edges).state
        return int(state.counts[self.counter[mark]] - state.taken[counters.mark_tally[mark]])
