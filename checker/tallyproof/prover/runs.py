"""Runs in which everything goes as far as it can, but for what is held back.

Without FIFOs no action disables another, so one such run decides whether an event can be outrun.
Here posts choose no message, which is always allowed. A store can disable an await, so a run that
proves something takes each await as a wait for one store.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover import run_loops
from tallyproof.prover.counters import require_small
from tallyproof.prover.flags import Edges
from tallyproof.prover.run_loops import State, Withheld
from tallyproof.prover.schedule import DONE, FETCHED, NEVER, Schedule, Unsettled

MAX_PASSES = 100_000
TESTING = Edges(np.zeros(0, np.int64), np.zeros(0, np.int64))  # awaits test their flags


class Stretch(NamedTuple):
    """Part of a run: the stamps of its operations, and how often it goes round."""

    stamps: Array
    times: int = 1


@dataclass(frozen=True)
class Cycle:
    """Passes that can repeat for ever."""

    stamps: Array  # of the next time round
    rounds: Array  # by client: how far it moves
    growth: Array  # by tally: how much its backlog grows


class _Checkpoint(NamedTuple):
    state: State  # whose slack counts from the checkpoint on
    stretches: int


class GreedyRun:
    def __init__(self, schedule: Schedule, edges: Edges = TESTING) -> None:
        self.schedule, self.edges, flat = schedule, edges, schedule.flat
        self._round = (
            flat.ops,
            flat.copies,
            flat.tallies,
            flat.first_op,
            schedule.counters,
            schedule.flags,
        )
        tallies = len(schedule.tallies.client)
        self.state = State(
            position=np.where(schedule.active, flat.first_op[:-1], 0).astype(np.int64),
            counts=flat.starts.copy(),
            taken=np.zeros(tallies, np.int64),
            values=schedule.flags.start.copy(),
            issued=np.zeros(len(schedule.flags.site_op), np.int64),
            slack=np.full(tallies, NEVER),
        )
        self.stop = np.where(schedule.active, NEVER, 0)  # by client: a stamp that it does not do
        self._quiet = np.full(len(self.stop), NEVER)  # by client: a quiet that never passes
        self.withheld = Withheld(-1, 0, False, np.full(len(schedule.copies.op), NEVER))
        self.stretches: list[Stretch] = []
        self._log = np.empty(schedule.size, np.int64)
        self._last_hold = -1  # the last round in which something begins to be held back

    def hold(self, event: int, round_: int = 0) -> None:
        """Keep one event from happening."""
        index, tag = divmod(int(event), 4)
        if tag == DONE:
            self.stop[self.schedule.client_at(index)] = round_ * self.schedule.size + index
        else:
            self.withheld = Withheld(index, round_, tag == FETCHED, self.withheld.blocked_from)
            self.block_lane(index, round_)
        self._last_hold = max(self._last_hold, round_)

    def block_lane(self, copy: int, round_: int) -> None:
        """Hold up the traffic behind an instance of `copy`, and the quiet that waits for it."""
        schedule, ops, op = self.schedule, self.schedule.ops, self.schedule.copies.op[copy]
        client, blocked_from = ops.client[op], self.withheld.blocked_from
        mates = np.arange(*ops.first_copy[schedule.flat.first_op[client : client + 2]])
        behind = schedule.follows_from(np.full(len(mates), copy), mates)
        blocked_from[mates] = np.minimum(
            blocked_from[mates], np.where(behind < NEVER, round_ + behind, NEVER)
        )
        if ops.quiets.any() and (quiet := schedule.next_quiet(np.array([copy]))[0]) < NEVER:
            self._quiet[client] = min(self._quiet[client], quiet + round_ * schedule.size)
        self._last_hold = max(self._last_hold, round_)

    def release_clients(self) -> None:
        self.stop[self.schedule.active] = NEVER

    def has_done(self, stamp: int) -> bool:
        return bool(self.state.position[self.schedule.client_at(stamp)] > stamp)

    def has_overflowed(self) -> bool:
        backlogs = self.state.counts[self.schedule.tallies.counter] - self.state.taken
        return bool((backlogs > self.schedule.flat.capacities[self.schedule.tallies.counter]).any())

    def advance(self, limit: Array) -> int:
        """One pass, in which no client goes further than a round. Returns how many ops ran."""
        advance = self.schedule.fast(run_loops.advance)
        limit = np.minimum(limit, np.minimum(self.stop, self._quiet))
        ran = advance(self._round, self.edges, self.withheld, self.state, limit, self._log)
        if ran:
            self.stretches.append(Stretch(self._log[:ran].copy()))
        return ran

    def first_round_in_step(self) -> bool:
        """Run round 0 a step at a time, and say whether everyone finished it."""
        flat = self.schedule.flat
        keys = flat.ops.client.astype(np.int64) * flat.period + flat.ops.step
        bases = np.arange(len(flat.names)) * flat.period
        ran = 0
        for step in np.flatnonzero(np.bincount(flat.ops.step)):
            ran += self.advance(np.searchsorted(keys, bases + step + 1))
        return ran == self.schedule.size

    def order(self) -> Array:
        """After the first round: its operations as they ran."""
        return np.concatenate([stretch.stamps for stretch in self.stretches], dtype=np.int32)

    def order_and_rank(self) -> tuple[Array, Array]:
        """That, and each operation's place in it."""
        order = self.order()
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        return order, rank

    def settle(self, until: Callable[[], bool] | None = None) -> Cycle | None:
        """Go on until nothing moves, `until` holds, or what moves is seen to go on for ever."""
        distant = self._checkpoint()
        for number in range(1, MAX_PASSES):
            recent = self._checkpoint()
            self.state.slack[:] = NEVER
            if (until is not None and until()) or not self.one_more_round():
                return None
            for checkpoint in (recent, distant):
                np.minimum(checkpoint.state.slack, self.state.slack, out=checkpoint.state.slack)
            if until is not None and until():
                return None
            for checkpoint in (recent, distant):
                cycle, times = self._cycle_since(checkpoint)
                if cycle is not None and times == NEVER:
                    return cycle
                # Skipping a short loop every time would hide the longer cycle that it is part of.
                if cycle is not None and times > number:
                    self._repeat(cycle, checkpoint, times)
                    distant = self._checkpoint()
                    break
            if number & (number - 1) == 0:  # Brent's doubling finds cycles of any length
                distant = self._checkpoint()
        raise Unsettled

    def reach(self, stamp: int) -> bool:
        """Go on until `stamp` is done, if it ever is."""
        cycle = self.settle(until=lambda: self.has_done(stamp))
        while cycle and not self.has_done(stamp):
            before = self.state.position.copy()
            self.one_more_round()
            client = self.schedule.client_at(stamp)
            if not cycle.rounds[client] and self.state.position[client] == before[client]:
                break
        return self.has_done(stamp)

    def one_more_round(self) -> int:
        self.schedule.spend(1)
        return self.advance(self.state.position + self.schedule.size)

    def _checkpoint(self) -> _Checkpoint:
        state = State._make(part.copy() for part in self.state)
        state.slack[:] = NEVER
        return _Checkpoint(state, len(self.stretches))

    def _cycle_since(self, checkpoint: _Checkpoint) -> tuple[Cycle | None, int]:
        """The passes since `checkpoint`, if they can be repeated as they are, and how often."""
        size, then, now = self.schedule.size, checkpoint.state, self.state
        rounds, rest = np.divmod(now.position - then.position, size)
        moved = rounds > 0
        if (
            rest.any()
            or (then.position[moved] // size <= self._last_hold).any()
            or (np.minimum(self.stop, self._quiet)[moved] < NEVER).any()
            or not self._awaits_keep_up(rounds)
        ):
            return None, 0
        arrivals = (now.counts - then.counts)[self.schedule.tallies.counter]
        growth = arrivals - (now.taken - then.taken)
        draining = growth < 0
        times = int((then.slack[draining] // -growth[draining]).min(initial=NEVER))
        stamps = np.concatenate([s.stamps for s in self.stretches[checkpoint.stretches :]])
        stamps += rounds[self.schedule.ops.client[stamps % size]] * size
        return Cycle(stamps, rounds, growth), times

    def _awaits_keep_up(self, rounds: Array) -> bool:
        """Whether each await of a client that moves by `rounds` goes on getting its store."""
        rows = np.flatnonzero(self.edges.site >= 0)
        if not len(rows):
            return True
        flags, client, site = self.schedule.flags, self.schedule.ops.client, self.edges.site[rows]
        copy, waiter = flags.site_copy[site], client[flags.await_op[rows]]
        blocked = np.append(self.withheld.blocked_from, NEVER)[copy] < NEVER
        held = (copy >= 0) & (copy == self.withheld.copy)
        slower = rounds[client[flags.site_op[site]]] < rounds[waiter]
        return not (rounds[waiter] * (blocked | held | slower)).any()

    def _repeat(self, cycle: Cycle, checkpoint: _Checkpoint, times: int) -> None:
        for now, then in zip(self.state[:-1], checkpoint.state[:-1], strict=True):
            require_small(float(now.max(initial=0)) + times * float((now - then).max(initial=0)))
            now += times * (now - then)
        self.stretches.append(Stretch(cycle.stamps, times))

    def trimmed(self, goals: list[int], counts: dict[int, int] | None = None) -> list[Stretch]:
        """The run without what neither the `goals` nor raising counters to `counts` needs."""
        if not self.stretches or any(stretch.times > 1 for stretch in self.stretches):
            return self.stretches
        schedule = self.schedule
        goal = np.full(len(self.stop), -1)
        np.maximum.at(goal, [schedule.client_at(stamp) for stamp in goals], goals)
        wanted = np.zeros(len(self.state.counts), np.int64)
        for counter, count in (counts or {}).items():
            wanted[counter] = count
        log = np.concatenate([stretch.stamps for stretch in self.stretches])
        causes = schedule.fast(run_loops.causes)
        keep = causes(self._round, self.withheld, log, self.state.counts.copy(), goal, wanted)
        return [Stretch(log[keep])]
