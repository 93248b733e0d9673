"""What is compiled on first use is checked before each later use, and built again if damaged."""

import os
import subprocess
import sys

import pytest

from support.command import tallyproof, tallyproof_json
from support.litmus import FOLDER
from support.traces import trace_text
from tallyproof.table.events import Event
from tallyproof.verified.install import compile_program


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 4),
    "flipped": flip,
    "not executable": lambda path: path.chmod(0o644),
}


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_program_is_built_again_only_when_it_is_damaged(damage, cache, tmp_path):
    (tmp_path / "hello.ml").write_text('print_string "hello"')
    program = compile_program([tmp_path / "hello.ml"])
    built = program.stat().st_ino
    assert compile_program([tmp_path / "hello.ml"]).stat().st_ino == built
    DAMAGE[damage](program)
    program = compile_program([tmp_path / "hello.ml"])
    assert program.stat().st_ino != built
    assert subprocess.run([program], capture_output=True).stdout == b"hello"


def test_a_damaged_checker_is_missing_to_doctor_and_rebuilt_by_check(cache):
    def checker(*options):
        tools = tallyproof_json("doctor", *options)[1]["tools"]
        return next(tool for tool in tools if tool["name"] == "checker")

    assert checker("--install", "checker")["found"]
    DAMAGE["cut"](*files(cache))
    assert checker()["remedy"] == "tallyproof doctor --install checker"
    code, result = tallyproof_json("check", FOLDER / "gather.json")
    assert (code, result["evidence"]) == (0, ["static", "coq"])


def test_a_damaged_validator_is_rebuilt(cache, tmp_path):
    (tmp_path / "trace").write_bytes(trace_text([Event("choose", "a", 0, 0, count=0)]))
    arguments = "validate", FOLDER / "migration.json", tmp_path / "trace", "--engine", "stream"
    assert tallyproof(*arguments).returncode == 0
    DAMAGE["cut"](*files(cache))
    assert tallyproof(*arguments).returncode == 0


@pytest.mark.slow
def test_damaged_loops_are_compiled_again(tmp_path):
    (tmp_path / "loops.py").write_text("def double(x):\n    return 2 * x\n")
    script = (
        "import loops; from tallyproof.base.compiled import compiled_if\n"
        "print(compiled_if(True, loops.double)(21))"
    )

    def loaded_from_the_cache():
        env = os.environ | {"NUMBA_DEBUG_CACHE": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", script]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.stdout.endswith("42\n"), done.stderr
        return "data loaded" in done.stdout

    assert not loaded_from_the_cache()
    for pattern, damage in ("*.nbi", "cut"), ("*.nbc", "flipped"):
        DAMAGE[damage](*tmp_path.rglob(pattern))
        assert not loaded_from_the_cache()
    assert loaded_from_the_cache()
