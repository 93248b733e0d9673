"""Exit codes, errors and `init`."""

import os
import subprocess
import sys

import pytest

from support.command import ROOT, tallyproof, tallyproof_json
from support.litmus import FOLDER
from tallyproof.cli.main import COMMANDS


def test_help_lists_every_command():
    done = tallyproof("--help")
    assert done.returncode == 0 and all(command in done.stdout for command in COMMANDS)


def test_help_explains_the_arguments_and_an_error_lists_the_choices():
    explained = " ".join(tallyproof("check", "--help").stdout.split())
    assert "Models, tables, plans, images, or folders of them. [required]" in explained
    assert "Choose from: table, result. See --help." in tallyproof("schema").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent é.json"], "absent é.json: No such file"),
        ([FOLDER, "--diagram", "chain.dot"], "go with one file only"),
        ([FOLDER / "verdicts.tsv"], "verdicts.tsv: line 1, column 1"),
        ([FOLDER / "gather.json", "--set", "torus=2"], "a table has no parameters"),
        ([ROOT / "models/anton/small.toml", "--set", "tours=2"], "tours"),
        ([FOLDER / "gather.json", "--engine", "spin"], "spin"),
    ],
)
def test_bad_input_is_an_error_with_its_cause(arguments, message):
    code, result = tallyproof_json("check", *arguments)
    assert (code, result["verdict"]) == (2, "error")
    assert message in result["message"]


def test_only_check_takes_a_folder():
    code, result = tallyproof_json("mutate", FOLDER)
    assert (code, result["verdict"]) == (2, "error")
    assert "Is a directory" in result["message"]


def test_without_the_verified_checker_the_output_says_so(tmp_path):
    env = {**os.environ, "PATH": str(tmp_path), "TALLYPROOF_CACHE": str(tmp_path)}
    code, result = tallyproof_json("check", FOLDER / "gather.json", env=env)
    assert (code, result["evidence"]) == (0, ["static"])
    assert "ocamlopt was not found" in result["notes"][0]


def test_init_gives_a_project_whose_test_passes(tmp_path):
    project = tmp_path / "my project é"
    assert tallyproof("init", project).returncode == 0
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=project, capture_output=True
    )
    assert b"1 passed" in tested.stdout
    again = tallyproof("init", project)
    assert again.returncode == 2 and "not an empty folder" in again.stderr
    unknown = tallyproof("init", tmp_path / "other", "--model", "anton/big")
    assert unknown.returncode == 2 and "anton/dhfr" in unknown.stderr
    assert [path.name for path in tmp_path.iterdir()] == [project.name]


def test_set_up_names_what_it_cannot_install(tmp_path):
    script = ["/bin/bash", ROOT / "install-tools.sh", "coq", "graphviz"]
    done = subprocess.run(script, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 2 and "sudo apt-get install coq graphviz" in done.stderr
