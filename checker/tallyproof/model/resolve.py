"""Fills in what is known only when every node has run: ranges, flags' values, and fences."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from tallyproof.base.limits import MAX_COUNT, MAX_PERIOD
from tallyproof.model.arrays import with_ranges
from tallyproof.model.config import choices
from tallyproof.model.model import ModelError
from tallyproof.model.program import Fence, Pending, Program, Statement
from tallyproof.table import Op, Send, Wait
from tallyproof.table.effects import Place, effects
from tallyproof.table.origins import origin_of
from tallyproof.table.schema import Flag

DRIFT_ROUNDS = 3  # spelt out when a flag's values drift apart, to give the deadlock time to come


class _Rise(NamedTuple):
    """What a round adds to the value of some operation."""

    amount: int
    line: str | None
    stores: bool


class Resolver:
    """Settles the round and the flags' strides, and then turns statements into operations."""

    def __init__(self, programs: list[Program], period: int) -> None:
        self._programs = {program.name: program for program in programs}
        self._declared = any(it.reused or it.length for p in programs for it in p.buffers.values())
        self.period = period
        for program in programs:
            for pending in program.pending:
                for number in pending.numbers:
                    with _blaming(pending.op.line):
                        self._lengthen(len(number.cycle.values))
        self._rises: dict[Place, _Rise] = {}
        # Why a flag has no one stride. Then only the first round of the table is the model's.
        self.drift: str | None = None
        for program in programs:
            self._note_rises(program)
        self._rounds = (
            DRIFT_ROUNDS if self.drift and DRIFT_ROUNDS * self.period <= MAX_PERIOD else 1
        )
        self.period *= self._rounds
        self.warnings: dict[str | None, str] = {}  # by line

    def _lengthen(self, *periods: int) -> None:
        self.period = math.lcm(self.period, *periods)
        if self.period > MAX_PERIOD:
            raise ValueError(
                f"a round of {self.period:,} steps is over the limit of {MAX_PERIOD:,}"
            )

    def _note_rises(self, program: Program) -> None:
        for pending in program.pending:
            if pending.value is None:
                continue
            op = effects(pending.op, program.name)
            rise = _Rise(pending.value.cycle.rise_in(self.period), op.op.line, not op.watched)
            for flag in [op.watched] if op.watched else op.flagged:
                owner, name = flag
                with _blaming(rise.line):
                    if name not in (flags := self._programs[owner].flags):
                        raise ValueError(
                            f"{owner} declares no flag {name!r}; {choices(name, flags)}"
                        )
                    if not 0 <= rise.amount <= MAX_COUNT // DRIFT_ROUNDS:
                        raise ValueError("a flag's values may rise, but not fall or pass 2^53")
                known = self._rises.setdefault(flag, rise)
                if known.amount != rise.amount:
                    self.drift = self.drift or self._drift(flag, known, rise)
                    self._rises[flag] = rise if rise.stores else known

    def _drift(self, flag: Place, *rises: _Rise) -> str:
        one, other = (
            f"{'stored' if it.stores else 'awaited'} at {origin_of(it.line).line}" for it in rises
        )
        steps = "each step" if self.period == 1 else f"{self.period} steps"
        return (
            f"the values of flag {flag[1]!r} at {flag[0]} drift apart: in {steps}, the one {one} "
            f"rises by {rises[0].amount}, and the one {other} by {rises[1].amount}"
        )

    def flags(self, program: Program) -> dict[str, Flag]:
        rises = {name: self._rises.get((program.name, name)) for name in program.flags}
        return {
            name: Flag(start=program.flags[name], stride=rise.amount * self._rounds if rise else 0)
            for name, rise in rises.items()
        }

    def steps(self, program: Program, steps: list[list[Statement]]) -> list[list[Op]]:
        """Steps and operations that come out equal are shared."""
        if not (self._declared or program.pending or program.fences):
            return steps  # type: ignore[return-value]
        varying = {
            key: [it for each in body if type(each) is Pending for it in each.numbers]
            for key, body in {id(body): body for body in steps}.items()
        }
        bodies: dict[tuple[int, ...], list[Op]] = {}
        ops: dict[tuple[int, ...], Op | Fence] = {}

        def resolved(statement: Statement, step: int) -> Op | Fence:
            if type(statement) is Wait:
                return statement
            key: tuple[int, ...] = (id(statement),)
            if type(statement) is Pending and statement.numbers:
                key += tuple([it.cycle.at(step) for it in statement.numbers])
            if key not in ops:
                ops[key] = self._resolved(statement, program.name, step)
            return ops[key]

        found = []
        for step, body in enumerate(steps):
            key = id(body), *(it.cycle.at(step) for it in varying[id(body)])
            if key not in bodies:
                ops_of_step = [resolved(it, step) for it in body]
                bodies[key] = _fenced(ops_of_step, program.name, self.warnings)
            found.append(bodies[key])
        return found

    def _resolved(self, statement: Statement, client: str, step: int) -> Op | Fence:
        if isinstance(statement, Fence):
            return statement
        if not isinstance(statement, Pending):
            statement = Pending(statement, (), (), None, ())
        op, value = statement.op, statement.value
        try:
            if value is not None:
                if abs(stored := value.cycle.at(step)) > MAX_COUNT:
                    raise ValueError(f"a flag's value must be within ±2^53, not {stored}")
                op = replace(op, value=stored)
            return with_ranges(
                effects(op, client), statement.read, statement.written, self._programs, step
            )
        except ValueError as error:
            raise ModelError(f"{origin_of(op.line)}: {error}") from None


def _fenced(body: list[Op | Fence], client: str, warnings: dict[str | None, str]) -> list[Op]:
    """A fence goes on the next send to each destination. On a later one, it would also order what
    is sent after the fence."""
    ops: list[Op] = []
    reached: set[str] | None = None  # since the last fence
    sent_to: set[str] = set()  # of those, not by posts alone
    unused = None
    for op in body:
        if isinstance(op, Fence):
            reached, sent_to, unused = set(), set(), op
            continue
        if reached is not None:
            targets = effects(op, client).to
            if isinstance(op, Send):
                if reached.isdisjoint(targets):
                    op, unused = replace(op, fence=True), None
                elif not op.fence and (missed := [it for it in targets if it not in sent_to]):
                    warnings.setdefault(
                        op.line,
                        f"{origin_of(op.line)}: the fence is left off this send to {missed[0]}, as "
                        "it would also order what has gone out since the fence; a violation may "
                        "come of that alone, so fence again or send to each client by itself",
                    )
                sent_to.update(targets)
            reached.update(targets)
        ops.append(op)
    if unused is not None:
        raise ModelError(
            f"{origin_of(unused.line)}: no send of {client} follows this fence in its step; "
            "a fence orders only sends, and `quiet` waits for their arrival"
        )
    return ops


@contextmanager
def _blaming(line: str | None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ModelError(f"{origin_of(line)}: {error}") from None
