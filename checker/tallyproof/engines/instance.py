"""A table as the constants of specs/machine, and that machine's events as ours."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from tallyproof.resources import bundled
from tallyproof.table import Clear, Op, Post, Read, Reset, Send, Table, Wait, Write, op_name, polls
from tallyproof.table.events import Event
from tallyproof.tools.tlc import read_modules

ROOT = "Instance"
MAX_OPERATIONS = 100_000  # in a round; TLC takes minutes just to parse more
HUGE = 2**28  # TLC's integers have 32 bits, so greater numbers are cut to this
VIOLATIONS = (
    "NoPrematureRead",
    "NoOverwrite",
    "NoStaleWrite",
    "NoLostCount",
    "NoCounterOverflow",
    "NoDeadlock",
)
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


def operation_count(table: Table) -> int:
    return sum(len(ops) for client in table.clients.values() for ops in client.steps)


def tla_tuple(items: Iterable[object], separator: str = ", ") -> str:
    return f"<<{separator.join(map(str, items))}>>"


class Instance:
    """Names become numbers, so that no text of the user's reaches TLA+."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.period = table.period
        self.names = list(table.clients)
        self.numbers = {name: number for number, name in enumerate(self.names, 1)}
        # For each client, the phase and index of each operation of its round.
        self.places = {
            name: [(phase, i) for phase, ops in enumerate(client.steps) for i in range(len(ops))]
            for name, client in table.clients.items()
        }
        self.exact = True  # whether every count, lag and start value fits
        self._buffers: dict[tuple[str, str], int] = {}
        self._counters: dict[tuple[str, str], int] = {}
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
        events = []
        injected: dict[tuple[str, int, str], deque[int]] = defaultdict(deque)
        for record in records:
            client = self.names[record["client"] - 1]
            phase, index = self.places[client][record["op"] - 1]
            op = self.table.clients[client].steps[phase][index]
            to = self.names[record["to"] - 1] if record["to"] else None
            round_ = record["round"]
            if record["action"] == "inject" and isinstance(op, Send):
                for destination in op.destinations:
                    injected[client, record["op"], destination].append(round_)
            elif to is not None and round_ < 0:
                round_ = injected[client, record["op"], to].popleft()
            step = round_ * self.period + phase
            events.append(Event(record["action"], client, step, index, to, record["count"]))
        return events

    def _encode(self) -> dict[str, str]:
        clients = self.table.clients
        programs = [
            tla_tuple(
                (self._op(name, phase, op) for phase, ops in enumerate(c.steps) for op in ops),
                ",\n    ",
            )
            for name, c in clients.items()
        ]
        # A smaller capacity or depth proves no less: the bounds stop a search far below HUGE.
        capacity = min(self.table.counter_capacity, 2 * HUGE)
        starts = [clients[owner].start.get(name, 0) for owner, name in self._counters]
        overfull = self.table.counter_capacity + 1
        return {
            "Period": str(self.period),
            "Program": tla_tuple(programs, ",\n  "),
            "Start": tla_tuple(capacity + 1 if n >= overfull else self._fit(n) for n in starts),
            "Capacity": str(capacity),
            "Depth": tla_tuple(min(c.fifo or 0, HUGE) for c in clients.values()),
            "Backpressure": f'"{self.table.backpressure}"',
        }

    def _op(self, client: str, phase: int, op: Op) -> str:
        buffer = counter = lag = 0
        count, copies = 1, []
        if isinstance(op, Read | Write | Clear):
            buffer = _number(self._buffers, client if op.at is None else op.at, op.buffer)
            lag = 0 if isinstance(op, Write) else op.lag
        elif isinstance(op, Wait | Reset):
            counter = _number(self._counters, client if op.at is None else op.at, op.counter)
            count = op.count if isinstance(op, Wait) else 1
        elif isinstance(op, Send):
            origin = client if op.from_ is None else op.from_
            buffer = _number(self._buffers, origin, op.source)
            counter = _number(self._counters, origin, op.done)
            count, lag = op.packets, op.lag or 0
            copies = [self._copy(to, op.buffer, op.counter) for to in op.destinations]
        elif isinstance(op, Post):
            count, copies = op.max, [self._copy(op.to, op.buffer, None)]
        ordered = isinstance(op, Send | Post) and op.ordered
        accumulate = isinstance(op, Send | Write) and op.accumulate
        numbers = (phase, buffer, counter, self._fit(count), self._fit(lag))
        fields = ",".join(
            str(value).upper() for value in (*numbers, ordered, accumulate, polls(op))
        )
        return f'Op("{op_name(op)}",{fields},{{{",".join(copies)}}})'

    def _copy(self, to: str, buffer: str | None, counter: str | None) -> str:
        changes = _number(self._buffers, to, buffer), _number(self._counters, to, counter)
        return f"To({self.numbers[to]},{changes[0]},{changes[1]})"

    def _fit(self, number: int) -> int:
        self.exact &= number <= HUGE
        return min(number, HUGE)


def _number(numbers: dict[tuple[str, str], int], owner: str, name: str | None) -> int:
    return 0 if name is None else numbers.setdefault((owner, name), len(numbers) + 1)
