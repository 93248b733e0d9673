"""Verdicts from what an earlier check has stored: a certificate, or a counterexample.

A counterexample's format is that of `check --json`, so that output replays too.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from tallyproof.base.deadline import Deadline, OutOfTime
from tallyproof.base.jsontext import TOO_DEEP, check_json_text, naming_lines
from tallyproof.base.limits import MAX_NESTING
from tallyproof.check import SAFE, check, out_of_time
from tallyproof.check.plan_words import in_plan_words
from tallyproof.counterexample import confirm
from tallyproof.errors import InputError, ToolError, blaming
from tallyproof.load import open_source, plan_draft, plan_parameters, read_input
from tallyproof.prover.certificate import read_frame
from tallyproof.prover.contributions import find_collectives, wrong_result
from tallyproof.result import Coverage, Result
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.events import Event, Move, Repeat, Run
from tallyproof.table.rules import check_rules, checked_flat
from tallyproof.table.warnings import find_warnings, shared_buffers
from tallyproof.verified import Outcome, run_checker


def check_certificate(table: Table, certificate: bytes, timeout: float | None = None) -> Result:
    """Proved if the certificate is this table's, and the verified checker accepts it."""
    made_for, actual = read_frame(certificate).digest, digest(table)
    flat, collectives, deadline = checked_flat(table), find_collectives(table), Deadline(timeout)
    warnings, slots = find_warnings(flat), tuple(shared_buffers(flat))
    del flat  # the checker needs the memory
    digests = f"digest {made_for[:12]!a}, not {actual[:12]!r}"
    outcome = Outcome("refused", f"it was made for another table ({digests})")
    if made_for == actual:
        outcome = run_checker(table, certificate, timeout)
    if outcome.status == "not-built":
        raise ToolError(outcome.reason)
    refusal = "the certificate is refused: " if outcome.status == "refused" else ""
    result = Result(verdict="unknown", message=refusal + outcome.reason)
    if outcome.status == "accepted":
        message = f"the checker verified in Coq accepts the certificate: {SAFE}"
        proved = Result(verdict="proved", message=message, evidence=("coq",), disjoint_slots=slots)
        try:  # a certificate says nothing of what the collectives deliver
            result = wrong_result(table, collectives, deadline, warnings.append) or proved
        except OutOfTime:
            result = out_of_time(timeout or 0)
    return replace(result, digest=actual, warnings=tuple(warnings))


class _Saved(msgspec.Struct):
    """The keys of a result that a replay needs."""

    format: Literal[1]
    verdict: Literal["violated"]
    trace: list[dict[str, Any]]
    digest: str | None = None
    kind: object = None


class _Loop(msgspec.Struct, forbid_unknown_fields=True):
    times: int
    body: list[dict[str, Any]]


class _SavedPlan(msgspec.Struct):
    plan: Coverage


def replay_source(
    file: Path, settings: Sequence[str], path: Path, timeout: float | None = None
) -> Result:
    """`replay_file`, on a file's table: of a plan, on the one that the counterexample names."""
    source = open_source(file, settings)
    if isinstance(source, Table):
        with blaming(file):
            check_rules(source)
        return replay_file(source, path, timeout)
    with suppress(msgspec.DecodeError, RecursionError):  # `replay_file` says what is wrong
        text = check_json_text(read_input(path), str(path))
        settings = *msgspec.json.decode(text, type=_SavedPlan).plan.settings, *settings
    plan, parameters = source.plan, plan_parameters(settings)
    with blaming(file):
        draft = plan_draft(plan, plan.calls(plan.sizes(parameters), parameters)[0], parameters)
        check_rules(draft.table)
    return in_plan_words(replay_file(draft.table, path, timeout), draft)


def replay_file(table: Table, path: str | Path, timeout: float | None = None) -> Result:
    """Replay a saved counterexample on `table`: violated if it still is one, or else unknown."""
    text = check_json_text(read_input(Path(path)), str(path))
    with naming_lines(text, str(path)):
        with blaming(f"{path}: not a counterexample", msgspec.DecodeError):
            saved = msgspec.json.decode(text, type=_Saved)
        moves = _decode_moves(saved.trace, f"{path}: trace", 0)
    try:
        result, found = confirm(table, moves, deadline=Deadline(timeout)), digest(table)
    except OutOfTime:
        return out_of_time(timeout or 0)
    notes = []
    if saved.digest not in (None, found):
        notes.append("the counterexample was found on a different table")
    if result.verdict != "violated":
        notes.append("that is no proof; `tallyproof check` looks at every execution")
        if saved.kind == "wrong-result":  # it has no trace, so it is looked for anew
            checked = check(table, certify=False, timeout=timeout)
            if checked.verdict != "proved":
                return checked
    return replace(result, digest=found, notes=tuple(notes))


def _decode_moves(entries: list[dict[str, Any]], where: str, depth: int) -> list[Move]:
    if depth > MAX_NESTING:
        raise InputError(f"{where:.200}: {TOO_DEEP}")
    return [_decode_move(entry, f"{where}[{n}]", depth) for n, entry in enumerate(entries)]


def _decode_move(entry: dict[str, Any], where: str, depth: int) -> Move:
    with blaming(where, msgspec.ValidationError):
        if "body" in entry:
            loop = msgspec.convert(entry, _Loop)
            return Repeat(loop.times, _decode_moves(loop.body, f"{where}.body", depth + 1))
        return msgspec.convert(entry, Run) if "ops" in entry else msgspec.convert(entry, Event)
