"""The Apalache engine: a symbolic search of specs/machine, up to a number of actions."""

from collections.abc import Iterator

import msgspec

from tallyproof.counterexample import confirm
from tallyproof.engines.instance import ROOT, Instance, operation_count
from tallyproof.errors import InputError, ToolError
from tallyproof.result import Result
from tallyproof.table import Op, Post, Send, Table, op_name, polls
from tallyproof.table.codec import digest
from tallyproof.tools.apalache import ApalacheOutcome, run_apalache

MAX_OPERATIONS = 1_000  # in a round; every step of the search encodes all of them
MAX_DEPTH = 10_000


def check(table: Table, depth: int, timeout: float | None = None) -> Result:
    """Violated if some execution of up to `depth` actions shows it; otherwise unknown."""
    if not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 0 to {MAX_DEPTH:,}, not {depth}")
    if (operations := operation_count(table)) > MAX_OPERATIONS:
        message = f"{operations:,} operations a round are too many for Apalache"
        result = Result(verdict="unknown", message=message, bound={"operations": MAX_OPERATIONS})
    else:
        instance = Instance(table)
        outcome = run_apalache(
            instance.modules("APMachine", _next_for(table)),
            ROOT,
            [f"--length={depth}", "--no-deadlock", "--tuning-options=search.invariant.mode=after"],
            config=instance.config("INIT Init", "NEXT TableNext", "INVARIANT Safe"),
            timeout=timeout,
        )
        result = judge(instance, depth, outcome)
    return msgspec.structs.replace(result, digest=digest(table))


def judge(instance: Instance, depth: int, outcome: ApalacheOutcome) -> Result:
    if outcome.status == "error":
        raise ToolError(outcome.message)
    if outcome.status == "timeout":
        return Result(verdict="unknown", message=outcome.message)
    if outcome.status == "passed":
        message = f"Apalache found no violation within {depth} actions"
        if not instance.exact:
            message += ", with the table's largest numbers cut down"
        return Result(verdict="unknown", message=message, bound={"depth": depth})
    if not outcome.trace:
        return Result(verdict="unknown", message="Apalache reported a violation, but no trace")
    events = instance.events(state["event"]._asdict() for state in outcome.trace[1:])
    return confirm(instance.table, events, evidence=("apalache",))


def _next_for(table: Table) -> str:
    """Next without the actions that no operation here enables: Apalache pays for each at every
    step, enabled or not."""
    steps = (ops for client in table.clients.values() for ops in client.steps)
    actions = sorted({action for ops in steps for op in ops for action in _actions(op)})
    disjunction = " \\/ ".join(f"({action})" for action in actions)
    return f'TableNext == violation = "none" /\\ \\E c \\in Active : {disjunction}'


def _actions(op: Op) -> Iterator[str]:
    if polls(op):
        yield "Pop(c)"
    if isinstance(op, Send):
        yield from ("Inject(c)", r"\E p \in InFlight(c) : Land(p)")
        if op.source is not None:
            yield r"\E p \in InFlight(c) : Fetch(p)"
    elif isinstance(op, Post):
        yield from (r"\E n \in Bursts : Choose(c, n)", "Inject(c)")
        yield r"\E p \in InFlight(c) : Enqueue(p)"
    else:
        yield f"{op_name(op).title()}(c)"
