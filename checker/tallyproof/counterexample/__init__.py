"""Counterexamples: replayed on the plain interpreter, then cut down to their causal chain."""

from collections.abc import Sequence

from tallyproof.base.deadline import Deadline
from tallyproof.machine.wiring import Wiring
from tallyproof.result import Evidence, Result
from tallyproof.table import Table
from tallyproof.table.events import Move

__all__ = ["confirm"]


def confirm(
    table: Table,
    moves: Sequence[Move],
    evidence: tuple[Evidence, ...] = (),
    deadline: Deadline | None = None,
    wiring: Wiring | None = None,
) -> Result:
    """Replay `moves`. The verdict is violated if they reach a violation or a deadlock, and
    otherwise unknown. The result's trace is what was replayed, up to the violation."""
    from tallyproof.counterexample.races import capacity, explain_violation
    from tallyproof.counterexample.replay import Replay
    from tallyproof.counterexample.stuck import explain_deadlock
    from tallyproof.machine.interpreter import NotEnabled, Violation

    try:
        replay = Replay(table, deadline or Deadline(None), wiring)
    except Violation as violation:
        owner, counter = violation.where
        most = capacity(table, violation.where)
        message = f"counter {counter!r} at {owner!r} starts with more than {most}"
        return Result(verdict="violated", kind=violation.kind, message=message, evidence=evidence)
    try:
        replay.play(moves)
        stuck = replay.run_until_stuck()
    except NotEnabled as reason:
        message = f"move {len(replay.played)} of the counterexample does not replay: {reason}"
        return Result(verdict="unknown", message=message)
    except Violation as violation:
        kind = violation.kind
        replay.forget_buffers()
        message, chain = explain_violation(replay, violation)
    else:
        if not stuck:
            return Result(verdict="unknown", message="the counterexample replays with no violation")
        kind = "deadlock"
        message, chain = explain_deadlock(replay, stuck)
    return Result(
        verdict="violated",
        kind=kind,
        message=message,
        evidence=evidence,
        chain=chain,
        trace=tuple(replay.played),
    )
