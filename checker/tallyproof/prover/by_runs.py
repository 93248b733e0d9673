"""Decides a balanced table with one run for each obligation, where there is no graph to search.

A wait may need a count of a later round, so rounds need not be alike. But the first instance of
an obligation is the easiest to break. Moving every client on by a round leaves all backlogs as they
were, and runs only get further from further on. So the run without an event of round r + 1 stops no
later than a round after the run without that event of round r.
"""

from functools import cache

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.accesses import Races, races
from tallyproof.prover.argument import Argument
from tallyproof.prover.backlogs import allowed_backlogs, suspect_pile_up
from tallyproof.prover.buffers import LostRace, lands_behind
from tallyproof.prover.certificate import Certificate, folded
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.counting import Counting
from tallyproof.prover.holdback import run_without
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import DONE, Schedule, Unsettled
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.flat import MESSAGE

LONGEST_LAG = 1_000  # rounds
SPARE_TURNS = 2_000_000  # that a certificate's run may take, beyond a few rounds


def prove_by_runs(schedule: Schedule) -> int:
    """Raises `Suspicion` unless a table in which no client stops is safe. Returns the largest
    backlog of any counter."""
    if (schedule.ops.sort == MESSAGE).any():
        raise Suspicion("the FIFO rules need a round that runs by itself, and modest start values")
    schedule.progress("checking buffers")
    _prove_races(schedule)
    if schedule.ops.lag.max() > LONGEST_LAG * schedule.flat.period:
        raise Suspicion(f"a lag is longer than {LONGEST_LAG:,} rounds")
    schedule.progress("checking counter widths")
    counters, largest = schedule.counters, 0
    for mark, allowed in enumerate(allowed_backlogs(schedule)):
        op, tally = int(counters.mark_op[mark]), counters.mark_tally[mark]
        state = run_without(schedule, 4 * op + DONE).state
        backlog = int(state.counts[schedule.ops.counter[op]] - state.taken[tally])
        if backlog > allowed:
            suspect_pile_up(schedule, mark)
        largest = max(largest, backlog)
    return largest


def certify_by_runs(schedule: Schedule, digest: str) -> Certificate | None:
    """The certificate of a table that `prove_by_runs` has proved, if it can have one: its facts
    are those of runs, and its order is a run in which every client gets through the first round."""
    run, size = GreedyRun(schedule), schedule.size

    def is_through() -> bool:
        return bool((run.state.position >= size)[schedule.active].all())

    try:
        for _ in range(LONGEST_LAG):  # skipping through a cycle would use up all of its credits
            if is_through():
                break
            run.one_more_round()
        run.settle(until=is_through)
        turns = sum(len(stamps) * times for stamps, times in run.stretches)
        if not is_through() or turns > SPARE_TURNS + 4 * size:
            return None
        stamps = np.concatenate([stretch.stamps for stretch in run.stretches])
        order = stamps[stamps < size].astype(np.int32)
        counting = Counting(schedule, np.argsort(order).astype(np.int32))
        counting.tight[:] = False
        argument = Argument(counting, order)
    except (TooLarge, Unsettled, Suspicion):
        return None
    if not argument.certifiable:
        return None
    clients = [np.tile(schedule.ops.client[it % size], times) for it, times in run.stretches]
    return folded(
        np.concatenate(clients), 1, np.zeros((0, 2), np.int64), argument.certificate(digest)
    )


def _prove_races(schedule: Schedule) -> None:
    size = schedule.size

    @cache
    def stuck_at(event: int, round_: int) -> Array:
        return run_without(schedule, event, round_).state.position

    for batch in races(schedule, LONGEST_LAG, all_pairs=True):
        for event, deadline, rival, loser in np.stack(batch, axis=1).tolist():
            first = max(0, -(deadline // size))  # the round from which the deadline exists
            # A read of an earlier round has to precede the very first instance of a write.
            for round_ in range(0 if rival >= 0 else first, first + 1):
                due = deadline + (first - round_) * size
                if stuck_at(event, round_)[schedule.client_at(due)] < due + round_ * size:
                    continue
                if not lands_behind(schedule, event, due, rival):
                    race = Races._make(np.array([[event], [due], [rival], [loser]]))
                    raise LostRace(schedule, race)
