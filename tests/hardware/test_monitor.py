"""The SystemVerilog package, images and monitor, under Verilator."""

import random
import re
import shutil
import subprocess
from math import lcm
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.litmus import LITMUS, LITMUS_2
from support.programs import build as build_c
from support.programs import run as run_c
from support.random_tables import random_table
from support.traces import START, interpret, outcome, read_trace, samples, trace_text, walk
from tallyproof.generator.hardware.export import export_tables
from tallyproof.load import load
from tallyproof.machine.interpreter import Machine, NotEnabled, Violation
from tallyproof.resources import bundled
from tallyproof.table import Client, Read, Send, Table, Wait, op_name
from tallyproof.table.effects import effects
from tallyproof.table.events import Event
from tallyproof.table.schema import Attachment
from tallyproof.trace.validate import validate

pytestmark = pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")


def build(table, folder, top="tallyproof_replay", bench=None):
    """Compile a testbench, and return a function that runs it and gives its output."""
    for name, content in export_tables(table, notice="verilator */ `define \\").items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    rtl = folder / "tables" / "rtl"
    sources = [f"tallyproof_{name}.sv" for name in ("tables_pkg", "events_pkg", "monitor")]
    quick = ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"]
    command = ["verilator", "--binary", *quick, "--top-module", top, *sources, bench or f"{top}.sv"]
    built = subprocess.run(command, cwd=rtl, capture_output=True, text=True, timeout=600)
    assert built.returncode == 0, built.stderr

    def run(*arguments):
        command = [rtl / "obj_dir" / f"V{top}", f"+tallyproof_tables={rtl}", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        assert (done.returncode != 0) == ("FAIL" in done.stdout)
        return done.stdout

    return run


def renamed(table, prefix, period):
    """The clients under new names, with a round of `period` steps."""
    rounds = period // table.period

    def rename(op, client, round_):
        keys = [key for key in ("to", "at", "from_") if getattr(op, key, None) is not None]
        names = {key: getattr(op, key) for key in keys}
        if (it := effects(op, client)).flag is not None:
            stride = table.clients[(it.watched or it.flagged[0])[0]].flags[it.flag].stride
            op = replace(op, value=op.value + round_ * stride)
        return replace(
            op,
            **{
                key: prefix + name if isinstance(name, str) else tuple(prefix + n for n in name)
                for key, name in names.items()
            },
        )

    return {
        prefix + name: replace(
            client,
            steps=[
                [rename(op, name, n) for op in ops] for n in range(rounds) for ops in client.steps
            ],
            flags={key: replace(it, stride=it.stride * rounds) for key, it in client.flags.items()},
        )
        for name, client in table.clients.items()
    }


def side_by_side(tables, **keys):
    """One table that holds them all, so that it is compiled once, and each of its parts."""
    tables = [t for t in tables if all(n < 4 for c in t.clients.values() for n in c.start.values())]
    period = lcm(*(table.period for table in tables))
    whole = Table(clients={}, counter_bits=2, **keys)
    parts = [
        replace(whole, clients=renamed(table, f'{index} "é\\, %s:', period))
        for index, table in enumerate(tables)
    ]
    clients = {name: client for part in parts for name, client in part.clients.items()}
    odd = Attachment(columns=("end", "End"), rows=[(-(2**63), 1)])
    return replace(whole, clients=clients, attachments={"module": odd}), parts


def agreed(run, part, traces, path):
    """What the monitor says of each trace, which must be what the interpreter does."""
    for events in traces:
        (verdict, line, kind), in_flight = interpret(part, events)
        path.write_bytes(trace_text(events, in_flight))
        output = run(f"+replay={path}")
        if verdict == "valid" or kind == "deadlock":
            assert f"PASS: {len(events)} events" in output
            yield "valid"
        else:
            assert f"FAIL: line {line}: {kind or ''}" in output
            yield re.search(r"FAIL: line \d+: (.*)", output)[1]


def impatient(table, seed):
    """Executions that end as a client passes its first await or quiet too soon."""
    machine, events, tried = Machine(table), [], set()
    for event in walk(table, random.Random(seed), 40):
        for client, place in machine.position.items():
            op = machine.next_op(client)
            if op.blocks in {"flag", "arrivals"} - tried and machine.obstacle(op):
                tried.add(op.blocks)
                yield [*events, Event(op_name(op.op), client, *place)]
        try:
            machine.apply(event)
        except (NotEnabled, Violation):
            return
        events.append(event)


@pytest.mark.slow
def test_monitor_agrees_with_the_interpreter_on_format_2(tmp_path):
    tables = [load(case.path) for case in LITMUS_2]
    tables += [random_table(seed, format=2) for seed in range(24)]
    whole, parts = side_by_side(tables, format=2, backpressure="pair")
    run, path, said = build(whole, tmp_path), tmp_path / "trace", set()
    for seed, part in enumerate(parts):
        said.update(agreed(run, part, [*samples(part, seed, 12), *impatient(part, seed)], path))
    assert said >= {"valid", "premature-read", "overwrite", "stale-write", "counter-overflow"}
    assert said >= {
        "the flag does not hold what is awaited",
        "its packets have not all arrived",
        "it overtakes a packet, despite its fence",
    }

    part = parts[[case.name for case in LITMUS_2].index("sentinel")]
    events = walk(part, random.Random(0), 200)
    path.write_bytes(trace_text(events))
    run(f"+replay={path}", f"+tallyproof_trace={tmp_path / 'logged'}")
    assert (tmp_path / "logged").read_text().startswith('{"event":"start","format":2,')
    assert read_trace(tmp_path / "logged", whole).events == events


@pytest.mark.parametrize("backpressure", ["network", pytest.param("pair", marks=pytest.mark.slow)])
def test_monitor_agrees_with_the_interpreter(backpressure, tmp_path):
    tables = [load(case.path) for case in LITMUS]
    whole, parts = side_by_side(tables, format=1, backpressure=backpressure)
    run, path, said = build(whole, tmp_path), tmp_path / "trace", set()
    for seed, part in enumerate(parts):
        traces = samples(part, seed, 6 if backpressure == "network" else 40)
        said.update(agreed(run, part, traces, path))
    assert said >= {"valid", "out of turn", "premature-read", "overwrite", "counter-overflow"}

    # The monitor's own trace is one that `validate` reads. Some of the tables are deadlocked from
    # the start, so it is valid only for the one that ran.
    events = next(e for e in samples(parts[0], 0, 99) if interpret(parts[0], e)[1])
    path.write_bytes(trace_text(events))
    run(f"+replay={path}", f"+tallyproof_trace={tmp_path / 'logged'}")
    logged = validate(whole, tmp_path / "logged", "stream")
    assert outcome(logged) == ("rejected", len(events) + 2, "deadlock")
    path.write_bytes(START + (tmp_path / "logged").read_bytes().partition(b"\n")[2])
    logged = validate(parts[0], path, "stream")
    assert (logged.verdict, logged.events, logged.notes) == ("valid", len(events), ())


@pytest.mark.slow
def test_monitor_passes_a_round_of_the_anton_c_and_fires_when_a_packet_lands_twice(tmp_path):
    table, path = load(bundled("models") / "anton" / "small.toml"), tmp_path / "trace"
    done = run_c(build_c(table, tmp_path), "--steps", table.period, "--seed", 1, "--trace", path)
    assert done.returncode == 0, done.stderr
    run, lines = build(table, tmp_path), path.read_bytes().splitlines(keepends=True)
    assert f"PASS: {len(lines) - 2} events" in run(f"+replay={path}")
    last = max(index for index, line in enumerate(lines) if b'"land"' in line)
    path.write_bytes(b"".join([*lines[: last + 1], *lines[last:]]))
    assert f"FAIL: line {last + 2}: no such packet" in run(f"+replay={path}")


@pytest.mark.slow
def test_monitor_checks_the_address_and_counter_of_a_landing(tmp_path):
    send = Send(to="b", buffer="data", counter="n", packets=2, bytes=8, slot=16)
    receiver = [Wait(counter="n", count=2), Read(buffer="data"), Wait(counter="m")]
    table = Table(format=1, clients={"a": Client(steps=[[send]]), "b": Client(steps=[receiver])})
    run = build(table, tmp_path, "landing", Path(__file__).with_name("landing.sv"))
    assert "fired=0" in run("+address=16", "+counter=1")
    assert "fired=0" in run("+address=24", "+counter=1")
    assert "outside its slot" in run("+address=32", "+counter=1")
    assert "outside its slot" in run("+address=8", "+counter=1")
    assert "the wrong counter" in run("+address=16", "+counter=0")
