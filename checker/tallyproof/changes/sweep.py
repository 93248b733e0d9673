"""Running one measurement over several values of a model's parameter."""

import csv
import io
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from tallyproof.base.jobs import CLUSTER, run_jobs, width
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.result import WORST_FIRST, Result, Verdict
from tallyproof.table import Table

Row = dict[str, Any]
Reader = Callable[[Path, Sequence[str]], Any]
Source = TypeVar("Source")
MOST_IN_RANGE = 10_000
BATCH = 4  # values for each worker, whose tables are held at once
PLOT_FORMATS = (".svg", ".png", ".pdf")
VERDICT_COLOURS = {"proved": "#1a7f4b", "violated": "#b3261e", "unknown": "#9a6700"}


class Sweep(msgspec.Struct, frozen=True, kw_only=True):
    """A row for each value. One whose model cannot be built has "verdict": "error"."""

    format: Literal[1] = 1
    verdict: Verdict | msgspec.UnsetType  # the worst, if any row has one
    key: str
    rows: list[Row]

    def cells(self, columns: Sequence[str]) -> list[list[Any]]:
        """A heading, and then the rows."""
        body = [[_cell(row.get(column)) for column in ("value", *columns)] for row in self.rows]
        return [[self.key, *columns], *body]


def _cell(value: object) -> object:
    return "" if value is None else "+".join(value) if isinstance(value, tuple) else value


def parse_sweep(text: str) -> tuple[str, list[str]]:
    """Split KEY=A,B,C. A comma inside brackets or quotes belongs to its value, and a value such
    as 1..4 stands for the whole numbers from one to the other."""
    key, equals, rest = text.partition("=")
    values, depth, quote = [""], 0, ""
    for char in rest:
        if char == "," and not depth and not quote:
            values.append("")
            continue
        if quote:
            quote = "" if char == quote else quote
        elif char in "\"'" and (depth or not values[-1].strip()):
            quote = char
        else:
            depth += (char in "[{") - (char in "]}")
        values[-1] += char
    values = [value.strip() for value in values]
    if not (equals and key.strip() and all(values)) or depth or quote:
        raise InputError(
            f"--sweep {text}: expected KEY=A,B,C, such as torus=4x4x4,8x8x8 or depth=1..4"
        )
    return key.strip(), [each for value in values for each in _spread(value, text)]


def _spread(value: str, option: str) -> list[str]:
    if not (".." in value and re.fullmatch(r"[-+. ]*\d[-+.\d ]*", value)):
        return [value]
    ends = re.fullmatch(r"([-+]?\d{1,18}) *\.\. *([-+]?\d{1,18})", value)
    numbers = range(int(ends[1]), int(ends[2]) + 1) if ends else range(0)
    if not numbers:
        raise InputError(
            f"--sweep {option}: a range is two whole numbers, the lower first, such as 1..4"
        )
    if len(numbers) > MOST_IN_RANGE:
        raise InputError(f"--sweep {option}: a range has at most {MOST_IN_RANGE:,} values")
    return list(map(str, numbers))


def run_sweep(
    path: Path,
    settings: Sequence[str],
    text: str,
    measure: Callable[[Any], Row],
    progress: Callable[[str], None] = lambda stage: None,
    read: Reader = load,
) -> Sweep:
    """Measure what `read` gives at each value. If no value works, the first error is raised."""
    key, values = parse_sweep(text)
    if any(setting.partition("=")[0].strip() == key for setting in settings):
        raise InputError(f"--sweep {text}: {key} is also given by --set")

    def job_for(value: str) -> Callable[[], Row]:
        source = partial(read, path, [*settings, f"{key}={value}"])
        if CLUSTER.get() is None:
            return partial(_row, source, measure)
        try:  # here, where the user's files are
            built = source()
        except InputError as error:
            return partial(_error_row, str(error))
        return partial(_row, lambda: built, measure)

    found: dict[str, Row] = {}
    distinct, batch = list(dict.fromkeys(values)), BATCH * max(width(), 1)
    for first in range(0, len(distinct), batch):
        jobs = {f"{key} = {value}": job_for(value) for value in distinct[first : first + batch]}
        found |= run_jobs(jobs, len(jobs) > 1, progress, _unknown_row)
    rows = [{"value": value} | found[f"{key} = {value}"] for value in values]
    if all(row.get("verdict") == "error" for row in rows):
        raise InputError(rows[0]["message"])
    verdicts = {row.get("verdict") for row in rows}
    worst = next((verdict for verdict in WORST_FIRST if verdict in verdicts), msgspec.UNSET)
    return Sweep(verdict=worst, key=key, rows=rows)


def _row(source: Callable[[], Any], measure: Callable[[Any], Row]) -> Row:
    try:
        return measure(source())
    except InputError as error:
        return _error_row(str(error))


def _error_row(message: str) -> Row:
    return {"verdict": "error", "message": message}


def _unknown_row(name: str, reason: str) -> Row:
    return {"verdict": "unknown", "message": reason}


def measure_check(check: Callable[[Source], Result], table: Source) -> Row:
    """A plan has many tables, and so no one number of operations."""
    began, result = time.perf_counter(), check(table)
    size = {"operations": table.operations} if isinstance(table, Table) else {}
    figures = size | {"seconds": round(time.perf_counter() - began, 3)}
    return {
        key: getattr(result, key) for key in ("verdict", "kind", "evidence", "message", "digest")
    } | figures


def sweep_csv(sweep: Sweep, columns: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_inert(cell) for cell in row] for row in sweep.cells(columns)
    )
    return text.getvalue()


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def sweep_plot(sweep: Sweep, series: Sequence[str], title: str, suffix: str) -> bytes:
    """A bar for each value, with later series drawn over the first, as parts of it."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", {"text.parse_math": False}]):
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        places = range(len(sweep.rows))
        for name, colour in zip(series, ("#9db8d2", "#1f5c99"), strict=False):
            heights = [row.get(name, 0) for row in sweep.rows]
            colours = [VERDICT_COLOURS.get(row.get("verdict", ""), colour) for row in sweep.rows]
            bars = axes.bar(places, heights, 0.6, color=colours, label=name)
            if name == series[0]:
                labels = [row.get("verdict") or f"{row[name]:.3g}" for row in sweep.rows]
                axes.bar_label(bars, labels, padding=2)
        axes.set_xticks(places, [row["value"] for row in sweep.rows])
        axes.set(xlabel=sweep.key, ylabel=series[0], title=title)
        axes.margins(y=0.12)
        axes.spines[["top", "right"]].set_visible(False)
        if len(series) > 1:
            figure.legend(loc="outside lower center", ncols=len(series), frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format=suffix[1:], dpi=150)
    return image.getvalue()
