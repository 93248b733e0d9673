"""The order of a sum: between members, and between runs."""

import json

import pytest

from support.dataflows import At, Move, plan_table
from support.in_process import tallyproof
from support.models import anton, write_model
from support.tables import document, op, read, send, table, wait
from tallyproof.check import check
from tallyproof.load import load
from tallyproof.prover.contributions.arrivals import unordered_sums

MEMBER = {"kind": "all-reduce", "input": "in", "output": "out", "input_range": [0, 8]}
FLOATS, INTEGERS = {"out": "float32"}, {"out": "int64"}


def warned(checked):
    result = check(checked, certify=False)
    assert result.verdict == "proved"
    return [warning for warning in result.warnings if "different orders" in warning]


def by_hooks(rank, order):
    return [Move("stage", At(rank, "out", 0), tuple(At(int(r), "in", 0) for r in order), 8)]


def by_additions(rank, order):
    target = At(rank, "out", 0)
    return [Move("send", target, (At(int(r), "in", 0),), 8, r != order[0]) for r in order]


@pytest.mark.parametrize(
    ("adding", "orders", "types", "differ"),
    [
        (by_hooks, "012 012 012", {}, False),
        (by_hooks, "012 102 012", {}, False),  # a + b is b + a
        (by_hooks, "012 102 201", {}, True),
        (by_hooks, "012 102 201", FLOATS, True),
        (by_hooks, "012 102 201", INTEGERS, False),
        (by_additions, "012 102 012", FLOATS, False),
        (by_additions, "012 102 201", FLOATS, True),
        (by_additions, "012 102 201", {}, False),  # accumulators add integers unless told
    ],
)
def test_members_that_sum_in_different_orders(adding, orders, types, differ):
    moves = [move for rank, order in enumerate(orders.split()) for move in adding(rank, order)]
    warnings = warned(plan_table(moves, [MEMBER] * 3, {}, types=types))
    assert len(warnings) == differ
    assert all("m0 and m2 add up bytes [0, 8) of their results" in it for it in warnings)


@pytest.mark.parametrize(
    ("name", "ranks", "differ"),
    [
        ("butterfly_all_reduce", 8, False),
        ("tree_all_reduce", 7, False),
        ("dimension_all_reduce", 2, False),
        ("dimension_all_reduce", 4, True),
        ("direct_all_to_all", 4, False),
    ],
)
def test_the_order_of_the_library(name, ranks, differ, tmp_path):
    body = f"""
        from tallyproof.model import collectives
        a.write("value", bytes=4)
        for bank in collectives.banks(node, 2):
            a.read(collectives.{name}(a, "c" + bank, "value", 4))
    """
    model = write_model(tmp_path, body, f"[parameters]\ntorus = {ranks}")
    assert len(warned(load(model))) == differ


def adders(count, element=None, chained=False, base=False, slots=False):
    """Clients that each add to `sum` at its owner. If `chained`, each waits for the one before."""
    names = [f"a{n}" for n in range(count)]
    clients = {
        name: [
            wait("go"),
            *[wait("n", n, at="owner")] * (chained and n > 0),
            send("owner", "n", "sum", accumulate=True, bytes=8, slot=8 * n * slots, line=f"m:{n}"),
            *[wait("n", count - n, at="owner")] * chained,
        ]
        for n, name in enumerate(names)
    }
    owner = [send(names, "go"), wait("n", count), read("sum")]
    steps = [[*owner, op("clear", buffer="sum")]]
    if base:
        steps = [[op("write", buffer="sum", hook="h", bytes=8)], owner]
        clients = {name: {"steps": [[], ops]} for name, ops in clients.items()}
    return clients | {"owner": {"steps": steps, "types": {"sum": element} if element else {}}}


@pytest.mark.parametrize(
    ("clients", "effect"),
    [
        (adders(3), "exact"),
        (adders(3, "float32"), "rounding"),
        (adders(2, "float64"), "commutes"),
        (adders(2, "float64", base=True), "rounding"),
        (adders(1, "float32"), None),
        (adders(3, "float32", slots=True), None),
        (adders(3, "float32", chained=True), None),
    ],
)
def test_sums_that_depend_on_the_order_of_arrival(clients, effect):
    assert check(table(clients), certify=False).verdict == "proved"
    assert [it.effect for it in unordered_sums(table(clients))] == [effect] * bool(effect)


@pytest.mark.parametrize(("keys", "count"), [({}, 1), ({"ordered": True}, 0), ({"fence": True}, 0)])
def test_the_network_can_order_the_additions_of_one_sender(keys, count):
    adds = [send("b", "n", "sum", accumulate=True, version=n, **keys) for n in range(3)]
    uses = [wait("n", 3), read("sum", version=2), op("clear", buffer="sum", version=2)]
    clients = {"a": [*adds, wait("k")], "b": [*uses, send("a", "k")]}
    assert len(unordered_sums(table(clients, format=2))) == count


def test_members_whose_additions_arrive_in_any_order_can_differ():
    names = ["a", "b", "c"]
    ops = [op("write", buffer="in", bytes=8), send(names, "go"), wait("go", 3)]
    ops += [send(names, "n", "out", source="in", bytes=8, accumulate=True), wait("n", 3)]
    ops += [read("out"), op("clear", buffer="out"), send(names, "k"), wait("k", 3)]
    for types, count in (FLOATS, 1), (INTEGERS, 0):
        client = {"steps": [ops], "collectives": [{"name": "c", "steps": [0], **MEMBER}]}
        assert (
            len(warned(table(dict.fromkeys(names, client | {"types": types}), format=2))) == count
        )


def test_antons_sums_are_of_integers():
    assert {it.effect for it in unordered_sums(anton("small"))} == {"exact"}


def test_the_review_lists_them(tmp_path, capfd):
    path, page = tmp_path / "table.json", tmp_path / "review.html"
    path.write_text(json.dumps(document(adders(3, "float32"))))
    code, review = tallyproof(capfd, "report", path, "--json", "--out", page)
    listed = {"buffer": "sum", "owner": "owner", "type": "float32", "additions": 3}
    listed |= {"lines": ["m:0", "m:1", "m:2"], "effect": "rounding"}
    assert (code, review["unordered_sums"]) == (0, [listed])
    assert "can round differently from run to run" in page.read_text()
