"""Validating a trace against the TLA+ specification."""

from tallyproof.engines.tlc_trace import check_trace
from tallyproof.machine.interpreter import Machine, NotEnabled, Violation
from tallyproof.table import Table
from tallyproof.trace.by_interpreter import cause_of
from tallyproof.trace.ending import conclude
from tallyproof.trace.reader import Trace
from tallyproof.trace.verdict import Validation, describe_event


def validate_by_tlc(
    table: Table, trace: Trace, timeout: float | None = None, steps: int = 0
) -> Validation:
    """TLC decides. The interpreter, which must agree, gives the cause and the last state."""
    answer = check_trace(table, trace.events, timeout)
    if answer.status == "unknown":
        return Validation(verdict="unknown", engine="tlc", message=answer.message, events=0)
    index, outcome = _interpret(table, trace)
    if (answer.status == "accepted", answer.index) != (isinstance(outcome, Machine), index):
        message = f"TLC and the interpreter disagree, which is a bug; TLC says: {answer.message}"
        return Validation(verdict="unknown", engine="tlc", message=message, events=0)
    if not isinstance(outcome, Machine):
        what = "at the start" if index is None else describe_event(table, trace.events[index])
        return Validation(
            verdict="rejected",
            engine="tlc",
            message=f"{what}: {cause_of(table, outcome)}",
            evidence=("tlc",),
            events=index or 0,
            line=trace.start_line if index is None else trace.lines[index],
            kind=answer.kind,
        )
    last_line = trace.end_line or trace.lines[-1]
    return conclude("tlc", outcome, len(trace.events), last_line, trace.in_flight, steps)


def _interpret(table: Table, trace: Trace) -> tuple[int | None, Machine | Exception]:
    """The last state, or the index of the event that failed and why."""
    index = None
    try:
        machine = Machine(table)
        for index, event in enumerate(trace.events):  # noqa: B007
            machine.apply(event)
    except (NotEnabled, Violation) as refusal:
        return index, refusal
    return None, machine
