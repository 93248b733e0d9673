"""Follows the tutorial and the README: saves their files, and runs all their commands."""

import re

import pytest

from support.command import ROOT
from support.manual import blocks, shell, type_in

README = blocks(ROOT / "README.md")
SET_UP, TOUR = (text for language, text in README if language == "sh")


@pytest.mark.slow
def test_the_tutorial_does_what_it_says(tmp_path):
    start, configuration, template, *rest = blocks(ROOT / "docs/tutorial.md")
    assert type_in(start[1], tmp_path) == [0, 0]
    project = tmp_path / "ring"
    assert (project / "model.toml").read_text() == configuration[1]
    assert (project / "protocol.py").read_text().endswith(template[1])
    codes = []
    for language, text in rest:
        if language == "python":
            (project / "protocol.py").write_text(text)
        else:
            codes += type_in(text, project)
    assert codes == [0, 1, 0, 0, 0, 0, 0, 0, 0]
    assert shell("pytest -q", project)[0] == 0


def test_the_readme_opens_with_a_protocol_and_its_counterexample(tmp_path):
    (_, protocol), (_, console) = README[:2]
    (tmp_path / "early.py").write_text(protocol)
    assert type_in(console, tmp_path) == [0, 1]
    lines = protocol.splitlines()
    lines[4], lines[5] = lines[5], lines[4]
    (tmp_path / "early.py").write_text("\n".join(lines))
    assert shell("tallyproof check early.toml", tmp_path)[0] == 0


@pytest.mark.slow
def test_the_commands_of_the_readme(tmp_path):
    for folder in "models", "tests":
        (tmp_path / folder).symlink_to(ROOT / folder)
    activate, *commands = TOUR.splitlines()
    assert shell(activate, ROOT)[0] == 0
    violated, *others = (shell(command, tmp_path)[0] for command in commands)
    assert (violated, set(others)) == (1, {0})
    assert shell("tallyproof check my-machine/model.toml", tmp_path)[0] == 0
    assert (tmp_path / "review.html").exists()


def test_continuous_integration_runs_the_readmes_make_commands():
    asked = {target or "all" for target in re.findall(r"(?m)^make ?(\S*) ", SET_UP)}
    (run,) = re.findall(r"(?m)^make (.*)", (ROOT / ".ci/run").read_text())
    assert {"all", "test"} == asked <= set(run.split())
