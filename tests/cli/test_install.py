"""The package, installed in a clean environment and used from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from support.command import ROOT
from tallyproof.tools.tlc import find_jar

pytestmark = pytest.mark.slow


# A few tests for each dependency.
WITH_LOWEST = [
    "table/test_json.py",
    "anton/test_input.py",
    "cli/test_commands.py",
    "engines/test_apalache.py",
    "report/test_plain_text.py",
    "timing/test_estimate_command.py",
    "tools/test_cache.py::test_damaged_loops_are_compiled_again",
]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def use_from_elsewhere(venv, folder):
    folder.mkdir()
    tools = folder / "no coq"  # OCaml must be enough
    tools.mkdir()
    (tools / "coqc").symlink_to(shutil.which("false"))
    env = os.environ | {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "TALLYPROOF_CACHE": str(folder / "cache"),
        "TLA2TOOLS_JAR": str(find_jar()),
    }

    def tallyproof(*arguments):
        return run(venv / "bin/tallyproof", *arguments, cwd=folder, env=env)

    tallyproof("doctor", "--install", "checker")
    tallyproof("init", "mine")
    model = "mine/model.toml", "--set", "torus=1x2x2"
    assert json.loads(tallyproof("check", *model, "--json"))["evidence"] == ["static", "coq"]
    tallyproof("generate", *model, "--out", "c")
    run("make", "-C", "c", "CFLAGS=-O0", cwd=folder)
    run(folder / "c/schedule", "--steps", 2, "--seed", 1, "--trace", "t.jsonl", cwd=folder)
    for engine in ("tlc", "stream"):
        assert engine in tallyproof("validate", *model, "t.jsonl", "--engine", engine, "--json")
    tallyproof("report", *model, "--out", "review.html")
    assert "proved" in (folder / "review.html").read_text().lower()


def test_a_wheel_and_then_a_git_url(tmp_path):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "wheel", "--no-deps", "-w", tmp_path, ROOT)
    run(venv / "bin/pip", "install", *tmp_path.glob("tallyproof-*.whl"))
    use_from_elsewhere(venv, tmp_path / "from wheel")
    run(venv / "bin/pip", "uninstall", "-y", "tallyproof")
    run(venv / "bin/pip", "install", f"git+{ROOT.as_uri()}")
    use_from_elsewhere(venv, tmp_path / "from git")


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="they have wheels for Python 3.11")
def test_the_lowest_versions_that_are_allowed(tmp_path):
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = ["==".join(re.match(r"(.+)>=([\d.]+)", line).groups()) for line in wanted]
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    tools = "pytest", "hypothesis", "jsonschema"
    run(python, "-m", "pip", "install", "--no-compile", ROOT, *lowest, *tools)
    options = "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "runs"
    options += "-k", "not 99999 and not real_tool"
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    run(python, "-m", "pytest", *options, *WITH_LOWEST, cwd=ROOT / "tests", env=env)
