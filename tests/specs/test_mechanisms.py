"""The protocols rest on the shared mechanisms: a change planted in one changes a verdict."""

from pathlib import Path

import pytest

from support.manifest import SPECS, read_manifest
from tallyproof.tools.tlc import read_modules, run_tlc

RUNS = {run.name: (spec, run) for spec, run in read_manifest().runs}
PLANTED = [  # the module, the old text and the new, a run, and its verdict then
    ("Network", "![p] = @ - 1", "![p] = 0", "MCCountedWrite", "liveness"),
    ("Counters", "backlog >= count", "backlog >= count - 1", "MCStoredFlag", "invariant"),
    ("Fifos", "level > depth", "FALSE", "Migration-jam", "passed"),
    ("Flags", "held = wanted", "held >= wanted", "StoredFlag-equal", "passed"),
    ("Versions", "expected >= 0 /\\ label <= expected", "FALSE", "BufferReuse-unsent", "passed"),
    ("InOrder", "p.ordered /\\ q.ordered", "p.ordered", "Migration-unordered-atoms", "passed"),
    ("InOrder", "p.fence \\/ ", "", "Migration-fenced", "invariant"),
]


def test_every_mechanism_has_a_planted_change():
    assert {name for name, *_ in PLANTED} == set(read_modules(SPECS / "mechanisms"))


@pytest.mark.parametrize(
    ("name", "old", "new", "shown_by", "verdict"),
    PLANTED,
    ids=[f"{name}-{run}" for name, _, _, run, _ in PLANTED],
)
def test_a_planted_change_shows(name, old, new, shown_by, verdict):
    spec, run = RUNS[shown_by]
    modules = read_modules(spec.folder)
    assert modules[name].count(old) == 1
    modules[name] = modules[name].replace(old, new)
    outcome = run_tlc(modules, Path(spec.module).stem, run.text, timeout=900)
    assert outcome.status == verdict != run.expect, outcome.message
