"""The clients' operations, as entries of the C's tables. What repeats is stated once."""

from tallyproof.errors import InputError
from tallyproof.generator.bindings import Binding, Hooked, Output, bind_step, blame
from tallyproof.generator.c_text import Rows, comment_text, number_lines
from tallyproof.generator.places import MAX_UNIT_BYTES, Places
from tallyproof.layout.memory import Slot
from tallyproof.table import Clear, Op, Post, Read, Reset, Send, Wait, Write, op_name, polls
from tallyproof.table.phases import distinct_steps, phases_in

_UNBOUND = Binding()
_FLAGS = ("TP_ORDERED", "TP_ADDS", "TP_POLLS")


class Program:
    """The steps, operations, links and calls of all clients."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.ops, self.links, self.calls, self.inputs, self.outputs = (Rows() for _ in range(5))
        self.step_lines = ["{0},"]
        self.program_lines: list[str] = []
        self.args: list[int] = []
        self.hooks: dict[str, int] = {}
        self.post_hooks: set[str] = set()
        self.lanes: dict[tuple[str, str], int] = {}
        self.first_step: dict[str, int] = {}
        self.output_bytes: dict[str, int] = {}
        self._length = 0  # of the program
        self._op_numbers: dict[str, int] = {}
        self._call_numbers: dict[str, int] = {}
        self._arg_ranges: dict[tuple[int, ...], str] = {}
        self._input_ranges: dict[tuple[str, ...], str] = {(): "{0, 0}"}
        self._output_starts: dict[tuple[Output, ...], int] = {(): 0}
        for name, client in places.table.clients.items():
            if client.active:
                self._add_client(name)

    def _add_client(self, name: str) -> None:
        client = self.places.table.clients[name]
        ranges = [""] * len(client.steps)
        numbered: dict[tuple[Op, int, Binding], int] = {}
        for ops, phases in distinct_steps(client):
            steps = list(phases_in(phases))
            try:
                numbers = self._number_step(name, ops, phases, steps[0], numbered)
            except InputError as error:
                raise InputError(f"client {name!r}, step {steps[0]}, {error}") from None
            note = f"{comment_text(name)}, step {', '.join(map(str, steps))}"
            self.program_lines += [f"/* {self._length}: {note} */", *number_lines(numbers)]
            for step in steps:
                ranges[step] = f"{{{self._length}, {len(numbers)}}},"
            self._length += len(numbers)
        self.first_step[name] = 1 + len(self.first_step) * len(ranges)
        self.step_lines.append(f"{' '.join(ranges)} /* {comment_text(name)} */")

    def _number_step(
        self,
        name: str,
        ops: list[Op],
        phases: int,
        step: int,
        numbered: dict[tuple[Op, int, Binding], int],
    ) -> list[int]:
        bindings, numbers = bind_step(ops), []
        all_slots = self.places.layout.slots(name, step)
        for position, (op, slots) in enumerate(zip(ops, all_slots, strict=True)):
            binding = bindings.get(position, _UNBOUND)
            key = op, id(slots), binding  # the layout gives an operation one tuple of slots
            number = numbered.get(key)
            if number is None:
                if cause := _unfit(op, slots):
                    raise blame(position, op, cause)
                number = numbered[key] = self._add_op(name, op, slots, binding)
            if type(op) is Clear:
                self.places.note_clear(self.places.owner(name, op.at), op.buffer, phases, op.lag)
            numbers.append(number)
        return numbers

    def _add_op(self, name: str, op: Op, slots: tuple[Slot, ...], binding: Binding) -> int:
        places = self.places
        fields, note = f".kind = TP_{op_name(op).upper()}", None
        if isinstance(op, Read | Clear):
            buffer = places.buffers[places.owner(name, op.at), op.buffer]
            fields += f", .buffer = {buffer}" + (f", .lag = {op.lag}" if op.lag else "")
            note = op.buffer
        elif isinstance(op, Wait | Reset):
            tally = places.tallies[places.owner(name, op.at), op.counter, name]
            fields += f", .tally = {tally}"
            fields += f", .count = {op.count}" if isinstance(op, Wait) else ""
            note = op.counter
        elif isinstance(op, Send | Post | Write):
            fields += self._transfer(name, op, slots)
            note = op.buffer or getattr(op, "counter", None)
        flags = getattr(op, "ordered", False), getattr(op, "accumulate", False), polls(op)
        if any(flags):
            names = [flag for flag, is_set in zip(_FLAGS, flags, strict=True) if is_set]
            fields += f", .flags = {' | '.join(names)}"
        if isinstance(op, Hooked) and op.hook is not None:
            fields += f", .call = {self._call(name, op, op.hook, binding)}"
            note = note or op.hook
        if binding.stores is not None:
            fields += f", .output = {self._output_start((binding.stores,))}"
        if op.line:
            fields += f", .line = {places.text(op.line)}"
        if fields not in self._op_numbers:
            self._op_numbers[fields] = self.ops.add(fields, comment_text(note or ""))
        return self._op_numbers[fields]

    def _transfer(self, name: str, op: Send | Post | Write, slots: tuple[Slot, ...]) -> str:
        """The fields of an operation that moves payloads."""
        places, counter, source = self.places, None, ""
        if isinstance(op, Send):
            targets, count, counter, ordered = op.destinations, op.packets, op.counter, op.ordered
            if op.source is not None:
                origin = name if op.from_ is None else op.from_
                source = f", .buffer = {places.buffers[origin, op.source]}"
                source += f", .lag = {op.lag}" if op.lag else ""
                source += "" if op.done is None else f", .done = {places.counters[origin, op.done]}"
        elif isinstance(op, Post):
            targets, count, ordered = (op.to,), op.max, op.ordered
        else:
            targets, count, ordered = (places.owner(name, op.at),), 1, False
        first = len(self.links)
        for index, target in enumerate(targets):
            buffer = 0 if op.buffer is None else places.buffers[target, op.buffer]
            counted = 0 if counter is None else places.counters[target, counter]
            lane = self.lanes.setdefault((name, target), len(self.lanes) + 1) if ordered else 0
            offset = slots[index].offset if slots else 0
            self.links.add(f"{places.clients[target]}, {buffer}, {counted}, {lane}, {offset}")
        size = f", .bytes = {op.bytes}" if op.bytes else ""
        return f", .links = {{{first}, {len(targets)}}}, .count = {count}{size}{source}"

    def _call(self, name: str, op: Hooked, hook: str, binding: Binding) -> int:
        if isinstance(op, Post):
            self.post_hooks.add(hook)
        if op.args not in self._arg_ranges:
            self._arg_ranges[op.args] = f"{{{len(self.args) if op.args else 0}, {len(op.args)}}}"
            self.args += op.args
        places = self.places
        inputs = tuple(
            f"{places.buffers[places.owner(name, read.at), read.buffer]}, {read.lag}"
            for read in binding.inputs
        )
        if inputs not in self._input_ranges:
            self._input_ranges[inputs] = f"{{{len(self.inputs)}, {len(inputs)}}}"
            for entry in inputs:
                self.inputs.add(entry)
        if binding.outputs:
            last = binding.outputs[-1]
            self.output_bytes[name] = max(self.output_bytes.get(name, 0), last.offset + last.bytes)
        fields = (
            f"{self.hooks.setdefault(hook, len(self.hooks))}, {self._arg_ranges[op.args]}, "
            f"{self._input_ranges[inputs]}, "
            f"{{{self._output_start(binding.outputs)}, {len(binding.outputs)}}}"
        )
        if fields not in self._call_numbers:
            self._call_numbers[fields] = self.calls.add(fields, comment_text(hook))
        return self._call_numbers[fields]

    def _output_start(self, outputs: tuple[Output, ...]) -> int:
        if outputs not in self._output_starts:
            self._output_starts[outputs] = len(self.outputs)
            for output in outputs:
                self.outputs.add(f"{output.offset}, {output.bytes}")
        return self._output_starts[outputs]


def _unfit(op: Op, slots: tuple[Slot, ...]) -> str | None:
    """Why the runtime cannot do an operation that the abstract machine can."""
    if isinstance(op, Hooked) and any(abs(arg) >= 2**63 for arg in op.args):
        return "its `args` do not fit in 64-bit integers"
    if isinstance(op, Send) and op.packets * op.bytes > MAX_UNIT_BYTES:
        return "its payloads take more bytes than a program can address"
    if isinstance(op, Send) and op.source is not None and op.hook is not None:
        return "its payload comes from `source`, so it cannot have a `hook` as well"
    if slots and slots[0].accumulates and (slots[0].op.bytes % 4 or slots[0].offset % 4):
        return "accumulation is in 4-byte units, so `bytes` and `slot` must be multiples of 4"
    return None
