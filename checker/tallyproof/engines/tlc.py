"""The TLC engine: an exhaustive search of specs/machine/MCMachine.tla for one table."""

import re
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from tallyproof.counterexample import confirm
from tallyproof.engines.instance import INVARIANTS, MAX_OPERATIONS, ROOT, Instance, too_large
from tallyproof.errors import ToolError
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.flat import Flat
from tallyproof.tools.tlc import run_tlc
from tallyproof.tools.tlc_output import TlcOutcome

FIRST_STATES = 5_000_000  # without a timeout, where the first search gives up
GROWN_STATES = 100_000  # a table that has passed one bound is likely to pass them all
GROWTH = (4, 16)
_MAX_BURST = 1024  # the most packets of one operation that the first bounds make room for
_FEW_OPERATIONS = 20  # such a search is likely to end before an optimising compiler pays
_NO_LIMIT = 2**31 - 1
SEARCH_BOUNDS = {"packets": 8, "backlog": _NO_LIMIT, "states": 20_000}
_BOUND_OF = {f"Within{name.title()}": name for name in ("drift", "packets", "backlog", "states")}
_FIELD = re.compile(r'(\w+) \|->\s+(?:"(\w+)"|(-?\d+))')


def check(table: Table, timeout: float | None = None) -> Result:
    """Proved if a search ends without reaching a bound; violated if its trace replays."""
    return too_large(table, "TLC", MAX_OPERATIONS) or _Search(table, timeout).conclude()


def first_bounds(flat: Flat) -> dict[str, int]:
    """Bounds with room for the table's longest burst and for a few rounds of its traffic."""
    bursts = flat.ops.amount[flat.ops.injects].clip(max=_MAX_BURST).tolist()
    backlog = min(4 * sum(bursts) + 8, _NO_LIMIT // max(GROWTH))
    return {"drift": 8, "packets": 2 * max(bursts, default=0) + 6, "backlog": backlog}


class _Search:
    def __init__(self, table: Table, timeout: float | None) -> None:
        self.instance = Instance(table)
        self.timeout = timeout
        self.deadline = None if timeout is None else time.monotonic() + timeout

    def conclude(self) -> Result:
        first = first_bounds(self.instance.flat)
        bounds = {**first, "states": FIRST_STATES if self.deadline is None else _NO_LIMIT}
        outcome = self._run(bounds)
        if _may_grow(outcome):
            # One client that runs away can hide a violation that lies deeper.
            held_back = self._run(
                {**first, **SEARCH_BOUNDS}, constraints=("WithinDrift", "WithinPackets")
            )
            if held_back.violated in INVARIANTS:
                outcome = held_back
        for factor in GROWTH:
            if _may_grow(outcome):
                bounds = {name: bound * factor for name, bound in first.items()}
                bounds["states"] = GROWN_STATES
                outcome = self._run(bounds)
        stats = {"states": outcome.distinct, "transitions": outcome.generated}
        return msgspec.structs.replace(self._judge(outcome, bounds), stats=stats)

    def _run(self, bounds: dict[str, int], constraints: Sequence[str] = ()) -> TlcOutcome:
        config = self.instance.config(
            *(f"Max{name.title()} = {bound}" for name, bound in bounds.items()),
            *(f"{name} <- MC{name}" for name in ("Mark", "Bursts", "SomeStuck")),
            "SPECIFICATION Spec",
            "VIEW Wrapped",
            "CHECK_DEADLOCK FALSE",
            *(f"INVARIANT {name}" for name in (*INVARIANTS, *_BOUND_OF) if name not in constraints),
            *(f"CONSTRAINT {name}" for name in constraints),
        )
        timeout = None if self.deadline is None else max(self.deadline - time.monotonic(), 0)
        modules = self.instance.modules("MCMachine")
        short = self.instance.flat.size <= _FEW_OPERATIONS
        outcome = run_tlc(modules, ROOT, config, timeout=timeout, short=short)
        if outcome.status not in ("passed", "invariant", "timeout") and not outcome.overflowed:
            raise ToolError(outcome.message)
        return outcome

    def _judge(self, outcome: TlcOutcome, bounds: dict[str, int]) -> Result:
        if outcome.violated in INVARIANTS:
            events = self.instance.events(_record(state["event"]) for state in outcome.trace[1:])
            return confirm(self.instance.table, events, evidence=("tlc",))
        if outcome.status == "timeout":
            message = f"TLC gave no answer in {self.timeout:.3g} s"
            bound = {"seconds": round(self.timeout or 0)}
            return Result(verdict="unknown", message=message, bound=bound)
        if outcome.status == "invariant":
            reached = _BOUND_OF[outcome.violated or ""]
            message = f"TLC found no violation, but reached its bound on {reached}"
            return Result(
                verdict="unknown", message=f"{message} ({bounds[reached]:,})", bound=bounds
            )
        if outcome.overflowed or not self.instance.exact:
            message = "TLC found no violation, but the table has numbers too large for it"
            return Result(verdict="unknown", message=message, bound=bounds)
        message = f"safe for any number of steps: TLC searched all {outcome.distinct:,} states"
        return Result(verdict="proved", message=message, evidence=("tlc",))


def _may_grow(outcome: TlcOutcome) -> bool:
    return outcome.violated in _BOUND_OF and outcome.violated != "WithinStates"


def _record(text: str) -> dict[str, Any]:
    return {name: word or int(number) for name, word, number in _FIELD.findall(text)}
