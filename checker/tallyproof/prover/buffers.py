"""Shows that no buffer is read early, overwritten or written out of order, or finds how it is."""

from collections.abc import Iterator

import numpy as np

from tallyproof.prover.accesses import Races, races
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.moves import Script
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import DONE, FETCHED, POPPED, Schedule
from tallyproof.prover.search import Search
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Move

ROUNDS_TRIED = 6  # the first rounds differ: a lagging read expects no data yet


class LostRace(Suspicion):
    """The one `race` is not shown to be won."""

    def __init__(self, schedule: Schedule, race: Races) -> None:
        first = schedule.flat.describe(int(schedule.op_of(race.event)[0]))
        second = schedule.flat.describe(race.deadline[0] % schedule.size)
        reason = f"{first} is not shown to complete before {second}"
        super().__init__(reason, lost_races(schedule, race, 0))
        self.race = race


def prove_buffers(search: Search, holdback: Holdback) -> bool:
    """Raises `Suspicion` unless every race is won. Says whether the facts alone show it."""
    schedule, certified = search.schedule, True
    for batch in races(schedule):
        for row in unshown(search, holdback, batch):
            event, deadline, rival = (int(column[row]) for column in batch[:3])
            if lands_behind(schedule, event, deadline, rival):
                # The verified checker knows of lanes, but not that a packet follows its own fetch.
                certified &= deadline != int(schedule.copies.op[event >> 2])
                continue
            raise LostRace(schedule, batch.select(np.array([row])))
    return certified


def unshown(search: Search, holdback: Holdback, batch: Races) -> Iterator[int]:
    """The rows whose event can come after their deadline has begun."""
    for row in search.failures(batch.event, batch.deadline) if len(batch.event) else ():
        if not _precedes_exactly(search, holdback, int(batch.event[row]), int(batch.deadline[row])):
            yield row


def _precedes_exactly(search: Search, holdback: Holdback, event: int, deadline: int) -> bool:
    schedule = search.schedule
    client = schedule.client_at(deadline)
    if event & 3 != POPPED:
        return deadline >= 0 and holdback.precedes(event, deadline)
    drained = int(search.graph.popped[event >> 2])
    if drained < 0:
        return False
    round_, drain = divmod(int(search.facts.target[drained]), schedule.size)
    standstill = holdback.without(4 * drain + DONE)
    if standstill.stuck_at[client] >= deadline - round_ * schedule.size:
        return False
    if standstill.facts[client] >= 0:
        search.add_chain(drained, int(standstill.facts[client]))
    return True


def lands_behind(schedule: Schedule, event: int, deadline: int, rival: int) -> bool:
    """Whether a write that can be issued before a fetch still cannot land before it."""
    if event & 3 != FETCHED or rival < 0 or rival & 3 == DONE:
        return False
    round_ = deadline // schedule.size
    if (round_, rival >> 2) == (0, event >> 2):
        return bool(schedule.ops.amount[deadline] == 1)
    return bool(schedule.stays_behind(*np.array([[event], [rival], [round_]]))[0])


def lost_races(schedule: Schedule, batch: Races, row: int) -> Iterator[list[Move]]:
    """Runs in which the event of one race is held back until its deadline has passed."""
    event, deadline, rival, loser = (int(column[row]) for column in batch)
    size, tag = schedule.size, event & 3
    origin = int(schedule.op_of(batch.event[[row]])[0])
    earliest = max(0, -(deadline // size))
    for round_ in range(earliest, earliest + ROUNDS_TRIED):
        for in_fifo in (False, True) if tag == POPPED else (False,):
            run, shift = GreedyRun(schedule), round_ * size
            script = Script(run, enqueue_at_once=in_fifo or tag != POPPED)
            if in_fifo:
                script.lazy_client = int(schedule.copies.to[event >> 2])
            else:
                run.hold(event, round_)
            if tag == POPPED:
                script.messages[origin + shift] = 1
            if rival >= 0 and rival & 3 == POPPED:
                script.messages[deadline + shift] = 1
            if not run.reach(deadline + shift):
                continue
            goals = [deadline + shift]
            if rival >= 0:
                run.release_clients()
                run.reach(loser + shift)
                goals.append(loser + shift)
            yield script.moves(run.trimmed(goals))
        # An await may hold in the first round and pass on an old value later.
        if schedule.large and not (run.has_done(deadline + shift) or schedule.ops.awaits.any()):
            return
