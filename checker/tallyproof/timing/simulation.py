"""One simulated execution, taken far enough to have settled, and its critical path."""

from typing import Literal, NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.base.compiled import compiled_if
from tallyproof.errors import InputError
from tallyproof.table import Compute, op_name
from tallyproof.table.effects import Effects
from tallyproof.table.words import subject
from tallyproof.timing.costs import price
from tallyproof.timing.machine_file import MachineFile
from tallyproof.timing.simulator import History, simulate
from tallyproof.timing.workload import Workload

MOST_ROUNDS = 24
SETTLING_OPERATIONS = 100_000  # a small table runs more rounds, up to about this much work
MOST_INSTANCES = 2**22  # how far clients that must outpace others are followed
MOST_INTERPRETED = 10_000  # instances; more are worth loading numba for

Activity = Literal["compute", "startup", "send", "network", "poll", "memory"]


class Span(NamedTuple):
    """A stretch of the critical path. For "network", the instance is the send."""

    begin: float
    end: float
    activity: Activity
    instance: int


class Simulation:
    """The first half of the rounds warm up, and the second half is measured. Times are in ns."""

    def __init__(self, workload: Workload, machine: MachineFile) -> None:
        if not workload.positions:
            raise InputError("cannot estimate the time: no operation sends, waits or computes")
        self.workload, self.machine = workload, machine
        self.measured = min(max(SETTLING_OPERATIONS // workload.positions, 2), MOST_ROUNDS) // 2
        self.history = self._simulate(2 * self.measured)
        closers = self.history.closer[self.measured - 1 : 2 * self.measured]
        ends = self.history.end[closers]
        self.begin, self.last_round, self.end = float(ends[0]), float(ends[-2]), float(ends[-1])
        self.path = self._critical_path(int(closers[-1]))

    def op(self, instance: int) -> Effects:
        return self.workload.flat.effects(self.workload.op[instance % self.workload.positions])

    def step(self, instance: int) -> int:
        """The instance's place in the round."""
        return int(
            self.workload.flat.ops.step[self.workload.op[instance % self.workload.positions]]
        )

    def last_round_path(self) -> list[Span]:
        return [
            span._replace(begin=max(span.begin, self.last_round))
            for span in self.path
            if span.end > self.last_round
        ]

    def last_round_instances(self) -> Array:
        """What runs during the last round, in order of beginning."""
        begin, end = self.history.begin, self.history.end
        found = np.flatnonzero((end > self.last_round) & (begin < self.end) & (end > begin))
        return found[np.argsort(begin[found], kind="stable")]

    def _simulate(self, rounds: int) -> History:
        positions, costs = self.workload.positions, price(self.workload, self.machine)
        room = rounds + 1
        while True:
            size = room * positions
            history = History(
                np.full(size, -1.0), np.full(size, -1.0), np.full(size, -1), np.full(room, -1)
            )
            compiled_if(size > MOST_INTERPRETED, simulate)(
                self.workload.arrays, costs, rounds, history
            )
            if history.closer[rounds - 1] >= 0:
                return history
            done = history.end.reshape(room, positions) >= 0
            first = self.workload.arrays.first
            out_of_room = done[-1, first[1:][first[1:] > first[:-1]] - 1].any()
            room *= 4
            if not out_of_room or room * positions > MOST_INSTANCES:
                stuck = int(np.argmin(done))
                raise InputError(
                    f"cannot estimate the time: {self.op(stuck).client} never gets past"
                    f" `{describe(self.op(stuck))}`; `tallyproof check` looks for the cause"
                )

    def _critical_path(self, instance: int) -> list[Span]:
        """Follow causes back from the end. The spans cover the measured rounds exactly."""
        spans, until = [], self.end
        while until > self.begin and instance >= 0:
            begin, end = float(self.history.begin[instance]), float(self.history.end[instance])
            op = self.op(instance)
            starts: list[tuple[float, Activity]] = [(end, "network"), (begin, activity(op))]
            if activity(op) == "compute":
                started = min(begin + self.machine.startup_ns(subject(op)), end)
                starts[1:] = (started, "compute"), (begin, "startup")
            for since, what in starts:
                since = max(since, self.begin)
                if since < until:
                    spans.append(Span(since, until, what, instance))
                    until = since
            instance = int(self.history.cause[instance])
        return spans[::-1]


def activity(op: Effects) -> Activity:
    if isinstance(op.op, Compute):
        return "compute"
    return "send" if op.injects else "memory" if op.blocks == "nothing" else "poll"


def describe(op: Effects) -> str:
    return f"{op_name(op.op)} {subject(op)}".rstrip()
