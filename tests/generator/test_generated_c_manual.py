"""The example in docs/generated-c.md does what the page says."""

import os
import re
import sys
from pathlib import Path

import pytest

from tallyproof.base.process import run_tool

PAGE = (Path(__file__).parents[2] / "docs" / "generated-c.md").read_text("utf-8")


@pytest.mark.slow
def test_the_kernel_example_prints_its_sum(tmp_path):
    blocks = re.findall(r"```\w+\n(.*?)```", PAGE[PAGE.index("`sum.json`") :], re.DOTALL)
    table, kernel, commands = blocks[:3]
    (tmp_path / "sum.json").write_text(table)
    (tmp_path / "sum.c").write_text(kernel)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = run_tool(["sh", "-ec", commands], cwd=tmp_path, env={"PATH": path}, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == re.search(r"# prints (\d+)", commands)[1]
