"""Plans as the FILE of every command, and checking many files."""

import json
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from support.command import ROOT
from support.in_process import tallyproof
from support.json_plans import (
    JSON_PLANS,
    NOP,
    document,
    port_all_gather,
    read_all_reduce,
    staged_all_reduce,
)
from support.plan_checks import plan_text, saved, verdict_on
from support.xml_plans import XML_PLANS, algo, all_pairs, block, ring_all_reduce, step
from tallyproof.check import files
from tallyproof.check.files import check_file, check_files
from tallyproof.check.options import Options
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.testing import assert_proved, assert_violated

LITMUS = ROOT / "tests/litmus"
UNKNOWN = algo("custom", 4, [[block(step("cpy", "i0", "i1", cnt=2))]])


@pytest.mark.parametrize("plan", [all_pairs(), read_all_reduce()], ids=["xml", "json"])
def test_every_command_takes_a_plan_whatever_its_name(plan, tmp_path, capsys):
    path = saved(plan, tmp_path, "plan.txt")
    for command in (
        ["check"], ["table"], ["estimate"], ["routing"], ["diff", path], ["mutate", "--no-coq"],
        ["generate", "--out", tmp_path / "c"], ["check", "--sweep", "bytes=96,192"],
    ):  # fmt: skip
        code, output = tallyproof(capsys, command[0], path, *command[1:])
        assert code == 0, output


def test_a_plans_table_stands_alone(tmp_path, capsys):
    path = saved(port_all_gather(put="pws"), tmp_path)
    (tmp_path / "table.json").write_text(tallyproof(capsys, "table", path)[1])
    table, plan = check_file(tmp_path / "table.json"), check_file(path)
    assert (table.kind, table.digest, table.plan) == ("overwrite", plan.digest, None)


@pytest.mark.parametrize("command", ["table", "estimate", "mutate", "fix", "shrink"])
def test_other_commands_say_that_they_take_one_table(command, tmp_path, capsys):
    path = saved(ring_all_reduce(2), tmp_path)
    assert tallyproof(capsys, command, path)[1].count("only; `check` covers all its sizes") == 1
    assert "covers all" not in tallyproof(capsys, command, path, "--set", "inplace=false")[1]


def test_a_recheck_says_that_its_certificate_is_of_one_table(tmp_path, capsys):
    path, out = saved(ring_all_reduce(2), tmp_path), tmp_path / "certificate"
    tallyproof(capsys, "check", path, "--set", "inplace=true", "--certificate", out)
    code, output = tallyproof(capsys, "recheck", path, out)
    assert (code, "is taken in place at 1 MiB only" in output) == (0, True)


def test_a_sweep_checks_every_table_of_a_plan(tmp_path, capsys):
    """In place, which comes first, this plan is right."""
    plan = ring_all_reduce(2)
    plan["gpus"][0]["blocks"][0]["steps"][-1]["dstbuf"] = "i"
    path = saved(plan, tmp_path)
    _, sweep = tallyproof(capsys, "check", path, "--sweep", "in_flight=1,2", "--json")
    assert [row["verdict"] for row in sweep["rows"]] == ["violated", "violated"]
    _, sweep = tallyproof(capsys, "check", path, "--sweep", "inplace=true,false", "--json")
    assert [row["verdict"] for row in sweep["rows"]] == ["proved", "violated"]


def test_no_other_command_gets_a_table_that_is_in_doubt(tmp_path):
    with pytest.raises(InputError, match=r"line 4: .* overlap.* only `check` takes such a plan"):
        load(saved(UNKNOWN, tmp_path), ["bytes=4"])


def test_the_verdict_names_sizes_and_assumptions(tmp_path, capsys):
    code, output = tallyproof(
        capsys, "check", saved(all_pairs(), tmp_path), "--set", "quirks=false"
    )
    assert code == 0
    assert "in place, at every multiple of 6 B from 6 B to 1,048,572 B" in output
    assumed = re.findall(r"^assumes: .* \((\w+)=.*\)$", output, re.MULTILINE)
    assert assumed == [
        "barrier_after", "barrier_before", "resident_blocks", "payload", "in_flight", "send_barrier"
    ]  # fmt: skip
    assert "note: quirks means nothing to an MSCCL plan" in output


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("bytes=7", "multiples of 6 only"),
        ("bytes=1MB", "expected a size"),
        ("bytes=0", ">= 1"),
        ("inplace=maybe", "Expected `bool"),
        ("torus=2", "no such parameter"),
    ],
)
def test_bad_settings(setting, cause, tmp_path, capsys):
    code, output = tallyproof(capsys, "check", saved(all_pairs(), tmp_path), "--set", setting)
    assert (code, cause in output) == (2, True), output


def test_an_empty_file_is_not_blamed_on_its_settings(tmp_path, capsys):
    path = saved("", tmp_path, "plan.xml")
    code, output = tallyproof(capsys, "check", path, "--set", "bytes=96")
    assert (code, output) == tallyproof(capsys, "check", path)
    assert (code, "--set" in output) == (2, False)


def test_a_counterexample_of_one_size_replays(tmp_path, capsys):
    path = saved(staged_all_reduce(2**24, credits=3, reuse_resources=True), tmp_path)
    code, found = tallyproof(capsys, "check", path, "--counterexample", tmp_path / "c", "--json")
    jsonschema.validate(found, json.loads((ROOT / "docs/schemas/result.json").read_text()))
    again, replayed = tallyproof(capsys, "replay", path, tmp_path / "c", "--json")
    assert code == again == 1
    assert replayed["digest"] == found["digest"]
    assert [it["text"] for it in replayed["chain"]] == [it["text"] for it in found["chain"]]


def test_a_certificate_is_of_one_table(tmp_path, capsys):
    path, out = saved(ring_all_reduce(), tmp_path), tmp_path / "proof"
    code, output = tallyproof(capsys, "check", path, "--certificate", out)
    assert (code, out.exists()) == (2, False)
    flags = output.partition("as with ")[2].split()
    assert tallyproof(capsys, "check", path, "--certificate", out, *flags)[0] == 0
    assert tallyproof(capsys, "recheck", path, out, *flags)[0] == 0


@pytest.mark.parametrize("name", XML_PLANS | JSON_PLANS)
def test_the_verified_checker_accepts_every_table_of_a_proof(name):
    result = verdict_on((XML_PLANS | JSON_PLANS)[name](), certify=True)
    assert (result.verdict, result.evidence) == ("proved", ("static", "coq")), result.notes


def test_assertions_cover_all_sizes(tmp_path):
    path = saved(staged_all_reduce(2**24, credits=3, reuse_resources=True), tmp_path)
    assert_proved(path, bytes=1024)
    assert_violated(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("plan", [all_pairs(), read_all_reduce()], ids=["xml", "json"])
def test_plans_as_windows_saves_them(plan, encoding, tmp_path):
    (path := tmp_path / "windows").write_text("\n" + plan_text(plan), encoding, newline="\r\n")
    assert check_file(path).digest == check_file(saved(plan, tmp_path)).digest


def test_a_table_that_mentions_gpus_is_a_table(tmp_path):
    table = json.loads((LITMUS / "gather.json").read_text()) | {"parameters": {"gpus": 8}}
    assert check_file(saved(json.dumps(table), tmp_path)).plan is None


@pytest.fixture
def folder(tmp_path):
    (plans := tmp_path / "plans" / "more").mkdir(parents=True)
    saved(ring_all_reduce(), plans.parent, "a.xml")
    saved(port_all_gather(put="pws"), plans.parent, "b <&\x1b.json")
    saved(UNKNOWN, plans, "c.XML")
    saved("<algo", plans, "d.xml")
    saved("<algo", plans, ".hidden.xml")
    saved("<algo", plans, "notes.txt")
    return plans.parent


def test_a_folder_gets_a_line_for_each_file_and_junit(folder, capsys):
    junit = folder.parent / "junit.xml"
    code, output = tallyproof(capsys, "check", folder, LITMUS / "gather.json", "--junit", junit)
    *lines, total = output.splitlines()
    verdicts = ["proved", "violated", "unknown", "error", "proved"]
    assert [line.split()[0] for line in lines] == verdicts
    assert (code, total) == (2, "5 files: 2 proved, 1 unknown, 1 violated, 1 error")
    suite = ElementTree.parse(junit).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "2"]
    assert [case[0].tag for case in suite] == [
        "system-out",
        "failure",
        "error",
        "error",
        "system-out",
    ]
    assert suite[1].get("name").endswith("b <&\\x1b.json")
    assert suite[1][0].get("type") == "overwrite"
    assert "FAILS GPU 0 block 0" in suite[1][0].text


@pytest.mark.parametrize(
    ("names", "worst"),
    [("a.xml a.xml", 0), ("a.xml more/c.XML", 3), ("more/c.XML b*", 1), ("gone.xml b*", 2)],
)
def test_the_exit_code_is_the_worst(names, worst, folder, capsys):
    paths = [next(folder.glob(name), folder / name) for name in names.split()]
    code, answer = tallyproof(capsys, "check", *paths, "--json")
    assert (code, answer["format"]) == (worst, 1)
    assert [it["file"] for it in answer["files"]] == list(map(str, dict.fromkeys(paths)))


def test_one_file_writes_junit_even_if_it_is_an_error(folder, capsys):
    for name, tag in ("a.xml", "system-out"), ("more/d.xml", "error"):
        tallyproof(capsys, "check", folder / name, "--junit", folder / "junit")
        assert ElementTree.parse(folder / "junit").find("testsuite/testcase")[0].tag == tag


def test_nothing_to_check_and_no_time_are_no_success(folder, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    assert tallyproof(capsys, "check", tmp_path / "empty")[0] == 2
    assert tallyproof(capsys, "check", folder, "--diagram", tmp_path / "x.dot")[0] == 2
    both = folder / "a.xml", LITMUS / "gather.json"
    code, answer = tallyproof(capsys, "check", *both, "--timeout", 0, "--json")
    assert (code, {it["result"]["verdict"] for it in answer["files"]}) == (3, {"unknown"})


def test_jobs_are_data_and_need_no_files(tmp_path, monkeypatch):
    def elsewhere(jobs, *_):
        sent = pickle.dumps(jobs)
        for path in paths:
            path.unlink(missing_ok=True)
        return {name: pickle.loads(pickle.dumps(job())) for name, job in pickle.loads(sent).items()}

    table = saved((LITMUS / "writes-swap.json").read_text(), tmp_path, "table.json")
    paths = [saved(ring_all_reduce(), tmp_path), saved(read_all_reduce(), tmp_path), table]
    monkeypatch.setattr(files, "run_jobs", elsewhere)
    checked = check_files(paths, (), Options(certify=False), lambda stage: None)
    assert [it.result.verdict for it in checked] == ["proved", "proved", "violated"]


def test_the_manuals_example(tmp_path, capsys, monkeypatch):
    page = (ROOT / "docs/plans.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("pair.xml").write_text(re.search(r"```xml\n(.*?)```", page, re.DOTALL)[1])
    printed = re.search(r"\$ tallyproof check pair.xml\n(.*?)```", page, re.DOTALL)[1]
    code, output = tallyproof(capsys, "check", "pair.xml")
    assert code == 1
    assert [line for line in printed.splitlines() if line not in output.splitlines()] == ["…"]


def test_a_folder_shows_that_a_misspelled_collective_has_a_warning(tmp_path, capsys):
    idle = saved(document("All_Reduce", 1, [[[NOP]], [[NOP]]]), tmp_path)
    assert "[1 warning]\n" in tallyproof(capsys, "check", tmp_path)[1]
    assert "only if the collective is spelled 'allreduce'" in tallyproof(capsys, "check", idle)[1]
