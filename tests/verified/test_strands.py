"""A round that repeats its steps: the proof by two strands, and its certificate."""

import random
from collections import Counter

import numpy as np
import pytest

from support.certificates import change_certificate, change_table, unpack
from support.models import anton, write_model
from support.random_tables import lapped_table
from support.tables import op, read, send, table, wait
from tallyproof import check as checking
from tallyproof.base.deadline import Deadline
from tallyproof.check import check, check_with_certificate
from tallyproof.counterexample import confirm
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.prover.certificate import pack
from tallyproof.prover.folded import prove_folded
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import Schedule
from tallyproof.prover.search_loops import GIVEN
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.codec import digest
from tallyproof.table.rules import checked_flat
from tallyproof.verified import recheck


@pytest.fixture(autouse=True)
def prover_alone(monkeypatch):
    monkeypatch.setattr(checking, "SEARCHABLE_OPS", 0)


def fold(found):
    """The certificate, or else the traces that the strands suggest."""
    try:
        proof = prove_folded(Schedule(checked_flat(found), Deadline(None)), digest(found))
    except Suspicion as suspicion:
        return list(suspicion.traces)
    return pack(proof.certificate)


def now_and_then(rare=None):
    """An exchange in every step, and in the first a gift that only the exchange acknowledges."""
    a = [send("b", "n", "x"), wait("back")]
    b = [wait("n"), read("x"), send("a", "back")]
    gift, thanks = rare or ([send("b", "given", "gift")], [wait("given"), read("gift")])
    clients = {"a": {"steps": [a + gift, a, a, a]}, "b": {"steps": [b + thanks, b, b, b]}}
    return table(clients)


def test_the_core_shows_that_the_rest_may_reuse_its_buffer():
    data = fold(safe := now_and_then())
    certificate = unpack(data)
    assert (certificate.laps, len(certificate.order), len(certificate.rest_order)) == (4, 5, 5)
    assert (certificate.rest_facts[:, 3] == GIVEN).sum() == 1
    assert recheck(safe, data).status == "accepted"


def test_a_given_fact_that_the_core_does_not_show_is_refused():
    certificate = unpack(fold(safe := now_and_then()))
    certificate.rest_facts[0, 2] = 0  # the gift would be read before it is sent
    assert recheck(safe, pack(certificate)) == ("refused", "fact 0 does not follow by its rule")


def test_a_given_fact_is_refused_in_the_core_and_in_a_plain_certificate():
    safe = now_and_then()
    for data in fold(safe), check_with_certificate(safe)[1]:
        certificate = unpack(data)
        certificate.facts[:, 3] = GIVEN
        assert recheck(safe, pack(certificate)).status == "refused"


@pytest.mark.parametrize(
    ("client", "steps", "kind"),
    [
        ("b", [wait("n"), send("a", "back"), read("x")], "overwrite"),
        ("b", [read("x"), wait("n"), send("a", "back")], "premature-read"),
        ("a", [wait("back"), send("b", "n", "x")], "deadlock"),
    ],
)
def test_a_fault_in_a_later_lap_is_refused(client, steps, kind):
    data, broken = fold(now_and_then()), now_and_then()
    broken.clients[client].steps[2] = table({client: steps}).clients[client].steps[0]
    assert check(broken).kind == kind
    outcome = recheck(broken, data)
    assert outcome.status == "refused" and "step 2" in outcome.reason


def test_strands_that_share_a_name_are_refused():
    shared = now_and_then(rare=([send("b", "n", "gift")], [wait("n"), read("gift")]))
    assert fold(shared) == []
    assert "strands" in recheck(shared, fold(now_and_then())).reason


def test_strands_that_wait_for_each_other_are_refused_although_each_can_run():
    stuck = now_and_then()
    steps = stuck.clients["b"].steps
    steps[0] = steps[0][3:] + steps[0][:3]  # the gift comes only after the answer
    assert check(stuck).kind == "deadlock" and fold(stuck) == []
    certificate = unpack(fold(now_and_then()))
    certificate.rest[2:] = [[9, 0], [10, 0], [22, 1]]
    for name in "rest_gates", "rest_facts":
        certificate = certificate._replace(**{name: getattr(certificate, name)[:0]})
    assert "deadlock" in recheck(stuck, pack(certificate)).reason


@pytest.mark.parametrize("backpressure", ["network", "pair"])
@pytest.mark.parametrize("polls", [True, False])
def test_messages_fold_only_if_their_receiver_polls_everywhere(backpressure, polls):
    a = [send("b", "n"), wait("back")]
    b = [wait("n", drain=polls), send("a", "back", drain=True)]
    post = [op("post", to="b", buffer="m", ordered=True), send("b", "posted", ordered=True)]
    take = [wait("posted", drain=True), op("drain"), read("m")]
    for rare, folds in (take, polls), ([], False):
        clients = {
            "a": {"steps": [a + post, *[a] * 7]},
            "b": {"fifo": 1, "steps": [b + rare, *[b] * 7]},
        }
        data = fold(found := table(clients, backpressure=backpressure))
        assert recheck(found, data).status == "accepted" if folds else data == []


@pytest.mark.parametrize("laps", [0, 1, 2, 3, 8, -4, 2**62 - 1])
def test_other_laps_are_refused(laps):
    forged = unpack(fold(safe := now_and_then()))._replace(laps=np.array([[laps]]))
    assert recheck(safe, pack(forged)).status == "refused"


each_batch = pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 600), marks=pytest.mark.slow)], ids=str
)


@each_batch
def test_strands_agree_with_the_whole(seeds):
    tally = Counter()
    for seed in seeds:
        found, whole = fold(it := lapped_table(seed)), check(it, "static", certify=False)
        if isinstance(found, bytes):
            assert (recheck(it, found).status, whole.kind) == ("accepted", None), seed
            tally["folded"] += 1
        elif any(confirm(it, trace).verdict == "violated" for trace in found):
            assert whole.verdict != "proved", seed
            tally["refuted"] += 1
    assert tally["folded"] > len(seeds) / 4 and tally["refuted"] > len(seeds) / 30


@each_batch
def test_random_changes_never_get_an_unsafe_table_accepted(seeds):
    tally = Counter()
    for seed in seeds:
        rng, data = random.Random(seed), fold(safe := lapped_table(seed))
        for _ in range(6 if isinstance(data, bytes) else 0):
            try:
                changed = change_table(rng, safe)
            except InputError:
                continue
            certificates = data, change_certificate(rng, data), fold(changed)
            passed = any(
                recheck(changed, it).status == "accepted"
                for it in certificates
                if isinstance(it, bytes)
            )
            unsafe = check(changed, "static", certify=False).verdict == "violated"
            assert not (passed and unsafe), seed
            tally[passed, unsafe] += 1
    assert min(tally[True, False], tally[False, True]) > len(seeds) / 6


def test_a_rare_packet_is_acknowledged_by_a_long_way_through_the_core(tmp_path):
    body = """
        for counter in "there", "back":
            a.send([it["a"] for it in node.neighbours()], counter=counter)
            a.wait(counter)
        with node.every(8):
            a.send(node.at(4, 0, 0)["a"], "far")
            a.wait("far")
            a.read("far")
    """
    result = check(load(write_model(tmp_path, body, '[parameters]\ntorus = "10x4x4"')))
    assert (result.evidence, result.stats["laps"]) == (("static", "coq"), 8)


def test_a_strand_that_needs_many_runs_is_given_up(monkeypatch):
    """In each group, only the core keeps one rare packet ahead of the other."""
    clients, passes = {}, []
    for a, b, c in ((f"a{k}", f"b{k}", f"c{k}") for k in range(200)):
        asks, answers = [send([a, b], "go"), wait("back", 2)], [wait("go"), send(c, "back")]
        ends = [wait("n"), op("reset", counter="n"), read("x"), read("y"), send([a, b], "thanks")]
        clients[a] = {"steps": [[send(c, "n", "x"), *answers, wait("thanks")], *[answers] * 7]}
        clients[b] = {"steps": [[*answers, send(c, "n", "y"), wait("thanks")], *[answers] * 7]}
        clients[c] = {"steps": [[wait("n"), *asks, *ends], *[asks] * 7]}
    advance = GreedyRun.advance
    monkeypatch.setattr(GreedyRun, "advance", lambda *it: passes.append(1) or advance(*it))
    assert fold(table(clients)) == []
    assert len(passes) < 100 and check(table(clients)).evidence == ("static", "coq")


def test_a_rest_that_names_an_operation_twice_is_refused_at_once():
    certificate = unpack(fold(safe := now_and_then()))
    forged = certificate._replace(rest=certificate.rest.repeat(2, axis=0))
    assert "do not fit" in recheck(safe, pack(forged)).reason


def test_anton_is_proved_by_a_quarter_of_its_round():
    result, data = check_with_certificate(anton("dhfr", torus="4x4x4"))
    certificate = unpack(data)
    assert (result.evidence, result.stats["laps"]) == (("static", "coq"), 4)
    assert len(certificate.order) + len(certificate.rest_order) < 0.3 * result.stats["operations"]


@pytest.mark.parametrize(
    ("fault", "kind"), [("late-clear", "overwrite"), ("unordered-flag", "premature-read")]
)
def test_a_race_in_either_strand_is_replayed_in_the_whole(fault, kind):
    broken = anton("dhfr", torus="3x3x3", fault=fault)
    assert confirm(broken, fold(broken)[0]).kind == kind
