"""What holds of every chain, over seeded random tables and executions."""

import random
import re
from collections import Counter, defaultdict

import pytest
from msgspec.structs import replace

from support.random_tables import random_table
from support.traces import interpret, walk
from tallyproof.check import check
from tallyproof.counterexample import confirm
from tallyproof.machine.interpreter import Machine
from tallyproof.table import Await, Client, Send, Wait
from tallyproof.table.edit import edit_client

SIZES = [300, pytest.param(1500, marks=pytest.mark.slow)]
RACES = {"premature-read", "overwrite", "stale-write", "lost-count", "counter-overflow"}


def races(table, rng):
    """Random executions that end in a violation, each with its result."""
    for _ in range(3):
        events = walk(table, rng, 80)
        (_, line, kind), _ = interpret(table, events)
        if kind in RACES and line > 1:
            yield events, confirm(table, events)


def op_of(table, link):
    return table.clients[link.client].steps[link.step % table.period][link.op]


def place(link):
    return link.client, link.step, link.op


def second_event(chain):
    """Of the two that race, the one that came too soon."""
    early = (link for link in chain if re.search(": (lands first|is counted$)", link.text))
    return next(early, chain[-1])


def past_of(table, events, client):
    """The operations from which program order and counts lead to the client's present state."""
    machine, known, issued = Machine(table), defaultdict(set), defaultdict(set)
    for event in events[:-1]:
        instance = event.client, event.step, event.op
        op = machine.op_at(*instance)
        if event.event in ("land", "fetch"):
            raised = [(event.to, op.counts), (event.to, op.flag)]
            for counter in raised if event.event == "land" else [(op.at, op.done)]:
                known[counter] |= issued[instance]
        elif event.to is None:
            known[event.client] |= {instance} | known[op.waits_on]
            issued[instance] |= known[event.client]
            for flag in () if op.injects else op.flagged:
                known[flag] |= known[event.client]
    return known[client]


@pytest.mark.parametrize("tables", SIZES)
@pytest.mark.parametrize("format_", [1, 2])
def test_a_chain_is_short_true_and_ends_in_the_violation(tables, format_):
    rng, seen = random.Random(0), Counter()
    for table in (random_table(seed, format=format_) for seed in range(tables)):
        for events, result in races(table, rng):
            chain, text = result.chain, [result.message, *(link.text for link in result.chain)]
            assert not re.search(r"step -|None", " ".join(text)), text
            assert len(chain) <= 12 and all(link.step >= 0 for link in chain)
            assert [link.role for link in chain].index("violation") == len(chain) - 1
            assert all(earlier < at for at, link in enumerate(chain) for earlier in link.after)
            began = [
                (it.client, it.step, it.op)
                for it in events
                if it.to is None and it.event != "choose"
            ]
            timed = sorted(
                (it.turn, it.step, it.op, it.client) for it in chain if place(it) in began
            )
            order = [began.index((client, step, op)) for _, step, op, client in timed]
            assert order == sorted(order)
            second = second_event(chain)
            past = past_of(table, events, second.client)
            for link in chain:
                if ": passes" in link.text:
                    assert isinstance(op_of(table, link), Wait | Await)
                    assert place(link) in past, (table, text)
                if re.search(": comes after the (read|clear|fetch|write|send)", link.text):
                    assert link.client == second.client and place(link) > place(second), text
            seen[result.kind] += 1
    assert set(seen) | ({"lost-count"} if format_ == 2 else set()) == RACES  # it has no resets


def with_clock(table, rng):
    """One client also keeps time with a clock, which knows nothing of the others."""
    name = rng.choice([name for name, client in table.clients.items() if client.active])
    steps = [list(step) for step in table.clients[name].steps]
    for step in steps:
        at = rng.randint(0, len(step))
        step.insert(rng.randint(at, len(step)), Send("clock", counter="tock"))
        step.insert(at, Wait("tick"))
    clock = Client(steps=[[Send(name, counter="tick"), Wait("tock")]] * table.period)
    table = edit_client(table, name, steps=steps)
    return replace(table, clients=table.clients | {"clock": clock})


@pytest.mark.parametrize("tables", SIZES)
@pytest.mark.parametrize("format_", [1, 2])
def test_a_wait_for_a_bystander_is_never_named(tables, format_):
    rng, found = random.Random(0), 0
    for table in (with_clock(random_table(seed, format=format_), rng) for seed in range(tables)):
        for _, result in races(table, rng):
            assert not re.search("t[io]ck", " ".join(link.text for link in result.chain)), (
                table,
                result.chain,
            )
            found += 1
    assert found > tables // 10


def spoilt(table):
    """Each table in which one wait is too short, or follows the operation that it preceded."""
    for name, client in table.clients.items():
        for phase, step in enumerate(client.steps):
            for at, op in ((at, op) for at, op in enumerate(step) if isinstance(op, Wait)):
                edits = []
                if op.count > 1:
                    edits.append([*step[:at], replace(op, count=op.count - 1), *step[at + 1 :]])
                if at + 1 < len(step):
                    edits.append([*step[:at], step[at + 1], op, *step[at + 2 :]])
                for edited in edits:
                    steps = [*client.steps[:phase], edited, *client.steps[phase + 1 :]]
                    yield edit_client(table, name, steps=steps), (name, phase, op.counter)


@pytest.mark.parametrize("tables", [60, pytest.param(600, marks=pytest.mark.slow)])
def test_the_one_wait_that_was_spoilt_is_named(tables):
    """Unless all that it did was to let another packet run ahead, and stand in for the late one."""
    found = 0
    for table in (random_table(seed, fifos=False) for seed in range(tables)):
        if check(table, "static", certify=False).verdict != "proved":
            continue
        for broken, wait in spoilt(table):
            result = check(broken, "static", certify=False)
            stand_in = any("in its place" in link.text for link in result.chain)
            if result.kind in ("premature-read", "overwrite", "lost-count") and not stand_in:
                named = {
                    (link.client, link.step % table.period, op.counter)
                    for link in result.chain
                    if isinstance(op := op_of(broken, link), Wait)
                }
                assert wait in named, (broken, wait, result.chain)
                found += 1
    assert found > tables // 2
