"""`tallyproof generate`, and the Makefile that it writes."""

import json
import sys
from pathlib import Path

import pytest

from support.litmus import FOLDER
from support.programs import (
    build,
    check_against_interpreter,
    files_in,
    needs_mpi,
    outcome,
    run,
    table_of,
)
from tallyproof.base.process import run_tool
from tallyproof.errors import InputError
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, c_files
from tallyproof.load import load
from tallyproof.table.codec import digest

PROGRAM = Path(sys.executable).with_name("tallyproof")


def generate(*arguments, **options):
    return run_tool([PROGRAM, "generate", *arguments], timeout=300, **options)


def make(folder, *arguments):
    done = run_tool(["make", "-C", folder, *arguments], timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_proved_table_builds_and_runs_and_every_file_has_its_digest(tmp_path):
    source, out = FOLDER / "migration.json", tmp_path / "généré ici" / "out"
    done = generate(source, "--out", out)
    assert done.returncode == 0, done.stderr
    files = files_in(out)
    assert any(name.startswith("tables/") for name in files)
    for name, content in files.items():
        if not name.endswith(".csv"):  # plain rows; the manifest ties them to the table
            assert digest(load(source)).encode() in content, name
        assert b"UNCHECKED" not in content, name
    make(out)
    assert run(out / "schedule", "--steps", 3, "--seed", 1).stderr == "ok: 3 steps with seed 1\n"
    assert " -o " not in make(out)


def test_a_violated_table_is_refused_unless_forced_and_then_every_file_says_so(tmp_path):
    source, out = FOLDER / "flag-unordered.json", tmp_path / "out"
    done = generate(source, "--out", out)
    assert (done.returncode, out.exists()) == (1, False)
    assert "violated" in done.stderr and "--unchecked" in done.stderr
    assert generate(source, "--out", out, "--unchecked").returncode == 0
    for name, content in files_in(out).items():
        assert b"UNCHECKED" in content, name


def test_unknown_is_refused_too(tmp_path):
    done = generate(FOLDER / "gather.json", "--out", tmp_path / "out", "--timeout", "0")
    assert (done.returncode, (tmp_path / "out").exists()) == (3, False)


def test_the_bytes_depend_on_neither_folder_nor_hashing(tmp_path):
    name = "halo-double.json"
    runs = [(FOLDER / name, tmp_path, "1"), (name, FOLDER, "2")]
    for source, folder, seed in runs:
        options = {"cwd": folder, "env": {"PYTHONHASHSEED": seed}}
        assert generate(source, "--out", tmp_path / seed, "--unchecked", **options).returncode == 0
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2")


def test_a_disk_that_takes_no_more_leaves_the_earlier_output_whole(tmp_path):
    assert generate(FOLDER / "gather.json", "--out", tmp_path, "--unchecked").returncode == 0
    before = files_in(tmp_path)
    command = [PROGRAM, "generate", FOLDER / "reuse.json", "--out", tmp_path, "--unchecked"]
    done = run_tool(["prlimit", "--fsize=4096", *command], timeout=300)
    assert (done.returncode, "cannot write" in done.stderr) == (2, True), done.stderr
    assert files_in(tmp_path) == before


def test_out_must_be_a_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    for out in tmp_path / "file", tmp_path / "file" / "below":
        done = generate(FOLDER / "gather.json", "--out", out, "--unchecked")
        assert done.returncode == 2 and str(out) in done.stderr
    assert (tmp_path / "file").read_text() == "mine"


@needs_mpi
@pytest.mark.slow
def test_the_makefile_builds_each_transport_and_links_a_kernel_of_ones_own(tmp_path):
    clients = {"a": {"steps": [[{"op": "compute", "hook": "greet"}]]}}
    kernel = {
        "files": {"alone.c": "int main(void) { return 7; }"},
        "programs": {"alone": ["alone.c"]},
    }
    source, out = tmp_path / "table.json", tmp_path / "out"
    source.write_text(json.dumps({"format": 1, "kernel": kernel, "clients": clients}))
    assert generate(source, "--out", out).returncode == 0
    empty = (out / "kernel" / "empty.c").read_text()
    (out / "mine.c").write_text(empty.replace("(void)call;", '(void)call, tp_stop("hello");'))
    make(out, "schedule", "schedule-threads", "schedule-mpi", "alone")
    assert outcome(run(out / "schedule-threads")) == "ok"
    assert outcome(run(out / "schedule-mpi", ranks=2)) == "ok"
    assert run(out / "alone").returncode == 7
    make(out, "KERNEL=mine.c")
    assert "hello" in run(out / "schedule").stderr
    make(out)
    assert outcome(run(out / "schedule")) == "ok"


NAMES = ['"*/ #error\n', "??/", "é\\", "int", "Int", "", "%s%n", "nul\0end", "\u202e/*", "a\r\nb"]


def test_names_stay_text(tmp_path):
    clients = {}
    for name, after in zip(NAMES, [*NAMES[1:], NAMES[0]], strict=True):
        ops = [
            {"op": "send", "to": after, "buffer": name, "counter": after, "hook": name},
            {"op": "wait", "counter": name, "line": name},
            {"op": "read", "at": after, "buffer": name, "line": name},
        ]
        clients[name] = {"role": name, "unit": name, "steps": [ops]}
    table = table_of(clients, description="".join(NAMES) + "\\")
    program, trace = build(table, tmp_path), tmp_path / "trace"
    said = {
        check_against_interpreter(table, run(program, "--seed", seed, "--trace", trace), trace)
        for seed in range(6)
    }
    assert "premature-read" in said


WRITE = {"op": "write", "buffer": "x", "bytes": 8}
SEND = {"op": "send", "to": "a"}


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ([{**WRITE, "accumulate": True, "bytes": 6}], "multiples of 4"),
        ([WRITE, {**SEND, "source": "x", "hook": "h"}], "cannot have a `hook`"),
        ([{"op": "compute", "hook": "h", "args": [2**63]}], "64-bit"),
        ([{**SEND, "packets": 2**53, "bytes": 2**53}], "more bytes than"),
        ([{"op": "compute", "hook": hook} for hook in ("a-", "a_x2d")], "both tp_hook_a_x2d"),
    ],
)
def test_what_the_runtime_cannot_do_is_an_error(ops, cause):
    table = table_of({"a": {"steps": [ops]}})
    with pytest.raises(InputError, match=cause):
        c_files(Lowering(table), Origin("", True))


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ({"files": {"../up.c": ""}}, "must be letters"),
        ({"files": {"$(shell x).c": ""}}, "must be letters"),
        ({"files": {"a.c": "", "A.c": ""}}, "clashes with 'a.c'"),
        ({"files": {"empty.c": ""}}, "clashes with the generated"),
        ({"sources": ["absent.c"]}, "'absent.c' is not a .c file"),
        ({"files": {"a.c": ""}, "programs": {"clean": ["a.c"]}}, "'clean' must be"),
    ],
)
def test_a_kernel_has_plain_names(kernel, cause):
    table = table_of({"a": {"steps": [[{"op": "compute"}]]}}, kernel=kernel)
    with pytest.raises(InputError, match=cause):
        c_files(Lowering(table), Origin("", True))
