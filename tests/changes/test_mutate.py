"""`mutate` tells what is needed from what is not."""

import shutil

import pytest

from support.command import ROOT, tallyproof, tallyproof_json
from support.litmus import FOLDER, FOLDER_2
from support.tables import op, read, send, table, wait
from tallyproof.changes.mutate import mutate
from tallyproof.load import load

HANDSHAKE = """
    home.send(htis, counter="hello")
    htis.wait("hello")

    users = """


def conclusions(schedule, merge=()):
    return {(f.where, f.change): f.conclusion for f in mutate(schedule, merge).findings}


def test_every_sort_of_change():
    found = conclusions(load(FOLDER / "migration-deep-fifo.json"), ["counters"])
    assert found["a.steps[0][2]", "drop the wait on sync"] == "needed"
    assert found["a.steps[0][1]", "drop the in-order flag of the send"] == "needed"
    assert found["a.steps[0][3]", "drop the drain"] == "needed"
    assert found["a", "shrink the FIFO from 2 to 1"] == "needed"
    assert [v for (_, change), v in found.items() if "merge" in change] == ["needed"]
    polled = conclusions(load(FOLDER / "migration.json"))
    assert polled["a.steps[0][0]", "stop polling at the post"] == "can-go"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("fence", "drop the fence of the send"),
        ("quiet-other-client", "drop the quiet"),
        ("signal-step", "drop the await of x"),
    ],
)
def test_fences_quiets_and_awaits_are_tried_without(name, change):
    found = conclusions(load(FOLDER_2 / f"{name}.json"))
    assert {conclusion for (_, it), conclusion in found.items() if it == change} == {"needed"}


def test_a_quiet_with_nothing_behind_it_can_go():
    clients = {
        "a": [send("b", "n"), op("quiet", line="q"), wait("n")],
        "b": [wait("n"), send("a", "n")],
    }
    assert conclusions(table(clients, format=2))["q", "drop the quiet"] == "can-go"


@pytest.mark.parametrize("first", [True, False])
def test_a_later_wait_takes_over_the_counts_of_a_dropped_one(first):
    spare = wait("n", line="spare")
    data = [wait("n", line="data"), op("compute")]
    b = [*([spare, *data] if first else [*data, spare])]
    clients = {"a": [send("b", "n", packets=2), wait("ack")], "b": [*b, send("a", "ack")]}
    assert conclusions(table(clients))["spare", "drop the wait on n"] == "can-go"
    clients["a"][0]["buffer"] = "x"
    clients["b"].insert(-1, read("x"))
    expected = "can-go" if first else "needed"
    assert conclusions(table(clients))["spare", "drop the wait on n"] == expected


def test_merging_a_double_buffer_is_refuted():
    found = mutate(load(FOLDER / "halo-double.json"), ["buffers", "counters"]).findings
    merges = {f.sort: f.result.kind for f in found if f.sort != "wait"}
    assert merges == {"buffers": "overwrite", "counters": "premature-read"}


def test_an_unsafe_schedule_is_not_mutated():
    done = tallyproof("mutate", FOLDER / "flag-unordered.json")
    assert done.returncode == 1 and "Nothing was tried" in done.stdout


@pytest.mark.parametrize(
    ("model", "torus"), [("small", "1x1x2"), pytest.param("dhfr", "4x4x4", marks=pytest.mark.slow)]
)
def test_a_redundant_handshake_in_anton_is_found(model, torus, tmp_path):
    anton = shutil.copytree(ROOT / "models/anton", tmp_path / "anton")
    source = (anton / "step.py").read_text().replace("\n    users = ", HANDSHAKE, 1)
    (anton / "step.py").write_text(source)
    line = source[: source.index('htis.wait("hello")')].count("\n") + 1
    code, report = tallyproof_json("mutate", anton / f"{model}.toml", "--set", f"torus={torus}")
    waits = {f["where"]: f["conclusion"] for f in report["findings"] if f["sort"] == "wait"}
    assert code == 0 and len(report["findings"]) >= (30 if model == "dhfr" else 20)
    assert waits.pop(f"step.py:{line}") == "can-go"
    assert "needed" in waits.values()
    assert all(f["result"]["chain"] for f in report["findings"] if f["conclusion"] == "needed")
