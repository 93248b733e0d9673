"""The Apalache engine, on the real tool and on its recorded output.

In the recordings of failures, paths are cut down to the run's folder.
"""

import json
from functools import partial
from pathlib import Path

import pytest

from support.apalache import RECORDINGS, digest, real_and_recorded, replay
from support.litmus import FOLDER, LITMUS, LITMUS_2
from tallyproof.engines import apalache
from tallyproof.errors import InputError, ToolError
from tallyproof.load import load
from tallyproof.tools.apalache import ApalacheOutcome, parse_outcome

FAILURES = Path(__file__).with_name("recorded")
CASES = {case.name: case for case in LITMUS + LITMUS_2}


def recorded(name):
    recording = json.loads((RECORDINGS / f"{name}.json").read_text())
    return "\n".join(recording["output"]), json.dumps(recording["itf"])


def check_with(monkeypatch, run, name, depth=10):
    monkeypatch.setattr(apalache, "run_apalache", run)
    return apalache.check(load(CASES[name].path), depth)


@real_and_recorded
@pytest.mark.parametrize(
    "name",
    [
        "flag-unordered",
        "put-no-completion",
        "ack-then-reset",
        "migration-jam-sending",
        "halves-overlap",
        "phase-bit-missed",
        "barrier-stored-equal",
        "quiet-of-another",
    ],
)
def test_a_violation_is_found_and_replayed(monkeypatch, apalache_run, name):
    result = check_with(monkeypatch, partial(apalache_run, name), name)
    assert (result.verdict, result.evidence) == ("violated", ("apalache",))
    assert result.kind in CASES[name].kinds


@real_and_recorded
@pytest.mark.parametrize("name", ["flag-ordered", "fence"])
def test_no_error_is_unknown_with_its_bound(monkeypatch, apalache_run, name):
    result = check_with(monkeypatch, partial(apalache_run, name), name, 7)
    assert (result.verdict, result.bound, result.evidence) == ("unknown", {"depth": 7}, ())


def test_a_recording_is_refused_once_a_spec_has_changed(monkeypatch):
    def run(modules, *arguments, **options):
        changed = modules | {"InOrder": modules["InOrder"].replace("p.fence \\/ ", "")}
        return replay("fence", changed, *arguments, **options)

    with pytest.raises(AssertionError, match="have changed since Apalache ran"):
        check_with(monkeypatch, run, "fence", 7)


def test_a_recording_is_refused_once_the_version_has_changed(monkeypatch):
    monkeypatch.setattr("tallyproof.tools.apalache.VERSION", "0.62")
    with pytest.raises(AssertionError, match=r"recorded with Apalache .*, not 0\.62\."):
        check_with(monkeypatch, partial(replay, "fence"), "fence", 7)


@pytest.mark.parametrize(
    "text",
    [
        "EXTENDS A , B",
        "EXTENDS A, \\* why (*\n  B",
        "EXTENDS A (* a (* nested *) one *), (* \\* *) B",
        'S == "(*"  I == INSTANCE (* of *) B',
    ],
)
def test_the_digest_covers_a_module_however_it_is_named(text):
    one, other = (digest({"Root": text, "B": it}, "Root", [], None) for it in "12")
    assert one != other


def test_a_trace_that_does_not_replay_is_unknown(monkeypatch):
    outcome = parse_outcome(12, *recorded("flag-unordered"))
    assert check_with(monkeypatch, lambda *_, **__: outcome, "flag-ordered").verdict == "unknown"


@pytest.mark.parametrize("status", ["violated", "timeout"])
def test_no_trace_is_unknown(monkeypatch, status):
    outcome = ApalacheOutcome(status=status)
    assert check_with(monkeypatch, lambda *_, **__: outcome, "gather").verdict == "unknown"


@pytest.mark.parametrize(
    ("exit_code", "output", "cause"),
    [(0, "no-executions", "ExecutionsTooShort"), (120, "type-error", "should have the same type")],
)
def test_a_failure_is_an_error(exit_code, output, cause):
    with pytest.raises(ToolError, match=cause):
        parse_outcome(exit_code, (FAILURES / f"{output}.txt").read_text(), None)


def test_a_run_that_is_cut_short_is_an_error():
    with pytest.raises(ToolError, match="exited with 137"):
        parse_outcome(137, recorded("fence")[0], None)
    output, trace = recorded("flag-unordered")
    with pytest.raises(ToolError, match="not ITF"):
        parse_outcome(12, output, trace[:500])


def test_the_depth_is_checked():
    with pytest.raises(InputError, match="depth"):
        apalache.check(load(FOLDER / "gather.json"), -1)
