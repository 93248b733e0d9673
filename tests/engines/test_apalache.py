"""The Apalache engine: on output recorded from 0.62.1, and on the real tool where there is one.

In the recordings, paths are cut down to the run's folder.
"""

from pathlib import Path

import pytest

from support.litmus import FOLDER
from support.programs import table_of
from support.tools import needs_apalache
from tallyproof.engines import apalache
from tallyproof.errors import InputError, ToolError
from tallyproof.load import load
from tallyproof.tools.apalache import ApalacheOutcome, parse_outcome

RECORDED = Path(__file__).with_name("recorded")
TRACE = (RECORDED / "flag-unordered.itf.json").read_text()


@pytest.fixture
def check_recorded(monkeypatch):
    def check(exit_code, output, itf=None, table="flag-unordered"):
        outcome = parse_outcome(exit_code, (RECORDED / f"{output}.txt").read_text(), itf)
        monkeypatch.setattr(apalache, "run_apalache", lambda *_, **__: outcome)
        return apalache.check(load(FOLDER / f"{table}.json"), 10)

    return check


def test_a_violation_is_replayed(check_recorded):
    result = check_recorded(12, "violated", TRACE)
    assert (result.verdict, result.kind) == ("violated", "premature-read")
    assert result.evidence == ("apalache",)
    assert [move.event for move in result.trace] == ["inject", "inject", "land", "wait", "read"]


def test_a_trace_that_does_not_replay_is_unknown(check_recorded):
    assert check_recorded(12, "violated", TRACE, table="flag-ordered").verdict == "unknown"


def test_a_violation_without_a_trace_is_unknown(check_recorded):
    assert check_recorded(12, "violated").verdict == "unknown"


def test_no_error_is_unknown_with_its_bound(check_recorded):
    result = check_recorded(0, "no-error")
    assert (result.verdict, result.bound, result.evidence) == ("unknown", {"depth": 10}, ())


@pytest.mark.parametrize(
    ("exit_code", "output", "itf", "cause"),
    [
        (0, "no-executions", None, "ExecutionsTooShort"),
        (120, "type-error", None, "should have the same type"),
        (137, "no-error", None, "exited with 137"),
        (12, "violated", TRACE[:500], "not ITF"),
    ],
    ids=["no executions", "type error", "killed", "trace cut short"],
)
def test_anything_else_is_an_error(check_recorded, exit_code, output, itf, cause):
    with pytest.raises(ToolError, match=cause):
        check_recorded(exit_code, output, itf)


def test_timeout_is_unknown(monkeypatch):
    monkeypatch.setattr(
        apalache, "run_apalache", lambda *_, **__: ApalacheOutcome(status="timeout")
    )
    assert apalache.check(load(FOLDER / "gather.json"), 3, timeout=1).verdict == "unknown"


def test_the_depth_is_checked():
    with pytest.raises(InputError, match="depth"):
        apalache.check(load(FOLDER / "gather.json"), -1)


@needs_apalache
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "depth", "expected"),
    [("put-no-completion", 4, "overwrite"), ("flag-ordered", 2, "unknown")],
)
def test_the_real_tool(name, depth, expected):
    result = apalache.check(load(FOLDER / f"{name}.json"), depth)
    assert (result.kind or result.verdict) == expected
    assert result.kind or result.bound == {"depth": depth}


@needs_apalache
@pytest.mark.slow
def test_the_real_tool_finds_a_jam():
    post = {"op": "post", "to": "a", "buffer": "m", "max": 3}
    table = table_of({"a": {"fifo": 1, "steps": [[post, {"op": "drain"}]]}})
    assert apalache.check(table, 5).kind == "deadlock"
