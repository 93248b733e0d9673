"""Fitting a machine file to its published figures.

python -m tallyproof.timing.fit MACHINE            # published beside estimated
python -m tallyproof.timing.fit MACHINE --write    # fit afresh, and rewrite the values
"""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import typer

from tallyproof.base.arrays import Array
from tallyproof.base.output import write_atomically
from tallyproof.base.text import decode
from tallyproof.errors import InputError, TallyproofError
from tallyproof.load import load
from tallyproof.timing.estimate import summarise
from tallyproof.timing.machine_file import (
    Figure,
    Fit,
    MachineFile,
    Parameter,
    machine_path,
    read_machine,
)
from tallyproof.timing.simulation import Simulation
from tallyproof.timing.workload import Workload

PULL = 0.3  # a factor e from a parameter's start weighs as much as this share of a tolerance
NUDGE = 0.3  # of a parameter, to find its slopes; wide, since contention makes them ragged
CORRECTIONS = 3


class Bench:
    """Estimates a machine's figures. Each model is built once, whatever the costs tried."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._workloads: dict[tuple[str, tuple[str, ...]], Workload] = {}

    def measure(self, machine: MachineFile, figures: list[Figure]) -> list[float]:
        @cache
        def estimate(model: str, settings: tuple[str, ...]) -> Any:
            if (key := (model, settings)) not in self._workloads:
                self._workloads[key] = Workload(load(self._folder / model, settings), machine)
            return msgspec.to_builtins(summarise(Simulation(self._workloads[key], machine)))

        def quantity(figure: Figure, settings: tuple[str, ...]) -> float:
            return quantity_of(figure, estimate(figure.model, settings))

        return [
            quantity(f, f.set) / (1 if f.over is None else quantity(f, f.over)) for f in figures
        ]


def quantity_of(figure: Figure, estimate: Any) -> float:
    """The figure's own number, from an estimate's JSON."""
    try:
        for part in figure.quantity.split("."):
            estimate = estimate[int(part) if isinstance(estimate, list) else part]
        return float(estimate)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{figure.model}: its estimate has no {figure.quantity}") from None


def with_values(machine: MachineFile, values: dict[str, float]) -> MachineFile:
    def replaced(section: dict[str, Parameter], prefix: str = "") -> dict[str, Parameter]:
        return {
            key: msgspec.structs.replace(cost, value=values.get(prefix + key, cost.value))
            for key, cost in section.items()
        }

    return msgspec.structs.replace(
        machine,
        costs=replaced(machine.costs),
        startup=replaced(machine.startup, "startup."),
        compute=replaced(machine.compute, "compute."),
    )


def fit(machine: MachineFile, bench: Bench) -> dict[str, float]:
    """The fitted values. They depend on the starts and the figures, not on the present values."""
    parameters = machine.parameters()
    values = {}
    for stage in machine.fit:
        for key in stage.parameters:
            cost = parameters.get(key)
            if cost is None or cost.source != "fitted" or cost.start is None:
                raise InputError(f'fit: {key!r} must be a parameter, "fitted", with a `start`')
            values[key] = cost.start
        if missing := [name for name in stage.figures if name not in machine.figures]:
            raise InputError(f"fit: no figure is named {missing[0]!r}")
    for stage in machine.fit:
        values |= _fit_stage(with_values(machine, values), stage, bench)
    return values


def _fit_stage(machine: MachineFile, stage: Fit, bench: Bench) -> dict[str, float]:
    """Least squares over logarithms, with each figure's error in units of its tolerance.

    A time is nearly linear in the costs and dear to simulate. So the slopes are found once, and
    each correction solves on them from the last simulated point.
    """
    from scipy.optimize import least_squares

    starts = np.array([machine.parameters()[key].value for key in stage.parameters])
    figures = [machine.figures[name] for name in stage.figures]
    published, tolerance = np.array([(f.published, f.tolerance) for f in figures]).T

    def values(x: Array) -> dict[str, float]:
        rounded = (float(f"{value:.3g}") for value in starts * np.exp(x))
        return dict(zip(stage.parameters, rounded, strict=True))

    def simulated(x: Array) -> Array:
        return np.array(bench.measure(with_values(machine, values(x)), figures))

    def errors(x: Array, estimated: Array) -> Array:
        misses = np.log(np.maximum(estimated / published, 1e-9)) / tolerance
        return np.concatenate((misses, PULL * x))

    def predicted_errors(x: Array, known: Array, there: Array) -> Array:
        return errors(x, there + (np.exp(x) - np.exp(known)) @ slopes)

    x = np.zeros(len(starts))
    tried = [(x, simulated(x))]
    slopes = np.array([simulated(np.log1p(NUDGE * unit)) for unit in np.eye(len(x))])
    slopes = (slopes - tried[0][1]) / NUDGE
    for _ in range(CORRECTIONS):
        x = least_squares(predicted_errors, x, args=tried[-1]).x
        tried.append((x, simulated(x)))
    return values(min(tried, key=lambda point: float(np.linalg.norm(errors(*point))))[0])


def rewrite(text: str, values: dict[str, float]) -> str:
    """A machine file's text with new values, and its comments kept."""
    for key, value in values.items():
        section, name = key.split(".", 1) if "." in key else ("costs", key)
        entry = rf'"?{re.escape(name)}"? *= *\{{ *value *= *'
        pattern = rf"(?m)^(\[{section}\].*\n(?:(?!\[).*\n)*?{entry})[^,]+"
        text, found = re.subn(pattern, rf"\g<1>{value:g}", text)
        if found != 1:
            raise InputError(f"cannot rewrite {key!r}: write it as `KEY = {{ value = ...`")
    return text


def comparison(machine: MachineFile, bench: Bench) -> str:
    """A Markdown table of published beside estimated."""
    used = {name for stage in machine.fit for name in stage.figures}
    lines = ["| figure | published | estimated | error | in the fit |", "|---|--:|--:|--:|---|"]
    estimates = bench.measure(machine, list(machine.figures.values()))
    for (name, figure), value in zip(machine.figures.items(), estimates, strict=True):
        error, fitted = value / figure.published - 1, "yes" if name in used else "no"
        lines.append(f"| {name} | {figure.published:g} | {value:.3g} | {error:+.1%} | {fitted} |")
    return "\n".join(lines)


def main(
    machine: Annotated[str, typer.Argument(help="A bundled machine's name, or a .toml file.")],
    write: Annotated[bool, typer.Option("--write", help="Fit, and rewrite the file.")] = False,
) -> None:
    """Set a machine's published figures beside their estimates."""
    try:
        path = machine_path(machine)
        bench = Bench(path.parent)
        if write:
            values = fit(read_machine(path), bench)
            write_atomically(path, rewrite(decode(path.read_bytes(), path), values))
        print(comparison(read_machine(path), bench))
    except TallyproofError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None


if __name__ == "__main__":
    typer.run(main)
