"""The --sweep options of `check` and `estimate`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, NoReturn

import typer

from tallyproof.base.output import write_atomically
from tallyproof.cli.options import finish, progress
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.result import EXIT_CODES

if TYPE_CHECKING:
    from tallyproof.changes.sweep import Reader, Row, Sweep

SweepOption = Annotated[
    str | None,
    typer.Option(
        "--sweep",
        metavar="KEY=A,B,C",
        help="Repeat for each value of a parameter; 1..4 is 1,2,3,4.",
    ),
]
SweepOut = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="Save the sweep's plot (.svg, .png, .pdf) or table (.csv); may be repeated.",
    ),
]
BAR_WIDTH = 30


class View(NamedTuple):
    """How a sweep is shown: which keys of its rows are columns, and which are plotted."""

    title: str
    columns: tuple[str, ...]
    series: tuple[str, ...]


def show_sweep(
    file: Path,
    settings: Sequence[str],
    text: str | None,
    outputs: Sequence[Path] | None,
    as_json: bool,
    measure: Callable[[Any], "Row"],
    view: View,
    read: "Reader" = load,
) -> NoReturn:
    """Run, save and print a sweep, and exit as its worst verdict does."""
    from tallyproof.changes.sweep import PLOT_FORMATS, run_sweep, sweep_csv, sweep_plot

    if text is None:
        raise InputError("--sweep-out needs --sweep KEY=A,B,C")
    for path in outputs or ():
        if path.suffix.lower() not in (*PLOT_FORMATS, ".csv"):
            raise InputError(f"--sweep-out {path}: expected .csv, {', '.join(PLOT_FORMATS)}")
    with progress() as stage:
        sweep = run_sweep(file, settings, text, measure, stage, read)
    for path in outputs or ():
        if (suffix := path.suffix.lower()) == ".csv":
            write_atomically(path, sweep_csv(sweep, (*view.columns, "message")))
        else:
            write_atomically(path, sweep_plot(sweep, view.series, view.title, suffix))
    finish(sweep, as_json, _lines(sweep, view), EXIT_CODES[sweep.verdict or "proved"])


def _lines(sweep: "Sweep", view: View) -> Iterator[str]:
    lines = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in sweep.cells(view.columns)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    heights = [row.get(view.series[0], 0) for row in sweep.rows]
    bars = ["", *("#" * round(BAR_WIDTH * height / (max(heights) or 1)) for height in heights)]
    yield view.title
    for line, bar in zip(lines, bars, strict=True):
        yield "  ".join([*map(str.ljust, line, widths), bar]).rstrip()
    for row in sweep.rows:
        if row.get("verdict", "proved") != "proved":
            yield f"{sweep.key}={row['value']}: {row['verdict']}: {row['message']}"
