"""The SystemVerilog package, images and monitor, under Verilator."""

import shutil
import subprocess
from math import lcm
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.litmus import LITMUS
from support.programs import build as build_c
from support.programs import run as run_c
from support.traces import START, interpret, outcome, samples, trace_text
from tallyproof.generator.hardware.export import export_tables
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.table import Client, Read, Send, Table, Wait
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
    def rename(op):
        keys = [key for key in ("to", "at", "from_") if getattr(op, key, None) is not None]
        names = {key: getattr(op, key) for key in keys}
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
            steps=[list(map(rename, ops)) for ops in client.steps] * (period // table.period),
        )
        for name, client in table.clients.items()
    }


@pytest.mark.parametrize("backpressure", ["network", pytest.param("pair", marks=pytest.mark.slow)])
def test_monitor_agrees_with_the_interpreter(backpressure, tmp_path):
    """All the litmus tables stand side by side in one, so that it is compiled once."""
    tables = [load(case.path) for case in LITMUS]
    tables = [t for t in tables if all(n < 4 for c in t.clients.values() for n in c.start.values())]
    period = lcm(*(table.period for table in tables))
    whole = Table(format=1, clients={}, backpressure=backpressure, counter_bits=2)
    parts = [
        replace(whole, clients=renamed(table, f'{index} "é\\, %s:', period))
        for index, table in enumerate(tables)
    ]
    whole = replace(
        whole,
        clients={name: client for part in parts for name, client in part.clients.items()},
        attachments={"module": Attachment(columns=("end", "End"), rows=[(-(2**63), 1)])},
    )
    run, path, kinds = build(whole, tmp_path), tmp_path / "trace", set()
    for seed, part in enumerate(parts):
        for events in samples(part, seed, 6 if backpressure == "network" else 40):
            (verdict, line, kind), in_flight = interpret(part, events)
            path.write_bytes(trace_text(events, in_flight))
            output = run(f"+replay={path}")
            if verdict == "valid" or kind == "deadlock":
                assert f"PASS: {len(events)} events" in output
            else:
                assert f"FAIL: line {line}: {kind or ''}" in output
            kinds.add(kind or verdict)
    assert kinds >= {"valid", "rejected", "premature-read", "overwrite", "counter-overflow"}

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
