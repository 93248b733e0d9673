"""`diff` speaks of source lines, not of nodes."""

import shutil

import pytest

from support.command import ROOT, tallyproof, tallyproof_json
from support.litmus import FOLDER, FOLDER_2
from support.models import write_model
from tallyproof.changes.diff import diff
from tallyproof.load import load

SMALL = ROOT / "models/anton/small.toml"


def test_a_line_that_only_moved_is_no_change(tmp_path):
    anton = shutil.copytree(SMALL.parent, tmp_path / "anton")
    (anton / "step.py").write_text("# moved\n\n" + (anton / "step.py").read_text())
    difference = diff(load(SMALL), load(anton / "small.toml"))
    assert difference.old.digest != difference.new.digest
    assert difference.changes == []


def test_shared_counters_change_two_lines_on_any_number_of_nodes():
    difference = diff(load(SMALL), load(SMALL, ["shared_fft_counters=true"]))
    assert difference.settings == {"shared_fft_counters": (False, True)}
    assert {change.topic for change in difference.changes} == {
        "operations",
        "counters",
        "orderings",
    }
    assert len({(change.old or change.new).line for change in difference.changes}) == 2
    before, after = difference.totals["counters a node"]
    assert after < before


def test_figures_are_for_a_step_so_that_periods_compare():
    difference = diff(load(SMALL), load(SMALL, ["migration_interval=1"]))
    (post,) = (c for c in difference.changes if c.topic == "operations" and ": post" in c.new.what)
    assert post.new.figures["packets"] == 8 * post.old.figures["packets"]


def test_an_all_reduce_takes_three_rounds_and_three_half_rings():
    allreduce = SMALL.with_name("allreduce.toml")
    totals = diff(load(allreduce, ["torus=4x4x4"]), load(allreduce, ["torus=6x6x6"])).totals
    assert totals["rounds of messages a step"] == (3, 3)
    assert totals["hops on the longest chain a step"] == (6, 9)


def test_the_command_shows_both_verdicts_and_the_lost_ordering():
    done = tallyproof("diff", FOLDER / "flag-ordered.json", FOLDER / "flag-unordered.json")
    assert done.returncode == 1
    assert "old: proved" in done.stdout and "new: violated (premature-read)" in done.stdout
    assert "- in-order delivery of sends from a to b" in done.stdout


def test_side_by_side_gives_the_same_difference(monkeypatch):
    tables = load(FOLDER / "halo-double.json"), load(FOLDER / "halo-one-counter.json")
    in_turn = diff(*tables, certify=False)
    monkeypatch.setattr("tallyproof.changes.diff.PARALLEL_FROM", 0)
    assert diff(*tables, certify=False) == in_turn and in_turn.changes


def test_diff_and_mutate_can_skip_the_verified_checker():
    gather = FOLDER / "gather.json"
    assert tallyproof_json("diff", gather, gather, "--no-coq")[1]["new"]["evidence"] == ["static"]
    assert tallyproof_json("mutate", gather, "--no-coq")[1]["original"]["evidence"] == ["static"]


def test_other_partners_are_not_called_the_same():
    model = ROOT / "models/desmond/dhfr.toml"
    arguments = "diff", model, model, "--set", "torus=2x2"
    assert "The tables are the same" in tallyproof(*arguments).stdout
    assert "partners changed" in tallyproof(*arguments, "--set-new=hazard=wrong-partner").stdout


def ring_changes(folder, body, *settings):
    model = write_model(folder, body, "[parameters]\ntorus = 5\nk = 1")
    return diff(load(model), load(model, settings), certify=False).changes


@pytest.mark.parametrize(
    ("statement", "old", "new"),
    [
        ('a.send(node.at(p.k)["a"], counter="n")', [["a@1"]], [["a@2"]]),
        ('a.send([a, node.at(p.k)["a"]], counter="n")', [["a@0", "a@1"]], [["a@0", "a@2"]]),
        ('a.read(node.at(p.k)["a"]["x"])', [["a@1"]], [["a@2"]]),
        ('a.send(a, source=node.at(p.k)["a"]["x"])', [["a@0", "a@1"]], [["a@0", "a@2"]]),
        (
            "for t in 0, 1:\n with node.every(2, t + p.k):\n  a.send(node.at(1 + t)['a'])",
            [["a@2"], ["a@1"]],
            [["a@1"], ["a@2"]],
        ),
    ],
)
def test_the_line_whose_partners_changed_is_named(statement, old, new, tmp_path):
    (change,) = ring_changes(tmp_path, f'a.write("x")\n{statement}', "k=2")
    assert change.new.line == f"proto.py:{3 + len(statement.splitlines())}"
    assert (change.partners.clients, change.partners.client) == (5, "a@0")
    assert [[*map(list, side)] for side in (change.partners.old, change.partners.new)] == [old, new]


def test_partners_are_the_same_in_another_order_and_not_compared_on_another_torus(tmp_path):
    body = 'for hop in [1, -1][::p.k]: a.send(node.at(hop)["a"])'
    assert ring_changes(tmp_path, body, "k=-1") == []
    assert [change.partners for change in ring_changes(tmp_path, body, "torus=6")] == [None]


def test_like_lines_that_moved_onto_each_other_keep_their_partners(tmp_path):
    body = 'a.send(node.at(1)["a"])\na.send(node.at(2)["a"])'
    toml = "[parameters]\ntorus = 5"
    old, new = (load(write_model(tmp_path, top + body, toml)) for top in ("", "pass\n"))
    assert diff(old, new, certify=False).changes == []


@pytest.mark.parametrize(
    ("old", "new", "sign"),
    [
        ("barrier-stored", "barrier-stored-equal", "test =="),
        ("halves", "halves-read-too-wide", "range bytes"),
        ("phase-bit", "phase-bit-missed", "limits"),
        ("signal-count-kept", "signal-count-behind", "flag values"),
        ("fence", "fence-is-one-way", "fence"),
    ],
)
def test_what_format_2_adds_is_compared(old, new, sign):
    difference = diff(*(load(FOLDER_2 / f"{name}.json") for name in (old, new)))
    assert sign in str([change.new for change in difference.changes])
