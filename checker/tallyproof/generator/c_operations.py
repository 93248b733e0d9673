"""The clients' operations, as entries of the C's tables. What repeats is stated once."""

from collections.abc import Hashable

from tallyproof.errors import InputError
from tallyproof.generator.c_places import MAX_UNIT_BYTES, Places
from tallyproof.generator.c_text import Rows, comment_text, number_lines
from tallyproof.generator.sums import misfit
from tallyproof.layout.memory import ALIGNMENT, Placed
from tallyproof.layout.uniform import round_up
from tallyproof.table.bindings import bind, uncovered
from tallyproof.table.effects import Effects
from tallyproof.table.ops import Hooked, op_name
from tallyproof.table.origins import origin_of
from tallyproof.table.phases import phases_in
from tallyproof.table.words import subject


class Operations:
    """The steps, operations, links and calls of all clients."""

    def __init__(self, places: Places) -> None:
        self.places, self.lowering = places, places.lowering
        self.ops, self.links, self.calls, self.inputs, self.outputs = (Rows() for _ in range(5))
        self.args = Rows(placeholder=False, braces=False)
        self.step_lines = ["{0},"]
        self.program_lines: list[str] = []
        self.hooks: dict[str, int] = {}
        self.post_hooks: set[str] = set()
        self.lanes: dict[tuple[str, int], int] = {}
        self.first_step: dict[str, int] = {}
        self.output_bytes: dict[str, int] = {}
        self._length = 0  # of the program
        for name, steps in places.layout.steps.items():
            if steps:
                self._add_client(name, steps)

    def _add_client(self, name: str, steps: list[tuple[list[Placed], int]]) -> None:
        ranges = [""] * self.places.table.period
        numbered: dict[Hashable, int] = {}
        for step, mask in steps:
            phases, numbers = list(phases_in(mask)), []
            calls = self._calls(step, f"client {name!r}, step {phases[0]}")
            for key in zip(step, calls, strict=True):
                if key not in numbered:
                    numbered[key] = self._add_op(*key)
                numbers.append(numbered[key])
            note = f"{comment_text(name)}, step {', '.join(map(str, phases))}"
            self.program_lines += [f"/* {self._length}: {note} */", *number_lines(numbers)]
            for phase in phases:
                ranges[phase] = f"{{{self._length}, {len(numbers)}}},"
            self._length += len(numbers)
        self.first_step[name] = 1 + len(self.first_step) * len(ranges)
        self.step_lines.append(f"{' '.join(ranges)} /* {comment_text(name)} */")

    def _calls(self, step: list[Placed], where: str) -> list[str]:
        """For each operation, the fields that tie it to a hook's call or to a stage's output."""
        ops, fields, used = [placed.op for placed in step], [""] * len(step), 0
        for position, binding in bind(ops).items():
            op, keys = ops[position], ops[position].op
            assert isinstance(keys, Hooked)
            cause = _unfit(op, keys) or misfit(self.places.table, op)
            if cause := cause or uncovered(ops, position, binding):
                source = f" ({origin_of(keys.line)})" if keys.line else ""
                raise InputError(f"{where}, op {position}{source}: {cause}")
            if keys.hook is None:
                continue
            outputs = []
            for write in binding.writes:  # they wait in the client's own memory
                outputs.append(f"{used}, {ops[write].bytes}")
                fields[write] = f", .output = {self.outputs.add_once(outputs[-1])}"
                used += round_up(ops[write].bytes, ALIGNMENT)
            self.output_bytes[op.client] = max(self.output_bytes.get(op.client, 0), used)
            reads = (step[read] for read in binding.reads)
            inputs = [
                f"{self.lowering.instructions[read].buffer + 1}, {read.op.lag}" for read in reads
            ]
            self.post_hooks.update([keys.hook] if op.posts else ())
            call = (
                f"{self.hooks.setdefault(keys.hook, len(self.hooks))}, {self.args.run(keys.args)}, "
                f"{self.inputs.run(inputs)}, {self.outputs.run(outputs)}"
            )
            fields[position] = f", .call = {self.calls.add_once(call, comment_text(keys.hook))}"
        return fields

    def _add_op(self, placed: Placed, call: str) -> int:
        op, (_, buffer, counter, targets) = placed.op, self.lowering.instructions[placed]
        flags = {
            "TP_ORDERED": op.ordered,
            "TP_ADDS": op.sort == "accumulating",
            "TP_POLLS": op.polls,
        }
        links = [
            f"{to}, {written + 1}, {counted + 1}, {self._lane(op, to)}, {offset}"
            for to, written, offset, counted in targets
        ]
        fields = {
            "kind": f"TP_{op_name(op.op).upper()}",
            "flags": " | ".join(flag for flag, is_set in flags.items() if is_set),
            "links": links and self.links.append(links),
            "count": op.amount or len(links),
            "bytes": op.bytes,
            "buffer": buffer + 1,
            "lag": op.lag,
            "done": 0 if op.done is None else counter + 1,
            "tally": self.places.tallies.get((op.at, op.tally, op.client)),
            "line": self.places.text(op.op.line or ""),
        }
        stated = ", ".join(f".{field} = {value}" for field, value in fields.items() if value)
        return self.ops.add_once(stated + call, comment_text(subject(op)))

    def _lane(self, op: Effects, to: int) -> int:
        return self.lanes.setdefault((op.client, to), len(self.lanes) + 1) if op.ordered else 0


def _unfit(op: Effects, keys: Hooked) -> str | None:
    """Why the runtime cannot do an operation that the abstract machine can."""
    if any(abs(arg) >= 2**63 for arg in keys.args):
        return "its `args` do not fit in 64-bit integers"
    if op.amount * op.bytes > MAX_UNIT_BYTES:
        return "its payloads take more bytes than a program can address"
    if op.read and keys.hook is not None:
        return "its payload comes from `source`, so it cannot have a `hook` as well"
    return None
