"""Arguments and output that the commands share."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import msgspec
import typer

from tallyproof.base.beside import SPINNERS
from tallyproof.base.text import printable
from tallyproof.counterexample.text import format_result
from tallyproof.errors import ToolError
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.remarks import remarks_of

MAX_SECONDS = 2_000_000  # the system waits for a process at most 2^31 ms

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A model's TOML, a table's JSON or a plan.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a parameter; may be repeated."),
]
Coq = Annotated[bool, typer.Option(help="Have the verified checker confirm a proof.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def _finite(seconds: float | None) -> float | None:
    if seconds is not None and not 0 <= seconds <= MAX_SECONDS:  # NaN too
        raise typer.BadParameter(f"expected at least 0 and at most {MAX_SECONDS:,} seconds.")
    return seconds


Timeout = Annotated[
    float | None,
    typer.Option(  # eager, as --cluster needs it
        metavar="SECONDS", callback=_finite, is_eager=True, help="Give up, as unknown, after this."
    ),
]


def _connect(context: typer.Context, address: str | None) -> None:
    """Until the command ends, its searches run on the cluster."""
    if address is None:
        return
    try:
        from tallyproof.cluster import on_cluster
    except ModuleNotFoundError as error:
        advice = "`pip install '.[cluster]'` in the checkout installs it"
        raise ToolError(f"--cluster needs Dask: {error}; {advice}") from None
    import logging

    for name in "distributed", "distributed.client":  # their errors come as our own
        logging.getLogger(name).setLevel(logging.CRITICAL)
    context.with_resource(on_cluster(address, context.params.get("timeout"), _warn))


def _warn(text: str) -> None:
    print(printable(f"warning: {text}"), file=sys.stderr)


Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", callback=_connect, help="Run the checks on a Dask scheduler."),
]


def print_json(value: object) -> None:
    """Write one JSON object and a newline to standard output."""
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


def finish(answer: object, as_json: bool, lines: Iterable[str], exit_code: int = 0) -> NoReturn:
    """Print a command's answer, as JSON or as the `lines` that say it, and exit."""
    if as_json:
        print_json(answer)
    else:
        print("\n".join(map(printable, lines)))
    raise typer.Exit(exit_code)


def warn_of_model(table: Table) -> None:
    """Print a model's warnings, in a command whose answer has no place for them."""
    for warning in remarks_of(table).warnings:
        _warn(warning)


def _drawable(path: Path | None) -> Path | None:
    if path is not None:
        from tallyproof.base.dot import check_diagram_path

        check_diagram_path(path)
    return path


Diagram = Annotated[
    Path | None,
    typer.Option(
        metavar="OUT", callback=_drawable, help="Draw a counterexample: .svg, .png, .pdf or .dot."
    ),
]


def conclude(result: Result, diagram: Path | None, as_json: bool, *advice: str) -> NoReturn:
    if diagram is not None and result.verdict == "violated":
        from tallyproof.counterexample.diagram import write_diagram

        write_diagram(result, diagram)
    finish(result, as_json, [*format_result(result).split("\n"), *advice], result.exit_code)


@contextmanager
def progress(first: str = "starting", plain_lines: bool = False) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current stage on standard error: on a terminal as a spinner,
    which begins with `first`, and elsewhere as `plain_lines` or not at all."""
    if not sys.stderr.isatty():
        yield lambda stage: print(printable(stage), file=sys.stderr) if plain_lines else None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as display:
        task = display.add_task(first)
        token = SPINNERS.set(1)
        try:
            yield lambda stage: display.update(task, description=printable(stage), refresh=True)
        finally:
            SPINNERS.reset(token)
