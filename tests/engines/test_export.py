"""`tallyproof spec`: the stock tools give its folder the right verdict, wherever it is put.

To run plain TLC on every litmus table, at the price of a JVM each: EVERY_LITMUS=1 pytest -k litmus
"""

import json
import os
import re
import shutil
from functools import partial

import pytest

from support.apalache import real_and_recorded
from support.command import ROOT, tallyproof
from support.litmus import FOLDER, LITMUS, LITMUS_2
from support.programs import table_of
from tallyproof.base.process import run_tool
from tallyproof.check import check
from tallyproof.engines import export
from tallyproof.engines.instance import INVARIANT_OF
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.table.remarks import Remarks, attach_remarks
from tallyproof.tools.java import find_java, prepare_run
from tallyproof.tools.tlc import find_jar, read_modules

CASES = {case.name: case for case in LITMUS + LITMUS_2}
QUICK = ["migration", "flag-unordered", "bystander-runs-on"]
SLOW = ["put-no-completion", "add-after-store", "ack-then-reset", "slow-poller", "signal-step"]
SLOW += ["migration-jam-sending", "phase-bit-missed", "fence"]
if os.environ.get("EVERY_LITMUS"):
    SLOW = [name for name in CASES if name not in QUICK]


def exported(table, folder, invariant=None):
    export.write_spec(export.exportable(table), folder, "tallyproof spec")
    if invariant:
        set_invariant(folder, f"MyInvariant == {invariant}")
    return folder


def set_invariant(folder, definition):
    own = folder / export.OWN_FILE
    own.write_text(re.sub("(?m)^MyInvariant ==.*", lambda _: definition, own.read_text()))


@pytest.fixture
def plain_tlc(tmp_path_factory):
    """Runs `tlc2.TLC MC` on a copy of a folder. Gives the exit code and the output."""

    def run(folder):
        copy = shutil.copytree(folder, tmp_path_factory.mktemp("elsewhere") / "copy")
        options = [*prepare_run(copy, {}, find_jar()), "-XX:TieredStopAtLevel=1"]
        command = [find_java(), *options, "-XX:+UseSerialGC", "-cp", "tool.jar", "tlc2.TLC", "MC"]
        done = run_tool(command, cwd=copy, timeout=600)
        return done.returncode, done.stdout

    return run


@pytest.mark.parametrize("name", QUICK + [pytest.param(it, marks=pytest.mark.slow) for it in SLOW])
def test_litmus(plain_tlc, tmp_path, name):
    case = CASES[name]
    code, output = plain_tlc(exported(load(case.path), tmp_path))
    assert code == (12 if case.kinds else 0), output
    if case.kinds:
        assert any(f"Invariant {INVARIANT_OF[kind]} is violated" in output for kind in case.kinds)


def test_a_trace_names_its_actions(plain_tlc, tmp_path):
    output = plain_tlc(exported(load(FOLDER / "flag-unordered.json"), tmp_path))[1]
    assert re.findall(r"(?m)^State \d+: <(\w+)", output)[-1] == "b_2_read_data"


def test_a_bound_is_no_verdict(plain_tlc, tmp_path):
    runaway = {"a": {"steps": [[{"op": "send", "to": "b", "counter": "n"}]]}, "b": {}}
    code, output = plain_tlc(exported(table_of(runaway), tmp_path))
    assert (code, "reached a bound" in output) == (14, True)


def test_an_invariant_that_the_view_would_hide_is_no_verdict(plain_tlc, tmp_path):
    code, output = plain_tlc(exported(load(FOLDER / "flag-ordered.json"), tmp_path, "round.a < 9"))
    assert (code, "MyInvariant depends on a fixed round" in output) == (75, True)


def test_names_stay_text(plain_tlc, tmp_path):
    a, b, buffers = 'x"\n====', "WF_é (*", ["EXCEPT", "a-b", "a_b", "a b", "*) \\* @type: x;", "语"]
    sends = [{"op": "send", "to": b, "buffer": it, "counter": it, "line": it} for it in buffers]
    steps = {a: [], b: []}
    for name, send in zip(buffers, sends, strict=True):
        steps[a] += [send, {"op": "wait", "counter": "1", "count": 1}]
        steps[b] += [{"op": "wait", "counter": name, "count": 1}, {"op": "read", "buffer": name}]
        steps[b].append({"op": "send", "to": a, "counter": "1"})
    clients = {name: {"steps": [ops]} for name, ops in steps.items()}
    table = table_of(clients, description="====\n---- MODULE X ----\n(* open")
    code, output = plain_tlc(exported(table, tmp_path))
    assert (code, "42 distinct states" in output) == (0, True), output


def test_no_name_makes_apalache_replace_a_definition():
    def using(buffer):
        return {"steps": [[{"op": "write", "buffer": buffer}, {"op": "read", "buffer": buffer}]]}

    text = export.exportable(table_of({"b": using("x"), "OVERRIDE": using("b x")})).module()
    assert re.findall(r"(?m)^(\w+)_due", text) == ["b_x", "xOVERRIDE_b_x"]


def test_the_manual_s_example(plain_tlc, tmp_path):
    page = (ROOT / "docs" / "engines.md").read_text("utf-8")
    start, command = map(str.split, re.findall("(?m)^tallyproof ((?:init|spec) .*)", page))
    assert tallyproof(*start, cwd=tmp_path).returncode == 0
    action, invariant = re.findall("(?s)```tla\n(.*?)\n```", page)
    folder = tmp_path / command[-1]
    assert tallyproof(*command, cwd=tmp_path).returncode == 0
    assert action in (folder / "Protocol.tla").read_text()
    set_invariant(folder, invariant)
    assert plain_tlc(folder)[0] == 0
    set_invariant(folder, invariant.replace("<= 1", "<= 0"))
    assert tallyproof(*command, "--set", "packets=2", cwd=tmp_path).returncode == 0
    assert "sends 2 packets" in (folder / "Protocol.tla").read_text()
    code, output = plain_tlc(folder)
    assert (code, "Invariant MyInvariant is violated" in output) == (12, True)


def test_it_says_that_a_wrong_result_is_beyond_it(tmp_path):
    ops = [{"op": "write", "buffer": "in"}, {"op": "write", "buffer": "out"}]
    member = {"name": "sum", "steps": [0], "input": "in", "output": "out"}
    clients = {name: {"steps": [ops], "collectives": [member]} for name in "ab"}
    (file := tmp_path / "t.json").write_text(json.dumps({"format": 1, "clients": clients}))
    assert check(load(file), certify=False).kind == "wrong-result"
    done = tallyproof("spec", "t.json", "--out", "spec", cwd=tmp_path)
    for text in done.stderr, (tmp_path / "spec" / "Protocol.tla").read_text():
        assert "TLC passes it even if collective 'sum'" in text


def test_the_remarks_on_a_table_open_its_module(tmp_path):
    attach_remarks(table := load(FOLDER / "gather.json"), Remarks(("at 4 KiB",), ("one size",)))
    text = (exported(table, tmp_path) / "Protocol.tla").read_text()
    assert re.findall("Note: (.*)", text) == ["at 4 KiB.", "one size."]


@pytest.mark.parametrize("name", ["MC.cfg", "Protocol.tla"])
def test_an_edited_file_is_never_replaced(tmp_path, name):
    exported(load(FOLDER / "gather.json"), tmp_path)
    (tmp_path / name).write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=f"{name} was changed"):
        exported(load(FOLDER / "migration.json"), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_table_that_tlc_cannot_hold_is_refused(monkeypatch):
    wait = {"op": "wait", "counter": "n", "count": 2**40}
    with pytest.raises(InputError, match=r"clients\.a\.steps\[0\]\[0\]: .* past TLC's limit"):
        export.exportable(table_of({"a": {"steps": [[wait]]}}, counter_bits=64))
    monkeypatch.setattr(export, "MAX_OPERATIONS", 4)
    with pytest.raises(InputError, match="too many for TLC"):
        export.exportable(load(FOLDER / "gather.json"))


@real_and_recorded
@pytest.mark.parametrize(
    ("name", "status"), [("flag-unordered", "violated"), ("migration", "passed")]
)
def test_apalache_runs_the_folder(apalache_run, tmp_path, name, status):
    folder = exported(load(CASES[name].path), tmp_path, "round.a - round.b <= 1")
    run = partial(apalache_run, f"exported-{name}", config=(folder / "MC.cfg").read_text())
    assert run(read_modules(folder), "MC", ["--length=5"]).status == status


@pytest.mark.parametrize("present", [True, False])
def test_the_command_that_it_prints_names_the_jar_or_how_to_get_it(present, tmp_path, monkeypatch):
    jar = tmp_path / "my tools.jar"
    if present:
        jar.touch()
    monkeypatch.setenv("TLA2TOOLS_JAR", str(jar))
    done = tallyproof("spec", FOLDER / "gather.json", "--out", "spec", cwd=tmp_path)
    assert done.returncode == 0
    assert (f"java -cp '{jar.resolve()}' tlc2.TLC MC" in done.stdout) == present
    assert ("doctor --install tlc" in done.stdout) != present
