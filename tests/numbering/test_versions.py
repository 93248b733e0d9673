"""The reference run numbers any table, and hides no race."""

import random

import pytest
from msgspec.structs import replace

from support.random_tables import random_table
from support.tables import op, read, send, table, wait
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.numbering import with_versions
from tallyproof.table import LATEST
from tallyproof.table.edit import edit_ops, read_keys
from tallyproof.table.effects import all_effects
from tallyproof.table.flat import Flat
from tallyproof.table.rules import check_rules
from tallyproof.table.warnings import shared_buffers


def latest(schedule):
    """With every read asking for the latest write."""
    return edit_ops(
        schedule, lambda it: [replace(it.op, **read_keys(it.op, lag=LATEST))] if it.read else None
    )


def labels(schedule, client, step=0):
    ops = schedule.clients[client].steps[step]
    return [(getattr(it, "lag", 0) or 0, it.version) for it in ops if getattr(it, "buffer", None)]


def verdict(schedule):
    result = check(schedule, "static", certify=False)
    return result.kind or result.verdict


def write(buffer="x", **keys):
    return op("write", buffer=buffer, **keys)


def test_additions_share_a_version_and_each_store_gets_its_own():
    add = write(accumulate=True)
    found = with_versions(table({"a": [write(), write(), add, add, read("x"), add, read("x")]}))
    assert [version for _, version in labels(found, "a")] == [0, 1, 2, 2, 2, 3, 3]
    assert (found.format, verdict(found)) == (2, "proved")


def test_parts_that_do_not_overlap_are_numbered_apart():
    low, high = {"range": [0, 8]}, {"range": [8, 16]}
    ops = [write(**low), write(**low), write(**high), read("x"), write(**high), read("x", **low)]
    found = with_versions(table({"a": ops}, format=2))
    assert [version for _, version in labels(found, "a")] == [0, 1, 0, 1, 2, 1]


def test_a_multicast_has_one_version_that_suits_all_its_destinations():
    done = [wait("n"), read("x"), send("a", "ready")]
    clients = {
        "a": [wait("go", 2), send(["b", "c"], "n", "x"), wait("ready", 2)],
        "b": [write(), write(), send("a", "go"), *done],
        "c": [send("a", "go"), *done],
    }
    found = with_versions(table(clients))
    assert labels(found, "a") == labels(found, "c") == [(0, 2)]
    assert verdict(found) == "proved"
    with pytest.raises(InputError, match="reused at some of its destinations, but not at 'c'"):
        with_versions(table(clients), [("b", "x")])


def test_only_the_buffers_asked_for_are_numbered():
    found = with_versions(table({"a": [write(), write(), write("y"), write("y")]}), [("a", "y")])
    assert [version for _, version in labels(found, "a")] == [0, 0, 0, 1]


def test_the_latest_write_may_be_steps_ago_and_needs_no_format_2():
    schedule = table({"a": {"steps": [[read("x"), write(), read("x")], *[[read("x")]] * 2]}})
    found = with_versions(latest(schedule), [])
    assert [labels(found, "a", step) for step in range(3)] == [
        [(3, 0), (0, 0), (0, 0)],
        [(1, 0)],
        [(2, 0)],
    ]
    assert (found.format, verdict(found)) == (1, "proved")


def test_a_read_that_names_its_step_is_held_to_it():
    assert verdict(with_versions(table({"a": [read("x"), write()]}))) == "premature-read"
    assert verdict(with_versions(table({"a": [write(), read("x", lag=1)]}))) == "overwrite"
    found = with_versions(table({"a": [read("x", lag=1), write(), write()]}))
    assert (labels(found, "a")[0], verdict(found)) == ((1, 1), "proved")


def test_a_clear_stands_where_it_is_written():
    clear, add = op("clear", buffer="x"), write(accumulate=True)
    found = with_versions(table({"a": [clear, read("x"), add, read("x"), clear, add, read("x")]}))
    assert labels(found, "a") == [(1, 1), (1, 2), (0, 0), (0, 0), (0, 0), (0, 1), (0, 1)]
    assert verdict(found) == "proved"


def test_a_clear_of_one_part_follows_a_read_of_all():
    low, high = {"range": [0, 8]}, {"range": [8, 16]}
    ops = [write(**low), read("x"), op("clear", buffer="x", **high), read("x", **high)]
    assert verdict(with_versions(table({"a": [*ops, write(**high)]}, format=2))) == "proved"


def test_a_message_lands_when_it_is_popped():
    """The sender may post at once, but the owner reads its own data before it drains."""
    clients = {
        "a": [op("post", to="b", buffer="x", ordered=True), send("b", "n", ordered=True)],
        "b": [write(), read("x"), wait("n"), op("drain"), read("x"), send("a", "back")],
    }
    clients["a"].append(wait("back"))
    found = with_versions(table(clients | {"b": {"fifo": 2, "steps": [clients["b"]]}}))
    assert (labels(found, "a"), verdict(found)) == ([(0, 1)], "proved")


def test_a_round_that_needs_the_counts_of_later_steps():
    clients = {
        "a": {"steps": [[wait("go"), write(at="b"), send("b", "n")], []]},
        "b": {"steps": [[write(), write()], [send("a", "go"), wait("n"), read("x", lag=1)]]},
    }
    found = with_versions(table(clients))
    assert (labels(found, "a"), verdict(found)) == ([(0, 2)], "proved")


def test_a_deadlock_is_reported_as_one():
    clients = {
        "a": [write(), wait("n"), write(at="b"), read("x"), send("b", "n")],
        "b": [write(accumulate=True), wait("n"), write(at="a"), read("x"), send("a", "n")],
    }
    assert verdict(with_versions(table(clients))) == "deadlock"


def shuffled(schedule, seed):
    names = list(schedule.clients)
    random.Random(seed).shuffle(names)
    return replace(schedule, clients={name: schedule.clients[name] for name in names})


def compare_orders(seed):
    """The verdict, which must not depend on which client the reference run begins with."""
    original = random_table(seed, format=2)
    turned = replace(original, clients=dict(reversed(original.clients.items())))
    tables = [with_versions(latest(it)) for it in (original, turned, shuffled(original, seed))]
    for numbered in tables:
        check_rules(numbered)
    verdicts = {check(it, "static", certify=False).verdict for it in tables} - {"unknown"}
    assert len(verdicts) <= 1
    if verdicts == {"proved"} and not any(it.posts for it in all_effects(original)):
        assert tables[0].clients == tables[1].clients == tables[2].clients
    if verdict(original) == "proved" and not shared_buffers(Flat(original)):
        assert verdicts <= {"proved"}
        assert verdict(with_versions(original)) == "proved"
    return verdicts


def test_random_tables_get_one_verdict_in_every_order():
    found = [compare_orders(seed) for seed in range(60)]
    assert found.count({"proved"}) > 15 and found.count({"violated"}) > 15
