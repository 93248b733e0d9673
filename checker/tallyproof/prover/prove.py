"""The static prover, from a table's arrays to a proof or a suspicion."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.awaits import Awaits
from tallyproof.prover.backlogs import gate_increments, prove_backlogs
from tallyproof.prover.buffers import prove_buffers
from tallyproof.prover.by_runs import prove_by_runs
from tallyproof.prover.certificate import Certificate
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.counting import Counting
from tallyproof.prover.fifos import find_pops, prove_fifos
from tallyproof.prover.flags import Edges
from tallyproof.prover.gates import NO_GATE, Gates
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.moves import Script
from tallyproof.prover.paces import Unrolled, find_paces, surplus_races
from tallyproof.prover.runs import GreedyRun, Unsettled
from tallyproof.prover.schedule import Schedule
from tallyproof.prover.search import Search
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.events import Move
from tallyproof.table.flat import Flat

FIRST_PATIENCE = 4  # failed searches, before looking for the damage that they suggest


@dataclass(frozen=True)
class Proof:
    counter_backlog: int  # no counter ever holds more counts that a waiter has not taken
    fifo_backlog: int  # any depth from here up is enough
    certificate: Certificate | None
    uncertified_because: str = ""
    backlogs: Array | None = None  # the same bound, by mark
    edges: Edges | None = None  # the stores that awaits are shown to wait for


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
        reason = "its first round completes only with counts of later rounds"
        return Proof(prove_by_runs(schedule), 1, None, reason)
    order, rank = run.order_and_rank()
    del run
    try:
        counting, patience = Counting(schedule, rank), FIRST_PATIENCE
    except TooLarge:
        if schedule.ops.awaits.any():
            raise
        return Proof(prove_by_runs(schedule), 1, None, "its start values are too large for one")
    awaits = Awaits(schedule, rank)

    def graph() -> tuple[Search, Holdback]:
        search = Search(schedule, order, rank, counting.base_facts().joined(awaits.base_facts()))
        return search, Holdback(search, awaits.edges())

    search, holdback = graph()
    while True:
        schedule.progress("checking that counters are tight")
        gates, loose = gate_increments(search, counting, patience)
        if refuted := loose or awaits.drop_unsure(search, holdback, patience):
            del gates, search, holdback
            (search, holdback), patience = graph(), 8 * patience
        schedule.progress("checking buffers")
        find_pops(search, holdback)
        certified = prove_buffers(search, holdback)
        awaits.prove(search, holdback)
        if not refuted:  # only now is every edge that was used known to hold
            break
    schedule.progress("checking counter widths and FIFOs")
    backlogs = prove_backlogs(gates, counting, holdback)
    post_gates, posts, fifo_backlog = prove_fifos(search, holdback)
    proof = Proof(int(backlogs.max(initial=0)), fifo_backlog, None, "", backlogs, holdback.edges)
    if not certified:
        reason = "a packet overwrites the very buffer that it fetches from"
        return replace(proof, uncertified_because=reason)
    if digest is None:
        return proof
    certificate = _certificate(digest, gates, counting.increment, post_gates, posts)
    if schedule.flat.table.format > 1:
        certificate = certificate._replace(awaits=awaits.rows())
    return replace(proof, certificate=certificate)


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


def _certificate(
    digest: str, gates: Gates, increments: Array, post_gates: Gates, posts: Array
) -> Certificate:
    def gate_rows(names: Array, found: Gates) -> Array:
        rows = np.flatnonzero(found.gate > NO_GATE)
        rows = rows[np.argsort(names[rows], kind="stable")]
        return np.stack([names[rows], *found.decode(rows, found.gate[rows])], axis=1)

    search = gates.search
    event, _, target, rule, first, second = (c[: search.facts.used[0]] for c in search.facts[:-1])
    shift, op = np.divmod(target, search.schedule.size)
    return Certificate(
        digest=digest,
        order=search.graph.order[:, None],
        gates=gate_rows(increments, gates),
        post_gates=gate_rows(posts, post_gates),
        facts=np.stack([event, op, shift, rule, first, second], axis=1),
        hubs=np.array(search.hub_clients, np.int64)[:, None],
    )
