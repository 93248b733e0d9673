"""Names and descriptions with markup, quotes or a leading = stay text in every output."""

import csv
import json
import re

import pytest
from vcd.reader import TokenKind, tokenize

from support.browser import Page, needs_chromium, open_page
from support.in_process import tallyproof
from support.models import write_model
from support.programs import build, outcome, run
from tallyproof.base import dot
from tallyproof.check import check
from tallyproof.engines.instance import Instance
from tallyproof.generator.hardware.export import export_tables
from tallyproof.load import load

NAMES = [
    "<script>alert('a')</script>",
    "=SUM(A)+cmd|' /C x'!A",
    '"]; evil [label="x\\',
    "<b>&amp;&lt;</b> \\N\\l {{x}} $x^$ é",
    "*/ #error ??/ %s%n",
    "*) ==== -- MODULE $end",
]
SENDER, FIRST, SECOND, BUFFER, COUNTER, ACK = NAMES
BREAKS = "line\nbreak\x01 --> </svg></title>"
DESCRIPTION = "=" + " ".join(NAMES)


def write_table(folder, safe=True):
    data = {
        "to": [FIRST, SECOND],
        "buffer": BUFFER,
        "counter": COUNTER,
        "bytes": 8,
        "ordered": True,
    }
    use = [
        {"op": "wait", "counter": COUNTER},
        {"op": "read", "buffer": BUFFER, "line": SENDER},
        {"op": "send", "to": SENDER, "counter": ACK},
    ]
    start = [{"op": "send", **data}, {"op": "wait", "counter": ACK, "count": 2}]
    steps = [use if safe else use[::-1]]
    table = {
        "format": 1,
        "description": DESCRIPTION,
        "parameters": {SENDER: FIRST},
        "assumptions": [{"name": SENDER, "value": BUFFER, "reason": BREAKS}],
        "margins": [{"name": SENDER, "used": 1, "capacity": 2, "where": BUFFER}],
        "clients": {
            SENDER: {"node": [0], "unit": BUFFER, "steps": [start]},
            FIRST: {"node": [1], "unit": BREAKS, "steps": steps},
            SECOND: {"node": [2], "role": SENDER + BREAKS, "steps": steps},
        },
    }
    path = folder / "<i>it's.json"
    path.write_text(json.dumps(table))
    return path


@needs_chromium
@pytest.mark.parametrize("safe", [True, False])
def test_html(capsys, tmp_path, safe):
    out = tmp_path / "page.html"
    old = write_table(tmp_path, not safe).rename(tmp_path / "<s>old.json")
    new = write_table(tmp_path, safe)
    assert tallyproof(capsys, "report", new, "--against", old, "--out", out)[0] == (not safe)
    page, console = open_page(out, tmp_path / "profile")
    assert console == [] and page.tags.count("script") == 2 and "s" not in page.tags
    assert DESCRIPTION in page.text
    assert str(new) in page.text
    assert safe or all(name in "".join(page.drawn) for name in (SENDER, BUFFER))


@pytest.mark.parametrize("name", [*NAMES, BREAKS, "<html>", "ends in \\", '\\"'])
def test_dot(name):
    graph = dot.new_graph()
    graph.node("0", dot.label(name))
    graph.edge("0", "0", dot.label(name))
    drawn = Page(dot.render(graph))
    spelt = name.replace("\n", "\\n").replace("\x01", "\\x01")
    assert [text for text in drawn.drawn if text.strip()] == [spelt, spelt]


def test_c(tmp_path):
    done = run(build(load(write_table(tmp_path, safe=False)), tmp_path), "--steps", 50, "--seed", 1)
    assert outcome(done) != "ok" and BUFFER in done.stderr


def test_tla(tmp_path):
    table = load(write_table(tmp_path))
    assert not re.search("script|SUM|evil|amp|error", Instance(table).modules("Machine")["Table"])
    assert check(table, "tlc").verdict == "proved"


def test_exported_csv(tmp_path):
    files = export_tables(load(write_table(tmp_path)))
    sheets = [content.decode() for name, content in files.items() if name.endswith(".csv")]
    cells = {c for sheet in sheets for row in csv.reader(sheet.splitlines(True)) for c in row}
    assert {SENDER, f"'{FIRST}", SECOND, BUFFER} <= cells
    assert not any(cell.startswith("=") for cell in cells)


def test_a_sweeps_csv_and_plot(capsys, tmp_path):
    model = write_model(tmp_path, 'a.send(a, "x")\na.wait("x")', '[parameters]\nnote = ""')
    outputs = "--sweep-out", tmp_path / "s.csv", "--sweep-out", tmp_path / "s.svg"
    values = "=1+1", "@x", "<b>$x^$"
    sweep = "note=" + ",".join(values)
    assert tallyproof(capsys, "estimate", model, "--sweep", sweep, *outputs)[0] == 0
    with (tmp_path / "s.csv").open() as rows:
        assert [row["note"] for row in csv.DictReader(rows)] == ["'=1+1", "'@x", values[2]]
    assert "b" not in Page((tmp_path / "s.svg").read_text()).tags


def test_timelines(capsys, tmp_path):
    options = "--perfetto", tmp_path / "t.json", "--vcd", tmp_path / "t.vcd"
    assert tallyproof(capsys, "estimate", write_table(tmp_path), *options)[0] == 0
    events = json.loads((tmp_path / "t.json").read_bytes())["traceEvents"]
    assert f"send {COUNTER}" in {event["name"] for event in events}
    with (tmp_path / "t.vcd").open("rb") as stream:
        scopes = [t.scope.ident for t in tokenize(stream) if t.kind is TokenKind.SCOPE]
    assert len(scopes) == 7 and all(scope.isidentifier() for scope in scopes)
