"""The static prover, from a table's arrays to a proof or a suspicion."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.backlogs import gate_increments, prove_backlogs
from tallyproof.prover.buffers import prove_buffers
from tallyproof.prover.by_runs import prove_by_runs
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.counting import Counting
from tallyproof.prover.fifos import find_pops, prove_fifos
from tallyproof.prover.gates import NO_GATE, Gates
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.paces import Unrolled, find_paces, surplus_races
from tallyproof.prover.runs import GreedyRun, Unsettled
from tallyproof.prover.schedule import Schedule
from tallyproof.prover.search import Search
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.flat import Flat

FIRST_PATIENCE = 4  # failed searches, before looking for the damage that they suggest


@dataclass(frozen=True)
class Witness:
    """The sections of a certificate. docs/certificate.md gives their columns."""

    order: Array
    gates: Array
    post_gates: Array
    facts: Array
    hubs: Array


@dataclass(frozen=True)
class Proof:
    counter_backlog: int  # no counter ever holds more counts that a waiter has not taken
    fifo_backlog: int  # any depth from here up is enough
    witness: Witness | None
    uncertified_because: str = ""


def prove(schedule: Schedule, witness: bool) -> Proof:
    """Show the table safe, or raise `Suspicion`."""
    try:
        return _prove(schedule, witness)
    except TooLarge:
        raise Suspicion("its counts are too large for 64-bit arithmetic") from None
    except Unsettled:
        raise Suspicion("a run of it neither stops nor repeats soon enough") from None


def _prove(schedule: Schedule, witness: bool) -> Proof:
    schedule.progress("running one round")
    run = GreedyRun(schedule)
    if run.has_overflowed():
        raise Suspicion("a counter starts above its capacity", [[]])
    in_step = run.first_round_in_step()
    if not schedule.balanced:
        return _prove_unrolled(run)
    if not in_step:
        find_paces(run)
        reason = "its first round completes only with counts of later rounds"
        return Proof(prove_by_runs(schedule), 1, None, reason)
    order, rank = run.order_and_rank()
    del run
    try:
        counting, patience = Counting(schedule, rank), FIRST_PATIENCE
    except TooLarge:
        return Proof(prove_by_runs(schedule), 1, None, "its start values are too large for one")
    search = Search(schedule, order, rank, counting.base_facts())
    while True:
        schedule.progress("checking that counters are tight")
        gates, loose = gate_increments(search, counting, patience)
        if len(loose):
            counting.assumed[loose] = False
            del gates, search
            search, patience = Search(schedule, order, rank, counting.base_facts()), 8 * patience
        schedule.progress("checking buffers")
        holdback = Holdback(search)
        find_pops(search, holdback)
        certified = prove_buffers(search, holdback)
        if not len(loose):  # only now is every edge that was used known to hold
            break
    schedule.progress("checking counter widths and FIFOs")
    counter_backlog = prove_backlogs(gates, counting, holdback)
    post_gates, posts, fifo_backlog = prove_fifos(search, holdback)
    if not certified:
        reason = "a packet overwrites the very buffer that it fetches from"
        return Proof(counter_backlog, fifo_backlog, None, reason)
    sections = _sections(search, gates, counting.increment, post_gates, posts) if witness else None
    return Proof(counter_backlog, fifo_backlog, sections)


def _prove_unrolled(run: GreedyRun) -> Proof:
    schedule = run.schedule
    try:
        unrolled = Unrolled(schedule.flat.table, find_paces(run))
    except Suspicion as suspicion:
        traces = chain(surplus_races(schedule), suspicion.traces)
        raise Suspicion(str(suspicion), traces) from None
    try:
        proof = _prove(Schedule(Flat(unrolled.table), schedule.deadline, schedule.progress), False)
    except Suspicion as suspicion:
        reason = f"unrolled to a common round, {suspicion}"
        raise Suspicion(reason, map(unrolled.original, suspicion.traces)) from None
    reason = "the clients keep different paces"
    return Proof(proof.counter_backlog, proof.fifo_backlog, None, reason)


def _sections(
    search: Search, gates: Gates, increments: Array, post_gates: Gates, posts: Array
) -> Witness:
    def gate_rows(names: Array, found: Gates) -> Array:
        rows = np.flatnonzero(found.gate > NO_GATE)
        rows = rows[np.argsort(names[rows], kind="stable")]
        return np.stack([names[rows], *found.decode(rows, found.gate[rows])], axis=1)

    event, _, target, rule, first, second = (c[: search.facts.used[0]] for c in search.facts[:-1])
    shift, op = np.divmod(target, search.schedule.size)
    return Witness(
        order=search.graph.order[:, None],
        gates=gate_rows(increments, gates),
        post_gates=gate_rows(posts, post_gates),
        facts=np.stack([event, op, shift, rule, first, second], axis=1),
        hubs=np.array(search.hub_clients, np.int64)[:, None],
    )
