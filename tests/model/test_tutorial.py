"""Follows docs/tutorial.md: saves its files, runs its commands and compares what they print."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tallyproof.base.process import run_tool

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
FILES = {"toml": "ring.toml", "python": "ring.py"}


@pytest.mark.slow
def test_the_tutorial_does_what_it_says(tmp_path):
    exit_codes = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.S):
        if language in FILES:
            (tmp_path / FILES[language]).write_text(text)
            continue
        for session in text.split("$ ")[1:]:
            command, *shown = session.splitlines()
            program, *arguments = shlex.split(command)
            if program == "tallyproof":
                program = Path(sys.executable).with_name(program)
            done = run_tool([program, *arguments], cwd=tmp_path, timeout=600)
            printed = (done.stdout + done.stderr).splitlines()
            assert [line for line in printed if line in shown] == shown, "\n".join(printed)
            exit_codes.append(done.returncode)
    assert exit_codes == [0, 1, 0, 0, 0, 0, 0, 0]
