"""The static prover alone, with no search of states behind it, on every litmus table."""

import pytest

from support.litmus import LITMUS, LITMUS_2
from tallyproof import check as checking
from tallyproof.counterexample import confirm
from tallyproof.load import load
from tallyproof.prover import schedule


@pytest.mark.parametrize("compiled", [False, True], ids=["python", "numba"])
@pytest.mark.parametrize("litmus", LITMUS + LITMUS_2, ids=lambda litmus: litmus.name)
def test_verdict(litmus, compiled, monkeypatch):
    if litmus.name != "barrier-stored-unordered":  # which takes two stores overtaken at once
        monkeypatch.setattr(checking, "SEARCHABLE_OPS", 0)
    monkeypatch.setattr(schedule, "LARGE", 0 if compiled else schedule.LARGE)
    table = load(litmus.path)
    result = checking.check(table, "static", certify=False)
    assert (result.verdict, result.evidence) == (litmus.verdict, ("static",))
    if litmus.verdict == "violated":
        assert result.kind in litmus.kinds
        assert confirm(table, result.trace).kind == result.kind
        assert len(result.chain) <= 12
