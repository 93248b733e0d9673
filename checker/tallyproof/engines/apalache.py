"""The Apalache engine: a symbolic search of the table's own module, up to a number of actions."""

from tallyproof.counterexample import confirm
from tallyproof.engines.instance import dated, too_large
from tallyproof.engines.protocol import Protocol, mechanisms
from tallyproof.engines.stuck import deadlock_module
from tallyproof.engines.text import definition, module
from tallyproof.errors import InputError
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.tools.apalache import run_apalache

MAX_OPERATIONS = 1_000  # in a round; every step of the search encodes all of them
MAX_DEPTH = 10_000
_SAFE = definition("Safe", 'violation = "none" /\\ NoDeadlock')


def check(table: Table, depth: int, timeout: float | None = None) -> Result:
    """Violated if some execution of up to `depth` actions shows it; otherwise unknown."""
    if not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 0 to {MAX_DEPTH:,}, not {depth}")
    if refusal := too_large(table, "Apalache", MAX_OPERATIONS):
        return refusal
    protocol = Protocol(table, logs=True)
    modules = {
        **mechanisms(),
        "Protocol": protocol.module(),
        "Deadlock": deadlock_module(protocol),
        "Search": module("Search", (), ["Deadlock"], [_SAFE]),
    }
    arguments = [f"--length={depth}", "--inv=Safe", "--no-deadlock"]
    arguments.append("--tuning-options=search.invariant.mode=after")
    outcome = run_apalache(modules, "Search", arguments, timeout=timeout)
    if outcome.status == "timeout":
        return Result(verdict="unknown", message=outcome.message)
    if outcome.status == "passed":
        message = f"Apalache found no violation within {depth} actions"
        return Result(verdict="unknown", message=message, bound={"depth": depth})
    if not outcome.trace:
        return Result(verdict="unknown", message="Apalache reported a violation, but no trace")
    events = (protocol.event(state["event"]._asdict()) for state in outcome.trace[1:])
    return confirm(table, dated(table, events), evidence=("apalache",))
