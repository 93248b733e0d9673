"""Validating a trace with the interpreter, in one pass."""

import time
from collections.abc import Iterable

from tallyproof.machine.interpreter import Machine, NotEnabled, Violation
from tallyproof.table import Table
from tallyproof.trace.ending import conclude
from tallyproof.trace.reader import Parser
from tallyproof.trace.verdict import Validation, describe, describe_event


def validate_by_interpreter(
    table: Table, text: Iterable[bytes], origin: str, timeout: float | None = None, steps: int = 0
) -> Validation:
    """Check the pieces that `reader.blocks` gives."""
    parser, started = Parser(origin, table), time.monotonic()
    machine, event, events, last_line = None, None, 0, 0
    try:
        for block in text:
            if timeout is not None and time.monotonic() - started >= timeout:
                message = f"no answer within {timeout:g} s"
                return Validation(
                    verdict="unknown", engine="interpreter", message=message, events=events
                )
            for line in block.split(b"\n")[:-1]:
                event = parser.parse(line)
                if parser.line == parser.start_line:
                    machine = Machine(table)
                elif machine and event:
                    machine.apply(event)
                    events, last_line = events + 1, parser.line
    except (NotEnabled, Violation) as refusal:
        what = describe_event(table, event) if event else "at the start"
        return Validation(
            verdict="rejected",
            engine="interpreter",
            message=f"{what}: {cause_of(table, refusal)}",
            events=events,
            line=parser.line,
            kind=refusal.kind if isinstance(refusal, Violation) else None,
        )
    parser.finish(events)
    assert machine is not None
    last_line = parser.end_line or last_line
    return conclude("interpreter", machine, events, last_line, parser.in_flight, steps)


def cause_of(table: Table, refusal: Exception) -> str:
    if not isinstance(refusal, Violation):
        return str(refusal)
    owner, name = refusal.where
    if refusal.kind in ("lost-count", "counter-overflow") or refusal.other is None:
        return f"counter {name!r} at {owner!r} holds too many counts that were not waited for"
    return f"in buffer {name!r} at {owner!r} it races with {describe(table, *refusal.other)}"
