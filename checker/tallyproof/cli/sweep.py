"""The --sweep options of `check` and `estimate`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from tallyproof.base.output import write_atomically
from tallyproof.base.text import printable
from tallyproof.changes.sweep import PLOT_FORMATS, Row, Sweep, run_sweep, sweep_csv, sweep_plot
from tallyproof.cli.options import print_json, progress
from tallyproof.errors import InputError
from tallyproof.result import EXIT_CODES, Result, Verdict
from tallyproof.table import Table

SweepOption = Annotated[
    str | None,
    typer.Option("--sweep", metavar="KEY=A,B,C", help="Repeat for each value of a parameter."),
]
SweepOut = Annotated[
    list[Path] | None,
    typer.Option(
        "--sweep-out",
        metavar="FILE",
        help="Save the sweep's plot (.svg, .png, .pdf) or table (.csv); may be repeated.",
    ),
]
WORST_FIRST: tuple[Verdict, ...] = ("error", "violated", "unknown", "proved")
BAR_WIDTH = 30


class View(NamedTuple):
    """How a sweep is shown: which keys of its rows are columns, and which are plotted."""

    title: str
    columns: tuple[str, ...]
    series: tuple[str, ...]


def sweep_checks(
    file: Path,
    settings: Sequence[str],
    sweep: str | None,
    outputs: Sequence[Path] | None,
    as_json: bool,
    check: Callable[[Table], Result],
) -> int:
    """Check each value, and return the exit code of the worst verdict."""

    def measure(table: Table) -> Row:
        began = time.perf_counter()
        result = check(table)
        return {
            "verdict": result.verdict,
            "kind": result.kind,
            "evidence": result.evidence,
            "operations": sum(len(ops) for c in table.clients.values() for ops in c.steps),
            "seconds": round(time.perf_counter() - began, 3),
            "message": result.message,
            "digest": result.digest,
        }

    columns = "verdict", "kind", "evidence", "operations", "seconds"
    view = View("Verdict, and the time taken to reach it", columns, ("seconds",))
    return show_sweep(file, settings, sweep, outputs, as_json, measure, view)


def show_sweep(
    file: Path,
    settings: Sequence[str],
    text: str | None,
    outputs: Sequence[Path] | None,
    as_json: bool,
    measure: Callable[[Table], Row],
    view: View,
) -> int:
    """Run, save and print a sweep, and return its exit code."""
    if text is None:
        raise InputError("--sweep-out needs --sweep KEY=A,B,C")
    for path in outputs or ():
        if path.suffix.lower() not in (*PLOT_FORMATS, ".csv"):
            raise InputError(f"--sweep-out {path}: expected .csv, {', '.join(PLOT_FORMATS)}")
    with progress() as stage:
        sweep = run_sweep(file, settings, text, measure, stage)
    for path in outputs or ():
        if (suffix := path.suffix.lower()) == ".csv":
            write_atomically(path, sweep_csv(sweep, (*view.columns, "message")))
        else:
            write_atomically(path, sweep_plot(sweep, view.series, view.title, suffix))
    verdicts = {row.get("verdict") for row in sweep.rows}
    worst = next((verdict for verdict in WORST_FIRST if verdict in verdicts), None)
    if as_json:
        summary = {"verdict": worst} if worst else {}
        print_json({"format": sweep.format, **summary, "key": sweep.key, "rows": sweep.rows})
    else:
        _print(sweep, view)
    return EXIT_CODES[worst] if worst else 0


def _print(sweep: Sweep, view: View) -> None:
    lines = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in sweep.cells(view.columns)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    heights = [row.get(view.series[0], 0) for row in sweep.rows]
    bars = ["", *("#" * round(BAR_WIDTH * height / (max(heights) or 1)) for height in heights)]
    print(view.title)
    for line, bar in zip(lines, bars, strict=True):
        print("  ".join([*map(str.ljust, line, widths), bar]).rstrip())
    for row in sweep.rows:
        if row.get("verdict", "proved") != "proved":
            print(f"{sweep.key}={row['value']}: {row['verdict']}: {printable(row['message'])}")
