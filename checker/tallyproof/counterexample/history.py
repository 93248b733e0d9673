"""Questions about the waits of a replayed execution: where they are, and what they counted."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import lru_cache
from operator import itemgetter

from tallyproof.counterexample.replay import PassedWait, Replay
from tallyproof.machine.interpreter import Copy, Instance
from tallyproof.table.effects import Effects, Place

INDEXED_CLIENTS = 2**14  # at a time


class History:
    def __init__(self, replay: Replay) -> None:
        self.replay, self.period = replay, replay.wiring.period
        steps = replay.wiring.steps
        self._waits = lru_cache(INDEXED_CLIENTS)(lambda client: _waits_in(steps[client]))

    def is_done(self, instance: Instance) -> bool:
        return self.replay.position[instance[0]] > instance[1:]

    def turn(self, instance: Instance) -> int | None:
        """The first in which its client was at it, if it has begun."""
        replay, client = self.replay, instance[0]
        here = replay.position[client] == instance[1:]
        sending = replay.last_injected.get(client) == instance
        if not (self.is_done(instance) or (here and (sending or instance == replay.acting))):
            return None
        turns = replay.turns[client]
        later = bisect_right(turns, instance, key=itemgetter(0))
        return turns[max(later - 1, 0)][1] if turns else 0

    def start_value(self, counter: Place) -> int:
        return self.replay.table.clients[counter[0]].start.get(counter[1], 0)

    def has_raised(self, signal: Copy, counter: Place) -> bool:
        """Whether all of its packets have raised the counter, by landing or else by fetching."""
        replay = self.replay
        unfetched, ready = replay.network.get(signal, (0, 0))
        by_landing = self.by_landing(signal, counter)
        pending = unfetched or (ready and by_landing) or signal == replay.acting
        return self.is_done(signal[:3]) and not pending

    def by_landing(self, signal: Copy, counter: Place) -> bool:
        op = self.replay.op_at(*signal[:3])
        return counter[0] == signal[3] and counter[1] in (op.counts, op.flag)

    def could_pass(self, wait: Instance) -> bool:
        """Whether it has passed, or would if its client were there now."""
        replay, op = self.replay, self.replay.op_at(*wait)
        if flag := op.watched:
            passes = op.passes(replay.flags[flag], replay.wiring.value(op, wait[1], flag))
        else:
            passes = replay.pending[op.client, (op.at, op.tally or "")] >= op.amount
        return passes or self.is_done(wait)

    def has_a_free_run_to(self, goal: Instance) -> bool:
        """Whether its client is in that step, and each wait on the way could pass now."""
        client, (step, index) = goal[0], self.replay.position[goal[0]]
        ahead = ((client, step, at) for at in range(index, goal[2]))
        waits = (it for it in ahead if self.replay.op_at(*it).waits_on)
        return step == goal[1] and all(map(self.could_pass, waits))

    def counted_by(self, wait: Instance) -> list[Copy]:
        """What raised its counter since that client last waited there."""
        if (passed := self._record(wait)) is None:
            return []
        return self.replay.landings[passed.counter][passed.landings.start : passed.landings.stop]

    def counted_after(self, wait: Instance) -> list[Copy]:
        passed = self._record(wait)
        return self.replay.landings[passed.counter][passed.landings.stop :] if passed else []

    def _record(self, wait: Instance) -> PassedWait | None:
        """There is none from the skipped passes of a loop."""
        waits = self.replay.waits.get(wait[0], [])
        at = bisect_left(waits, wait, key=lambda passed: passed.instance)
        return waits[at] if at < len(waits) and waits[at].instance == wait else None

    def next_wait(self, counter: Place, since: Instance) -> Instance | None:
        """That client's first wait on `counter`, at `since` or later."""
        return self._wait_near(counter, since, 0)

    def last_wait(self, counter: Place, before: Instance) -> Instance | None:
        return self._wait_near(counter, before, -1)

    def _wait_near(self, counter: Place, near: Instance, offset: int) -> Instance | None:
        client, step, index = near
        if not (places := self._waits(client).get(counter)):
            return None
        round_, phase = divmod(step, self.period)
        rounds, at = divmod(bisect_left(places, (phase, index)) + offset, len(places))
        step = (round_ + rounds) * self.period + places[at][0]
        return (client, step, places[at][1]) if step >= 0 else None


def _waits_in(steps: list[list[Effects]]) -> dict[Place, list[tuple[int, int]]]:
    """The phase and position of each wait, by its counter or flag."""
    waits = defaultdict(list)
    for phase, ops in enumerate(steps):
        for position, op in enumerate(ops):
            if op.waits_on:
                waits[op.waits_on].append((phase, position))
    return waits
