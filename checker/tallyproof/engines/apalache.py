"""The Apalache engine: a symbolic search of specs/machine, up to a number of actions."""

from collections.abc import Iterator

from tallyproof.counterexample import confirm
from tallyproof.engines.instance import ROOT, Instance, too_large
from tallyproof.errors import InputError
from tallyproof.result import Result
from tallyproof.table import Table, op_name
from tallyproof.table.effects import Effects, all_effects
from tallyproof.tools.apalache import run_apalache

MAX_OPERATIONS = 1_000  # in a round; every step of the search encodes all of them
MAX_DEPTH = 10_000


def check(table: Table, depth: int, timeout: float | None = None) -> Result:
    """Violated if some execution of up to `depth` actions shows it; otherwise unknown."""
    if not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 0 to {MAX_DEPTH:,}, not {depth}")
    if refusal := too_large(table, "Apalache", MAX_OPERATIONS):
        return refusal
    instance = Instance(table)
    outcome = run_apalache(
        instance.modules("APMachine", _next_for(table)),
        ROOT,
        [f"--length={depth}", "--no-deadlock", "--tuning-options=search.invariant.mode=after"],
        config=instance.config("INIT Init", "NEXT TableNext", "INVARIANT Safe"),
        timeout=timeout,
    )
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
    return confirm(table, events, evidence=("apalache",))


def _next_for(table: Table) -> str:
    """Next without the actions that no operation here enables: Apalache pays for each at every
    step, enabled or not."""
    actions = sorted({action for op in all_effects(table) for action in _actions(op)})
    disjunction = " \\/ ".join(f"({action})" for action in actions)
    return f'TableNext == violation = "none" /\\ \\E c \\in Active : {disjunction}'


def _actions(op: Effects) -> Iterator[str]:
    yield "Inject(c)" if op.injects else f"{op_name(op.op).title()}(c)"
    if op.polls:
        yield "Pop(c)"
    if op.posts:
        yield r"\E n \in Bursts : Choose(c, n)"
    if op.injects:
        for action in ["Enqueue" if op.posts else "Land"] + ["Fetch"] * (op.reads is not None):
            yield rf"\E p \in InFlight(c) : {action}(p)"
