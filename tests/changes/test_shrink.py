"""`shrink` takes out what is not needed, and claims no more than it has shown."""

import pickle

import pytest

from support.dataflow import assert_same_data, numbered
from support.in_process import tallyproof
from support.litmus import FOLDER, FOLDER_2
from support.models import anton, write_model
from support.tables import op, read, send, table, wait
from support.wasteful import anton_with_acknowledgements, stencil_with_barrier
from tallyproof.changes import bench
from tallyproof.changes.costs import cost_of
from tallyproof.changes.mutate import mutate
from tallyproof.changes.shrink import shrink
from tallyproof.check import check
from tallyproof.load import load
from tallyproof.result import Result
from tallyproof.table.codec import digest


def made(outcome):
    return [it.change for it in outcome.made]


def test_a_barrier_goes_where_two_copies_do_its_work(tmp_path, capsys):
    model, out = stencil_with_barrier(tmp_path, copies=3), tmp_path / "small.json"
    code, answer = tallyproof(capsys, "shrink", model, "--out", out, "--json")
    assert (code, answer["minimal"]) == (0, True)
    assert [it["change"] for it in answer["made"]] == [
        "drop the barrier step.#",
        "use 2 of the 3 counters halo.* in turn",
        "use 2 of the 3 buffers halo.* in turn",
        "use a width of 2",
    ]
    assert [answer[it]["cost"]["packets"] for it in ("before", "after")] == [20, 8]
    assert [answer[it]["cost"]["bytes"] for it in ("before", "after")] == [1536, 1024]
    proof = check(load(out))
    assert (proof.evidence, proof.digest) == (("static", "coq"), answer["proof"]["digest"])


def test_a_barrier_that_is_needed_stays_with_its_reason(tmp_path, capsys):
    code, text = tallyproof(capsys, "shrink", stencil_with_barrier(tmp_path, copies=1), "--explain")
    reason = text.partition("Not made")[2].partition("drop the barrier step.#\n")[2]
    assert code == 0 and "reads halo.0" in reason.split("\n")[0] and "FAILS" in reason


def test_the_two_halves_of_a_central_barrier_go_together():
    clients = {
        "a": [send("b", "n", "x"), wait("ack"), send("hub", "here"), wait("go")],
        "b": [wait("n"), read("x"), send("a", "ack")],
        "c": [op("compute"), send("hub", "there"), wait("on")],
        "hub": [wait("here"), wait("there"), send("a", "go"), send("c", "on")],
    }
    outcome, small = shrink(table(clients))
    assert (outcome.after.cost.packets, small.clients["hub"].active) == (2, False)


def test_of_two_that_can_each_go_one_stays():
    clients = {
        "a": [send("b", "n", "x"), wait("one"), wait("other")],
        "b": [wait("n"), read("x"), send("a", "one"), send("a", "other")],
    }
    spare = [it for it in mutate(table(clients)).findings if it.conclusion == "can-go"]
    outcome, small = shrink(table(clients))
    assert (len(spare), outcome.after.cost.packets, outcome.minimal) == (2, 2, True)
    assert all(it.conclusion != "can-go" for it in mutate(small).findings)


def test_a_signal_goes_from_a_counter_that_data_shares():
    clients = {
        "a": [send("b", "n"), send("b", "n", "x", ordered=True, fence=True), wait("ack")],
        "b": [wait("n", 2), read("x"), op("quiet"), send("a", "ack")],
    }
    lean = {
        "a": [send("b", "n", "x"), wait("ack")],
        "b": [wait("n"), read("x"), send("a", "ack")],
    }
    assert shrink(table(clients, format=2))[1] == table(lean, format=2, counter_bits=1)


def test_a_flag_and_a_count_that_nobody_needs_go():
    watch = op("await", flag="f", value=1, test=">=")
    clients = {
        "a": [send("b", "n", "x", flag="f", value=1), send("b", "m", "y"), wait("ack")],
        "b": {
            "flags": {"f": {"stride": 1}},
            "steps": [[watch, wait("n"), read("x"), wait("m"), read("y"), send("a", "ack")]],
        },
    }
    outcome, _ = shrink(table(clients, format=2))
    assert (outcome.before.cost.counters, outcome.after.cost.counters) == (4, 3)


def test_uses_that_never_overlap_share_a_counter_and_a_buffer():
    answered, again = ([wait("k"), read(buffer)] for buffer in "uv")
    clients = {
        "a": [send("b", "n", "x", bytes=8), *answered, send("b", "m", "y", bytes=24), *again],
        "b": [wait("n"), read("x"), send("a", "k", "u"), wait("m"), read("y"), send("a", "k", "v")],
    }
    before = numbered(table(clients))
    outcome, small = shrink(before)
    assert {"use the counter m in place of n", "use the buffer x in place of y"} < {*made(outcome)}
    assert (outcome.after.cost.bytes, outcome.after.cost.counters) == (24, 2)
    assert_same_data(before, small)


def test_sizes_are_least_only_if_one_less_is_violated():
    outcome, small = shrink(load(FOLDER / "migration-deep-fifo.json"))
    depth = outcome.sizes["a"]
    assert (depth.value, depth.claim, depth.one_less.kind) == (2, "least", "deadlock")
    assert (outcome.sizes["counter_bits"].declared, small.counter_bits) == (32, 1)


def test_sends_of_one_line_that_differ_only_in_their_counter_are_tried_apart():
    def fenced(counter, first):
        return send("b", counter, "x", fence=True, range=[first, first + 8], line="p.py:1")

    clients = {
        "a": [fenced("n", 0), send("b", None, "y"), fenced("m", 8), wait("ack")],
        "b": [wait("n"), read("x", range=[0, 8]), wait("m"), read("x"), read("y")],
    }
    clients["b"].append(send("a", "ack"))
    outcome, _ = shrink(table(clients, format=2))
    assert outcome.minimal
    assert "drop the fence of the send of x on n" in made(outcome)


def test_unknown_is_neither_needed_nor_minimal(monkeypatch):
    def undecided(table, changes, until, attempt=bench.attempt):
        if changes[0].kind == "order":
            return Result(verdict="unknown", message="")
        return attempt(table, changes, until)

    assert shrink(load(FOLDER / "flag-ordered.json"))[0].minimal
    monkeypatch.setattr(bench, "attempt", undecided)
    outcome, _ = shrink(load(FOLDER / "flag-ordered.json"))
    assert {it.conclusion for it in outcome.kept if it.kind == "order"} == {"unknown"}
    assert not outcome.minimal


def test_the_search_is_not_trusted(monkeypatch):
    def credulous(table, changes, until, attempt=bench.attempt):
        if changes[0].kind == "order":
            return Result(verdict="proved", message="")
        return attempt(table, changes, until)

    monkeypatch.setattr(bench, "attempt", credulous)
    outcome, small = shrink(load(FOLDER / "flag-ordered.json"))
    assert (outcome.verdict, outcome.made, small) == ("unknown", [], None)


def test_a_search_that_is_cut_short_claims_nothing(monkeypatch):
    monkeypatch.setattr(bench.Bench, "until", lambda self, share: None if share == 1 else 0)
    outcome, small = shrink(original := load(FOLDER / "migration.json"))
    assert (outcome.timed_out, outcome.minimal, outcome.sizes) == (True, False, {})
    assert digest(small) == digest(original)


def test_what_holds_only_on_the_smaller_torus_is_not_taken(tmp_path, monkeypatch):
    body = """
        a.send(node.at(1)["a"], "x")
        a.wait("x")
        a.read("x")
        a.send(node.at(-1)["a"], counter="free")
        a.wait("free")
        a.send(node.at(-1)["a"], counter="spare")
        a.wait("spare")
        if node.torus.size > 50:
            a.write(node.at(2)["a"]["z"])
        a.send(node.at(2)["a"], counter="written")
        a.wait("written")
        if node.torus.size > 50:
            a.read("z")
        a.send(node.at(-2)["a"], counter="used")
        a.wait("used")
    """
    monkeypatch.setattr(bench, "SMALLER_FROM", 0)
    model = write_model(tmp_path, body, '[parameters]\ntorus = "66"')
    outcome, small = shrink(load(model), model)
    assert (outcome.verdict, outcome.searched_on, outcome.minimal) == ("proved", "33", False)
    assert len(small.clients) == 66 and any("spare" in it or "free" in it for it in made(outcome))
    at_full_size = [it for it in outcome.kept if it.torus is None]
    assert any("written" in it.change and it.conclusion == "needed" for it in at_full_size)


def test_jobs_can_be_pickled(monkeypatch, tmp_path):
    def by_value(jobs, *_):
        return {name: pickle.loads(pickle.dumps(job))() for name, job in jobs.items()}

    monkeypatch.setattr(bench, "run_jobs", by_value)
    for path in FOLDER / "migration.json", stencil_with_barrier(tmp_path, 2, "3"):
        assert shrink(load(path))[0].made


def test_a_violated_table_is_not_shrunk(tmp_path, capsys):
    out = tmp_path / "small.json"
    code, text = tallyproof(capsys, "shrink", FOLDER_2 / "fence-is-one-way.json", "--out", out)
    assert code == 1 and "Nothing was tried" in text and not out.exists()


def test_the_review_shows_the_savings_on_request(tmp_path, capsys):
    model, page = stencil_with_barrier(tmp_path, 2, "3"), tmp_path / "review.html"
    code, review = tallyproof(capsys, "report", model, "--savings", "--out", page, "--json")
    assert code == 0 and review["sizing"]["savings"]["made"][0]["kind"] == "barrier"
    assert "<td>drop the barrier step.#</td>" in page.read_text("utf-8")
    assert tallyproof(capsys, "report", model, "--json")[1]["sizing"]["savings"] is None


@pytest.mark.slow
def test_anton_loses_the_acknowledgements_that_were_added(tmp_path):
    settings = {"torus": "2x2x1", "migration_interval": 2}
    model = anton_with_acknowledgements(tmp_path) / "small.toml"
    outcome, _ = shrink(load(model, [f"{key}={value}" for key, value in settings.items()]))
    published = cost_of(anton("small", **settings)).packets
    assert outcome.after.cost.packets <= published < outcome.before.cost.packets
