"""Counterexamples as files, as diagrams and in users' assertions."""

import json
from xml.etree import ElementTree

import msgspec
import pytest

from support.command import ROOT, tallyproof, tallyproof_json
from support.litmus import FOLDER, LITMUS
from support.tables import read, send, table, wait
from tallyproof.check import check
from tallyproof.check.stored import replay_file
from tallyproof.counterexample.diagram import write_diagram
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.testing import assert_proved, assert_violated

SMALL = ROOT / "models/anton/small.toml"


def test_every_litmus_counterexample_replays_from_its_file(tmp_path):
    for litmus in (litmus for litmus in LITMUS if litmus.verdict == "violated"):
        result = check(load(litmus.path))
        (tmp_path / "saved.json").write_bytes(msgspec.json.encode(result))
        replayed = replay_file(load(litmus.path), tmp_path / "saved.json")
        assert (replayed.kind, replayed.chain) == (result.kind, result.chain), litmus.name


def test_after_the_mend_a_replay_is_unknown_and_not_proved(tmp_path):
    saved = tmp_path / "late packet é.json"
    assert (
        tallyproof("check", FOLDER / "flag-unordered.json", "--counterexample", saved).returncode
        == 1
    )
    assert tallyproof("replay", FOLDER / "flag-unordered.json", saved).returncode == 1
    code, result = tallyproof_json("replay", FOLDER / "flag-ordered.json", saved)
    assert (code, result["verdict"]) == (3, "unknown")
    assert "overtake" in result["message"] and "different table" in result["notes"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format"),
        ({"verdict": "proved"}, "verdict"),
        ({"trace": [{"client": "a"}]}, r"trace\[0\]: .*missing"),
        ({"trace": [{"times": 2, "body": [{"client": "a", "ops": 0}]}]}, r"trace\[0\].body\[0\]"),
    ],
)
def test_a_file_that_is_no_counterexample(change, message, tmp_path):
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps({"format": 1, "verdict": "violated", "trace": []} | change))
    with pytest.raises(InputError, match=message):
        replay_file(load(FOLDER / "gather.json"), saved)


def test_the_diagram_marks_the_late_packet_and_keeps_names_plain(tmp_path):
    odd = '<b>&amp;"\\N'
    clients = {
        odd: [send("b", buffer="x"), send("b", "flag"), wait("ack")],
        "b": [wait("flag"), read("x"), send(odd, "ack")],
    }
    write_diagram(check(table(clients)), tmp_path / "d.svg")
    texts = [node.text for node in ElementTree.parse(tmp_path / "d.svg").findall(".//{*}text")]
    assert odd in texts
    assert "1. LATE: step 0, op 0" in texts and "late packet of 1:" in texts


def test_the_diagram_puts_a_wait_that_comes_too_late_below_the_read(tmp_path):
    clients = {
        "a": [send("b", "n", "x"), wait("ack")],
        "b": [read("x"), wait("n"), send("a", "ack")],
    }
    write_diagram(check(table(clients)), tmp_path / "d.svg")
    texts = ElementTree.parse(tmp_path / "d.svg").findall(".//{*}text")
    depth = {node.text: float(node.get("y")) for node in texts}
    assert depth["2. LATE: step 0, op 1"] > depth["3. FAILS: step 0, op 0"]


def test_the_diagram_shows_no_order_that_did_not_happen(tmp_path):
    def depths(a):
        clients = {"a": [*a, wait("ack")], "b": [wait("n"), read("x"), send("a", "ack")]}
        write_diagram(check(table(clients)), tmp_path / "d.svg")
        texts = ElementTree.parse(tmp_path / "d.svg").findall(".//{*}text")
        return [it.text[:7] for it in sorted(texts, key=lambda it: float(it.get("y")))]

    signal_first = depths([send("b", "n"), send("b", buffer="x")])
    assert signal_first.index("2. step") < signal_first.index("1. LATE")
    never_sent = depths([send("b", "n"), wait("ack"), send("b", buffer="x"), send("a", "ack")])
    assert never_sent.index("the exe") < never_sent.index("1. LATE") and "late pa" not in never_sent


def test_a_diagram_of_unknown_format_is_refused_before_the_check(tmp_path):
    done = tallyproof("check", FOLDER / "gather.json", "--diagram", tmp_path / "d.bmp")
    assert done.returncode == 2 and ".svg" in done.stderr


def test_the_assertions_pass_and_fail():
    assert assert_proved(SMALL, evidence=["coq"], torus=[1, 2, 2], thermostat=False).digest
    assert_violated(SMALL, "deadlock", polling="migration", fifo_depth=1)
    with pytest.raises(AssertionError, match=r"(?s)expected proved.*LATE"):
        assert_proved(SMALL, fault="short-count")
    with pytest.raises(AssertionError, match="with evidence tlc"):
        assert_proved(FOLDER / "gather.json", evidence=["tlc"])
    with pytest.raises(AssertionError, match="expected overwrite"):
        assert_violated(FOLDER / "credits-none.json", "overwrite")


def test_one_piece_of_evidence_needs_no_list():
    assert_proved(FOLDER / "gather.json", evidence="static")
    with pytest.raises(AssertionError, match="with evidence tlc,"):
        assert_proved(FOLDER / "gather.json", evidence="tlc")
