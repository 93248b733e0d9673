"""What validating a trace concludes."""

from typing import Literal

import msgspec

from tallyproof.result import Kind
from tallyproof.table import Table
from tallyproof.table.events import Event

Engine = Literal["tlc", "stream"]


class Validation(msgspec.Struct, frozen=True, kw_only=True):
    """A trace's verdict, and the engine that gave it."""

    format: Literal[1] = 1
    verdict: Literal["valid", "rejected", "unknown"]
    engine: Engine
    message: str
    events: int  # accepted, before any that was rejected
    steps: int | None = None  # of a valid trace: those that every client completed
    line: int | None = None
    kind: Kind | None = None  # None if the rejected line is no action of the machine at all
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return {"valid": 0, "rejected": 1, "unknown": 3}[self.verdict]


class Ending(msgspec.Struct, frozen=True, kw_only=True):
    """The state of the machine after a trace's last event, and what the trace says of it."""

    events: int
    steps: int
    in_network: int
    stuck: bool
    stranded: str | None  # a client that is known to wait for ever
    last_line: int
    in_flight: int | None  # from the end record


def conclude(engine: Engine, end: Ending) -> Validation:
    """The verdict on a trace all of whose events were accepted."""
    rejected = Validation(
        verdict="rejected", engine=engine, message="", events=end.events, line=end.last_line
    )
    if end.in_flight not in (None, end.in_network):
        message = (
            f"the end record counts {end.in_flight:,} packets in flight, "
            f"but the events leave {end.in_network:,}"
        )
        return msgspec.structs.replace(rejected, message=message)
    if end.stuck:
        message = "the trace ends in a state in which no action is possible"
        return msgspec.structs.replace(rejected, message=message, kind="deadlock")
    if end.stranded is not None:
        message = f"the trace ends with {end.stranded!r} waiting for a count that can never come"
        return msgspec.structs.replace(rejected, message=message, kind="deadlock")
    return Validation(
        verdict="valid",
        engine=engine,
        message="the trace is an execution of the machine, with no violation",
        events=end.events,
        steps=end.steps,
        notes=("it has no end record, so it may have been cut short",) * (end.in_flight is None),
    )


def describe(table: Table, client: str, step: int, index: int) -> str:
    """An operation by its place, with its source line if it has one."""
    text = f"op {index} of {client!r} in step {step}"
    steps = table.clients[client].steps if client in table.clients else []
    ops = steps[step % len(steps)] if steps else []
    return f"{text} ({ops[index].line})" if index < len(ops) and ops[index].line else text


def describe_event(table: Table, event: Event) -> str:
    to = "" if event.to is None else f" at {event.to!r}"
    return f"{event.event}{to}, for {describe(table, event.client, event.step, event.op)}"
