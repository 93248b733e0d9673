"""The order of time in which the review draws a round: one execution, with all clients in step."""

from collections import defaultdict

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import NEVER, Schedule
from tallyproof.table.flat import Flat

MOST_STEPS = 16  # that differ
MOST_TICKS = 4_000  # after these, the rest runs one client at a time
MOST_ROUNDS = 8  # that others may run ahead, for a client that needs their later counts


def kinds_of_step(flat: Flat) -> list[list[int]]:
    """The steps of the round, with those together in which every client does the same."""
    alike = defaultdict(list)
    programs = [client.steps for client in flat.table.clients.values() if client.active]
    for phase in range(flat.period):
        alike[tuple(id(steps[phase]) for steps in programs)].append(phase)
    return list(alike.values())[:MOST_STEPS]


def ticks(schedule: Schedule) -> Array:
    """When each operation of the first round is done, or NEVER. In turn, all clients run up to
    their next wait, and all pass the waits that they can. So like nodes get like orders."""
    run, size = GreedyRun(schedule), schedule.size
    waits = schedule.ops.waits | schedule.ops.awaits
    changes = np.flatnonzero(np.diff(2 * schedule.ops.client + waits, append=-1)) + 1
    alike = changes[np.searchsorted(changes, np.arange(size), "right")] - np.arange(size)
    done, tick, rounds, idle = np.full(size, NEVER), 0, 1, 0
    while rounds <= MOST_ROUNDS and (run.state.position[schedule.active] < size).any():
        position, in_step = run.state.position, tick < MOST_TICKS
        op = position % size
        ahead = alike[op] * (waits[op] == tick % 2) if in_step else size
        ran = run.advance(np.minimum(position + ahead, rounds * size))
        if ran:
            stamps = run.stretches.pop().stamps
            stamps = stamps[stamps < size]
            done[stamps] = tick if in_step else tick + np.arange(len(stamps))
        tick += 1 if in_step else ran
        idle = 0 if ran else idle + 1
        if idle == 2:
            rounds, idle = rounds + 1, 0
    return done
