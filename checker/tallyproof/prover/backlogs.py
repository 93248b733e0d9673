"""Checks that the assumed counters are tight, and that none overflows or loses a count."""

from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.counting import Counting
from tallyproof.prover.gates import NO_GATE, Gates
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.moves import Script
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import DONE, NEVER, Schedule
from tallyproof.prover.search import NEARBY, Search
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Move


def gate_increments(search: Search, counting: Counting, patience: int) -> tuple[Gates, bool]:
    """The gates that the guess calls for, and whether some wait turned out not to be tight. The
    search stops at `patience` failures."""
    counters = search.schedule.counters
    gates = Gates(search, counters.first_mark, counters.mark_op, counting.tally, counting.op)
    rows, cuts, _ = counting.cuts()
    wanted = counting.gate.copy()
    wanted[rows] = cuts
    possible = np.flatnonzero(wanted < gates.marks)
    gates.attempt(possible, wanted[possible], effort=0)
    rows = rows[counting.decisive[rows] | ~counting.together[counting.counter[rows]]]
    shown = rows[gates.gate[rows] > NO_GATE]
    rows, hopeless = rows[~np.isin(counting.source[rows], counting.source[shown])], list[int]()
    while len(rows):  # of an increment's decisive gates, try one at a time
        first = np.diff(counting.source[rows], prepend=-1) != 0
        tried, untried = rows[first], rows[~first]
        has_another = np.isin(counting.source[tried], counting.source[untried])
        failed = []
        for row in search.failures(*gates.queries(tried, wanted[tried])):
            failed.append(row)
            hopeless += [] if has_another[row] else [tried[row]]
            if len(hopeless) == patience:
                break
        if len(hopeless) == patience:
            break
        shown = np.delete(tried, failed)
        gates.gate[shown] = wanted[shown]
        rows = untried[np.isin(counting.source[untried], counting.source[tried[failed]])]
    counting.refute(np.array(hopeless, np.int64), wanted[hopeless])
    return gates, bool(hopeless)


def prove_backlogs(gates: Gates, counting: Counting, holdback: Holdback) -> Array:
    """Raises `Suspicion` unless every counter stays in range. Returns a bound on the backlog that
    each mark finds."""
    schedule = gates.search.schedule
    counters, ops = schedule.counters, schedule.ops
    rows = np.flatnonzero((gates.gate == NO_GATE) & (counting.gate < gates.marks))
    gates.attempt(rows, counting.gate[rows])
    rows = np.flatnonzero(gates.gate == NO_GATE)
    gates.find_any(rows, counting.gate[rows], holdback)

    allowed = allowed_backlogs(schedule)
    credit = schedule.flat.starts[ops.counter[counters.mark_op]]
    credit -= counters.mark_threshold - ops.amount[counters.mark_op]
    backlog = credit + gates.issued_before(gates.gate)
    if (backlog > allowed).any():
        tallies = counters.mark_tally[backlog > allowed]
        doubtful = np.isin(gates.group, tallies) & (gates.gate < counting.gate)
        gates.improve(np.flatnonzero(doubtful), 100 * NEARBY)
        backlog = credit + gates.issued_before(gates.gate)
    while len(marks := np.flatnonzero(backlog > allowed)):
        mark = marks[np.argmin(gates.search.graph.rank[counters.mark_op[marks]])]
        gates.make_exact(counters.mark_tally[mark], holdback)
        backlog = credit + gates.issued_before(gates.gate)
        if backlog[mark] > allowed[mark]:
            suspect_pile_up(schedule, mark)
    gates.search.call_tight(counting.tight_anyway(gates.gate))
    return np.asarray(backlog)


def allowed_backlogs(schedule: Schedule) -> Array:
    """By mark: the most counts that it may find."""
    ops, op = schedule.ops, schedule.counters.mark_op
    return np.where(ops.resets[op], 0, schedule.flat.capacities[ops.counter[op]])


def suspect_pile_up(schedule: Schedule, mark: int) -> NoReturn:
    place = schedule.flat.describe(schedule.counters.mark_op[mark])
    raise Suspicion(f"too many counts can arrive before {place}", _pile_up(schedule, mark))


def _pile_up(schedule: Schedule, mark: int) -> Iterator[list[Move]]:
    """The run in which a wait or a reset is held back while its counter fills."""
    counters, op = schedule.counters, int(schedule.counters.mark_op[mark])
    counter, is_reset = int(schedule.ops.counter[op]), schedule.ops.resets[op]
    too_many = int(counters.mark_threshold[mark] - schedule.ops.amount[op]) + 1
    too_many += 0 if is_reset else schedule.flat.table.capacity(schedule.flat.counter_name(counter))
    run = GreedyRun(schedule)
    run.hold(4 * op + DONE)
    run.settle(until=lambda: int(run.state.counts[counter]) >= too_many)
    if is_reset:
        run.release_clients()
        run.reach(op)
    goal = op if is_reset else schedule.before(op)
    yield Script(run).moves(run.trimmed([goal], {counter: min(too_many, NEVER)}))
