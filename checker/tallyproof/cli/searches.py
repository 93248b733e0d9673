"""What `fix` and `shrink` share: a time limit on all of their work, and a table to save."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tallyproof.base.deadline import Deadline, OutOfTime, alarm
from tallyproof.base.output import atomic_file
from tallyproof.check import out_of_time
from tallyproof.cli.options import conclude, progress
from tallyproof.errors import InputError, blaming
from tallyproof.load import load
from tallyproof.table import Table
from tallyproof.table.codec import table_json

SECONDS_A_LINE = 5  # of progress, where standard error is no terminal


@contextmanager
def searching(
    file: Path, settings: Sequence[str], out: Path | None, timeout: float | None, as_json: bool
) -> Iterator[tuple[Table, float | None, Callable[[str], None]]]:
    """Yields the table, the seconds left once it is built, and a function that shows progress."""
    if out is not None and (out.is_dir() or out.resolve() == file.resolve()):
        raise InputError(f"--out {out}: expected a file of its own, such as changed.json")
    if out is not None and out.suffix.lower() == ".toml":
        raise InputError(f"--out {out}: what is saved is a table's JSON, not a model's TOML")
    try:
        with progress(plain_lines=True) as each_stage:
            show = each_stage if sys.stderr.isatty() else _now_and_then(each_stage)
            show("building the table")
            deadline = Deadline(timeout)
            with alarm(timeout):
                table = load(file, settings)
            with blaming(file):
                yield table, deadline.remaining(), show
    except OutOfTime:
        conclude(out_of_time(timeout or 0), None, as_json)


def _now_and_then(show: Callable[[str], None]) -> Callable[[str], None]:
    due = time.monotonic()

    def show_if_due(stage: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + SECONDS_A_LINE
            show(stage)

    return show_if_due


def save_table(out: Path | None, table: Table | None) -> list[str]:
    """Returns what to tell the user."""
    if out is None or table is None:
        return [f"{out} was not written"] if out else []
    with atomic_file(out) as stream:
        stream.writelines(table_json(table))
    return [f"wrote {out}"]
