"""The exact test: hold one event back, and see how far everything else can get."""

from functools import partial
from operator import floordiv
from typing import NamedTuple, NoReturn

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.flags import Edges
from tallyproof.prover.moves import Script
from tallyproof.prover.runs import TESTING, Cycle, GreedyRun, Stretch
from tallyproof.prover.schedule import DONE, NEVER, Schedule
from tallyproof.prover.search import Search
from tallyproof.prover.search_loops import AWAITED, COUNT, QUIET
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Repeat
from tallyproof.table.flat import MESSAGE


class Standstill(NamedTuple):
    """Where the clients end up without an event."""

    stuck_at: Array  # by client: the first stamp that follows the event, or NEVER
    facts: Array  # by client: the fact that says so


class Holdback:
    def __init__(self, search: Search, edges: Edges) -> None:
        self.search, self.edges = search, edges
        self._known: dict[int, Standstill] = {}

    def without(self, event: int) -> Standstill:
        if event not in self._known:
            run = run_without(self.search.schedule, event, 0, self.edges)
            self._known[event] = self._record(event, run)
        return self._known[event]

    def precedes(self, event: int, stamp: int) -> bool:
        """If it does not, the run need not be finished: down a pipeline, that takes many rounds."""
        if event not in self._known:
            run = run_without(self.search.schedule, event, 0, self.edges, stamp)
            if run.has_done(stamp):
                return False
            self._known[event] = self._record(event, run)
        return bool(self._known[event].stuck_at[self.search.schedule.client_at(stamp)] < stamp)

    def _record(self, event: int, run: GreedyRun) -> Standstill:
        schedule = self.search.schedule
        stuck_at = run.state.position
        waiting = np.flatnonzero(schedule.active & (stuck_at < run.stop))
        facts = np.full(len(stuck_at), -1, np.int32)
        events = np.full(len(waiting), event)
        op = stuck_at[waiting] % schedule.size
        rule = np.select(
            [schedule.ops.awaits[op], schedule.ops.quiets[op]], [AWAITED, QUIET], COUNT
        )
        facts[waiting] = self.search.add_facts(events, stuck_at[waiting], rule, -1)
        return Standstill(stuck_at, facts)


def run_without(
    schedule: Schedule, event: int, round_: int = 0, edges: Edges = TESTING, goal: int | None = None
) -> GreedyRun:
    """The run that lacks one event, until it has done `goal` or is finished. Clients that never
    stop are left at NEVER."""
    ops, run, (index, tag) = schedule.ops, GreedyRun(schedule, edges), divmod(event, 4)
    run.hold(event, round_)
    if tag == DONE and ops.injects[index] and ops.sort[index] != MESSAGE:
        # All but its last packet can be out.
        for copy in range(ops.first_copy[index], ops.first_copy[index + 1]):
            for counter in (schedule.copies.counter[copy], ops.done[index]):
                if counter >= 0:
                    run.state.counts[counter] += ops.amount[index] - 1
    if cycle := run.settle(None if goal is None else partial(run.has_done, goal)):
        if cycle.growth.any():
            suspect_runaway(*_with_lanes_open(run, cycle))
        run.state.position[cycle.rounds > 0] = NEVER
    return run


def _with_lanes_open(held: GreedyRun, cycle: Cycle) -> tuple[GreedyRun, Cycle]:
    """A runaway that stops the same clients with no packet held back. A lane that fills up makes
    each pass of a loop differ, and then its replay cannot be skipped through."""
    if (held.withheld.blocked_from < NEVER).any():
        run = GreedyRun(held.schedule, held.edges)
        run.stop = np.where(cycle.rounds > 0, NEVER, held.state.position)
        if (plain := run.settle()) and plain.growth.any():
            return run, plain
    return held, cycle


def suspect_runaway(run: GreedyRun, cycle: Cycle) -> NoReturn:
    """Some clients can go round for ever, and each time leave more counts unclaimed."""
    script = Script(run)
    flat, growing = run.schedule.flat, np.flatnonzero(cycle.growth > 0)
    capacities = (flat.table.capacity(flat.counter_name(k)) for k in flat.tallies.counter[growing])
    times = min(map(floordiv, capacities, cycle.growth[growing].tolist()), default=0) + 1
    loop = Repeat(times, script.moves([Stretch(cycle.stamps)]))
    raise Suspicion("a counter grows without bound", [[*script.moves(run.stretches), loop]])
