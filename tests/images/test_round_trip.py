"""Images decode to the table that they were made from, but for the names of places."""

import pytest
from msgspec.structs import replace

from support.images import FAULTS, decoded, images_of, small, words
from support.litmus import LITMUS, LITMUS_2
from support.random_tables import random_table
from support.tables import op, read, send, table, wait
from tallyproof.check import check
from tallyproof.generator.hardware.sheets import build_sheets
from tallyproof.generator.lowering import Lowering
from tallyproof.images.folder import Images
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.table.effects import effects

SAME = (
    *("at", "blocks", "polls", "amount", "ordered", "lag", "sort", "resets", "bytes", "version"),
    *("read_version", "fence", "value", "test"),
)


def assert_same(source):
    """Operation by operation, with one renaming of the buffers, counters and flags."""
    found, sizes = decoded(images_of(source)), Lowering(source).buffers
    pairs = set()

    def whole_as_none(part, place):
        return None if place and part == (0, sizes[place].size) else part

    assert found.clients.keys() == source.clients.keys()
    for name, client in source.clients.items():
        assert (found.clients[name].fifo, found.clients[name].priority) == (
            client.fifo,
            client.priority,
        )
        steps = zip(client.steps if client.active else [], found.clients[name].steps, strict=True)
        for one, other in (pair for step in steps for pair in zip(*step, strict=True)):
            assert type(one) is type(other)
            if getattr(one, "hook", None) is not None:
                assert (one.hook, one.args) == (other.hook, other.args)
            a, b = effects(one, name), effects(other, name)
            assert [getattr(a, key) for key in SAME] == [getattr(b, key) for key in SAME]
            assert sorted(a.to) == sorted(b.to)
            for key in "range", "read_range":
                assert len({whole_as_none(getattr(it, key), a.read) for it in (a, b)}) == 1
            for kind, places in {
                "buffer": lambda it: [it.read, *sorted(it.written)],
                "counter": lambda it: [
                    it.tally is not None and (it.at, it.tally),
                    *sorted(it.counted),
                    *it.raised[len(it.counted) :],
                ],
                "flag": lambda it: [it.watched, *sorted(it.flagged)],
            }.items():
                both = zip(filter(None, places(a)), filter(None, places(b)), strict=True)
                pairs |= {(kind, *pair) for pair in both}
    assert len(pairs) == len({it[:2] for it in pairs}) == len({it[::2] for it in pairs})
    for kind, (owner, old), (same, new) in pairs:
        a, b = source.clients[owner], found.clients[same]
        assert owner == same
        if kind == "buffer":
            assert (old in a.constants) == (new in b.constants)
            assert a.types.get(old, "int32") == b.types.get(new, "int32")
        elif kind == "counter":
            assert (a.start.get(old, 0), a.limits.get(old)) == (
                b.start.get(new, 0),
                b.limits.get(new),
            )
        else:
            assert a.flags[old] == b.flags[new]
    for key in "format", "backpressure", "counter_bits":
        assert getattr(found, key) == getattr(source, key)


@pytest.mark.parametrize("case", LITMUS + LITMUS_2, ids=lambda case: case.name)
def test_litmus_tables(case):
    assert_same(load(case.path))


@pytest.mark.parametrize("format", [1, 2])
def test_random_tables(format):
    for seed in range(60):
        assert_same(random_table(seed, format=format))


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("anton/small", []),
        ("namd/small", []),
        ("gromacs/halo", ["torus=2x2x2"]),
        ("collectives/allreduce", []),
        ("desmond/dhfr", ["torus=2x2x2"]),
    ],
)
def test_bundled_models_fit_their_machines(model, settings):
    assert_same(load(bundled("models") / f"{model}.toml", settings))


UNEVEN = table(
    {
        "a": [send(["b", "c"], "n", "x", bytes=8, flag="f", value=-3), wait("back", 2)],
        "b": {
            "flags": {"f": {"start": -1}},
            "steps": [[wait("n"), read("x"), send("a", "back")]],
        },
        "c": {
            "flags": {"f": {}},
            "start": {"k": 1},
            "steps": [[wait("n"), op("write", buffer="w", bytes=24), read("x"), send("a", "back")]],
        },
    },
    format=2,
)


def test_a_multicast_whose_receivers_differ_in_address_and_counter():
    assert_same(UNEVEN)
    added = words(images_of(UNEVEN), "deliveries", node=2)
    assert added == [{"client": 0, "address": 24, "counter": 1, "flag": 24}]
    assert check(decoded(images_of(UNEVEN))).evidence == ("static", "coq")


def test_with_one_address_a_delivery_adds_nothing_and_patterns_are_those_of_the_tables():
    images = Images(images_of(small()).get)
    assert len(images["deliveries"]) > 0
    assert not any(images["deliveries"][key].any() for key in ("address", "counter", "flag"))
    entries = images["multicast"].take(images["multicast"]["used"] == 1)
    found = [list(it) for it in zip(entries.node, entries.row, entries["ports"], strict=True)]
    assert found == build_sheets(Lowering(small()))["multicast"].values[:, :3].tolist()


def ring(nodes, **keys):
    steps = [
        [send(f"c{(x + 1) % nodes}", "n", "x", bytes=8, **keys), wait("n")] for x in range(nodes)
    ]
    return table({f"c{x}": {"node": [x], "steps": [step]} for x, step in enumerate(steps)})


def test_equal_nodes_share_their_files_and_the_data_changes_no_width():
    few, many = images_of(ring(3)), images_of(ring(40, packets=70_000))
    assert few.keys() == many.keys()
    assert [name for name in many if name.startswith("program")] == ["program_0.hex"]
    for name in few.keys() - {"images.json"}:
        one, other = (it[name].split(b"\n")[1:] for it in (few, many))
        assert [*map(len, one)] == [*map(len, other)]
        assert name.endswith(".hex") or one == other


def test_a_narrower_counter_is_what_is_proved():
    wide = replace(ring(2), counter_bits=64)
    assert decoded(images_of(wide)).counter_bits == 32


@pytest.mark.parametrize("fault", FAULTS)
def test_the_images_of_a_planted_fault_are_that_violation(fault):
    faulty = small(fault=fault)
    result = check(decoded(images_of(faulty)))
    assert (result.verdict, result.kind) == ("violated", check(faulty).kind)
    assert result.kind in FAULTS[fault]
