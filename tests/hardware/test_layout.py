"""Addresses, slots, counter numbers, routes and multicast patterns."""

import itertools
import random

import msgspec
import pytest

from tallyproof.errors import InputError
from tallyproof.layout.memory import Layout
from tallyproof.layout.multicast import Entry, Multicast
from tallyproof.layout.routes import Routes
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.table import Client, Hardware, Post, Send, Table, Wait, Write
from tallyproof.table.effects import effects
from tallyproof.table.torus import Torus, torus_of


def spans(layout, owner, buffer, phase=0):
    slots = layout.buffers[owner][buffer].slots
    return [(s.op.client, s.offset, s.size) for s in slots if s.phases >> phase & 1]


def test_plain_writers_get_disjoint_slots_above_the_stated_ones():
    send = Send(to="m", buffer="b", packets=2, bytes=12)
    stated = Write(buffer="b", at="m", bytes=3, slot=2)
    clients = {"p": Client(steps=[[send, send]]), "q": Client(steps=[[stated]]), "m": Client()}
    layout = Layout(Table(format=1, clients=clients))
    assert spans(layout, "m", "b") == [("p", 8, 24), ("p", 32, 24), ("q", 2, 3)]
    assert layout.buffers["m"]["b"].size == 56


def test_accumulating_writers_share_and_messages_get_room_for_the_burst():
    ops = [
        Send(to="m", buffer="sum", bytes=8, accumulate=True),
        Post(to="m", buffer="mail", max=5, bytes=4),
    ]
    clients = {"p": Client(steps=[ops]), "q": Client(steps=[ops]), "m": Client(fifo=1)}
    layout = Layout(Table(format=1, clients=clients))
    assert spans(layout, "m", "sum") == [("p", 0, 8), ("q", 0, 8)]
    assert spans(layout, "m", "mail") == [("p", 0, 20), ("q", 20, 20)]
    assert layout.buffers["m"]["sum"].address == 40


def test_an_operation_keeps_its_slot_and_writers_of_different_steps_share_space():
    even, odd, always = (Write(buffer="b", bytes=n) for n in (8, 16, 24))
    layout = Layout(Table(format=1, clients={"c": Client(steps=[[even, always], [odd, always]])}))
    (first, _), (second, _) = layout.steps["c"]
    assert first[1] is second[1]
    for phase in 0, 1:
        (_, start, size), (_, other, _) = sorted(spans(layout, "c", "b", phase))
        assert start + size <= other
    assert layout.buffers["c"]["b"].size <= 48


def test_a_unit_shares_its_counter_numbers_and_counts_follow_the_step():
    send = Send(to=("a", "b"), counter="n", packets=3, source="s", done="sent")
    clients = {
        "a": Client(node=(0,), unit="u", steps=[[Write(buffer="s"), send], []]),
        "b": Client(node=(0,), unit="u", steps=[[Wait(counter="n")], [Wait(counter="n", count=2)]]),
        "c": Client(node=(1,), unit="u", start={"n": 4}),
    }
    layout = Layout(Table(format=1, clients=clients))
    numbers = [(c, n, k.number) for c, named in layout.counters.items() for n, k in named.items()]
    assert numbers == [("a", "n", 0), ("a", "sent", 1), ("b", "n", 2), ("c", "n", 0)]
    counter = layout.counters["b"]["n"]
    assert [(counter.sent(p), counter.expected("b", p)) for p in (0, 1)] == [(3, 1), (0, 2)]
    assert layout.counters["a"]["sent"].sent(0) == 6


def test_sharing_of_objects_does_not_change_the_layout():
    table = load(bundled("models") / "anton" / "small.toml")
    shared = Layout(table)
    unshared = Layout(msgspec.json.decode(msgspec.json.encode(table), type=Table))
    assert (shared.buffers, shared.counters) == (unshared.buffers, unshared.counters)


@pytest.mark.parametrize("shape", [(1,), (2,), (5,), (4, 3), (1, 2, 3), (4, 2, 2, 2)])
def test_routes_are_shortest_and_trees_enter_each_node_once(shape):
    torus, rng = Torus(shape), random.Random(0)
    nodes = list(torus)
    for a, b in itertools.product(nodes, nodes):
        route, at = torus.route(a, b), a
        for node, port in route:
            assert node == at
            at = torus.neighbour(node, port)
        assert at == b and route == Routes(torus).route(a, b)
        assert len(route) == sum(
            min((x - y) % n, (y - x) % n) for x, y, n in zip(a, b, shape, strict=True)
        )
        assert [port // 2 for _, port in route] == sorted(port // 2 for _, port in route)
    for source in nodes:
        targets = rng.sample(nodes, rng.randint(1, len(nodes)))
        tree = torus.tree(source, targets)
        entered = [torus.neighbour(node, port) for node, ports in tree.items() for port in ports]
        assert sorted([source, *entered]) == sorted(tree)
        assert all(ports or node in targets for node, ports in tree.items())
        assert set(targets) <= set(tree)


def test_trees_that_meet_only_in_transit_need_different_numbers():
    clients = {f"{x}{y}": Client(node=(x, y)) for x in range(5) for y in range(5)}
    across, along, apart = (Send(to=to) for to in (("01", "21"), ("10", "12"), ("44", "43")))
    for name, op in ("01", across), ("10", along), ("44", apart):
        clients[name] = Client(node=clients[name].node, steps=[[op]])
    table = Table(format=1, clients=clients)
    multicast = Multicast(table, torus_of(table))
    assert multicast.numbers == 2
    assert multicast.tables[1, 1] == {
        multicast.pattern(effects(across, "01")).number: Entry(ports=(0,), clients=()),
        multicast.pattern(effects(along, "10")).number: Entry(ports=(2,), clients=()),
    }


def test_a_torus_needs_every_client_on_it():
    assert torus_of(Table(format=1, clients={"a": Client(node=(0,)), "b": Client()})) is None
    table = Table(format=1, hardware=Hardware(torus=(2, 2)), clients={"a": Client(node=(0, 2))})
    with pytest.raises(InputError, match="not on the 2x2 torus"):
        torus_of(table)
