"""Counterexamples in files. The format is that of `check --json`, so its output replays too."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from tallyproof.base.deadline import Deadline
from tallyproof.base.jsontext import check_json_text
from tallyproof.base.output import write_atomically
from tallyproof.counterexample import confirm
from tallyproof.errors import InputError
from tallyproof.load import read_input
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.events import Event, Move, Repeat, Run


class _Saved(msgspec.Struct):
    """The keys of a result that a replay needs."""

    format: Literal[1]
    verdict: Literal["violated"]
    trace: list[dict[str, Any]]
    digest: str | None = None


class _Loop(msgspec.Struct, forbid_unknown_fields=True):
    times: int
    body: list[dict[str, Any]]


def save_counterexample(result: Result, path: Path) -> None:
    write_atomically(path, msgspec.json.encode(result) + b"\n")


def replay_file(table: Table, path: Path, timeout: float | None = None) -> Result:
    """Replay a saved counterexample on `table`: violated if it still is one, or else unknown."""
    try:
        saved = msgspec.json.decode(check_json_text(read_input(path), str(path)), type=_Saved)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a counterexample: {error}") from None
    moves = _decode_moves(saved.trace, f"{path}: trace")
    result, found = confirm(table, moves, deadline=Deadline(timeout)), digest(table)
    notes = []
    if saved.digest not in (None, found):
        notes.append("the counterexample was found on a different table")
    if result.verdict != "violated":
        notes.append("that is no proof; `tallyproof check` looks at every execution")
    return replace(result, digest=found, notes=tuple(notes))


def _decode_moves(entries: list[dict[str, Any]], where: str) -> list[Move]:
    moves: list[Move] = []
    for number, entry in enumerate(entries):
        try:
            if "body" in entry:
                loop = msgspec.convert(entry, _Loop)
                moves.append(
                    Repeat(loop.times, _decode_moves(loop.body, f"{where}[{number}].body"))
                )
            elif "ops" in entry:
                moves.append(msgspec.convert(entry, Run))
            else:
                moves.append(msgspec.convert(entry, Event))
        except msgspec.ValidationError as error:
            raise InputError(f"{where}[{number}]: {error}") from None
    return moves
