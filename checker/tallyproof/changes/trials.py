"""Checking changed copies of a design: weaker hardware, and other values for its assumptions."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import msgspec

from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.result import Evidence, Kind, Verdict
from tallyproof.table import Assumption, Table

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


class Choice(msgspec.Struct, kw_only=True):
    """An assumption of the model, with the verdicts on other values."""

    id: str
    name: str
    value: Any
    reason: str
    flipped: list[Trial] = []


class Trials:
    """Collects checks as jobs, and then files each outcome where it belongs."""

    def __init__(
        self,
        table: Table,
        path: Path,
        settings: Sequence[str],
        timeout: float | None,
        torus: str | None = None,
    ) -> None:
        self.table, self._path, self._settings = table, path, settings
        self._timeout, self._torus = timeout, torus
        self._is_model = path.suffix.lower() == ".toml"
        self.jobs: dict[str, Callable[[], Trial]] = {}
        self._homes: dict[str, list[Trial]] = {}

    def on_smaller_torus(self) -> "Trials | None":
        """The same model with its longest dimensions halved, if it allows that."""
        shape = list(self.table.hardware.torus) if self.table.hardware else []
        if not self._is_model or prod(shape) <= SMALL_TORUS_NODES:
            return None
        while prod(shape) > SMALL_TORUS_NODES:
            shape[shape.index(max(shape))] = (max(shape) + 1) // 2
        torus = "x".join(map(str, shape))
        settings = [*self._settings, f"torus={torus}"]
        try:
            return Trials(load(self._path, settings), self._path, settings, self._timeout, torus)
        except InputError:
            return None

    def edited(self, change: str, edit: Edit) -> Trial:
        return self._check(change, lambda: edit(self.table))

    def unchanged(self) -> Trial:
        return self._check("nothing", lambda: self.table)

    def add_edit(self, home: list[Trial], change: str, edit: Edit, first: "Trials") -> None:
        """A violation in `first` shows a need. Any other verdict must come from full size."""

        def job() -> Trial:
            outcome = first.edited(change, edit)
            settled = first is self or outcome.verdict == "violated"
            return outcome if settled else self.edited(change, edit)

        self._add(home, change, job)

    def add_assumptions(self, assumptions: Sequence[Assumption]) -> list[Choice]:
        """A table's JSON lists assumptions too, but only a model can be built with others."""
        choices = []
        for number, a in enumerate(assumptions, 1):
            choices.append(Choice(id=f"A{number}", name=a.name, value=a.value, reason=a.reason))
            for value in _alternatives(a) if self._is_model else ():
                text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
                build = partial(load, self._path, [*self._settings, f"{a.name}={text}"])
                change = f"{a.name} = {text}"
                self._add(choices[-1].flipped, change, partial(self._check, change, build))
        return choices

    def record(self, outcomes: dict[str, Any]) -> None:
        for name, home in self._homes.items():
            home.append(outcomes[name])

    def _add(self, home: list[Trial], change: str, job: Callable[[], Trial]) -> None:
        name = f"flip {len(self.jobs) + 1}: {change}"
        self.jobs[name], self._homes[name] = job, home

    def _check(self, change: str, make: Callable[[], Table]) -> Trial:
        outcome = partial(Trial, change=change, torus=self._torus)
        try:
            result = check(make(), certify=False, timeout=self._timeout)
        except InputError as error:
            return outcome(verdict="error", message=str(error).removeprefix(f"{self._path}: "))
        return outcome(
            verdict=result.verdict,
            kind=result.kind,
            evidence=result.evidence,
            message=result.message,
        )


def _alternatives(assumption: Assumption) -> list[Any]:
    """The model's own; failing those, the opposite of a flag or twice a number."""
    value = assumption.value
    if others := [other for other in assumption.alternatives if other != value]:
        return others
    if isinstance(value, bool):
        return [not value]
    return [2 * value or 1] if isinstance(value, int | float) else []
