"""The channel-dependency check."""

from itertools import pairwise, product

import numpy as np
import pytest

from support.command import ROOT, tallyproof, tallyproof_json
from tallyproof.routing.dependencies import check_routing, dependencies, telling_offsets
from tallyproof.routing.scheme import Scheme
from tallyproof.table.torus import Torus, port_name

SCHEMES = [
    Scheme(order=order, rule=rule, adaptive=adaptive)
    for order in ("dimension", "direction")
    for rule in ("dateline", "bubble", "none")
    for adaptive in ("no", "with-escape", "without-escape")
]


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize("shape", [(8, 8, 8), (4, 2, 2, 2)], ids=str)
def test_verdicts(shape, scheme):
    safe = scheme.rule != "none" and scheme.adaptive != "without-escape"
    routing = check_routing(shape, scheme)
    assert routing.verdict == ("proved" if safe else "violated")
    assert bool(routing.cycle) != safe
    ports = {port_name(port): port for port in range(2 * len(shape))}
    for one, other in pairwise(routing.cycle * 2 if scheme.rule != "bubble" else ()):
        assert Torus(shape).neighbour(one.node, ports[one.direction]) == other.node


@pytest.mark.parametrize(("size", "verdict"), [(1, "proved"), (3, "proved"), (4, "violated")])
def test_a_plain_ring_needs_routes_of_two_hops_to_deadlock(size, verdict):
    assert check_routing((size,), Scheme(rule="none")).verdict == verdict


@pytest.mark.parametrize("scheme", SCHEMES[::2], ids=str)
def test_the_telling_offsets_miss_no_dependency(scheme):
    shape = (8, 3, 5)
    every = product(*(range(-((size - 1) // 2), size // 2 + 1) for size in shape))
    found = dependencies(shape, scheme, telling_offsets(shape))
    assert np.array_equal(found, dependencies(shape, scheme, every))


def test_the_dependencies_are_those_of_the_routes_that_tables_use():
    torus, number = Torus((5, 4)), lambda link: ((link[0][0] * 4 + link[0][1]) * 4 + link[1]) * 2
    routes = (torus.route(a, b) for a, b in product(torus, repeat=2))
    used = {(number(one), number(other)) for route in routes for one, other in pairwise(route)}
    held, wanted = dependencies((5, 4), Scheme(rule="none"), telling_offsets((5, 4)))
    assert set(zip(held.tolist(), wanted.tolist(), strict=True)) == used


def test_the_command_draws_the_cycle(tmp_path):
    done = tallyproof(
        "routing", "--torus", "8×8×16", "--rule", "none", "--diagram", tmp_path / "c.svg"
    )
    assert done.returncode == 1 and "a cycle of 8 channels" in done.stdout
    assert (tmp_path / "c.svg").read_text().count("channel 0") == 8
    code, routing = tallyproof_json("routing", ROOT / "models/anton/allreduce.toml")
    assert (code, routing["torus"], routing["scheme"]["rule"]) == (0, [8, 8, 8], "dateline")
    for bad in (
        ["--torus", "8x0"],
        ["--torus", "8", "--rule", "soap"],
        [],
        ["--torus", "999x999x999"],
    ):
        code, result = tallyproof_json("routing", *bad)
        assert code == 2 and "internal" not in result["message"]
