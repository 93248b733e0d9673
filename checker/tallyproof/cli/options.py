"""Arguments and output that the commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tallyproof.base.text import printable

MAX_SECONDS = 2_000_000  # the system waits for a process at most 2^31 ms

File = Annotated[Path, typer.Argument(metavar="FILE", help="A model's TOML or a table's JSON.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a parameter; may be repeated."),
]
Coq = Annotated[bool, typer.Option(help="Have the verified checker confirm a proof.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def _finite(seconds: float | None) -> float | None:
    if seconds is not None and not seconds <= MAX_SECONDS:  # NaN too
        raise typer.BadParameter(f"expected at most {MAX_SECONDS:,} seconds.")
    return seconds


Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        min=0,
        callback=_finite,
        help="Give up, as unknown, after this.",
    ),
]


def print_json(value: object) -> None:
    """Write one JSON object and a newline to standard output."""
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


@contextmanager
def progress(plain_lines: bool = False) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current stage on standard error: on a terminal as a spinner,
    and elsewhere as `plain_lines` or not at all."""
    if not sys.stderr.isatty():
        yield lambda stage: print(printable(stage), file=sys.stderr) if plain_lines else None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as display:
        task = display.add_task("starting")
        yield lambda stage: display.update(task, description=printable(stage), refresh=True)
