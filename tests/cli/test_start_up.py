"""A plain check imports only what it needs, as imports are nearly all of its time."""

import subprocess
import sys

import pytest

from support.command import ROOT

SCRIPT = """
import atexit, sys
from tallyproof.cli.main import main
atexit.register(lambda: print(*sys.modules))
main()
"""
OUTSIDE = {"matplotlib", "multiprocessing", "numba", "rich", "scipy"}
OURS = {"changes", "check.plans", "counterexample.replay", "machine.interpreter", "plans.plan"}


@pytest.mark.parametrize("file", ["tests/litmus/migration.json", "tests/bench/ring.toml"])
def test_a_plain_check_leaves_heavy_modules_alone(file):
    command = [sys.executable, "-c", SCRIPT, "check", ROOT / file, "--no-coq"]
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    imported = set(done.stdout.splitlines()[-1].split())
    assert "tallyproof.prover.prove" in imported
    assert not imported & (OUTSIDE | {f"tallyproof.{name}" for name in OURS})
