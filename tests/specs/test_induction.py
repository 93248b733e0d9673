"""Apalache proves each inductive invariant, and refutes its weakened form."""

from pathlib import Path

import pytest

from support.apalache import real_and_recorded
from support.manifest import read_manifest
from tallyproof.tools.tlc import read_modules

SPECS = [spec for spec in read_manifest().specs if spec.induction]
pytestmark = [
    real_and_recorded,
    pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name),
]


def check(apalache_run, spec, start, steps, invariant):
    """Does `invariant` hold for `steps` steps from any state in `start`?"""
    arguments = [f"--init={start}", f"--length={steps}", f"--inv={invariant}"]
    return apalache_run(
        f"Ind{spec.name}-{start}-{invariant}",
        read_modules(spec.folder),
        Path(spec.induction).stem,
        ["--cinit=Parameters", "--no-deadlock", *arguments],
        timeout=1800,
    )


@pytest.mark.parametrize(
    ("start", "steps", "invariant"),
    [
        pytest.param("Init", 0, "Inductive", id="initiation"),
        pytest.param("Inductive", 1, "Inductive", id="step"),
        pytest.param("Inductive", 0, "Safety", id="safety"),
    ],
)
def test_obligation_is_proved(apalache_run, spec, start, steps, invariant):
    outcome = check(apalache_run, spec, start, steps, invariant)
    assert outcome.status == "passed", outcome.message


def test_weakened_form_is_not_inductive(apalache_run, spec):
    outcome = check(apalache_run, spec, "Weakened", 1, "Weakened")
    assert outcome.status == "violated", outcome.message
    assert len(outcome.trace) == 2
