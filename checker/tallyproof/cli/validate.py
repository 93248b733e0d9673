"""`tallyproof validate`."""

from pathlib import Path
from typing import Annotated

import typer

from tallyproof.cli.options import AsJson, File, Settings, Timeout, finish, progress
from tallyproof.load import load
from tallyproof.trace.validate import validate
from tallyproof.trace.verdict import Engine

ENGINE_NAMES = {
    "tlc": "TLC, against the TLA+ specification",
    "stream": "the streaming validator",
    "interpreter": "the interpreter",
}


def validate_command(
    file: File,
    trace: Annotated[
        Path, typer.Argument(metavar="TRACE", help="JSON Lines; may be gzipped, or a pipe.")
    ],
    engine: Annotated[
        Engine | None, typer.Option(help="By default TLC, if the trace is small enough for it.")
    ] = None,
    steps: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, help="Reject the trace unless every client completes N steps."
        ),
    ] = 0,
    settings: Settings = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Check that a trace is an execution of the machine, with no violation."""
    with progress("loading the table") as stage:
        table = load(file, settings or ())
        stage("validating the trace")
        result = validate(table, trace, engine, timeout, steps=steps)
    place = "" if result.line is None else f"{trace}, line {result.line}: "
    kind = f"{result.kind}: " if result.kind else ""
    done = "" if result.steps is None else f"; steps that every client completed: {result.steps:,}"
    evidence = f"; evidence: {', '.join(result.evidence)}" if result.evidence else ""
    lines = [
        f"{result.verdict}: {place}{kind}{result.message}",
        f"events accepted: {result.events:,}{done}",
        f"checked by {ENGINE_NAMES[result.engine]}{evidence}",
        *(f"note: {note}" for note in result.notes),
    ]
    finish(result, as_json, lines, result.exit_code)
