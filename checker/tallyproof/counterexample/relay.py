"""Finds the signals and waits that were meant to put one event before another.

A race is two events in the wrong order. A *relay* leads from the one that should have come first to
the other: a signal that follows the first, a wait for that signal, the waiter's next signal, and so
on. Only its waits are to the point, whatever else the clients waited for.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from tallyproof.counterexample.history import History
from tallyproof.machine.interpreter import Copy, Instance
from tallyproof.table.effects import Place

# The likeliest relay is the cheapest. Each hop costs 1, and these cost more:
LATE_WAIT = 1.125  # a wait that comes after the second event
EARLY_SIGNAL = 1.25  # a signal that comes before what it should follow
DETOUR = 1.5  # a signal from a later step, or one beside a packet's own awaited counter


class Hop(NamedTuple):
    signal: Copy
    counter: Place
    wait: Instance

    def held(self, history: History) -> bool:
        """Whether the wait has passed, and only after all of the signal was counted."""
        return (
            history.is_done(self.wait)
            and history.has_raised(self.signal, self.counter)
            and self.signal not in history.counted_after(self.wait)
        )


class Relay(NamedTuple):
    """If `swap` is a number, that hop's signal comes before what it should follow: the first event,
    or the wait of the hop before. One past the last hop, its wait comes after the second event."""

    hops: list[Hop]
    swap: int | None


def find_relay(history: History, first: Instance | Copy, second: Instance) -> Relay | None:
    """The likeliest relay from `first`, an operation or its packets for one client, to `second`."""
    trail = _Search(history, first, second).run()
    if trail is None:
        return None
    hops, swap = [], trail.swap
    while trail is not None and trail.hop is not None:
        hops.append(trail.hop)
        trail = trail.before
    return Relay(hops[::-1], swap)


class _Trail(NamedTuple):
    """The beginning of a relay."""

    hop: Hop | None = None
    before: "_Trail | None" = None
    length: int = 0
    swap: int | None = None


class _Search:
    """Cheapest first, and through each operation of the steps between the two events once."""

    def __init__(self, history: History, first: Instance | Copy, second: Instance) -> None:
        self._history, self._replay = history, history.replay
        self._first, self._start, self._second = first, first[:3], second
        self._last_step = max(first[1], second[1])
        self._queue: list[tuple[float, int, _Trail, Copy | None, Place]] = []
        self._order = count()
        self._cheapest: dict[tuple[Place, int, bool], float] = {}  # by counter, step and swap
        self._looked_from: dict[tuple[str, bool], Instance] = {}  # by client and swap
        self._looked_back: set[str] = set()

    def run(self) -> _Trail | None:
        first, op = self._first, self._replay.op_at(*self._start)
        if len(first) == 4:
            for counter in (first[3], op.counts), (first[3], op.flag), (op.at, op.done):
                if counter[1] is not None:
                    self._extend(0, _Trail(), first, (counter[0], counter[1]))
        awaited = any(signal and any(self._hops(signal, at)) for *_, signal, at in self._queue)
        self._push(DETOUR * awaited, _Trail())
        for cost, trail in self._cheapest_first():
            if trail.hop is None:
                self._go_on(cost, trail, self._start, min(op.lag, self._history.period))
            elif trail.swap == trail.length:
                return trail
            elif trail.hop.wait[0] != self._second[0]:
                self._go_on(cost, trail, trail.hop.wait, 0)
            elif trail.hop.wait < self._second:
                if settled := self._settle(trail, self._second):
                    return settled
            elif trail.swap is None:
                self._push(cost + LATE_WAIT, trail._replace(swap=trail.length))
        return None

    def _push(
        self, cost: float, trail: _Trail, signal: Copy | None = None, counter: Place = ("", "")
    ) -> None:
        heappush(self._queue, (cost, next(self._order), trail, signal, counter))

    def _cheapest_first(self) -> Iterator[tuple[float, _Trail]]:
        """Most signals are never followed, so a signal's waits are looked for only in its turn."""
        while self._queue:
            cost, _, trail, signal, counter = heappop(self._queue)
            if signal is None:
                yield cost, trail
            else:
                for hop in self._hops(signal, counter):
                    yield cost, _Trail(hop, trail, trail.length + 1, trail.swap)

    def _hops(self, signal: Copy, counter: Place) -> Iterator[Hop]:
        wiring = self._replay.wiring
        waiters = *wiring.waiters.get(counter, ()), *wiring.watchers.get(counter, ())
        for waiter in dict.fromkeys(waiters):
            if wait := self._wait_for(signal, counter, waiter):
                yield Hop(signal, counter, wait)

    def _go_on(self, cost: float, trail: _Trail, here: Instance, steps_back: int) -> None:
        """Follow the signals of the client that the trail has reached."""
        (client, step, index), swapped = here, trail.swap is not None
        stop = self._looked_from.get((client, swapped), (client, self._last_step + 1, 0))
        self._looked_from[client, swapped] = min(here, stop)
        stop = min(stop, (client, step + self._history.period + 1, 0))
        for signal, counter in self._signals((client, step, index + 1), stop):
            if settled := self._settle(trail, signal[:3]):
                self._extend(cost + DETOUR * (signal[1] > step), settled, signal, counter)
        if not swapped and client not in self._looked_back:
            self._looked_back.add(client)
            earlier = self._signals((client, max(0, step - steps_back), 0), here)
            for signal, counter in reversed([*earlier]):
                self._extend(
                    cost + EARLY_SIGNAL, trail._replace(swap=trail.length), signal, counter
                )

    def _signals(self, start: Instance, stop: Instance) -> Iterator[tuple[Copy, Place]]:
        client, steps = start[0], self._replay.wiring.steps[start[0]]
        for step in range(start[1], stop[1] + 1):
            ops = steps[step % len(steps)]
            end = stop[2] if step == stop[1] else len(ops)
            for index in range(start[2] if step == start[1] else 0, end):
                op = ops[index]
                for counter in op.counted + op.flagged:
                    yield (client, step, index, counter[0]), counter
                if op.done is not None:
                    yield (client, step, index, op.to[0]), (op.at, op.done)

    def _extend(self, cost: float, trail: _Trail, signal: Copy, counter: Place) -> None:
        swapped = trail.swap is not None
        if swapped and not self._history.has_raised(signal, counter):
            return  # a signal that was sent too early is to blame only if it got through
        if trail.hop is None and not self._may_stand_for_first(signal):
            return
        if cost >= self._cheapest.get(key := (counter, signal[1], swapped), inf):
            return
        self._cheapest[key] = cost
        self._push(cost + 1, trail, signal, counter)

    def _may_stand_for_first(self, signal: Copy) -> bool:
        """A client that races with its own packet can learn of it only from where that goes."""
        if self._start[0] != self._second[0] or len(self._first) != 4:
            return True
        return signal[:3] >= self._start and signal[3] == self._first[3]

    def _wait_for(self, signal: Copy, counter: Place, waiter: str) -> Instance | None:
        """The waiter's first wait that can be meant for the signal: from the signal's step on, or
        else the last of its round, unless a start value lets it wait a round later."""
        history, since = self._history, (waiter, signal[1], 0)
        if causes := [it for it in (signal[:3], self._start) if it[0] == waiter]:
            return history.next_wait(counter, max(since, *causes))
        wait = history.next_wait(counter, since)
        next_round = wait and wait[1] // history.period > signal[1] // history.period
        if next_round and not history.start_value(counter):
            return history.last_wait(counter, since)
        return wait

    def _settle(self, trail: _Trail, leaving: Instance) -> _Trail | None:
        """The trail, ending in the last wait on its counter before `leaving`."""
        if trail.hop is None:
            return trail
        wait = self._history.last_wait(trail.hop.counter, leaving) or trail.hop.wait
        hop = trail.hop._replace(wait=wait)
        return trail._replace(hop=hop) if trail.swap is None or hop.held(self._history) else None
