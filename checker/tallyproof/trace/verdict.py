"""What validating a trace concludes."""

from typing import Literal

import msgspec

from tallyproof.result import Evidence, Kind
from tallyproof.table import Table
from tallyproof.table.events import Event
from tallyproof.table.origins import origin_of

Engine = Literal["tlc", "stream", "interpreter"]


class Validation(msgspec.Struct, frozen=True, kw_only=True):
    """A trace's verdict, and the engine that gave it."""

    format: Literal[1] = 1
    verdict: Literal["valid", "rejected", "unknown"]
    engine: Engine
    message: str
    evidence: tuple[Evidence, ...] = ()
    events: int  # accepted, before any that was rejected
    steps: int | None = None  # that every client completed, if the trace is valid or too short
    line: int | None = None
    kind: Kind | None = None  # None if the rejected line is no action of the machine at all
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return {"valid": 0, "rejected": 1, "unknown": 3}[self.verdict]


def describe(table: Table, client: str, step: int, index: int) -> str:
    """An operation by its place, with its source line if it has one."""
    text = f"op {index} of {client!r} in step {step}"
    steps = table.clients[client].steps if client in table.clients else []
    ops = steps[step % len(steps)] if steps else []
    line = ops[index].line if index < len(ops) else None
    return f"{text} ({origin_of(line)})" if line else text


def describe_event(table: Table, event: Event) -> str:
    to = "" if event.to is None else f" at {event.to!r}"
    return f"{event.event}{to}, for {describe(table, event.client, event.step, event.op)}"
