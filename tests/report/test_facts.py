"""What a review claims, held against exhaustive search and against the tables themselves."""

import functools
import multiprocessing
import os
import time
from itertools import pairwise

import pytest

from support.litmus import FOLDER, LITMUS, LITMUS_2
from support.models import anton, write_model
from support.programs import table_of
from support.tables import op, send
from tallyproof.base.deadline import Deadline
from tallyproof.base.jobs import run_jobs
from tallyproof.changes import flips, trials
from tallyproof.changes.sizes import least_size
from tallyproof.changes.trials import Trial
from tallyproof.errors import InputError, ToolError
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.prover import schedule
from tallyproof.report import reuse as reuse_module
from tallyproof.report import review as review_module
from tallyproof.report.dataflow import Stage, dataflow
from tallyproof.report.inventory import take_inventory
from tallyproof.report.review import Request, build_review
from tallyproof.table import Send, Wait
from tallyproof.table.flat import Flat

SAFE = [case.name for case in LITMUS if case.verdict == "proved"]


def explain_reuse(table):
    return reuse_module.explain_reuse(schedule.Schedule(Flat(table), Deadline(None)))


def litmus(name):
    return load(FOLDER / f"{name}.json")


@functools.cache
def review_of(name):
    (path,) = (case.path for case in LITMUS + LITMUS_2 if case.name == name)
    return build_review(Request(path=path))[0]


def requirement(name, id_):
    (found,) = (r for r in review_of(name).requirements if r.id == id_)
    return found


@pytest.mark.parametrize("name", ["gather", "credits-ordered", "migration-deep-fifo", "migration"])
def test_least_sizes_agree_with_exhaustive_search(name):
    sizing = review_of(name).sizing
    assert (sizing.fifo_depth is not None) == name.startswith("migration")
    for size, resize, kind in (
        (sizing.counter_bits, flips.with_counter_bits, "counter-overflow"),
        (sizing.fifo_depth, flips.with_fifo_depth, "deadlock"),
    ):
        if size is not None:
            assert size.claim == "least"
            enough = explore(resize(litmus(name), size.value), 200_000)
            assert enough.exhausted and enough.kind is None
            if size.value > 1:
                assert explore(resize(litmus(name), size.value - 1), 200_000).kind == kind
                assert (size.one_less.verdict, size.one_less.kind) == ("violated", kind)


@pytest.mark.parametrize("guess", [1, 4, 5, 6, 20, 99])
@pytest.mark.parametrize(("below", "claim"), [("violated", "least"), ("unknown", "sufficient")])
def test_a_size_is_least_only_if_one_less_is_violated(guess, below, claim):
    def attempt(size):
        return Trial(change=str(size), verdict="proved" if size >= 5 else below, message="")

    found = least_size(attempt, 32, 32, guess)
    assert (found.value, found.claim, found.one_less.change) == (5, claim, "4")
    assert least_size(attempt, 4, 4, guess) is None


def test_a_design_that_overflows_is_told_the_width_that_would_mend_it():
    review = review_of("credits-narrow-counter")
    width = review.sizing.counter_bits
    assert (review.kind, width.declared, width.value) == ("counter-overflow", 1, 2)


def test_no_size_or_reason_is_claimed_for_a_racy_design():
    review = review_of("flag-unordered")
    assert review.verdict == "violated" and review.counterexample
    assert review.sizing.counter_bits is review.reuse is None


@pytest.mark.parametrize(
    ("name", "id_", "kind"),
    [
        ("gather", "R1", "deadlock"),
        ("gather", "R2", "premature-read"),
        ("gather", "R3", "premature-read"),
        ("flag-ordered", "R4.1", "premature-read"),
        ("credits-ordered", "R6", "deadlock"),
        ("put-completion", "R8", "overwrite"),
        ("migration", "R10", "deadlock"),
        ("migration-polls-everywhere", "R10", None),
        ("gather", "R6", "premature-read"),
        ("migration", "R11", "deadlock"),
        ("signal-step", "R3", "premature-read"),
        ("signal-step", "R13", "premature-read"),
        ("fence", "R14", "premature-read"),
        ("quiet-other-client", "R15", "premature-read"),
    ],
)
def test_flipped_requirements(name, id_, kind):
    (outcome,) = requirement(name, id_).flipped
    assert (outcome.verdict, outcome.kind) == ("violated" if kind else "proved", kind)
    assert bool(outcome.chain) == bool(kind)


def test_requirements_keep_their_numbers_where_they_do_not_apply():
    order = requirement("gather", "R4")
    assert (order.title, order.applies, order.flipped) == ("In-order flag", False, [])
    assert requirement("flag-ordered", "R4.1").title == "a → b"


@pytest.mark.parametrize(
    ("name", "id_", "words"),
    [
        ("phase-bit", "R16", "bar# (1)"),
        ("constant", "R17", ": topology."),
        ("gather", "R18", "in: data."),
    ],
)
def test_what_a_table_declares_or_assumes_is_required(name, id_, words):
    assert requirement(name, id_).applies and words in requirement(name, id_).text
    assert not requirement("fence", id_).applies


@pytest.mark.parametrize("name", [case.name for case in LITMUS_2 if case.verdict == "proved"])
def test_reuse_within_a_step_and_through_flags_is_explained(name):
    assert {reuse.guard for reuse in review_of(name).reuse.buffers} <= {"messages", "program order"}


def test_a_quiet_frees_a_source():
    ops = [op("write", buffer="out"), send("b", source="out"), op("quiet")]
    (reuse,) = explain_reuse(table_of({"a": {"steps": [ops]}, "b": {}}, format=2)).buffers
    assert [hop.counter for hop in reuse.chain] == ["its quiet"]


RING = """
a.send(node.at(1)["a"], "x", packets=p.packets)
a.wait("x")
a.read("x")
if p.acknowledge:
    a.send(node.at(-1)["a"], counter="ack")
    a.wait("ack")
"""
ASSUMED = """
[parameters]
torus = [{nodes}]
packets = 2
acknowledge = true
counter_bits = 2
[assumptions]
acknowledge = "a flag"
packets = "a number"
counter_bits = {{ reason = "given", alternatives = [3, 0] }}
"""


def test_a_models_assumptions_are_flipped_by_building_it_again(tmp_path):
    model = write_model(tmp_path, RING, ASSUMED.format(nodes=3))
    review, _ = build_review(Request(path=model, settings=["counter_bits=2"]))
    flipped = {o.change: o.verdict for choice in review.assumptions for o in choice.flipped}
    assert flipped == {
        "acknowledge = false": "violated",
        "packets = 4": "violated",
        "counter_bits = 3": "proved",
        "counter_bits = 0": "error",
    }


@pytest.mark.parametrize(("full_size", "torus"), [(False, "3"), (True, None)])
def test_flips_on_a_smaller_torus_say_so_and_only_violations_count_for_requirements(
    tmp_path, monkeypatch, full_size, torus
):
    monkeypatch.setattr(review_module, "SHRINK_FROM", 1)
    monkeypatch.setattr(trials, "SMALL_TORUS_NODES", 3)
    needless_order = RING.replace("p.packets", "p.packets, ordered=True")
    model = write_model(tmp_path, needless_order, ASSUMED.format(nodes=6))
    review, _ = build_review(Request(path=model, full_size=full_size))
    assert review.assumptions[0].flipped[0].torus == torus
    (early_count,) = review.requirements[1].flipped
    assert (early_count.verdict, early_count.torus) == ("violated", torus)
    assert review.sizing.counter_bits.one_less.torus is None
    assert {o.torus for r in review.requirements for o in r.flipped if o.kind is None} == {None}


def test_other_processes_change_no_fact(tmp_path, monkeypatch):
    request = Request(path=write_model(tmp_path, RING, ASSUMED.format(nodes=3)))
    alone = build_review(request)
    monkeypatch.setattr(review_module, "PARALLEL_FROM", 0)
    assert build_review(request) == alone


def assert_chain_is_in_the_table(table, reuse):
    """Each hop is a real send and a real wait, and each begins where the last one ended."""

    def ops(client, step, kind):
        return [o for o in table.clients[client].steps[step % table.period] if isinstance(o, kind)]

    for hop in reuse.chain:
        sends = ops(hop.sender, hop.sent_in_step, Send)
        assert any(hop.counter in (op.counter, op.done) for op in sends)
        assert any(op.counter == hop.counter for op in ops(hop.waiter, hop.waited_in_step, Wait))
    ends = [(reuse.read.client, reuse.read.step)]
    for hop in reuse.chain:
        ends += (hop.sender, hop.sent_in_step), (hop.waiter, hop.waited_in_step)
    ends.append((reuse.write.client, reuse.write.step))
    for (client, step), (same, later) in list(pairwise(ends))[::2]:
        assert client == same and step <= later


@pytest.mark.parametrize("name", SAFE)
def test_every_buffer_of_a_safe_table_has_its_reason(name):
    table = litmus(name)
    reuses = explain_reuse(table).buffers
    assert reuses
    for reuse in reuses:
        assert reuse.guard != "other"
        if reuse.guard != "fifo":
            assert_chain_is_in_the_table(table, reuse)


def test_a_race_is_given_no_chain():
    guards = {r.owner: r.guard for r in explain_reuse(litmus("reuse-force-first")).buffers}
    assert (guards["p"], guards["q"]) == ("messages", "other")


def test_antons_positions_are_protected_by_its_forces(monkeypatch):
    monkeypatch.setattr(schedule, "LARGE", 0)
    table = anton("small")
    reuses = explain_reuse(table).buffers
    for reuse in reuses:
        assert_chain_is_in_the_table(table, reuse)
    positions = [reuse for reuse in reuses if reuse.buffer.startswith("position")]
    assert all("force" in {hop.counter for hop in reuse.chain} for reuse in positions)
    assert len(positions) < 8 < sum(reuse.instances for reuse in positions)  # shown once


def test_dataflow_joins_stages_by_their_buffers():
    flows = {(f.source, f.target): f.buffers for f in dataflow(anton("small"))}
    assert flows[Stage("htis", "spread"), Stage("slice1", "fft_load")] == ("charge",)
    assert flows[Stage("slice3", "bonds"), Stage("slice0", "integrate")] == ("force",)


def test_the_inventory_counts_transit_entries_and_says_what_does_not_fit():
    data = {
        "op": "send",
        "to": ["b", "c"],
        "buffer": "x",
        "counter": "n",
        "packets": 2,
        "bytes": 40,
    }
    clients = {
        "a": {"node": [0], "steps": [[data, data | {"to": ["c", "d"], "counter": "m"}]]},
        "b": {"node": [2]},
        "c": {"node": [3]},
        "d": {"node": [7]},
    }
    hardware = {"torus": [8], "max_patterns": 1, "max_memory": 100, "max_payload": 40}
    found = take_inventory(table_of(clients, hardware=hardware))
    assert {u.name: (u.counters, u.memory_bytes) for u in found.clients} == {
        "a": (0, 0),
        "b": (1, 80),
        "c": (2, 160),
        "d": (1, 80),
    }
    assert (found.multicast.entries_per_node, len(found.multicast.busiest.links)) == (2, 4)
    assert found.over_limit == [
        "2 multicast patterns, where the limit is 1",
        "160 bytes of memory in c, where the limit is 100",
    ]


def refuse():
    raise InputError("no")


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs two cores")
@pytest.mark.parametrize(("job", "error"), [(refuse, InputError), (lambda: os._exit(9), ToolError)])
def test_a_failed_job_ends_the_others(job, error):
    assert run_jobs({"a": os.getpid, "b": lambda: 2}, True, print)["a"] != os.getpid()
    with pytest.raises(error):
        run_jobs({"long": lambda: time.sleep(600), "bad": job}, True, print)
    assert not multiprocessing.active_children()
