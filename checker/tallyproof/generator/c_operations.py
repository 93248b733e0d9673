"""The clients' operations, as entries of the C's tables. What repeats is stated once."""

from collections.abc import Hashable

from tallyproof.errors import InputError
from tallyproof.generator.c_places import MAX_UNIT_BYTES, Places
from tallyproof.generator.c_text import Rows, comment_text, number_lines
from tallyproof.generator.lowering import Target, passes_above
from tallyproof.generator.sums import misfit
from tallyproof.layout.memory import ALIGNMENT, Placed
from tallyproof.layout.uniform import round_up
from tallyproof.table.bindings import bind, uncovered
from tallyproof.table.effects import Effects
from tallyproof.table.ops import Hooked, op_name
from tallyproof.table.origins import origin_of
from tallyproof.table.phases import phases_in
from tallyproof.table.words import subject

MAX_LABEL = 2**62


class Operations:
    """The steps, operations, links and calls of all clients."""

    def __init__(self, places: Places) -> None:
        self.places, self.lowering = places, places.lowering
        self.cells = places.cells
        self.ops, self.links, self.calls, self.inputs, self.outputs = (Rows() for _ in range(5))
        self.args = Rows(placeholder=False, braces=False)
        self.step_lines = ["{0},"]
        self.program_lines: list[str] = []
        self.hooks: dict[str, int] = {}
        self.post_hooks: set[str] = set()
        self.lanes: dict[tuple[str, int, bool], int] = {}  # by sender, receiver, whether for fences
        self._fenced = {
            (it.op.client, target.client)
            for it, instruction in self.lowering.instructions.items()
            if it.op.fence
            for target in instruction.targets
        }
        self.receipts: dict[str, int] = {}  # for each client that has a quiet, a link back to it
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
            calls = self._calls(step, phases[0])
            for position, key in enumerate(zip(step, calls, strict=True)):
                if key not in numbered:
                    if key[0].op.lag * self.cells.labels_a_step > MAX_LABEL:
                        cause = "its `lag` times the number of versions does not fit in 64 bits"
                        raise InputError(f"{self._describe(name, phases[0], position)}: {cause}")
                    numbered[key] = self._add_op(*key)
                numbers.append(numbered[key])
            note = f"{comment_text(name)}, step {', '.join(map(str, phases))}"
            self.program_lines += [f"/* {self._length}: {note} */", *number_lines(numbers)]
            for phase in phases:
                ranges[phase] = f"{{{self._length}, {len(numbers)}}},"
            self._length += len(numbers)
        self.first_step[name] = 1 + len(self.first_step) * len(ranges)
        self.step_lines.append(f"{' '.join(ranges)} /* {comment_text(name)} */")

    def _calls(self, step: list[Placed], phase: int) -> list[str]:
        """For each operation, the fields that tie it to a hook's call or to a stage's output."""
        ops, fields, used = [placed.op for placed in step], [""] * len(step), 0
        for position, binding in bind(ops).items():
            op, keys = ops[position], ops[position].op
            assert isinstance(keys, Hooked)
            reads = [step[read] for read in binding.reads] if keys.hook is not None else []
            if cause := (
                _unfit(step[position], keys)
                or misfit(self.places.table, op)
                or uncovered(ops, position, binding)
                or self.cells.splits_messages(op, [read.op for read in reads])
            ):
                raise InputError(f"{self._describe(op.client, phase, position)}: {cause}")
            if keys.hook is None:
                continue
            outputs = []
            for write in binding.writes:  # they wait in the client's own memory
                outputs.append(f"{used}, {ops[write].bytes}")
                fields[write] = f", .output = {self.outputs.add_once(outputs[-1])}"
                used += round_up(ops[write].bytes, ALIGNMENT)
            self.output_bytes[op.client] = max(self.output_bytes.get(op.client, 0), used)
            inputs = [self._access(read) for read in reads]
            self.post_hooks.update([keys.hook] if op.posts else ())
            call = (
                f"{self.hooks.setdefault(keys.hook, len(self.hooks))}, {self.args.run(keys.args)}, "
                f"{self.inputs.run(inputs)}, {self.outputs.run(outputs)}"
            )
            fields[position] = f", .call = {self.calls.add_once(call, comment_text(keys.hook))}"
        return fields

    def _describe(self, client: str, phase: int, position: int) -> str:
        line = self.places.table.clients[client].steps[phase][position].line
        source = f" ({origin_of(line)})" if line else ""
        return f"client {client!r}, step {phase}, op {position}{source}"

    def _access(self, placed: Placed) -> str:
        """The `tp_access` of an operation's read."""
        op, buffer = placed.op, self.lowering.instructions[placed].buffer
        part = self.cells.part(op.read, op.read_range)
        return f"{buffer + 1}, {part}, {self.cells.label(op.expects(0))}"

    def _add_op(self, placed: Placed, call: str) -> int:
        op, (_, _, counter, flag, targets) = placed.op, self.lowering.instructions[placed]
        flags = {
            "TP_ORDERED": op.ordered,
            "TP_ADDS": op.sort == "accumulating",
            "TP_POLLS": op.polls,
            "TP_FENCED": op.fence,
            "TP_AT_LEAST": passes_above(op),
        }
        if op.blocks == "arrivals" and op.client not in self.receipts:
            back = f".client = {self.lowering.clients[op.client]}"
            self.receipts[op.client] = self.links.add(back, "receipts")
        links = [self._link(op, *it) for it in zip(op.receivers, targets, strict=False)]
        fields = {
            "kind": f"TP_{op_name(op.op).upper()}",
            "flags": " | ".join(flag for flag, is_set in flags.items() if is_set),
            "links": links and self.links.run(links),
            "count": op.amount or len(links),
            "bytes": op.bytes,
            "label": self.cells.label(op.label(0)),
            "read": op.read and f"{{{self._access(placed)}}}",
            "done": 0 if op.done is None else counter + 1,
            "tally": self.places.tallies.get((op.at, op.tally, op.client)),
            "flag": flag + 1,
            "value": op.value,
        }
        stated = ", ".join(f".{field} = {value}" for field, value in fields.items() if value)
        return self.ops.add_once(stated + call, comment_text(subject(op)))

    def _link(self, op: Effects, receiver: str, target: Target) -> str:
        to, buffer, offset, counter, flag = target
        part = self.cells.part(None if op.writes is None else (receiver, op.writes), op.range)
        lane = self._lane(op.client, to, False) if op.ordered else 0
        fenced = op.injects and (op.client, to) in self._fenced
        fence = self._lane(op.client, to, True) if fenced else 0
        return f"{to}, {buffer + 1}, {part}, {counter + 1}, {flag + 1}, {lane}, {fence}, {offset}"

    def _lane(self, sender: str, receiver: int, for_fences: bool) -> int:
        return self.lanes.setdefault((sender, receiver, for_fences), len(self.lanes) + 1)


def _unfit(placed: Placed, keys: Hooked) -> str | None:
    """Why the runtime cannot do an operation that the abstract machine can."""
    op = placed.op
    if op.range and any(slot.offset + slot.size > op.range[1] for slot in placed.slots):
        return "its range has no room for its messages beside those of the other posts there"
    if any(abs(arg) >= 2**63 for arg in keys.args):
        return "its `args` do not fit in 64-bit integers"
    if op.amount * op.bytes > MAX_UNIT_BYTES:
        return "its payloads take more bytes than a program can address"
    if op.read and keys.hook is not None:
        return "its payload comes from `source`, so it cannot have a `hook` as well"
    return None
