"""Has TLC follow a trace through specs/machine/TraceMachine.tla, to its last event."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, cast

import msgspec

from tallyproof.engines.instance import HUGE, MAX_OPERATIONS, ROOT, Instance, tla_tuple
from tallyproof.errors import ToolError
from tallyproof.result import Kind
from tallyproof.table import Table
from tallyproof.table.events import Event
from tallyproof.table.kinds import TRAVELS
from tallyproof.tools.tlc import run_tlc

MAX_ACTIONS = 1_000_000
_NO_ACTION = '<<"none",0,0,0,0,1>>'
_VIOLATED = re.compile(r'<<"violated", "([a-z-]+)">>')


class TraceAnswer(msgspec.Struct, frozen=True, kw_only=True):
    """What TLC made of a trace."""

    status: Literal["accepted", "rejected", "violated", "unknown"]
    message: str
    index: int | None = None  # of the first bad event; None if the start counts overflow
    kind: Kind | None = None


_TOO_LARGE = TraceAnswer(status="unknown", message="the table has numbers too large for TLC")


def check_trace(table: Table, events: Sequence[Event], timeout: float | None = None) -> TraceAnswer:
    """Whether `events` are an execution of the machine, from its start, with no violation."""
    if table.operations > MAX_OPERATIONS:
        message = f"TLC takes tables of up to {MAX_OPERATIONS:,} operations a round"
        return TraceAnswer(status="unknown", message=message)
    instance = Instance(table)
    if not instance.exact:
        return _TOO_LARGE
    ends = list(accumulate(map(_actions, events)))  # actions taken by the end of each event
    if ends and ends[-1] > MAX_ACTIONS:
        message = f"TLC follows traces of up to {MAX_ACTIONS:,} actions"
        return TraceAnswer(status="unknown", message=message)

    trace = tla_tuple((_entry(instance, event) for event in events), ",\n")
    config = instance.config(
        "Trace <- TableTrace",
        "SPECIFICATION TraceSpec",
        "VIEW Progress",
        "INVARIANT Announce",
        "CHECK_DEADLOCK FALSE",
    )
    modules = instance.modules("TraceMachine", Trace=trace)
    outcome = run_tlc(modules, ROOT, config, timeout=timeout)
    if outcome.status == "timeout":
        return TraceAnswer(status="unknown", message=outcome.message)
    if outcome.overflowed:
        return _TOO_LARGE
    if outcome.status != "passed":
        raise ToolError(outcome.message)

    taken = outcome.distinct - 1
    if violated := _VIOLATED.search(outcome.printed):
        kind = cast(Kind, violated[1])
        index = bisect_left(ends, taken) if taken else None
        reason = f"the machine reaches a violation: {kind}"
        return TraceAnswer(status="violated", message=reason, index=index, kind=kind)
    if ends and taken < ends[-1]:
        index = bisect_left(ends, taken + 1)
        reason = "no enabled action of the machine yields this event"
        return TraceAnswer(status="rejected", message=reason, index=index)
    if f'<<"accepted", {len(events)}>>' not in outcome.printed:
        raise ToolError("TLC ended without a word on the trace")
    message = f"TLC followed all {len(events):,} events"
    return TraceAnswer(status="accepted", message=message)


def _actions(event: Event) -> int:
    repeats = event.event == "inject" or event.event in TRAVELS
    return max(event.count, 1) if repeats else 1


def _entry(instance: Instance, event: Event) -> str:
    """The event as TLA+. One that names nothing in the table becomes one that nothing matches."""
    round_, phase = divmod(event.step, instance.flat.period)
    steps = instance.table.clients[event.client].steps if event.client in instance.numbers else []
    to = 0
    if event.event in TRAVELS and event.to is not None:
        to = instance.numbers.get(event.to, 0)
    counted = (
        0 <= event.count <= HUGE if event.event == "choose" else event.count == _actions(event)
    )
    if not (any(steps) and 0 <= event.op < len(steps[phase]) and counted and 0 <= round_ <= HUGE):
        return _NO_ACTION
    client, op = instance.numbers[event.client], sum(map(len, steps[:phase])) + event.op
    return f'<<"{event.event}",{client},{round_},{op + 1},{to},{event.count}>>'
