"""A machine file's published measurements, beside their estimates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from tallyproof.model.config import parse_settings, read_config, toml_value
from tallyproof.timing.estimate import Estimate
from tallyproof.timing.fit import Bench, quantity_of
from tallyproof.timing.machine_file import Figure, machine_path, read_machine


class Published(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    published: float
    estimated: float | None  # None if it is of another design, and was not simulated
    standing: Literal["fitted", "predicted"]  # whether the machine's parameters were fitted to it
    quantity: str | None  # if it is of this design: its key in `timing`


class Subject(msgspec.Struct, frozen=True):
    """The design under review."""

    path: Path
    settings: Sequence[str]
    parameters: dict[str, Any]
    estimate: Estimate


def beside_published(machine_name: str, subject: Subject, simulate: bool) -> list[Published]:
    """Figures of other designs are estimated only with `simulate`, as each builds its model."""
    path = machine_path(machine_name)
    machine = read_machine(path)
    fitted = {name for stage in machine.fit for name in stage.figures}
    own = {n: f for n, f in machine.figures.items() if _is_of(f, path.parent, subject)}
    facts = msgspec.to_builtins(subject.estimate)
    estimates = {name: quantity_of(figure, facts) for name, figure in own.items()}
    if simulate:
        others = {name: figure for name, figure in machine.figures.items() if name not in own}
        values = Bench(path.parent).measure(machine, list(others.values()))
        estimates.update(zip(others, values, strict=True))
    return [
        Published(
            name=name,
            published=figure.published,
            estimated=estimates.get(name),
            standing="fitted" if name in fitted else "predicted",
            quantity=figure.quantity if name in own else None,
        )
        for name, figure in machine.figures.items()
    ]


def _is_of(figure: Figure, folder: Path, subject: Subject) -> bool:
    if figure.over is not None or (folder / figure.model).resolve() != subject.path.resolve():
        return False
    stated = {key: toml_value(text) for key, text in parse_settings(figure.set).items()}
    wanted = read_config(subject.path).parameters | stated
    changed = stated.keys() | parse_settings(subject.settings).keys()
    return all(subject.parameters.get(key) == wanted.get(key) for key in changed)
