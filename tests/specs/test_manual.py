"""docs/specs.md names what exists, and its commands work on the files as they are."""

import re
import shlex
import shutil

import pytest

from support.manifest import SPECS, read_manifest
from tallyproof.base.process import run_tool
from tallyproof.tools.java import find_java, prepare_run
from tallyproof.tools.tlc import find_jar

PAGE = (SPECS.parent / "docs" / "specs.md").read_text(encoding="utf-8")
MANIFEST = read_manifest()


def test_the_page_names_every_spec_with_its_properties():
    for spec in MANIFEST.specs:
        (row,) = re.findall(rf"^\| `{spec.folder.name}/{spec.name}` .*", PAGE, re.MULTILINE)
        checks = spec.configs("correct")[0].checks - {"deadlock", "TypeOK"}
        assert {name.removeprefix("Refines") for name in checks} == set(re.findall(r"`(\w+)`", row))


def test_the_page_names_only_configurations_that_exist():
    named = set(re.findall(r"`([A-Z]\w+-[a-z-]+)`", PAGE))
    assert named
    assert named <= {run.name for _, run in MANIFEST.runs}


@pytest.mark.slow
def test_the_page_s_command_finds_the_overtaking_flag(tmp_path):
    (command,) = re.findall(r"^java -cp tla2tools.jar (.* -config .*)", PAGE, re.MULTILINE)
    folder = shutil.copytree(SPECS / "protocols" / "anton", tmp_path / "anton")
    options = prepare_run(folder, {}, find_jar())
    java = [find_java(), *options, "-cp", "tool.jar"]
    finished = run_tool([*java, *shlex.split(command)], cwd=folder, timeout=600)
    assert "Invariant NoStraggler is violated" in finished.stdout
    assert len(re.findall(r"^State \d+:", finished.stdout, re.MULTILINE)) == 7
