"""From programs to a table's clients: deriving counts, and laying out the steps of a round."""

from functools import cache

from msgspec.structs import replace

from tallyproof.base.limits import MAX_COUNT
from tallyproof.model.config import choices
from tallyproof.model.model import ModelError
from tallyproof.model.program import DerivedWait, Program, Statement
from tallyproof.model.resolve import Resolver
from tallyproof.model.steps import When, partition
from tallyproof.table import Client, Wait
from tallyproof.table.origins import origin_of
from tallyproof.table.phases import phases_in

Counts = tuple[tuple[int, int], ...]  # (steps as a mask, count in each of them)


def assemble(programs: list[Program], resolver: Resolver) -> dict[str, Client]:
    """The clients of the table. A client's equal steps are one list."""
    layout = _Round(period := resolver.period)
    steps = [layout.steps(program) for program in programs]  # this adds to `start`
    return {
        program.name: Client(
            steps=resolver.steps(program, its_steps),
            fifo=program.fifo,
            start=program.start,
            node=program.node,
            role=program.role,
            unit=program.unit,
            priority=program.priority,
            collectives=tuple(
                replace(membership, steps=tuple(phases_in(when.over(period))))
                for when, membership in program.collectives
            ),
            types={name: it.type for name, it in program.buffers.items() if it.type is not None},
            constants=tuple(name for name, it in program.buffers.items() if it.constant),
            flags=resolver.flags(program),
            limits=program.limits,
        )
        for program, its_steps in zip(programs, steps, strict=True)
    }


class _Round:
    """Sets of steps are bit masks here. Most nodes ask the same, so the answers are kept."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._mask = cache(lambda when: When.over(when, period))
        self._kinds = cache(self._kinds_of_step)
        self._counts = cache(self._counts_by_step)

    def steps(self, program: Program) -> list[list[Statement]]:
        runs: list[tuple[int, list[Statement]]] = []
        derived: dict[tuple[str | None, str], int] = {}  # the steps with such a wait, by counter
        for when, run in program.runs:
            steps = self._mask(when)
            if isinstance(run, list):
                runs.append((steps, run))
                continue
            wait = run.wait
            if arrivals := run.owner.barriers.get(wait.counter):
                if run.lag:
                    raise ModelError(
                        f"{origin_of(wait.line)}: a wait on barrier {wait.counter!r} is for its "
                        "next phase, so `ago` has no meaning; give the client a `start` for it"
                    )
                runs.append((steps, [replace(wait, count=arrivals)]))
                continue
            key = wait.at, wait.counter
            if derived.get(key, 0) & steps:
                raise ModelError(
                    f"{origin_of(wait.line)}: {program.name} waits twice in one step for all "
                    f"that is sent to {wait.counter!r}; state the counts"
                )
            derived[key] = derived.get(key, 0) | steps
            for mask, count in self._derive(run, when):
                runs.append((mask, [replace(wait, count=count)]))
        if derived and program.waits:
            self._refuse_mixed_waits(program, derived)
        program.runs.clear()  # to make room
        kinds, kind_of_step = self._kinds(frozenset([mask for mask, _ in runs]))
        bodies: list[list[Statement]] = [[] for _ in kinds]
        for kind, body in zip(kinds, bodies, strict=True):
            for mask, ops in runs:
                if mask & kind:
                    body += ops
        return [bodies[kind] for kind in kind_of_step] if any(bodies) else []

    def _derive(self, run: DerivedWait, when: When) -> Counts:
        wait, owner, lag = run.wait, run.owner, run.lag
        arrivals = owner.arrivals.get(wait.counter)
        if arrivals is None:
            raise ModelError(
                f"{origin_of(wait.line)}: nothing is sent to counter {wait.counter!r} of "
                f"{owner.name}; {choices(wait.counter, owner.arrivals)}"
            )
        counts = self._counts(tuple(arrivals.items()), when, lag % self._period)
        if not counts and when.mask:
            raise ModelError(
                f"{origin_of(wait.line)}: nothing is sent to counter {wait.counter!r} of "
                f"{owner.name} in the steps of this wait; use `ago` to wait for an earlier "
                "step's packets"
            )
        credit = 0
        for mask, count in counts:
            if lag:  # the first waits are for steps that never ran
                rounds, rest = divmod(lag, self._period)
                credit += count * (rounds * mask.bit_count() + (mask % (1 << rest)).bit_count())
            if credit > MAX_COUNT or count > MAX_COUNT:
                raise ModelError(
                    f"{origin_of(wait.line)}: the count for {wait.counter!r} is over 2^53"
                )
        if credit:
            owner.start.setdefault(wait.counter, credit)
        return counts

    def _counts_by_step(
        self, arrivals: tuple[tuple[When, int], ...], when: When, lag: int
    ) -> Counts:
        sent = [(self._later(self._mask(steps), lag), count) for steps, count in arrivals]
        steps_by_count: dict[int, int] = {}
        for part in partition([mask for mask, _ in sent], self._period):
            total = sum(count for mask, count in sent if mask & part)
            if total and part & self._mask(when):
                steps_by_count[total] = steps_by_count.get(total, 0) | part & self._mask(when)
        return tuple((mask, count) for count, mask in steps_by_count.items())

    def _later(self, mask: int, lag: int) -> int:
        return (mask << lag | mask >> self._period - lag) % (1 << self._period)

    def _kinds_of_step(self, masks: frozenset[int]) -> tuple[list[int], list[int]]:
        kinds = partition(masks, self._period)
        kind_of_step = [0] * self._period
        for kind, mask in enumerate(kinds):
            for step, bit in enumerate(reversed(f"{mask:b}")):
                if bit == "1":
                    kind_of_step[step] = kind
        return kinds, kind_of_step

    def _refuse_mixed_waits(
        self, program: Program, derived: dict[tuple[str | None, str], int]
    ) -> None:
        for when, run in program.runs:
            for op in run if isinstance(run, list) else ():
                if type(op) is Wait and derived.get((op.at, op.counter), 0) & self._mask(when):
                    raise ModelError(
                        f"{origin_of(op.line)}: {program.name} also waits in this step for all "
                        f"that is sent to {op.counter!r}; state both counts"
                    )
