"""Runs that try to leave a FIFO full for good: full bursts, while its owner is not polling."""

from collections.abc import Iterator

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.gates import NO_GATE, Gates
from tallyproof.prover.moves import Script
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import ARRIVED, DONE, Schedule
from tallyproof.table.events import Move
from tallyproof.table.flat import MESSAGE

OPS_TRIED = 4
MAX_ROUNDS = 5_000  # that a trace spends on filling a FIFO


def jams(gates: Gates, posts: Array, popped: Array, overfull: Array) -> Iterator[list[Move]]:
    """Stop the owner at one of the `overfull` operations, and send it all that can be sent."""
    schedule = gates.search.schedule
    owner = schedule.client_at(overfull[0])
    rows = np.flatnonzero(gates.group == owner)
    known = popped[rows] > NO_GATE
    last_exposed, shift = gates.decode(rows, np.where(known, popped[rows], 0))
    for round_ in range(2):
        for op in overfull[:OPS_TRIED].tolist():
            unpopped = np.where(known, round_ + shift + (last_exposed < op), 0)
            for late in _awaited(schedule, op):
                run = GreedyRun(schedule)
                run.hold(4 * op + DONE, round_)
                if late >= 0:
                    run.hold(4 * late + ARRIVED, round_)
                yield from _flood(
                    run, posts[rows], np.maximum(unpopped, 0), round_ * schedule.size + op
                )


def _awaited(schedule: Schedule, op: int) -> list[int]:
    """Copies that might be held back to keep an operation blocked; -1 is none."""
    if not schedule.ops.waits[op]:
        return [-1]
    copies = np.flatnonzero(schedule.copies.counter == schedule.ops.counter[op])
    in_step = copies[schedule.ops.step[schedule.copies.op[copies]] == schedule.ops.step[op]]
    return [-1, *dict.fromkeys([*in_step[:1].tolist(), *copies[-1:].tolist()])]


def _flood(run: GreedyRun, posts: Array, first_round: Array, stop: int) -> Iterator[list[Move]]:
    schedule = run.schedule
    for copy, round_ in zip(posts.tolist(), first_round.tolist(), strict=True):
        run.block_lane(copy, round_)
    if schedule.before(stop) >= 0 and not run.reach(schedule.before(stop)):
        return
    run.settle()
    messages = _bursts(run, posts, first_round)
    script = Script(run, messages)
    owner = schedule.flat.names[schedule.client_at(stop)]
    moves = script.moves(run.trimmed([schedule.before(stop), *messages]))
    if schedule.ops.sort[stop % schedule.size] == MESSAGE:
        moves.append(script.event("choose", stop))
    room = _room(schedule, schedule.client_at(stop))
    for stamp, count in messages.items():
        if room:
            moves.append(script.event("enqueue", stamp, owner, min(count, room)))
            room -= min(count, room)
    yield moves


def endless_posting(schedule: Schedule, posts: Array) -> Iterator[list[Move]]:
    """Fill the FIFO of a client that never pops."""
    run = GreedyRun(schedule)
    needed = _room(schedule, schedule.copies.to[posts[0]])
    rounds = needed // int(schedule.ops.amount[schedule.copies.op[posts]].sum()) + 1
    if rounds <= MAX_ROUNDS:
        for _ in range(rounds):
            run.one_more_round()
        messages = _bursts(run, posts, np.zeros(len(posts), np.int64))
        yield Script(run, messages, enqueue_at_once=True).moves(run.trimmed(list(messages)))


def _room(schedule: Schedule, owner: int) -> int:
    return int(schedule.flat.depths[owner]) + (schedule.flat.table.backpressure == "network")


def _bursts(run: GreedyRun, posts: Array, first_round: Array) -> dict[int, int]:
    """The run's first posts, from `first_round` on, with one message more than the FIFO's depth."""
    schedule = run.schedule
    counts_from = np.full(schedule.size, np.iinfo(np.int64).max)
    counts_from[schedule.copies.op[posts]] = first_round
    wanted = int(schedule.flat.depths[schedule.copies.to[posts[0]]]) + 1
    messages = {}
    for stamps, _ in run.stretches:
        for stamp in stamps[
            counts_from[stamps % schedule.size] <= stamps // schedule.size
        ].tolist():
            messages[stamp] = min(wanted, int(schedule.ops.amount[stamp % schedule.size]))
            wanted -= messages[stamp]
            if not wanted:
                return messages
    return messages
