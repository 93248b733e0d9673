"""`tallyproof report` and its page."""

import base64
import io
import json
import re
import shlex
from math import prod

import pytest
from matplotlib.image import imread
from msgspec.structs import replace

from support.browser import Page, needs_chromium, open_page
from support.in_process import tallyproof
from support.litmus import FOLDER, LITMUS, LITMUS_2
from support.models import write_model
from tallyproof.load import load
from tallyproof.report.charts import heat_map
from tallyproof.report.page import render_page
from tallyproof.report.review import Request, build_review
from tallyproof.report.timings import LinkLoad, Links
from tallyproof.resources import bundled
from tallyproof.table.codec import digest
from tallyproof.timing.machine_file import machine_path

ANTON = bundled("models") / "anton"
SECTIONS = ["verdict", "sequence", "requirements", "buffers", "sizing", "timing", "sign-off"]


def report(capsys, folder, file, *options):
    out = folder / "my review é.html"
    code, facts = tallyproof(capsys, "report", file, *options, "--out", out, "--json")
    return code, facts, out


def sections(page):
    return [name for name in page.values("id") if name in ("changes", "counterexample", *SECTIONS)]


def assert_self_contained(page):
    assert not {"iframe", "object", "embed"} & set(page.tags)
    targets = page.values("href", "src", "xlink:href")
    assert all(target.startswith(("#", "data:")) for target in targets)
    assert {target[1:] for target in targets if target[0] == "#"} <= set(page.values("id"))


def test_the_page_and_the_json_give_the_same_facts(capsys, tmp_path):
    file = FOLDER / "migration-deep-fifo.json"
    code, facts, out = report(capsys, tmp_path, file)
    page = Page(out.read_text("utf-8"))
    assert (code, facts["verdict"], facts["digest"]) == (0, "proved", digest(load(file)))
    assert sections(page) == SECTIONS
    assert_self_contained(page)
    assert shlex.split(facts["command"]) == ["tallyproof", "report", str(file), "--out", out.name]
    shown = [facts["digest"], facts["command"], *facts["tools"].values(), *facts["evidence"]]
    shown += [r["text"] for r in facts["requirements"] if r["applies"]]
    shown += [
        " ".join(a.split()) for r in facts["requirements"] for a in r["assertions"] if r["applies"]
    ]
    shown += ["R9_pops_the_oldest: assert", "tallyproof simulate"]
    shown += [reuse["sentence"] for reuse in facts["reuse"]["buffers"]]
    shown += [f"{facts['sizing']['fifo_depth']['value']} messages is the least"]
    shown += [f"{facts['timing']['latency_us']:.3g} µs", "estimate, not a proof"]
    assert [text for text in shown if text not in page.text] == []


@pytest.mark.parametrize("name", ["reuse-force-first", "wait-before-send"])
def test_a_counterexample_comes_first(capsys, tmp_path, name):
    code, facts, out = report(capsys, tmp_path, FOLDER / f"{name}.json")
    page = Page(out.read_text("utf-8"))
    assert code == 1 and sections(page) == ["counterexample", *SECTIONS]
    assert all(event["text"] in page.text for event in facts["counterexample"])
    assert "Proved" not in page.text
    assert (facts["timing"] is None) == (facts["kind"] == "deadlock")


def test_a_design_that_is_stuck_on_a_flag_gets_its_page(capsys, tmp_path):
    ops = [{"op": "await", "flag": "f", "value": 1}, {"op": "store", "flag": "f", "value": 1}]
    table = {"format": 2, "clients": {"a": {"flags": {"f": {}}, "steps": [ops]}}}
    (tmp_path / "t.json").write_text(json.dumps(table))
    code, facts, out = report(capsys, tmp_path, tmp_path / "t.json")
    assert (code, facts["kind"], facts["timing"]) == (1, "deadlock", None)
    assert "(never reached)" in out.read_text("utf-8")


def test_running_out_of_time_claims_nothing(capsys, tmp_path):
    code, facts, out = report(capsys, tmp_path, FOLDER / "gather.json", "--timeout", "0")
    assert (code, facts["reuse"], facts["sizing"]["counter_bits"]) == (3, None, None)
    assert "Nothing on this page shows that the schedule is safe" in out.read_text("utf-8")


def test_a_size_that_may_not_be_least_is_called_sufficient():
    review, timings = build_review(Request(path=FOLDER / "gather.json"))
    width = review.sizing.counter_bits
    one_less = replace(width.one_less, verdict="unknown", kind=None)
    sizing = replace(
        review.sizing, counter_bits=replace(width, claim="sufficient", one_less=one_less)
    )
    text = Page(render_page(replace(review, sizing=sizing), timings)).text
    assert "bits is sufficient" in text and "bits is the least" not in text


def test_bad_input_leaves_an_earlier_page_whole(capsys, tmp_path, monkeypatch):
    out, table = tmp_path / "review.html", FOLDER / "gather.json"
    out.write_text("earlier")
    (tmp_path / "bad.json").write_text("{")
    monkeypatch.setenv("PATH", str(tmp_path))
    for arguments, message in (
        ([table], "give --out"),
        ([table, "--out", tmp_path], "a file of its own"),
        ([out, "--out", out], "a file of its own"),
        ([table, "--against", out, "--out", out], "a file of its own"),
        ([table, "--set-new", "a=1", "--out", out], "need --against"),
        ([table, "--out", out], "need Graphviz"),
    ):
        code, said = tallyproof(capsys, "report", *arguments)
        assert code == 2 and message in said
    monkeypatch.undo()
    assert tallyproof(capsys, "report", tmp_path / "bad.json", "--out", out)[0] == 2
    assert out.read_text() == "earlier"


def test_a_machine_without_a_file_is_timed_as_generic_and_says_so(capsys, tmp_path):
    table = json.loads((FOLDER / "gather.json").read_text()) | {"hardware": {"name": "ours"}}
    (tmp_path / "t.json").write_text(json.dumps(table))
    code, facts = tallyproof(capsys, "report", tmp_path / "t.json", "--json")
    assert code == 0 and any("no machine file for 'ours'" in note for note in facts["notes"])


@pytest.mark.parametrize(("rule", "verdict"), [("dateline", "proved"), ("none", "violated")])
def test_the_routing_check_is_shown(capsys, tmp_path, rule, verdict):
    machine = tmp_path / "machine.toml"
    machine.write_text(machine_path("generic").read_text() + f'[routing]\nrule = "{rule}"\n')
    _, facts, out = report(capsys, tmp_path, ANTON / "ping.toml", "--machine", machine)
    text = Page(out.read_text("utf-8")).text
    assert facts["routing"]["verdict"] == verdict and facts["routing"]["message"] in text
    assert ("does not meet R1" in text) == ("waits for the next" in text) == (verdict == "violated")


@needs_chromium
def test_the_browser_reports_a_console_error(tmp_path):
    (tmp_path / "broken.html").write_text('<svg><path d="nonsense"/></svg><script>x(</script>')
    assert len(open_page(tmp_path / "broken.html", tmp_path / "profile")[1]) == 2


@needs_chromium
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("allreduce", ["--set", "torus=4x3x2"]),
        pytest.param("dhfr", [], marks=pytest.mark.slow),
    ],
)
def test_a_page_opens_with_no_console_error(capsys, tmp_path, model, options):
    code, facts, out = report(capsys, tmp_path, ANTON / f"{model}.toml", *options)
    page, console = open_page(out, tmp_path / "profile")
    assert (code, console, sections(page)) == (0, [], SECTIONS)
    assert out.stat().st_size < 5_000_000
    assert_self_contained(page)
    for heading in (
        "The busiest multicast",
        "Load on the links",
        "Multicast table",
        "The critical path",
    ):
        assert heading in page.text
    assert page.tags.count("svg") >= 3
    width = facts["sizing"]["counter_bits"]
    assert width["value"] == max(signal["bits"] for signal in facts["signals"])
    assert len(facts["sequences"]["nodes"]) == prod(facts["design"]["torus"])
    assert (width["claim"], width["one_less"]["kind"]) == ("least", "counter-overflow")


@pytest.mark.slow
@pytest.mark.parametrize("case", LITMUS + LITMUS_2, ids=lambda case: case.name)
def test_every_litmus_table_has_a_page(capsys, tmp_path, case):
    _, facts, out = report(capsys, tmp_path, case.path)
    assert facts["verdict"] == case.verdict
    assert_self_contained(Page(out.read_text("utf-8")))


def test_what_changed_comes_first(capsys, tmp_path):
    old, new = FOLDER / "flag-ordered.json", FOLDER / "flag-unordered.json"
    code, facts, out = report(capsys, tmp_path, new, "--against", old)
    page, against = Page(out.read_text("utf-8")), facts["against"]
    assert code == 1 and sections(page) == ["changes", "counterexample", *SECTIONS]
    assert_self_contained(page)
    assert "The old design was proved" in page.text and f"--against {old}" in facts["command"]
    assert [(was["id"], now) for was, now in against["requirements"]] == [
        ("R4", None),
        ("R4.1", None),
    ]
    assert against["signals"] == [] and "in-order delivery of sends from a to b" in page.text
    _, facts, out = report(capsys, tmp_path, old, "--against", old)
    assert "The two tables are the same" in out.read_text("utf-8")
    assert not any(facts["against"][key] for key in ("figures", "requirements", "signals"))


def test_one_model_is_compared_with_itself_under_other_settings(capsys, tmp_path):
    ping = ANTON / "ping.toml"
    options = (
        "--against",
        ping,
        "--set",
        "torus=2x1x1",
        "--set-old=packets=2",
        "--set-new=packets=4",
    )
    against = report(capsys, tmp_path, ping, *options)[1]["against"]
    assert against["difference"]["settings"] == {"packets": [2, 4]}
    assert against["figures"]["counter width that is enough, bits"] == [2, 3]
    assert {(was["most_pending"], now["most_pending"]) for was, now in against["signals"]} == {
        (2, 4)
    }


def test_estimates_stand_beside_the_published_figures(capsys, tmp_path):
    model = write_model(tmp_path, 'a.send(a, "x", packets=p.n)\na.wait("x")', "[parameters]\nn = 1")
    machine = tmp_path / "machine.toml"
    machine.write_text(
        machine_path("generic").read_text()
        + """
        [figures]
        one = { model = "model.toml", published = 0.25, tolerance = 0.1 }
        many = { model = "model.toml", set = ["n=99"], published = 0.75, tolerance = 0.1 }
        [[fit]]
        parameters = []
        figures = ["one"]
        """
    )

    def rows(*options):
        _, facts, out = report(capsys, tmp_path, model, "--machine", machine, *options)
        listed = [(it["estimated"], it["standing"]) for it in facts["published"]]
        return listed, facts["timing"]["latency_us"], Page(out.read_text("utf-8")).text

    listed, one, text = rows("--set", "n=1")
    assert (
        listed == [(one, "fitted"), (None, "predicted")] and "Fitted to the published 0.25" in text
    )
    listed, many, text = rows("--set", "n=99", "--published")
    assert listed == [(one, "fitted"), (many, "predicted")] and one < many
    assert "Predicted, and not fitted to the published 0.75" in text


@pytest.mark.parametrize(
    ("utilisation", "red"), [(0.01, False), (0.4, False), (1, True), (None, False)]
)
def test_only_a_link_that_is_nearly_full_is_red(utilisation, red):
    load = LinkLoad((0,), "+x", 1, 100)
    svg = heat_map(Links(busiest=load, mean_bytes=1, utilisation=utilisation, loads=[load]), (2,))
    cells = imread(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', svg)[1])))
    assert (cells[..., 0] > cells[..., 2] + 0.1).any() == red


def test_timelines_name_their_bars_and_axes(reviewed):
    drawn = " ".join(Page(reviewed("anton").page.read_text("utf-8")).drawn)
    for words in (
        "integrate",
        "unit htis",
        "since the start of the round, µs",
        "start of step 1, µs",
    ):
        assert words in drawn
