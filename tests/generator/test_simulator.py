"""The simulator does only what the machine may do, and finds what can go wrong."""

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.programs import build, check_against_interpreter, outcome, read_events, run, table_of
from support.random_tables import random_table
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.trace.validate import validate


def outcomes(table, folder, seeds, steps=8):
    program, trace = build(table, folder), folder / "trace.jsonl"
    for seed in range(seeds):
        done = run(program, "--steps", steps, "--seed", seed, "--trace", trace)
        yield check_against_interpreter(table, done, trace)


@pytest.mark.parametrize("case", LITMUS + LITMUS_2, ids=lambda case: case.name)
def test_litmus_table_fails_on_some_seed_if_and_only_if_it_is_violated(case, tmp_path):
    if case.verdict == "proved":
        assert set(outcomes(load(case.path), tmp_path, 6)) == {"ok"}
        assert (
            validate(load(case.path), tmp_path / "trace.jsonl", "stream", steps=8).verdict
            == "valid"
        )
    else:
        failures = (kind for kind in outcomes(load(case.path), tmp_path, 40) if kind != "ok")
        assert next(failures, None) in case.kinds
        if case in LITMUS_2:
            assert validate(load(case.path), tmp_path / "trace.jsonl").kind in case.kinds


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 130), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_random_tables_agree_with_exhaustive_search(seeds, format, tmp_path):
    for seed in seeds:
        table = random_table(seed, format=format)
        search = explore(table, 1500)
        if search.kind is not None:
            assert any(kind != "ok" for kind in outcomes(table, tmp_path, 300, 12)), seed
        else:
            assert set(outcomes(table, tmp_path, 5)) == {"ok"} or not search.exhausted, seed


def test_a_seed_gives_one_trace_and_another_seed_another(tmp_path):
    program = build(load(next(case.path for case in LITMUS if case.name == "gather")), tmp_path)
    traces = []
    for seed in 1, 1, 2:
        assert outcome(run(program, f"--seed={seed}", "--trace", tmp_path / "trace")) == "ok"
        traces.append((tmp_path / "trace").read_bytes())
    assert traces[0] == traces[1] != traces[2]


def test_a_client_runs_on_if_another_needs_its_later_steps(tmp_path):
    table = table_of(
        {
            "slow": {"steps": [[{"op": "wait", "counter": "n", "count": 3}]]},
            "fast": {"steps": [[{"op": "send", "to": "slow", "counter": "n"}]]},
            "idle": {"steps": [[{"op": "compute"}]]},
        }
    )
    assert set(outcomes(table, tmp_path, 3, steps=5)) == {"ok"}
    events, _ = read_events(tmp_path / "trace.jsonl")
    last = {event.client: event.step for event in events if event.to is None}
    assert last["slow"] == last["idle"] == 4
    assert last["fast"] >= 14


def test_a_sender_that_runs_for_ever_behind_a_full_fifo_does_not_hide_a_deadlock(tmp_path):
    post = {"op": "post", "to": "b", "buffer": "m", "max": 3, "ordered": True}
    flag = {"op": "send", "to": "b", "counter": "flag", "ordered": True}
    receiver = {"fifo": 1, "steps": [[{"op": "wait", "counter": "flag"}, {"op": "drain"}]]}
    table = table_of({"a": {"steps": [[post, flag]]}, "b": receiver}, backpressure="pair")
    assert "deadlock" in set(outcomes(table, tmp_path, 3))


def test_a_wait_that_would_take_too_long_is_left_behind(tmp_path):
    table = table_of(
        {
            "slow": {"steps": [[{"op": "wait", "counter": "n", "count": 2**53}]]},
            "fast": {"steps": [[{"op": "send", "to": "slow", "counter": "n"}]]},
        },
        counter_bits=64,
    )
    done = run(build(table, tmp_path))
    assert done.returncode == 0
    assert 'left behind by faster clients: client "slow", step 0' in done.stderr


def test_start_counts_can_overflow_at_once(tmp_path):
    client = {"start": {"n": 4}, "steps": [[{"op": "wait", "counter": "n"}]]}
    assert set(outcomes(table_of({"a": client}, counter_bits=2), tmp_path, 1)) == {
        "counter-overflow"
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--steps"], "--steps: expected a value"),
        (["--steps", "-1"], "--steps: expected a whole number"),
        (["--seed", "1x"], "--seed: expected a whole number"),
        (["--seed", "9" * 30], "--seed: the number is too large"),
        (["--stepsize", "1"], "--stepsize: no such option"),
        (["--trace", "/nowhere/trace"], "/nowhere/trace: cannot write"),
        (["--trace", "/dev/full"], "/dev/full: the trace is incomplete"),
    ],
)
def test_bad_options_exit_2(arguments, cause, tmp_path):
    done = run(build(table_of({"a": {"steps": [[{"op": "compute"}]]}}), tmp_path), *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
