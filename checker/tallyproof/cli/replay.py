"""`tallyproof replay`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tallyproof.base.deadline import OutOfTime
from tallyproof.base.jsontext import check_json_text
from tallyproof.check import check, out_of_time
from tallyproof.cli.options import AsJson, File, Settings, Timeout
from tallyproof.cli.verdicts import Diagram, conclude
from tallyproof.counterexample.saved import replay_file
from tallyproof.load import load, read_input
from tallyproof.result import Result
from tallyproof.table import Table


def command(
    file: File,
    counterexample: Annotated[Path, typer.Argument(help="From `check --counterexample`.")],
    settings: Settings = None,
    diagram: Diagram = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Replay a saved counterexample on the plain interpreter."""
    try:
        result = _replay(load(file, settings or ()), counterexample, timeout)
    except OutOfTime:
        result = out_of_time(timeout or 0)
    conclude(result, diagram, as_json)


class _Kind(msgspec.Struct):
    kind: object = None


def _replay(table: Table, path: Path, timeout: float | None) -> Result:
    """A wrong result is the same in every execution and has no trace, so it is looked for anew."""
    replayed = replay_file(table, path, timeout)
    if replayed.verdict != "violated":
        saved = msgspec.json.decode(check_json_text(read_input(path), str(path)), type=_Kind)
        if saved.kind == "wrong-result":
            checked = check(table, certify=False, timeout=timeout)
            return replayed if checked.verdict == "proved" else checked
    return replayed
