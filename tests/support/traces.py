"""Seeded traces, good and corrupted, and the interpreter's verdict on them."""

import random

import msgspec
from msgspec.structs import replace

from tallyproof.machine.interpreter import Machine, NotEnabled, Violation
from tallyproof.table.events import Event
from tallyproof.table.kinds import ACTIONS
from tallyproof.trace.doom import doomed_clients
from tallyproof.trace.reader import blocks, parse_trace

START = b'{"event":"start","format":1}\n'


def walk(table, rng, length):
    """A random execution, cut at its first violation. Some clients and the network dawdle."""
    try:
        machine = Machine(table)
    except Violation:
        return [Event("compute", next(iter(table.clients)), 0, 0)]
    pace = {name: rng.choice([1, 1, 20]) for name in [*table.clients, None]}
    events = []
    while len(events) < length and (enabled := machine.enabled()):
        weights = [pace[event.client if event.to is None else None] for event in enabled]
        events += rng.choices(enabled, weights)
        try:
            machine.apply(events[-1])
        except Violation:
            break
    return events or [Event("compute", next(iter(table.clients)), 0, 0)]


def merged(events):
    """The same execution, with runs of equal events as one event with a count."""
    result = []
    for event in events:
        if result and event.event != "choose" and replace(result[-1], count=1) == event:
            result[-1] = replace(event, count=result[-1].count + 1)
        else:
            result.append(event)
    return result


def corrupt(table, events, rng):
    """The events after one random edit that keeps each line well-formed."""
    events, at = list(events), rng.randrange(len(events))
    event, someone = events[at], rng.choice(list(table.clients))
    edit = rng.choice(["drop", "repeat", "move", "move", "move", "field", "field"])
    if edit == "drop" and len(events) > 1:
        del events[at]
    elif edit == "repeat":
        events.insert(at, event)
    elif edit == "move":
        events.insert(max(0, at + rng.randint(-8, 8)), events.pop(at))
    else:
        family = ACTIONS[2:6] if event.to is not None else ACTIONS[:2] + ACTIONS[6:]
        changes = [
            {"step": abs(event.step + rng.choice([-1, 1]))},
            {"op": abs(event.op + rng.choice([-1, 1]))},
            {"client": someone},
            {"event": rng.choice(family), "count": 1},
        ]
        changes += [{"to": someone}] * (event.to is not None)
        changes += [{"count": event.count + 1}] * (event.event in ACTIONS[:6])
        events[at] = replace(event, **rng.choice(changes))
    return events


def samples(table, seed, count, length=60):
    """Traces of a table: by turns an execution, and a corrupted one."""
    rng = random.Random(seed)
    for index in range(count):
        events = walk(table, rng, rng.randint(1, length))
        events = merged(events) if rng.random() < 0.5 else events
        yield corrupt(table, events, rng) if index % 2 else events


def trace_text(events, in_flight=None):
    end = b"" if in_flight is None else b'{"event":"end","in_flight":%d}\n' % in_flight
    return START + msgspec.json.Encoder().encode_lines(events) + end


def interpret(table, events):
    """(verdict, line, kind) for `trace_text(events)`, and the packets left in flight."""
    line = 1
    try:
        machine = Machine(table)
        for event in events:
            line += 1
            machine.apply(event)
    except NotEnabled:
        return ("rejected", line, None), None
    except Violation as violation:
        return ("rejected", line, violation.kind), None
    if not machine.enabled() or doomed_clients(machine):
        return ("rejected", line, "deadlock"), None
    return ("valid", None, None), sum(map(sum, machine.network.values()))


def outcome(validation):
    return validation.verdict, validation.line, validation.kind


def read_trace(path, table):
    return parse_trace(blocks(path), str(path), table)
