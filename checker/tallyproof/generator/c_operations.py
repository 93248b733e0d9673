"""The clients' operations, as entries of the C's tables. What repeats is stated once."""

from collections.abc import Hashable
from functools import cache
from itertools import compress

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
FLAGS = "TP_ORDERED", "TP_ADDS", "TP_POLLS", "TP_FENCED", "TP_AT_LEAST"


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
        # Steps share operations, and each of these gives the same answer again.
        self._access, self._call = cache(self._add_access), cache(self._add_call)
        self._unfit = cache(self._why_unfit)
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
            reads = () if keys.hook is None else tuple(map(step.__getitem__, binding.reads))
            if cause := (
                self._unfit(step[position])
                or (keys.hook is not None and uncovered(ops, position, binding))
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
            if op.posts:
                self.post_hooks.add(keys.hook)
            inputs = tuple(map(self._access, reads))
            fields[position] = self._call(keys.hook, keys.args, inputs, tuple(outputs))
        if used:
            client = ops[0].client
            self.output_bytes[client] = max(self.output_bytes.get(client, 0), used)
        return fields

    def _add_call(
        self, hook: str, args: tuple[int, ...], inputs: tuple[str, ...], outputs: tuple[str, ...]
    ) -> str:
        call = (
            f"{self.hooks.setdefault(hook, len(self.hooks))}, {self.args.run(args)}, "
            f"{self.inputs.run(inputs)}, {self.outputs.run(outputs)}"
        )
        return f", .call = {self.calls.add_once(call, comment_text(hook))}"

    def _describe(self, client: str, phase: int, position: int) -> str:
        line = self.places.table.clients[client].steps[phase][position].line
        source = f" ({origin_of(line)})" if line else ""
        return f"client {client!r}, step {phase}, op {position}{source}"

    def _add_access(self, placed: Placed) -> str:
        """The `tp_access` of an operation's read."""
        op, buffer = placed.op, self.lowering.instructions[placed].buffer
        part = self.cells.part(op.read, op.read_range)
        return f"{buffer + 1}, {part}, {self.cells.label(op.expects(0))}"

    def _add_op(self, placed: Placed, call: str) -> int:
        op, (_, _, counter, flag, targets) = placed.op, self.lowering.instructions[placed]
        if op.blocks == "arrivals" and op.client not in self.receipts:
            back = f".client = {self.lowering.clients[op.client]}"
            self.receipts[op.client] = self.links.add(back, "receipts")
        stated = _kind_and_flags(
            op_name(op.op),
            op.ordered,
            op.sort == "accumulating",
            op.polls,
            op.fence,
            passes_above(op),
        )
        if targets:
            links = [self._link(op, *it) for it in zip(op.receivers, targets, strict=False)]
            stated += f", .links = {self.links.run(links)}"
        for field, value in (
            ("count", op.amount or len(targets)),
            ("bytes", op.bytes),
            ("label", self.cells.label(op.label(0))),
            ("read", op.reads is not None and f"{{{self._access(placed)}}}"),
            ("done", op.done is not None and counter + 1),
            (
                "tally",
                op.tally is not None and self.places.tallies.get((op.at, op.tally, op.client)),
            ),
            ("flag", flag + 1),
            ("value", op.value),
        ):
            if value:
                stated += f", .{field} = {value}"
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

    def _why_unfit(self, placed: Placed) -> str | None:
        """Why the runtime cannot do an operation that the abstract machine can."""
        op, keys = placed.op, placed.op.op
        assert isinstance(keys, Hooked)
        if op.range and any(slot.offset + slot.size > op.range[1] for slot in placed.slots):
            return "its range has no room for its messages beside those of the other posts there"
        if keys.args and max(map(abs, keys.args)) >= 2**63:
            return "its `args` do not fit in 64-bit integers"
        if op.amount * op.bytes > MAX_UNIT_BYTES:
            return "its payloads take more bytes than a program can address"
        if op.reads is not None and keys.hook is not None:
            return "its payload comes from `source`, so it cannot have a `hook` as well"
        return misfit(self.places.table, op)


@cache
def _kind_and_flags(kind: str, *are_set: bool) -> str:
    flags = " | ".join(compress(FLAGS, are_set))
    return f".kind = TP_{kind.upper()}" + f", .flags = {flags}" * bool(flags)
