"""`fix` finds proved repairs that keep the data."""

import pickle
from types import SimpleNamespace

import pytest

from support.command import ROOT
from support.dataflow import assert_same_data, numbered
from support.in_process import tallyproof
from support.litmus import FOLDER, FOLDER_2, LITMUS, LITMUS_2
from support.models import anton, write_model
from support.tables import op, read, send, table, wait
from tallyproof.changes import bench, trials
from tallyproof.changes.fix import edits, fix, proposals, search
from tallyproof.changes.flips import without
from tallyproof.check import check
from tallyproof.cli import searches
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.result import Result
from tallyproof.table.codec import digest

VIOLATED = {case.name: case.path for case in LITMUS + LITMUS_2 if case.verdict == "violated"}
# The first repair of a few, which between them are of every kind but "start" and "width".
FIRST = {
    "gather-count-low": ["count"],
    "barrier-stored-equal": ["flag"],
    "flag-unordered": ["order"],
    "migration-no-polling": ["poll"],
    "reuse-force-first": ["move"],
    "quiet-of-another": ["fence"],
    "halo-one-counter": ["split"],
    "get-no-event": ["completion"],
    "phase-bit-missed": ["limit"],
    "halo-one-buffer": ["copy"],
    "slow-poller": ["acknowledgement"],
    "stage-twice-no-ack": ["order", "copy"],
}
HALO = """
    a.send([it["a"] for it in node.neighbours()], "halo", bytes=64)
    a.wait("halo", 1 if node.rank == p.slip else 2)
    a.compute("relax", uses="halo")
    a.send([it["a"] for it in node.neighbours()], counter="free")
    a.wait("free")
"""


def kinds(repair):
    return [edit.kind for edit in repair.edits]


@pytest.mark.parametrize("name", FIRST)
def test_the_cheapest_repair_comes_first(name):
    outcome, tables = fix(load(VIOLATED[name]))
    assert (outcome.verdict, kinds(outcome.repairs[0])) == ("proved", FIRST[name])
    assert [it.cost for it in outcome.repairs] == sorted(it.cost for it in outcome.repairs)
    assert [it.proof.digest for it in outcome.repairs] == [digest(it) for it in tables]


@pytest.mark.slow
@pytest.mark.parametrize("name", VIOLATED)
def test_every_violated_litmus_table_is_repaired(name):
    broken = numbered(load(VIOLATED[name]))
    outcome, tables = fix(broken)
    assert outcome.verdict == "proved"
    assert {"coq", "tlc"} & {*outcome.repairs[0].proof.evidence}
    assert explore(tables[0], 3_000).kind is None
    for repaired in tables:
        assert_same_data(broken, repaired)


def test_a_size_is_the_least_that_is_proved():
    narrow = fix(load(FOLDER / "credits-narrow-counter.json"))[0].repairs
    assert [kinds(it) for it in narrow] == [["start"], ["width"]]
    assert (narrow[1].edits[0].change, narrow[1].cost.counter_bits) == (
        "raise counter_bits to 2",
        1,
    )
    deep = fix(load(FOLDER / "migration-jam-sending.json"))[0].repairs[-1]
    assert (deep.edits[0].change, deep.cost.fifo_entries) == ("deepen the FIFO to 2", 2)


def test_three_separate_mistakes_are_mended_together():
    clients = {
        "a": [send("b", "n", "x", packets=2), wait("k")],
        "b": [wait("n", 3), read("x"), send("c", None, "y"), send("c", "m")],
        "c": [wait("m"), send("a", "k"), read("y")],
    }
    first = fix(table(clients))[0].repairs[0]
    assert (sorted(kinds(first)), first.cost.packets) == (["count", "move", "order"], 0)


def test_a_slip_at_one_node_is_mended_there(tmp_path, capsys):
    model = write_model(tmp_path, HALO, '[parameters]\ntorus = "5"\nslip = -1')
    out = tmp_path / "fixed.json"
    code, text = tallyproof(capsys, "check", model, "--set", "slip=3")
    assert text.endswith(f"to list repairs: tallyproof fix {model} --set=slip=3\n")
    code, text = tallyproof(capsys, "fix", model, "--set=slip=3", "--out", out)
    assert code == 0 and "proto.py:4: make the wait on halo count what its step sends" in text
    assert "only in 1 client: a@3" in text and "building the table" in text
    assert load(out).clients == load(model).clients
    assert "tallyproof fix" not in tallyproof(capsys, "check", out)[1]


def test_a_second_copy_keeps_hooks_and_collectives(tmp_path):
    body = """
        a.write("mine", bytes=8, hook="fill")
        a.compute("use", uses=dimension_all_reduce(a, "sum", "mine", 8))
    """
    imports = "from tallyproof.model.collectives import dimension_all_reduce"
    broken = load(write_model(tmp_path, body, '[parameters]\ntorus = "3"', imports))
    outcome, tables = fix(broken)
    first = outcome.repairs[0]
    assert (first.cost.packets, first.cost.bytes) == (0, 3 * 16) and "copy" in kinds(first)
    assert [it.steps for it in tables[0].clients["a@0"].collectives] == [(0, 1)]


@pytest.mark.parametrize("use", ['a.compute("f", uses=["x", "y"])', 'a.read("x")\na.read("y")'])
def test_an_exchange_both_ways_gets_two_copies_with_their_own_counters(use, tmp_path):
    sends = 'a.send(node.at(1)["a"], "x", packets=2)\na.send(node.at(-1)["a"], "y", packets=2)'
    body = f'{sends}\na.wait("x")\na.wait("y")\n{use}'
    outcome, _ = fix(load(write_model(tmp_path, body, '[parameters]\ntorus = "3"')))
    text = "use two copies of the buffers x, y in turn, each with its own counter"
    (repair,) = (it for it in outcome.repairs if [edit.change for edit in it.edits] == [text])
    assert (repair.cost.packets, repair.cost.buffers, repair.cost.counters) == (0, 6, 6)
    assert repair.latency_us == min(it.latency_us for it in outcome.repairs)


def test_progress_in_a_log_is_a_line_now_and_then(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(searches, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    with searches.searching(FOLDER_2 / "fence.json", (), None, None, False) as (_, _, show):
        for clock[0] in range(12):
            show(f"check {clock[0]}")
    assert capsys.readouterr().err == "building the table\ncheck 5\ncheck 10\n"


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("short-count", "count"),
        ("early-forces", "move"),
        ("late-clear", "move"),
        ("shared-fft-counter", "split"),
        ("unordered-flag", "order"),
        ("no-polling", "poll"),
    ],
)
@pytest.mark.slow
def test_a_fault_in_anton_is_undone_or_mended_as_cheaply(fault, kind):
    # A migration in every other step would hide the early forces.
    small = {} if fault == "early-forces" else {"torus": "2x2x1", "migration_interval": 2}
    first = fix(anton("small", fault=fault, **small))[0].repairs[0]
    assert kinds(first) == [kind] and "coq" in first.proof.evidence
    assert (first.cost.packets, first.cost.bytes, first.cost.counters) == (0, 0, kind == "split")


@pytest.mark.slow
def test_a_large_model_is_searched_on_a_smaller_torus(tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "SMALLER_FROM", 0)
    model = write_model(tmp_path, HALO, '[parameters]\ntorus = "80"\nslip = 3')
    outcome, tables = fix(load(model), model)
    assert (outcome.searched_on, outcome.repairs[0].proof.stats["clients"]) == ("40", 80)
    outcome, others = fix(load(model, ["slip=70"]), model, ["slip=70"])
    assert outcome.searched_on is None and others[0].clients == tables[0].clients


def test_a_change_that_fits_only_the_smaller_torus_is_passed_over(tmp_path, monkeypatch):
    def only_if_small(table, *arguments, recounted=edits.recounted):
        if len(table.clients) > 3:
            raise InputError("not at this size")
        return recounted(table, *arguments)

    monkeypatch.setattr(bench, "SMALLER_FROM", 0)
    monkeypatch.setattr(trials, "SMALL_TORUS_NODES", 3)
    monkeypatch.setattr(search, "FIRST_EFFORT", (0, 1, 1))
    model = write_model(tmp_path, HALO, '[parameters]\ntorus = "6"\nslip = 1')
    assert fix(load(model), model)[0].searched_on == "3"
    monkeypatch.setattr(edits, "recounted", only_if_small)
    outcome, _ = fix(load(model), model)
    assert outcome.searched_on is None and all(kinds(it) != ["count"] for it in outcome.repairs)


def test_without_a_repair_it_says_what_it_tried(tmp_path, capsys):
    hopeless, out = tmp_path / "table.json", tmp_path / "fixed.json"
    hopeless.write_text(
        '{"format": 1, "clients": {"a": {"steps": [[{"op": "read", "buffer": "x"},'
        '{"op": "write", "buffer": "x"}]]}}}'
    )
    code, text = tallyproof(capsys, "fix", hopeless, "--out", out)
    assert code == 1 and not out.exists()
    assert "No repair was found" in text and "move: 1 ill formed, or with other data" in text


def test_the_search_is_not_trusted(monkeypatch):
    """Here it believes whatever it tries, and tries to do without the read."""

    def drop_reads(clues):
        yield "", "drop the reads", without, (lambda op: op.reads is not None,)

    monkeypatch.setitem(proposals.KINDS, "count", drop_reads)
    monkeypatch.setattr(bench, "attempt", lambda *_, **__: Result(verdict="proved", message=""))
    broken = numbered(load(FOLDER / "flag-unordered.json"))
    outcome, tables = fix(broken)
    assert tables and all(kinds(it) != ["count"] for it in outcome.repairs)
    for repaired in tables:
        assert check(repaired).verdict == "proved"
        assert_same_data(broken, repaired)


@pytest.mark.slow
def test_jobs_can_be_pickled(monkeypatch):
    def by_value(jobs, *_):
        return {name: pickle.loads(pickle.dumps(job))() for name, job in jobs.items()}

    monkeypatch.setattr(bench, "run_jobs", by_value)
    monkeypatch.setattr(search, "LATER_EFFORT", (0, 0, 0))
    for name in FIRST:
        assert fix(load(VIOLATED[name]))[0].verdict == "proved"


def test_a_proved_table_is_saved_as_it_is(tmp_path, capsys):
    out = tmp_path / "same.json"
    code, answer = tallyproof(capsys, "fix", FOLDER_2 / "fence.json", "--out", out, "--json")
    assert (code, answer["repairs"], load(out)) == (0, [], load(FOLDER_2 / "fence.json"))


def test_a_wrong_result_is_not_searched():
    member = {"name": "sum", "steps": [0], "input": "x", "output": "x"}
    alone = {"steps": [[op("write", buffer="x"), read("x")]], "collectives": [member]}
    outcome, _ = fix(table({"a": alone, "b": alone}))
    assert (outcome.verdict, outcome.original.kind, outcome.tried) == (
        "violated",
        "wrong-result",
        [],
    )


@pytest.mark.parametrize("command", ["fix", "shrink"])
def test_the_input_is_never_overwritten(command, tmp_path, capsys):
    model = write_model(tmp_path, HALO, '[parameters]\ntorus = "3"\nslip = -1')
    for out in model, tmp_path / "other.toml", tmp_path:
        code, text = tallyproof(capsys, command, model, "--out", out)
        assert code == 2 and f"--out {out}" in text


@pytest.mark.parametrize("command", ["fix", "shrink"])
def test_without_time_the_verdict_is_unknown(command, tmp_path, capsys):
    out, model = tmp_path / "out.json", ROOT / "models/anton/small.toml"
    code, answer = tallyproof(capsys, command, model, "--timeout", 0, "--out", out, "--json")
    assert (code, answer["verdict"], out.exists()) == (3, "unknown", False)


def test_a_search_that_is_cut_short_is_unknown(monkeypatch):
    monkeypatch.setattr(bench.Bench, "until", lambda self, share=0: 0)
    outcome, tables = fix(load(FOLDER / "flag-unordered.json"), timeout=1000)
    assert (outcome.verdict, outcome.timed_out, tables) == ("unknown", True, [])
