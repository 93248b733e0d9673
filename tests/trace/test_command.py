"""`tallyproof validate`, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.litmus import FOLDER
from support.traces import trace_text
from tallyproof.load import load
from tallyproof.table.events import Event
from tallyproof.trace import by_tlc
from tallyproof.trace import validate as validation

TABLE = FOLDER / "migration.json"
GOOD = [Event("choose", "a", 0, 0, count=0), Event("inject", "a", 0, 1)]


def command(text, *options):
    """The trace comes through a pipe."""
    program = Path(sys.executable).with_name("tallyproof")
    arguments = [program, "validate", TABLE, "/dev/stdin", "--engine", "stream", *options]
    done = subprocess.run(arguments, input=text, capture_output=True, timeout=120)
    return done.returncode, (done.stdout + done.stderr).decode()


def test_valid_exits_0_and_names_the_engine():
    code, output = command(trace_text(GOOD))
    assert code == 0
    assert output.startswith("valid: ")
    assert "checked by the streaming validator; evidence: coq" in output
    assert "no end record" in output


def test_rejected_exits_1_and_names_the_line():
    code, output = command(trace_text([*GOOD, Event("wait", "a", 0, 2)]))
    assert code == 1
    assert "/dev/stdin, line 4: wait, for op 2 of 'a' in step 0: too few counts" in output


@pytest.mark.parametrize(
    ("text", "options", "code", "verdict"),
    [
        (trace_text([Event("wait", "nobody", 0, 0)]), (), 1, "rejected"),
        (b"", (), 2, "error"),
        (trace_text(GOOD), ("--timeout", "0"), 3, "unknown"),
    ],
    ids=["rejected", "error", "unknown"],
)
def test_json(text, options, code, verdict):
    status, output = command(text, "--json", *options)
    assert (status, json.loads(output)["verdict"]) == (code, verdict)
    assert not json.loads(output).get("evidence")


def test_a_trace_too_long_for_tlc_is_streamed_from_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "TLC_LINES", 2)
    (tmp_path / "trace").write_bytes(trace_text(GOOD, 1))
    result = validation.validate(load(TABLE), tmp_path / "trace")
    assert (result.verdict, result.engine, result.events) == ("valid", "stream", 2)


@pytest.mark.slow
def test_tlc_is_not_believed_against_the_interpreter(tmp_path, monkeypatch):
    table, path = load(TABLE), tmp_path / "trace"
    accepted = by_tlc.check_trace(table, GOOD)
    monkeypatch.setattr(by_tlc, "check_trace", lambda *_: accepted)
    path.write_bytes(trace_text(GOOD[::-1]))
    assert validation.validate(table, path, "tlc").verdict == "unknown"
    result = validation.validate(table, path)
    assert (result.verdict, result.engine) == ("rejected", "stream")
    assert "disagree" in result.notes[0]


@pytest.mark.parametrize("engine", ["stream", pytest.param("tlc", marks=pytest.mark.slow)])
def test_a_deadlock_is_rejected_although_a_bystander_runs_on(engine, tmp_path):
    (tmp_path / "trace").write_bytes(trace_text([Event("write", "c", 0, 0)], 0))
    table = load(FOLDER / "bystander-runs-on.json")
    result = validation.validate(table, tmp_path / "trace", engine)
    assert (result.verdict, result.kind, result.line) == ("rejected", "deadlock", 3)
    assert "'a' waiting" in result.message


@pytest.mark.parametrize(("steps", "code"), [("0", 0), ("1", 1), ("-1", 2)])
def test_steps_rejects_a_trace_cut_short(steps, code):
    status, output = command(trace_text(GOOD), "--steps", steps)
    assert (status, "ends short of 1 step" in output) == (code, code == 1)
