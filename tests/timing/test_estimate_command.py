"""`estimate`, its timelines, and --sweep on it and on `check`."""

import csv
import json
from collections import defaultdict
from itertools import pairwise

import pytest
from vcd.reader import TokenKind, tokenize

from support.in_process import tallyproof
from support.litmus import FOLDER
from support.models import write_model
from tallyproof.changes.sweep import parse_sweep
from tallyproof.errors import InputError
from tallyproof.resources import bundled

PING = bundled("models") / "anton" / "ping.toml"
ALL_REDUCE = bundled("models") / "anton" / "allreduce.toml"


def test_an_estimate_says_that_it_is_one(capsys):
    code, found = tallyproof(capsys, "estimate", PING, "--json")
    assert (code, found["estimate"], "verdict" in found) == (0, True, False)
    assert found["latency_us"] == pytest.approx(0.162, rel=0.05)
    assert "not a proof" in tallyproof(capsys, "estimate", PING)[1]


def test_a_table_without_nodes_is_timed_on_the_machine_that_is_asked_for(capsys):
    _, found = tallyproof(
        capsys, "estimate", FOLDER / "gather.json", "--machine", "anton", "--json"
    )
    assert found["machine"] == "Anton"
    assert any("one switch" in note for note in found["notes"])


def test_a_deadlock_leaves_no_timeline(capsys, tmp_path):
    table, out = FOLDER / "wait-before-send.json", tmp_path / "t.json"
    code, said = tallyproof(capsys, "estimate", table, "--perfetto", out)
    assert (code, "never gets past" in said, out.exists()) == (2, True, False)


def test_both_timelines_show_the_same_round(capsys, tmp_path):
    perfetto, vcd = tmp_path / "a b.json", tmp_path / "é.vcd"
    options = "--set", "torus=2x2x1", "--perfetto", perfetto, "--vcd", vcd, "--json"
    _, found = tallyproof(capsys, "estimate", ALL_REDUCE, *options)
    round_us = found["latency_us"] * len(found["steps"])

    events = json.loads(perfetto.read_bytes())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    lanes = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            lanes[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert len(lanes) == 1 + 4 * 4
    assert all(a[1] <= b[0] + 1e-9 for lane in lanes.values() for a, b in pairwise(lane))
    (path,) = (lane for tid, lane in lanes.items() if names[tid] == "critical path")
    assert sum(end - begin for begin, end in path) == pytest.approx(round_us, rel=0.01)
    busy_us = sum(e - b for lane in lanes.values() if lane is not path for b, e in lane)

    activities, since, now, busy_ps = set(), {}, 0, 0
    with vcd.open("rb") as stream:
        for token in tokenize(stream):
            if token.kind is TokenKind.VAR and token.var.reference == "activity":
                activities.add(token.var.id_code)
            elif token.kind is TokenKind.CHANGE_TIME:
                now = token.time_change
            elif token.kind is TokenKind.CHANGE_VECTOR and token.data.id_code in activities:
                busy_ps += now - since.pop(token.data.id_code, now)
                since |= {token.data.id_code: now} if token.data.value else {}
    assert (len(activities), since) == (16, {})
    assert busy_ps / 1e6 == pytest.approx(busy_us, rel=0.02)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("k=1,2, 4", ["1", "2", "4"]),
        ("k=1..4", ["1", "2", "3", "4"]),
        ("k=-1 .. 1, 8,3..3", ["-1", "0", "1", "8", "3"]),
        ('k="1..2",../1.pdb,..,1.5', ['"1..2"', "../1.pdb", "..", "1.5"]),
        ("k=[8, 8, 8],4x4x4", ["[8, 8, 8]", "4x4x4"]),
        ("""k="a,b",it's,c=d""", ['"a,b"', "it's", "c=d"]),
    ],
)
def test_sweep_values(text, values):
    assert parse_sweep(text) == ("k", values)


@pytest.mark.parametrize("values", ["4..1", "1..", "..4", "0.5..2", "1..9..2", "0..999999999999"])
def test_a_malformed_range(values):
    with pytest.raises(InputError, match=r"--sweep k=.*: a range "):
        parse_sweep(f"k={values}")


@pytest.mark.parametrize("text", ["", "k", "k=", "=1", "k=1,,2", "k=[1,2", 'k="1'])
def test_a_malformed_sweep(text):
    with pytest.raises(InputError, match="expected KEY=A,B,C"):
        parse_sweep(text)


def test_a_swept_estimate_gives_a_table_and_a_plot(capsys, tmp_path):
    sweep = "--sweep", "offset=[1,0,0],[2,0,0],[4,4,4]"
    outputs = "--sweep-out", tmp_path / "s.csv", "--sweep-out", tmp_path / "s.svg"
    code, said = tallyproof(capsys, "estimate", PING, *sweep, *outputs)
    bars = [line.count("#") for line in said.splitlines()[2:]]
    assert code == 0 and 0 < bars[0] < bars[1] < bars[2]
    with (tmp_path / "s.csv").open() as rows:
        saved = {row["offset"]: float(row["latency_us"]) for row in csv.DictReader(rows)}
    _, alone = tallyproof(capsys, "estimate", PING, "--set", "offset=[4,4,4]", "--json")
    assert saved["[4,4,4]"] == alone["latency_us"]
    assert "not a proof" in (tmp_path / "s.svg").read_text()


@pytest.mark.parametrize(
    ("values", "verdicts", "code"),
    [
        ("2,3", ["proved", "proved"], 0),
        ("1,2", ["violated", "proved"], 1),
        ("0,1,2", ["error", "violated", "proved"], 2),
    ],
)
def test_a_swept_check_exits_with_its_worst_verdict(capsys, tmp_path, values, verdicts, code):
    model = write_model(tmp_path, 'a.send(a, "x", packets=3)\na.wait("x")\na.read("x")')
    found = tallyproof(capsys, "check", model, "--sweep", f"counter_bits={values}", "--json")
    assert (found[0], [row["verdict"] for row in found[1]["rows"]]) == (code, verdicts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sweep", "nothing=1,2"], "nothing"),
        (["--sweep", "bytes=1,2", "--set", "bytes=3"], "also given by --set"),
        (["--sweep", "bytes=1,2", "--sweep-out", "plot.doc"], "expected .csv"),
        (["--sweep", "bytes=1,2", "--vcd", "t.vcd"], "one run"),
        (["--sweep-out", "plot.svg"], "needs --sweep"),
    ],
)
def test_a_sweep_that_cannot_run(capsys, options, message):
    code, said = tallyproof(capsys, "estimate", PING, *options)
    assert code == 2 and message in said
