"""The static prover, from a table's arrays to a proof or a suspicion."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.argument import Argument
from tallyproof.prover.by_runs import certify_by_runs, prove_by_runs
from tallyproof.prover.certificate import Certificate
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.counting import Counting
from tallyproof.prover.flags import Edges
from tallyproof.prover.moves import Script
from tallyproof.prover.paces import Unrolled, find_paces, surplus_races
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import Schedule, Unsettled
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Move
from tallyproof.table.flat import Flat


@dataclass(frozen=True)
class Proof:
    counter_backlog: int  # no counter ever holds more counts that a waiter has not taken
    fifo_backlog: int  # any depth from here up is enough
    certificate: Certificate | None
    uncertified_because: str = ""
    backlogs: Array | None = None  # the same bound, by mark
    edges: Edges | None = None  # the stores that awaits are shown to wait for
    laps: int = 1  # of its core, if it is by strands


def prove(schedule: Schedule, digest: str | None) -> Proof:
    """Show the table safe, or raise `Suspicion`. Given its `digest`, make a certificate too."""
    try:
        return _prove(schedule, digest)
    except TooLarge:
        raise Suspicion("its counts are too large for 64-bit arithmetic") from None
    except Unsettled:
        raise Suspicion("a run of it neither stops nor repeats soon enough") from None


def _prove(schedule: Schedule, digest: str | None) -> Proof:
    schedule.progress("running one round")
    run = GreedyRun(schedule)
    if run.has_overflowed():
        raise Suspicion("a counter starts above its capacity", [[]])
    in_step = run.first_round_in_step()
    if schedule.ops.awaits.any() and not (in_step and schedule.balanced):
        raise Suspicion(
            "the rules for flags need a round that runs by itself and restores the counters",
            _unsteady(run),
        )
    if not schedule.balanced:
        return _prove_unrolled(run, digest)
    if not in_step:
        find_paces(run)
        backlog = prove_by_runs(schedule)
        if digest is not None and (certificate := certify_by_runs(schedule, digest)):
            return Proof(backlog, 1, certificate)
        return Proof(
            backlog, 1, None, "it rests on one client being a whole round ahead of another"
        )
    order, rank = run.order_and_rank()
    del run
    try:
        counting = Counting(schedule, rank)
    except TooLarge:
        if schedule.ops.awaits.any():
            raise
        return Proof(prove_by_runs(schedule), 1, None, "its start values are too large for one")
    found = Argument(counting, order)
    del counting
    proof = Proof(found.counter_backlog, found.fifo_backlog, None, "", found.backlogs, found.edges)
    if not found.certifiable:
        reason = "a packet overwrites the very buffer that it fetches from"
        return replace(proof, uncertified_because=reason)
    return proof if digest is None else replace(proof, certificate=found.certificate(digest))


def _unsteady(run: GreedyRun) -> Iterator[list[Move]]:
    """Runs that may show what goes wrong where a round does not end as it began."""
    yield Script(run).moves(run.stretches)
    yield from surplus_races(run.schedule)
    try:
        find_paces(run)
    except Suspicion as suspicion:
        yield from suspicion.traces


def _prove_unrolled(run: GreedyRun, digest: str | None) -> Proof:
    schedule = run.schedule
    try:
        paces = find_paces(run)
        unrolled = Unrolled(schedule.flat.table, paces)
    except Suspicion as suspicion:
        traces = chain(surplus_races(schedule), suspicion.traces)
        raise Suspicion(str(suspicion), traces) from None
    try:
        proof = _prove(Schedule(Flat(unrolled.table), schedule.deadline, schedule.progress), digest)
    except Suspicion as suspicion:
        reason = f"unrolled to a common round, {suspicion}"
        raise Suspicion(reason, map(unrolled.original, suspicion.traces)) from None
    certificate = proof.certificate
    if certificate is not None:  # it has no awaits, as their rules need one pace
        certificate = certificate._replace(awaits=np.empty((0, 4), np.int64), paces=paces[:, None])
    return Proof(proof.counter_backlog, proof.fifo_backlog, certificate, proof.uncertified_because)
