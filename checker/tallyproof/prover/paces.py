"""Tables in which one round of every client does not bring the counters back to their start."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from tallyproof.base.arrays import Array, number_keys
from tallyproof.prover.accesses import races
from tallyproof.prover.buffers import lost_races
from tallyproof.prover.holdback import suspect_runaway
from tallyproof.prover.moves import Script
from tallyproof.prover.runs import GreedyRun, Stretch
from tallyproof.prover.schedule import ARRIVED, Schedule
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table import Client, Op, Table
from tallyproof.table.edit import edit_clients
from tallyproof.table.effects import effects
from tallyproof.table.events import Event, Move, Repeat
from tallyproof.table.flat import ACCUMULATING

SURPLUS_PACKETS_TRIED = 24
MAX_UNROLLED_STEPS = 5_000_000  # over all clients
DRIFT_CYCLES = 10_000


def surplus_races(schedule: Schedule) -> Iterator[list[Move]]:
    """Where a wait asks for less than is sent, one packet can be late. That is the likeliest
    first failure, and far sooner than the counter's overflow."""
    counters, copies, waited = schedule.counters, schedule.copies, schedule.tallies.counter
    surplus = waited[counters.raised[waited] > counters.consumed]
    if not len(surplus):
        return
    batch = next(races(schedule))
    batch = batch.select(np.flatnonzero((batch.event & 3 == ARRIVED) & (batch.rival < 0)))
    batch = batch.select(np.flatnonzero(np.isin(copies.counter[batch.event >> 2], surplus)))
    _, rows = np.unique(batch.deadline, return_index=True)
    rows = rows[np.argsort(schedule.ops.step[batch.deadline[rows] % schedule.size], kind="stable")]
    for row in rows[:SURPLUS_PACKETS_TRIED]:
        yield from lost_races(schedule, batch, row)


def find_paces(run: GreedyRun) -> Array:
    """How many rounds each client does before the counters come back. Raises `Suspicion` if
    instead some client stops, or some counter grows."""
    schedule, script = run.schedule, Script(run)
    cycle = run.settle(until=run.has_overflowed)
    if cycle is None or not cycle.rounds[schedule.active].all():
        raise Suspicion(
            "some clients stop, or a counter overflows", _standstills(run, cycle is None)
        )
    if cycle.growth.any():
        suspect_runaway(run, cycle)
    if _shares_buffers_across_paces(schedule, cycle.rounds):
        loop = Repeat(DRIFT_CYCLES, script.moves([Stretch(cycle.stamps)]))
        reason = "clients that keep different paces share a buffer"
        raise Suspicion(reason, [[*script.moves(run.stretches), loop]])
    return cycle.rounds


def _standstills(run: GreedyRun, complete: bool) -> Iterator[list[Move]]:
    """The run so far; a client that only seemed stuck is being fed, so then a counter grows."""
    yield Script(run).moves(run.stretches)
    if not complete and (cycle := run.settle()) and cycle.growth.any():
        try:
            suspect_runaway(run, cycle)
        except Suspicion as runaway:
            yield from runaway.traces


def _shares_buffers_across_paces(schedule: Schedule, paces: Array) -> bool:
    ops, (writer, written) = schedule.ops, schedule.flat.writes()
    reader = np.flatnonzero(ops.read >= 0)
    op, buffer = np.concatenate([reader, writer]), np.concatenate([ops.read[reader], written])
    replaced = written[ops.sort[writer] != ACCUMULATING]
    order_matters = np.isin(buffer, ops.read) | np.isin(buffer, replaced)
    _, pace = number_keys(paces[ops.client[op]])
    pairs = np.unique(np.stack([buffer, pace])[:, order_matters], axis=1)
    return len(np.unique(pairs[0])) < len(pairs[0])


class Unrolled:
    """The same executions with one common round. A slow client's steps are spread out, so that
    labels keep their order among the clients of one pace."""

    def __init__(self, table: Table, paces: Array) -> None:
        pace_of = {name: int(pace) for name, pace in zip(table.clients, paces, strict=True) if pace}
        common = math.lcm(*pace_of.values())
        if common * table.period * len(pace_of) > MAX_UNROLLED_STEPS:
            raise Suspicion("the clients' paces differ, and their common round is too long")
        self.stretch = {name: common // pace for name, pace in pace_of.items()}

        def spread(name: str, client: Client) -> Client:
            stretch, steps = self.stretch[name], list[list[Op]]()
            for step in client.steps:
                ops = (effects(op, name) for op in step)
                steps.append([replace(e.op, lag=e.lag * stretch) if e.lag else e.op for e in ops])
                steps += [[]] * (stretch - 1)
            return replace(client, steps=steps * pace_of[name])

        self.table = edit_clients(table, lambda name, c: spread(name, c) if name in pace_of else c)

    def original(self, moves: list[Move]) -> list[Move]:
        """A trace of the unrolled table, as one of the table that it came from."""
        return [
            replace(move, step=move.step // self.stretch[move.client])
            if isinstance(move, Event)
            else Repeat(move.times, self.original(move.body))
            if isinstance(move, Repeat)
            else move
            for move in moves
        ]
