"""A table as the constants of specs/machine, and that machine's events as ours."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from tallyproof.engines.ranks import Ranks
from tallyproof.resources import bundled
from tallyproof.result import Result
from tallyproof.table import Table, op_name
from tallyproof.table.effects import Effects
from tallyproof.table.events import Event
from tallyproof.table.flat import Flat
from tallyproof.table.kinds import VIOLATIONS
from tallyproof.tools.tlc import read_modules

ROOT = "Instance"
MAX_OPERATIONS = 100_000  # in a round; TLC takes minutes just to parse more
HUGE = 2**28  # TLC's integers have 32 bits, so greater numbers are cut to this
INVARIANT_OF = {
    kind: f"No{kind.title().replace('-', '')}" for kind in VIOLATIONS if kind != "wrong-result"
}
INVARIANTS = list(INVARIANT_OF.values())

_TYPES = {
    "Period": "Int",
    "Program": "Seq(Seq($op))",
    "Start": "Seq(Int)",
    "Capacity": "Seq(Int)",
    "FlagStart": "Seq(Int)",
    "Stride": "Seq(Int)",
    "VersionCount": "Int",
    "Depth": "Seq(Int)",
    "Backpressure": "Str",
}
_CONSTRUCTORS = r"""
\* @type: (Int, Int, Int, Int) => $copy;
To(c, b, k, f) == [to |-> c, buffer |-> b, counter |-> k, flag |-> f]

\* @type: ($op, Int, Int, Int, Int, Int, Int, Set($copy)) => $op;
Op(form, phase, reads, writes, counter, done, f, copies) ==
    [form EXCEPT !.phase = phase, !.reads = reads, !.writes = writes, !.counter = counter,
                 !.done = done, !.flag = f, !.copies = copies]
"""


def too_large(table: Table, tool: str, most: int) -> Result | None:
    if table.operations <= most:
        return None
    message = f"{table.operations:,} operations a round are too many for {tool}"
    return Result(verdict="unknown", message=message, bound={"operations": most})


def dated(table: Table, events: Iterable[Event]) -> list[Event]:
    """A packet that carries no round, and so has a step below 0, is taken to be the oldest of its
    like in flight."""
    injected: dict[tuple[str, int, int], list[int]] = defaultdict(list)
    arrived: Counter[tuple[object, ...]] = Counter()
    found = []
    for event in events:
        site = event.client, event.step % table.period, event.op
        if event.event == "inject":
            injected[site].append(event.step)
        elif event.step < 0:
            event = replace(event, step=injected[site][arrived[*site, event.to]])
            arrived[*site, event.to] += 1
        found.append(event)
    return found


def tla_tuple(items: Iterable[object], separator: str = ", ") -> str:
    return f"<<{separator.join(map(str, items))}>>"


class Instance:
    """Names become numbers, so that no text of the user's reaches TLA+."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.flat = Flat(table)
        self.numbers = {name: number for number, name in enumerate(table.clients, 1)}
        self.ranks = Ranks(table)
        self.exact = True  # whether every count, lag and value fits
        self._forms: dict[str, str] = {}  # operations less their places, and a name for each
        self._values = self._encode()

    def modules(self, extends: str, definitions: str = "", **more: str) -> dict[str, str]:
        """The machine's modules, and ROOT: this table, `more` constants and `definitions`,
        on top of the module `extends`.

        TLC evaluates what a configuration binds to a constant at every use, but a definition only
        once, module by module. Hence the second name for each value, and the table coming first.
        """
        text = _CONSTRUCTORS
        for form, name in self._forms.items():
            text += f"\n\\* @type: $op;\n{name} == {form}\n"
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
        """Translate the values that the variable `event` takes after the initial state."""
        return dated(self.table, map(self.event, records))

    def event(self, record: Mapping[str, Any]) -> Event:
        flat = self.flat
        op = flat.first_op[record["client"] - 1] + record["op"] - 1
        to = flat.names[record["to"] - 1] if record["to"] else None
        return Event(record["action"], *flat.locate(op, record["round"]), to, record["count"])

    def _encode(self) -> dict[str, str]:
        flat, table = self.flat, self.table
        rounds = (map(self._op, range(*ends)) for ends in pairwise(flat.first_op.tolist()))
        # A smaller capacity or depth proves no less: the bounds stop a search far below HUGE.
        capacities = flat.capacities.clip(max=2 * HUGE).tolist()
        overfull = (flat.starts > flat.capacities).tolist()
        starts = zip(flat.starts.tolist(), capacities, overfull, strict=True)
        places = map(flat.flag_name, range(len(flat.flag_keys)))
        flags = [table.clients[owner].flags[name] for owner, name in places]
        return {
            "Period": str(flat.period),
            "Program": tla_tuple((tla_tuple(ops, ",\n    ") for ops in rounds), ",\n  "),
            "Start": tla_tuple(most + 1 if over else self._fit(n) for n, most, over in starts),
            "Capacity": tla_tuple(capacities),
            "FlagStart": tla_tuple(self._fit(flag.start) for flag in flags),
            "Stride": tla_tuple(self._fit(flag.stride) for flag in flags),
            "VersionCount": str(self.ranks.version_count),
            "Depth": tla_tuple(flat.depths.clip(max=HUGE)),
            "Backpressure": f'"{table.backpressure}"',
        }

    def _op(self, number: int) -> str:
        """TLA+ numbers from 1, and has 0 for none."""
        ops, copies = self.flat.ops, self.flat.copies
        form = self._form(self.flat.effects(number))
        name = self._forms.setdefault(form, f"Form{len(self._forms)}")
        places = (it[number] + 1 for it in (ops.read, ops.stored, ops.counter, ops.done, ops.flag))
        changed = copies.to, copies.buffer, copies.counter, copies.flag
        sent = (
            f"To({','.join(str(it[copy] + 1) for it in changed)})"
            for copy in range(ops.first_copy[number], ops.first_copy[number + 1])
        )
        return f"Op({name},{ops.step[number]},{','.join(map(str, places))},{{{','.join(sent)}}})"

    def _form(self, op: Effects) -> str:
        ranks = self.ranks
        fields = {
            **dict.fromkeys(["phase", "reads", "writes", "counter", "done", "flag"], 0),
            "copies": "{}",
            "kind": f'"{op_name(op.op)}"',
            "blocks": f'"{op.blocks}"',
            "polls": str(op.polls).upper(),
            "count": self._fit(op.amount),
            "lag": self._fit(op.lag, HUGE // ranks.version_count),
            "readVersion": ranks.version(op.read_version),
            "readRange": "[first |-> {}, end |-> {}]".format(*ranks.range(op.read_range)),
            "sort": f'"{op.sort}"',
            "version": ranks.version(op.version),
            "range": "[first |-> {}, end |-> {}]".format(*ranks.range(op.range)),
            "test": f'"{op.test}"',
            "value": self._fit(op.value),
            "ordered": str(op.ordered).upper(),
            "fence": str(op.fence).upper(),
        }
        return f"[{', '.join(f'{name} |-> {value}' for name, value in fields.items())}]"

    def _fit(self, number: int, most: int = HUGE) -> int:
        self.exact &= abs(number) <= most
        return max(-most, min(number, most))
