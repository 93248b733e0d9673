"""The Coq semantics, specs/machine and a table's own TLA+ module have the same states and
transitions, and a change planted in any of them shows."""

import re

import pytest

from support.coq_machine import coq_graph, machine_runs
from support.litmus import LITMUS, LITMUS_2
from support.random_tables import random_table
from support.state_graph import Canon, deadlocked, difference, leading_to
from support.tla_graph import Generic, Specialised, tla_graphs
from tallyproof.load import load
from tallyproof.verified.install import machine_sources

CASES = {case.name: case for case in LITMUS + LITMUS_2}
ENDLESS = {  # broken, and with no end of states that avoid the violation
    *("halo-one-counter", "producer-runs-away", "get-no-event", "fifo-never-popped"),
    "barrier-stored-unordered",
}
FEW = ["flag-ordered", "fence", "slow-poller", "bystander-runs-on", "migration-jam-sending"]
MANY_STATES, FEW_STATES = 2000, 200


def litmus(names, most):
    return {name: (load(CASES[name].path), most) for name in names}


def from_coq(kind, tables, program=None):
    program = program or machine_runs()
    return [coq_graph(program, Canon(table, kind.GROUPED), most) for table, most in tables.values()]


def compare_both(tables):
    """Checks both modules. Returns the tables whose states were too many to exhaust."""
    grouped = from_coq(Generic, tables)
    assert disagreements(tables, grouped, from_tla(Generic, tables, grouped)) == {}
    # Where all clients are one group, Coq's graph is the same under the exported view.
    apart = {name: it for name, it in tables.items() if Canon(it[0], grouped=True).group_count > 1}
    graphs = dict(zip(tables, grouped, strict=True))
    cut_short = {name for name, (_, levels) in graphs.items() if levels is not None}
    coq = (graphs | dict(zip(apart, from_coq(Specialised, apart), strict=True))).values()
    assert disagreements(tables, coq, from_tla(Specialised, tables, coq)) == {}
    return cut_short


def from_tla(kind, tables, coq, **options):
    cases = [(table, levels) for (table, _), (_, levels) in zip(tables.values(), coq, strict=True)]
    return tla_graphs(kind, cases, **options)


def disagreements(tables, coq, tla):
    """By table. NoDeadlock is held to the definition of deadlock, applied to Coq's graph."""
    found = {}
    for name, (graph, _), (other, stuck) in zip(tables, coq, tla, strict=True):
        if differs := difference(graph, other):
            found[name] = differs
        elif false := stuck - deadlocked(graph, surely=False):
            found[name] = f"NoDeadlock fails, but all can go on from {false.pop()}"
        elif missed := deadlocked(graph, surely=True) - leading_to(graph, stuck):
            found[name] = f"NoDeadlock misses the deadlock at {missed.pop()}"
    return found


def test_a_few_tables():
    compare_both(litmus(FEW, FEW_STATES))


@pytest.mark.slow
def test_every_litmus_table():
    tables = litmus(CASES, MANY_STATES) | litmus([*ENDLESS, "bystander-runs-on"], FEW_STATES)
    assert compare_both(tables) == ENDLESS


@pytest.mark.slow
def test_random_tables():
    keys = [(seed, format) for seed in range(20) for format in (1, 2)]
    tables = {key: (random_table(key[0], format=key[1]), FEW_STATES) for key in keys}
    assert len(compare_both(tables)) <= len(tables) / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "old", "new", "shown_by"),
    [
        (
            Generic,
            "/\\ ~Jammed /\\ ~HeldInLane(p)\n    /\\ Push",
            "/\\ Push",
            "migration-jam-sending",
        ),
        (Generic, "Feeders[o.counter] \\subseteq S", "S = Active", "bystander-runs-on"),
        (Generic, "p.fence \\/ ", "", "fence"),
        (Specialised, "Trimmed(Arrived(@, r))", "Idle({})", "fence"),
        (Specialised, "p.fence \\/ ", "", "fence"),
        (Specialised, "p.ordered /\\ q.ordered", "p.ordered", "flag-half-ordered"),
        (Specialised, 'backpressure = "network" \\/ ', "", "migration-jam-sending"),
    ],
    ids=["machine", "deadlock", "mechanism", "own module", "own fence", "own order", "own FIFO"],
)
def test_a_change_planted_in_the_tla_shows(kind, old, new, shown_by):
    tables = litmus([shown_by], MANY_STATES)
    coq = from_coq(kind, tables)
    tla = from_tla(kind, tables, coq, plant=lambda text: text.replace(old, new))
    assert shown_by in disagreements(tables, coq, tla)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Generic, Specialised])
def test_running_on_after_a_violation_shows(kind):
    cases = [(load(CASES["flag-unordered"].path), 8)]  # without the guard, there is no last level

    def unguarded(text):
        return re.sub(r'/\\ violation = "none"\s+(?=/\\ (?!event))', "", text)  # but for Init's

    with pytest.raises(AssertionError, match="an action follows a violation"):
        tla_graphs(kind, cases, plant=unguarded)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "shown_by"),
    [
        ("(||) later.is_fenced", "(||) false", "fence"),
        ("(active t c) (not (jammed t s))", "(active t c) true", "migration-jam-sending"),
    ],
    ids=["fence", "jam"],
)
def test_a_change_planted_in_the_extracted_coq_shows(tmp_path, old, new, shown_by):
    sources = {path.name: path for path in machine_sources()}
    (tmp_path / "Machine.ml").write_text(sources["Machine.ml"].read_text().replace(old, new))
    program = machine_runs((sources | {"Machine.ml": tmp_path / "Machine.ml"}).values())
    tables = litmus([shown_by], MANY_STATES)
    tla = from_tla(Generic, tables, from_coq(Generic, tables))
    assert shown_by in disagreements(tables, from_coq(Generic, tables, program), tla)
