"""TLC gives every configuration in the manifest its expected verdict."""

from pathlib import Path

import pytest

from support.manifest import read_manifest
from tallyproof.tools.tlc import read_modules, run_tlc

MANIFEST = read_manifest()
RUNS = [
    pytest.param(spec, run, id=run.name, marks=() if run.quick else pytest.mark.slow)
    for spec, run in MANIFEST.runs
]


@pytest.mark.parametrize(("spec", "run"), RUNS)
def test_verdict(spec, run):
    # The theorems' hypothesis must admit the instances that pass, and none that is broken.
    hypothesis = "TRUE" if spec in MANIFEST.examples else "~" * (run.role == "broken") + "Correct"
    root = f"---- MODULE Run ----\nEXTENDS {Path(spec.module).stem}\nASSUME {hypothesis}\n===="
    outcome = run_tlc(read_modules(spec.folder) | {"Run": root}, "Run", run.text, timeout=900)
    assert outcome.status == run.expect, outcome.message
    if run.expect == "passed":
        assert outcome.distinct == run.states
    else:
        assert len(outcome.trace) > 1, "it fails before the protocol has taken a step"
    if run.expect == "invariant":
        assert outcome.violated == run.violates
