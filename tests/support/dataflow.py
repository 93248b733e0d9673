"""What each read really gets in a run on the interpreter: a second opinion on `data_difference`."""

import random

from msgspec.structs import replace

from tallyproof.machine.interpreter import Machine
from tallyproof.table import Clear, Compute, Post, Read, Send, Write
from tallyproof.table.edit import edit_clients
from tallyproof.table.effects import effects

BYTES = range(17)  # enough for the ranges of the litmus and random tables
STEPS, LAG = 8, 2


def numbered(table):
    """With a line of its own for each operation, by which it can be followed through a change."""

    def number(name, client):
        steps = [
            [replace(op, line=f"{name}:{phase}.{k}") for k, op in enumerate(step)]
            for phase, step in enumerate(client.steps)
        ]
        return replace(client, steps=steps)

    return edit_clients(table, number)


def assert_same_data(before, after):
    """`before` is `numbered`, and `after` is safe. If `before` is not, its reads are taken to get
    what their labels say, as they do in a safe table."""
    assert _data_operations(before) == _data_operations(after)
    was, now = _by_labels(before), _run(after)
    assert was.keys() == now.keys()
    for read, got in was.items():
        assert {byte: now[read][byte] for byte in got} == got, read


def _data_operations(table):
    return sorted(
        (name, step, op.line, type(op).__name__, getattr(op, "packets", 0), getattr(op, "to", ""))
        for name, client in table.clients.items()
        for step in range(STEPS if client.active else 0)
        for op in client.steps[step % table.period]
        if isinstance(op, Read | Write | Clear | Post | Compute)
        or (isinstance(op, Send) and (op.buffer or op.source))
    )


def _bytes(span):
    return range(*span) if span else BYTES


def _write(memory, place, op, step):
    """`memory` has each byte's label and the writes that are in it."""
    own = set() if op.sort == "zeros" else {(op.op.line, step)}
    for byte in _bytes(op.range):
        label, held = memory.get((place, byte), (None, set()))
        stays = op.sort == "accumulating" or label == op.label(step)
        memory[place, byte] = op.label(step), own | (held if stays else set())


def _read(memory, op):
    return {byte: memory.get((op.read, byte), (None, set()))[1] for byte in _bytes(op.read_range)}


def _by_labels(table):
    """All accesses in the order of their labels. A read gets only bytes that something fills."""
    accesses, memory, reads = [], {}, {}
    for name, client in table.clients.items():
        for step in range(STEPS + LAG if client.active else 0):
            for op in (effects(op, name) for op in client.steps[step % table.period]):
                accesses += [(op.label(step), False, step, op)] * (op.writes is not None)
                reads_data = op.reads is not None and op.sort != "zeros" and step < STEPS
                accesses += [(op.expects(step), True, step, op)] * reads_data
    writes = [op for _, is_read, _, op in accesses if not is_read and op.sort != "zeros"]
    filled = {(place, byte) for op in writes for place in op.written for byte in _bytes(op.range)}
    for _, is_read, step, op in sorted(accesses, key=lambda it: it[:2]):
        for place in () if is_read else op.written:
            _write(memory, place, op, step)
        if is_read:
            got = _read(memory, op).items()
            reads[op.op.line, step] = {byte: it for byte, it in got if (op.read, byte) in filled}
    return reads


def _run(table):
    """In a random order, with as many messages as each post allows."""
    machine, rng, memory, reads = Machine(table), random.Random(0), {}, {}

    def is_open(event):
        op = machine.op_at(event.client, event.step, event.op)
        return event.event != "choose" or event.count == op.amount

    while any(it[0] < STEPS for it in machine.position.values()) or any(
        key[1] < STEPS for key in machine.network
    ):
        event = rng.choice([*filter(is_open, machine.enabled())])
        op = machine.op_at(event.client, event.step, event.op)
        machine.apply(event)
        if event.event in ("read", "fetch") and event.step < STEPS:
            reads[op.op.line, event.step] = _read(memory, op)
        if event.event in ("write", "clear", "land", "pop") and op.writes:
            _write(memory, (event.to or op.at, op.writes), op, event.step)
    return reads
