"""generated/anton-2x1x1 is what `generate` writes today."""

import shlex
import sys
from pathlib import Path

from support.programs import files_in
from tallyproof.base.process import run_tool

ROOT = Path(__file__).parents[2]
COMMAND = (
    "tallyproof generate models/anton/small.toml --set torus=2x1x1 --out generated/anton-2x1x1"
)
BUILT = ("build/", "schedule-threads", "schedule-mpi", "serial")


def test_no_file_is_stale_missing_or_extra(tmp_path):
    program, *arguments, out = shlex.split(COMMAND)
    command = [Path(sys.executable).with_name(program), *arguments, tmp_path]
    done = run_tool(command, cwd=ROOT, timeout=600)
    assert done.returncode == 0, done.stderr
    fresh = files_in(tmp_path)
    committed = {
        name: content
        for name, content in files_in(ROOT / out).items()
        if name != "schedule" and not name.startswith(BUILT)
    }
    wrong = {
        "missing": sorted(fresh.keys() - committed.keys()),
        "extra": sorted(committed.keys() - fresh.keys()),
        "stale": sorted(name for name in fresh if committed.get(name, fresh[name]) != fresh[name]),
    }
    assert not any(wrong.values()), f"{wrong}; regenerate with: {COMMAND}"
