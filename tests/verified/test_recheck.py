"""`tallyproof recheck`, certificate files, and building the checker."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.certificates import unpack
from support.litmus import FOLDER
from tallyproof.base.deadline import alarm
from tallyproof.check import check, check_with_certificate
from tallyproof.errors import InputError, ToolError
from tallyproof.load import load
from tallyproof.prover.certificate import pack, read_frame
from tallyproof.table.codec import digest
from tallyproof.verified import Outcome, install_checker, installed_checker, recheck

REUSE, BROKEN = FOLDER / "reuse.json", FOLDER / "reuse-force-first.json"


@pytest.fixture(scope="module")
def data():
    return check_with_certificate(load(REUSE), certify=False)[1]


def tallyproof(*arguments):
    command = [sys.executable, "-c", "from tallyproof.cli.main import main; main()"]
    run = subprocess.run([*command, *arguments, "--json"], capture_output=True, timeout=300)
    assert not run.stderr
    return run.returncode, json.loads(run.stdout)


def recheck_file(folder, table, data):
    path = folder / "é proof.cert"
    path.write_bytes(data)
    return tallyproof("recheck", table, path)


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TALLYPROOF_CACHE", str(tmp_path / "a caché"))


def test_saved_certificate_is_proved_by_coq_alone(tmp_path):
    assert tallyproof("check", REUSE, "--certificate", tmp_path / "cert")[0] == 0
    code, result = tallyproof("recheck", REUSE, tmp_path / "cert")
    assert (code, result["verdict"], result["evidence"]) == (0, "proved", ["coq"])
    assert result["digest"] == digest(load(REUSE))


def test_certificate_of_another_table_is_refused(tmp_path, data):
    code, result = recheck_file(tmp_path, BROKEN, data)
    assert (code, result["verdict"], result["evidence"]) == (3, "unknown", [])
    assert "made for another table" in result["message"]


def test_forged_digest_does_not_help(tmp_path, data):
    forged = pack(unpack(data)._replace(digest=digest(load(BROKEN))))
    code, result = recheck_file(tmp_path, BROKEN, forged)
    assert (code, result["evidence"]) == (3, [])
    assert "is refused" in result["message"]
    assert "another table" not in result["message"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-40], "truncated"),
        (lambda data: data + b"\n", "garbled"),
        (lambda data: b"{}", "not a certificate"),
        (lambda data: data.replace(b"CERT1", b"CERT5"), "format 5"),
    ],
)
def test_damaged_file_is_an_error_that_names_it(tmp_path, data, damage, cause):
    code, result = recheck_file(tmp_path, REUSE, damage(data))
    assert (code, result["verdict"]) == (2, "error")
    assert cause in result["message"]
    assert "é proof.cert" in result["message"]


def test_every_truncation_and_every_flipped_bit_is_noticed(data):
    for length in range(len(data)):
        with pytest.raises(InputError, match="truncated"):
            read_frame(data[:length])
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(InputError):
            read_frame(bytes(damaged))


def test_wide_numbers_survive_packing(data):
    hubs = np.array([[2**40], [-1]])
    assert unpack(pack(unpack(data)._replace(hubs=hubs))).hubs.tolist() == hubs.tolist()


def test_without_a_compiler_coq_is_absent_and_the_output_says_why(
    empty_cache, monkeypatch, tmp_path, data
):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = check(load(REUSE))
    assert (result.verdict, result.evidence) == ("proved", ("static",))
    assert "ocamlopt was not found" in result.notes[0]
    code, result = recheck_file(tmp_path, REUSE, data)
    assert code == 2
    assert "not built" in result["message"]


@pytest.mark.slow
def test_overlapping_builds_leave_one_working_checker(empty_cache, data):
    assert installed_checker() is None
    with ThreadPoolExecutor(2) as pool:
        (program,) = set(pool.map(lambda _: install_checker(), range(2)))
    assert os.listdir(program.parent) == [program.name]
    assert recheck(load(REUSE), data).status == "accepted"


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    def install(script):
        program = tmp_path / "checker"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setattr("tallyproof.verified.run.install_checker", lambda: program)

    return install


@pytest.mark.parametrize("script", ["exit 0", "echo accepted; exit 1", "echo accepted maybe"])
def test_unexpected_output_is_no_proof(stand_in, data, script):
    stand_in(script)
    with pytest.raises(ToolError, match="the verified checker"):
        recheck(load(REUSE), data)


def test_timeout_is_no_proof(stand_in, data):
    stand_in("echo accepted; sleep 60")
    assert recheck(load(REUSE), data, timeout=0.1).status == "timeout"


@pytest.mark.parametrize("by_alarm", [False, True])
def test_a_timeout_in_the_checker_says_that_the_static_proof_was_found(
    stand_in, monkeypatch, by_alarm
):
    """The command's alarm rings before the limit that `check` hands to the checker."""
    stand_in("kill -ALRM $PPID; sleep 60")
    if not by_alarm:
        monkeypatch.setattr("tallyproof.verified.run_checker", lambda *_: Outcome("timeout"))
    with alarm(60):
        result = check(load(REUSE), timeout=60)
    assert (result.verdict, result.evidence) == ("unknown", ())
    assert "the static prover found a proof" in result.message and "--no-coq" in result.message
