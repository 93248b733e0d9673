"""A table as the constants of specs/machine, and that machine's events as ours."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from tallyproof.errors import InputError
from tallyproof.resources import bundled
from tallyproof.result import Result
from tallyproof.table import Table, op_name
from tallyproof.table.events import Event
from tallyproof.table.flat import Flat
from tallyproof.table.kinds import VIOLATIONS
from tallyproof.tools.tlc import read_modules

ROOT = "Instance"
MAX_OPERATIONS = 100_000  # in a round; TLC takes minutes just to parse more
HUGE = 2**28  # TLC's integers have 32 bits, so greater numbers are cut to this
INVARIANTS = [f"No{kind.title().replace('-', '')}" for kind in VIOLATIONS if kind != "wrong-result"]

_TYPES = {
    "Period": "Int",
    "Program": "Seq(Seq($op))",
    "Start": "Seq(Int)",
    "Capacity": "Int",
    "Depth": "Seq(Int)",
    "Backpressure": "Str",
}
_CONSTRUCTORS = r"""
\* @type: (Int, Int, Int) => $copy;
To(c, b, k) == [to |-> c, buffer |-> b, counter |-> k]

\* @type: (Str, Int, Int, Int, Int, Int, Bool, Bool, Bool, Set($copy)) => $op;
Op(kind, phase, b, k, count, lag, ordered, accumulate, polls, copies) ==
    [kind |-> kind, phase |-> phase, buffer |-> b, counter |-> k, count |-> count, lag |-> lag,
     ordered |-> ordered, accumulate |-> accumulate, polls |-> polls, copies |-> copies]
"""


def too_large(table: Table, tool: str, most: int) -> Result | None:
    if table.operations <= most:
        return None
    message = f"{table.operations:,} operations a round are too many for {tool}"
    return Result(verdict="unknown", message=message, bound={"operations": most})


def tla_tuple(items: Iterable[object], separator: str = ", ") -> str:
    return f"<<{separator.join(map(str, items))}>>"


class Instance:
    """Names become numbers, so that no text of the user's reaches TLA+."""

    def __init__(self, table: Table) -> None:
        if table.format > 1:
            raise InputError("format 2 is not supported here yet")
        self.table = table
        self.flat = Flat(table)
        self.numbers = {name: number for number, name in enumerate(table.clients, 1)}
        self.exact = True  # whether every count, lag and start value fits
        self._values = self._encode()

    def modules(self, extends: str, definitions: str = "", **more: str) -> dict[str, str]:
        """The machine's modules, and ROOT: this table, `more` constants and `definitions`,
        on top of the module `extends`.

        TLC evaluates what a configuration binds to a constant at every use, but a definition only
        once, module by module. Hence the second name for each value, and the table coming first.
        """
        text = _CONSTRUCTORS
        for name, value in {**self._values, **more}.items():
            annotation = f"\\* @type: {_TYPES[name]};\n" if name in _TYPES else ""
            text += f"\n{annotation}The{name} ==\n  {value}\nTable{name} == The{name}\n"
        return {
            **read_modules(bundled("specs") / "machine"),
            "Table": f"---- MODULE Table ----\n{text}====\n",
            ROOT: f"---- MODULE {ROOT} ----\nEXTENDS Table, {extends}\n{definitions}\n====\n",
        }

    @staticmethod
    def config(*lines: str) -> str:
        """A configuration that binds the table. `lines` go on from within its CONSTANTS."""
        bindings = [f"{name} <- Table{name}" for name in _TYPES]
        return "\n".join(["CONSTANTS", *bindings, *lines, ""])

    def events(self, records: Iterable[Mapping[str, Any]]) -> list[Event]:
        """Translate the values that the variable `event` takes after the initial state.

        A packet that carries no round is taken to be the oldest of its like in flight.
        """
        flat, events = self.flat, []
        injected: dict[tuple[int, str], deque[int]] = defaultdict(deque)
        for record in records:
            op = flat.first_op[record["client"] - 1] + record["op"] - 1
            to, round_ = flat.names[record["to"] - 1] if record["to"] else None, record["round"]
            if record["action"] == "inject":
                for destination in flat.effects(op).to:
                    injected[op, destination].append(round_)
            elif to is not None and round_ < 0:
                round_ = injected[op, to].popleft()
            events.append(Event(record["action"], *flat.locate(op, round_), to, record["count"]))
        return events

    def _encode(self) -> dict[str, str]:
        flat, table = self.flat, self.table
        rounds = (map(self._op, range(*ends)) for ends in pairwise(flat.first_op.tolist()))
        # A smaller capacity or depth proves no less: the bounds stop a search far below HUGE.
        capacity, overfull = min(table.counter_capacity, 2 * HUGE), table.counter_capacity + 1
        starts = (capacity + 1 if n >= overfull else self._fit(n) for n in flat.starts.tolist())
        return {
            "Period": str(flat.period),
            "Program": tla_tuple((tla_tuple(ops, ",\n    ") for ops in rounds), ",\n  "),
            "Start": tla_tuple(starts),
            "Capacity": str(capacity),
            "Depth": tla_tuple(flat.depths.clip(max=HUGE)),
            "Backpressure": f'"{table.backpressure}"',
        }

    def _op(self, number: int) -> str:
        """TLA+ numbers from 1, and has 0 for none."""
        ops, copies, op = self.flat.ops, self.flat.copies, self.flat.effects(number)
        buffer = max(ops.read[number], ops.stored[number]) + 1
        counter = max(ops.counter[number], ops.done[number]) + 1
        fields = [ops.step[number], buffer, counter, self._fit(op.amount), self._fit(op.lag)]
        fields += [op.ordered, op.sort == "accumulating", op.polls]
        sent = (
            f"To({copies.to[copy] + 1},{copies.buffer[copy] + 1},{copies.counter[copy] + 1})"
            for copy in range(ops.first_copy[number], ops.first_copy[number + 1])
        )
        return f'Op("{op_name(op.op)}",{",".join(map(str, fields)).upper()},{{{",".join(sent)}}})'

    def _fit(self, number: int) -> int:
        self.exact &= number <= HUGE
        return min(number, HUGE)
