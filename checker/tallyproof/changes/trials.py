"""Checking changed copies of a design: weaker hardware, and other values for its assumptions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from tallyproof.check import DEFAULT_DEPTH, Check
from tallyproof.errors import InputError
from tallyproof.load import load, load_unchecked
from tallyproof.result import Evidence, Kind, Link, Result, Verdict
from tallyproof.table import Assumption, Table
from tallyproof.table.flat import Flat

SMALL_TORUS_NODES = 64

Edit = Callable[[Table], Table]


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """The verdict on a changed design. "error" means that the change gives no table."""

    change: str
    verdict: Verdict
    kind: Kind | None = None
    evidence: tuple[Evidence, ...] = ()
    message: str
    torus: str | None = None  # if it was checked on a smaller torus than the design's
    chain: tuple[Link, ...] = ()  # of its counterexample


def as_trial(change: str, result: Result, torus: str | None) -> Trial:
    return Trial(
        change=change,
        verdict=result.verdict,
        kind=result.kind,
        evidence=result.evidence,
        message=result.message,
        torus=torus,
        chain=result.chain,
    )


class Choice(msgspec.Struct, kw_only=True):
    """An assumption of the model, with the verdicts on other values."""

    id: str
    name: str
    value: Any
    reason: str
    flipped: list[Trial] = []


# A check that is still to be run: the list that its outcome belongs in, its change, and the job.
Planned = tuple[list[Trial], str, Callable[[], Trial]]


def check_changed(
    make: Callable[[], Table], certify: bool, timeout: float | None, like: Flat | None = None
) -> Result:
    """The result on a changed table, without its trace: "error" if the change gives no table."""
    try:
        job = Check(make(), timeout, None, like=like)
        return job.run("auto", certify, DEFAULT_DEPTH).without_trace()
    except InputError as error:
        return Result(verdict="error", message=str(error))


@dataclass
class Trials:
    """A design, and how its changed copies are checked."""

    table: Table
    path: Path
    settings: Sequence[str]
    timeout: float | None
    torus: str | None = None  # if it is smaller than the design's
    flat: Flat | None = None  # of the table, to spare making it again

    @property
    def _is_model(self) -> bool:
        return self.path.suffix.lower() == ".toml"

    def on_smaller_torus(self) -> "Trials | None":
        """The same model with its longest dimensions halved, if it allows that."""
        shape = list(self.table.hardware.torus) if self.table.hardware else []
        if not self._is_model or prod(shape) <= SMALL_TORUS_NODES:
            return None
        while prod(shape) > SMALL_TORUS_NODES:
            shape[shape.index(max(shape))] = (max(shape) + 1) // 2
        torus = "x".join(map(str, shape))
        settings = [*self.settings, f"torus={torus}"]
        try:
            return Trials(load(self.path, settings), self.path, settings, self.timeout, torus)
        except InputError:
            return None

    def edited(self, change: str, edit: Edit) -> Trial:
        return self._check(change, lambda: edit(self.table))

    def weakened(self, change: str, edit: Edit, first: "Trials") -> Trial:
        """A violation in `first` shows a need. Any other verdict must come from full size."""
        outcome = first.edited(change, edit)
        settled = first is self or outcome.verdict == "violated"
        return outcome if settled else self.edited(change, edit)

    def alternatives(self, choice: Choice, assumption: Assumption) -> Iterator[Planned]:
        """A table's JSON lists assumptions too, but only a model can be built with others."""
        for value in _alternatives(assumption) if self._is_model else ():
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            build = partial(load_unchecked, self.path, [*self.settings, f"{choice.name}={text}"])
            change = f"{choice.name} = {text}"
            yield choice.flipped, change, partial(self._check, change, build)

    def _check(self, change: str, make: Callable[[], Table]) -> Trial:
        result = check_changed(make, False, self.timeout, self.flat)
        message = result.message.removeprefix(f"{self.path}: ")
        return as_trial(change, replace(result, message=message), self.torus)


def _alternatives(assumption: Assumption) -> list[Any]:
    """The model's own; failing those, the opposite of a flag or twice a number."""
    value = assumption.value
    if others := [other for other in assumption.alternatives if other != value]:
        return others
    if isinstance(value, bool):
        return [not value]
    return [2 * value or 1] if isinstance(value, int | float) else []
