"""The interpreter as an engine of `validate`, and traces of format 2."""

import re

import pytest

from support.command import ROOT, tallyproof
from support.litmus import FOLDER_2, LITMUS
from support.tables import op, send, table, wait
from support.traces import outcome, samples, trace_text
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.trace.validate import validate

PAGE = (ROOT / "docs" / "generated-c.md").read_text("utf-8").partition("\n## Traces\n")[2]
LINES = re.search(r"## Format 2.*?```json\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
RECEIVER = [op("await", flag="f", value=1), op("store", flag="f", value=0), send("a", "free")]
SIGNAL = table(
    {
        "a": [send("b", flag="f", value=1), op("quiet"), wait("free")],
        "b": {"flags": {"f": {}}, "steps": [RECEIVER]},
    },
    format=2,
)
each_engine = pytest.mark.parametrize("engine", ["interpreter", "stream"])


def written(folder, order):
    (folder / "trace").write_text("".join(f"{LINES[index]}\n" for index in order))
    return folder / "trace"


@pytest.mark.parametrize(
    ("engine", "ran", "evidence"), [(None, "stream", ("coq",)), ("interpreter", "interpreter", ())]
)
def test_the_manuals_trace_is_valid(engine, ran, evidence, tmp_path):
    result = validate(SIGNAL, written(tmp_path, range(6)), engine)
    assert (result.verdict, result.events) == ("valid", 5)
    assert (result.engine, result.evidence) == (ran, evidence)


@pytest.mark.parametrize(("order", "verdict"), [(range(6), "valid"), ([0, 1, 3], "rejected")])
def test_without_ocaml_the_interpreter_answers_and_says_so(order, verdict, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TALLYPROOF_CACHE", str(tmp_path / "cache"))
    result = validate(SIGNAL, written(tmp_path, order), "stream")
    assert (result.verdict, result.engine, result.evidence) == (verdict, "interpreter", ())
    assert re.match("the interpreter answered.*ocamlopt was not found", result.notes[0])


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ([0, 1, 3], "its packets have not all arrived"),
        ([0, 1, 4], "it holds 0, and 1 is awaited"),
        ([0, 1, 5], "the client is at|out of turn; next is op 0 of 'b'"),
    ],
)
@each_engine
def test_an_event_that_comes_too_soon_is_rejected(order, cause, engine, tmp_path):
    result = validate(SIGNAL, written(tmp_path, order), engine)
    assert outcome(result) == ("rejected", 3, None)
    assert re.search(cause, result.message)


@each_engine
def test_no_events_too_few_steps_and_a_timeout_are_not_valid(engine, tmp_path):
    with pytest.raises(InputError, match="no events"):
        validate(SIGNAL, written(tmp_path, [0]), engine)
    assert validate(SIGNAL, written(tmp_path, range(6)), engine, steps=1).verdict == "rejected"
    assert validate(SIGNAL, written(tmp_path, range(6)), engine, timeout=0).verdict == "unknown"


def test_the_command_names_the_engine(tmp_path):
    trace = written(tmp_path, [0, 1])
    done = tallyproof("validate", FOLDER_2 / "fence.json", trace, "--engine", "interpreter")
    assert (done.returncode, "checked by the interpreter" in done.stdout) == (0, True)


def test_it_agrees_with_the_streaming_validator_on_format_1(tmp_path):
    for seed, case in enumerate(LITMUS):
        for events in samples(litmus := load(case.path), seed, 4):
            (path := tmp_path / "trace").write_bytes(trace_text(events))
            ours, theirs = (validate(litmus, path, engine) for engine in ("interpreter", "stream"))
            assert (outcome(ours), ours.events) == (outcome(theirs), theirs.events), case.name
