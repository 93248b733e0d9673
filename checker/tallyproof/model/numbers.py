"""Whole numbers that change from step to step, such as `node.step % 2`."""

import copy
import math
from collections.abc import Callable
from functools import cached_property, partial
from operator import add, floordiv, index, mod, mul, sub
from typing import NamedTuple, NoReturn, Self

from tallyproof.base.limits import MAX_PERIOD
from tallyproof.model.steps import Calendar, When

Operation = Callable[[int, int], int]


class Cycle(NamedTuple):
    """The values in the first steps. Each repeat of those steps adds `rise`."""

    values: tuple[int, ...]
    rise: int = 0

    def at(self, step: int) -> int:
        repeats, phase = divmod(step, len(self.values))
        return self.values[phase] + repeats * self.rise

    def rise_in(self, steps: int) -> int:
        return self.at(steps) - self.values[0]


def _combined(operation: Operation, left: Cycle, right: Cycle) -> Cycle:
    period = math.lcm(len(left.values), len(right.values))
    if operation in (floordiv, mod):
        period *= right.values[0] // math.gcd(left.rise, right.values[0])
    if period > MAX_PERIOD:
        raise ValueError(f"a round of {period:,} steps is over the limit of {MAX_PERIOD:,}")
    *values, again = (operation(left.at(step), right.at(step)) for step in range(period + 1))
    return Cycle(tuple(values), again - values[0])


def _divisor(value: int) -> int:
    if index(value) < 1:
        raise ValueError(f"a divisor must be at least 1, not {value}")
    return index(value)


class Number:
    """A function of the step. It can be evaluated only when the protocol has run, since a later
    line may add to a variable."""

    def __init__(self, evaluate: Callable[[], Cycle]) -> None:
        self._evaluate = evaluate
        self._derived: dict[tuple[Operation, int, int], Number] = {}

    @cached_property
    def cycle(self) -> Cycle:
        return self._evaluate()

    def now(self) -> "Number":
        """Its value at this point of the protocol."""
        return self

    def __add__(self, other: "Number | int") -> "Number":
        return self._with(add, other)

    __radd__ = __add__

    def __sub__(self, other: "Number | int") -> "Number":
        return self._with(sub, other)

    def __rsub__(self, other: int) -> "Number":
        return -self + other

    def __neg__(self) -> "Number":
        return self * -1

    def __mul__(self, factor: int) -> "Number":
        return self._with(mul, index(factor))

    __rmul__ = __mul__

    def __floordiv__(self, divisor: int) -> "Number":
        return self._with(floordiv, _divisor(divisor))

    def __mod__(self, divisor: int) -> "Number":
        return self._with(mod, _divisor(divisor))

    def _with(self, operation: Operation, other: "Number | int") -> "Number":
        """The same expression gives the same object, so that equal places compare equal."""
        one, two = self.now(), number(other)
        key = (operation, id(two), 0) if isinstance(other, Number) else (operation, 0, index(other))
        if key not in one._derived:
            one._derived[key] = Number(lambda: _combined(operation, one.cycle, two.cycle))
        return one._derived[key]

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(
            "this number changes from step to step, so it can only be a flag's value or an index "
            "into an array; to choose steps, use `with node.every(...)`"
        )

    __bool__ = __index__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__


def number(value: Number | int) -> Number:
    if isinstance(value, Number):
        return value.now()
    constant = Cycle((index(value),))
    return Number(lambda: constant)


def step_number() -> Number:
    return Number(lambda: Cycle((0,), 1))


class Variable(Number):
    """A program's own count, which `+=` raises in the steps of the blocks around it."""

    def __init__(self, start: int, calendar: Calendar) -> None:
        self._start, self._calendar = start, calendar
        self._increments: list[tuple[When, int]] = []
        self._now, self._done = Number(partial(self._after, 0)), 0

    def __iadd__(self, amount: Number | int) -> Self:
        self.now()
        self._increments.append((self._calendar.now, index(amount)))
        raised = copy.copy(self)
        raised._done += 1
        raised._now = Number(partial(self._after, raised._done))
        return raised

    def __isub__(self, amount: Number | int) -> Self:
        return self.__iadd__(-index(amount))

    def now(self) -> Number:
        if self._done < len(self._increments):  # the old value may be meant, or the new
            raise ValueError(
                "this variable has since been raised under another name; keep its old value as "
                "`old = count + 0`, or share it in an attribute or a dict"
            )
        return self._now

    def _after(self, done: int) -> Cycle:
        total, values = self._start, []
        for step in range(math.lcm(*(when.period for when, _ in self._increments))):
            added = [by * (when.mask >> step % when.period & 1) for when, by in self._increments]
            values.append(total + sum(added[:done]))
            total += sum(added)
        return Cycle(tuple(values), total - self._start)
