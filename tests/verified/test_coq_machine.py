"""The step function of proofs/Machine.v, extracted, against the interpreter and TLC."""

import itertools
import operator
import subprocess

import pytest

from support.coq_machine import Numbering, machine_runs
from support.litmus import LITMUS, LITMUS_2
from support.random_tables import random_table
from tallyproof.engines import tlc
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.machine.interpreter import Machine, Violation
from tallyproof.verified.encode import encode_table

STATES = 5000
UNDECIDED = ["bounded"]
each_format = pytest.mark.parametrize("format", [1, 2])


@pytest.fixture(scope="module")
def program():
    return machine_runs()


@pytest.fixture
def coq(program, tmp_path):
    def run(command, table, *numbers):
        with (tmp_path / "table").open("wb") as stream:
            encode_table(table, stream)
        arguments = [program, command, tmp_path / "table", *map(str, numbers)]
        return subprocess.check_output(arguments, text=True, timeout=300)

    return run


@pytest.mark.parametrize("litmus", LITMUS + LITMUS_2, ids=lambda litmus: litmus.name)
def test_search_gives_the_litmus_verdict(coq, litmus):
    found = coq("search", load(litmus.path), STATES).split()
    if litmus.verdict == "proved":
        assert found == ["safe"]
    else:
        assert set(found) & set(litmus.kinds)  # one action may commit two


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 200), marks=pytest.mark.slow)], ids=str
)
@each_format
def test_search_agrees_with_the_interpreter(coq, seeds, format):
    verdicts = []
    for seed in seeds:
        table = random_table(seed, format=format)
        found, theirs = coq("search", table, STATES).split(), explore(table, STATES)
        if found != UNDECIDED and (theirs.kind or theirs.exhausted):
            assert (found == ["safe"]) == (theirs.kind is None), f"seed {seed}: {found}, {theirs}"
            verdicts.append(theirs.exhausted)
    assert len(verdicts) > 0.9 * len(seeds)
    assert 0.25 < sum(verdicts) / len(verdicts) < 0.75


@pytest.mark.parametrize(
    "seeds", [range(1), pytest.param(range(1, 20), marks=pytest.mark.slow)], ids=str
)
@each_format
def test_search_agrees_with_tlc(coq, seeds, format):
    compared = 0
    for seed in seeds:
        table = random_table(seed, format=format)
        found, theirs = coq("search", table, STATES).split(), tlc.check(table, 300)
        if found != UNDECIDED and theirs.verdict != "unknown":
            assert (found == ["safe"]) == (theirs.verdict == "proved"), f"seed {seed}: {found}"
            compared += 1
    assert compared > 0.8 * len(seeds)


def walk_in_step(coq, table, seed):
    """Compare every action of every state of a walk. Returns the violations that were met."""
    lines, met = coq("walk", table, seed, 80).splitlines(), set()
    if lines == ["overflow"]:
        with pytest.raises(Violation):
            Machine(table)
        return met
    machine, numbering = Machine(table), Numbering(table)
    for line in lines:
        moves = [numbering.event(move) for move in line.split(",") if move]
        assert {event for event, _ in moves} == set(machine.enabled()), f"seed {seed}"
        for event, kinds in moves:
            if not kinds:
                machine.copy().apply(event)
                continue
            with pytest.raises(Violation) as raised:
                machine.copy().apply(event)
            assert raised.value.kind in kinds, f"seed {seed}: {event}"
            met.add(raised.value.kind)
        if moves and not moves[0][1]:
            machine.apply(moves[0][0])
    return met


@pytest.mark.parametrize(
    ("cases", "absent"), [(LITMUS, set()), (LITMUS_2, {"lost-count"})], ids=["1", "2"]
)
def test_walks_on_litmus_tables_enable_and_forbid_the_same_actions(coq, cases, absent):
    walks = enumerate(cases * 4)
    met = set().union(*(walk_in_step(coq, load(litmus.path), seed) for seed, litmus in walks))
    kinds = {"premature-read", "overwrite", "stale-write", "lost-count", "counter-overflow"}
    assert met == kinds - absent


@pytest.mark.parametrize(
    "seeds", [range(50), pytest.param(range(50, 1000), marks=pytest.mark.slow)], ids=str
)
@each_format
def test_walks_on_random_tables_enable_and_forbid_the_same_actions(coq, seeds, format):
    met = [walk_in_step(coq, random_table(seed, format=format), seed) for seed in seeds]
    assert any(met)


def test_machine_arithmetic_is_coqs_or_refuses(program):
    edges = [2**power + offset for power in (1, 30, 31, 32, 53, 61) for offset in (-1, 0, 1)]
    numbers = [0, 7, 2**62 - 1, -(2**62), *edges, *(-edge for edge in edges)]
    pairs = list(itertools.product(numbers, repeat=2))
    arguments = [str(number) for pair in pairs for number in pair]
    answers = subprocess.check_output([program, "arithmetic", *arguments], text=True).split()
    divisions = [lambda a, b: a // b if b else 0, lambda a, b: a % b if b else a]
    cases = itertools.product(pairs, [operator.add, operator.sub, operator.mul, *divisions])
    for ((a, b), function), answer in zip(cases, answers, strict=True):
        if answer == "overflow":
            assert max(abs(a), abs(b), abs(function(a, b))) >= 2**61
        else:
            assert int(answer) == function(a, b)
