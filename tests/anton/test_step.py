"""The shape of Anton's time step, and what the prover says of it and its variants."""

import itertools
from collections import Counter

import pytest

from support.models import anton, operations
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.layout.multicast import Multicast
from tallyproof.table import Compute, Post, Send, Wait
from tallyproof.table.codec import parse_table, table_json
from tallyproof.table.torus import torus_of

FAULTS = {
    "short-count": {"premature-read"},
    "early-forces": {"overwrite"},
    "late-clear": {"overwrite"},
    "shared-fft-counter": {"premature-read"},
    "unordered-flag": {"premature-read"},
    "no-polling": {"deadlock"},
}
# Few atoms on a torus that is wide enough in x and y for a plate that is no neighbour.
SPARSE = {"atoms": 300, "box": 30, "cutoff": 8, "spreading_radius": 3, "grid": 6, "padding": 5}
MEDIUM = {**SPARSE, "torus": "5x3x2"}


def verdict(table):
    return check(table, certify=False).verdict


@pytest.fixture(scope="module")
def dhfr():
    return anton("dhfr")


def sends(table, role, step, buffer):
    ops = operations(table, f"{role}@3,4,5", step, Send)
    return [op for op in ops if (op.buffer or op.counter).startswith(buffer)]


def test_dhfr_has_the_published_shape(dhfr):
    units = {client.unit for client in dhfr.clients.values()}
    assert units == {"slice0", "slice1", "slice2", "slice3", "htis", "accum0", "accum1"}
    assert (dhfr.period, len({client.node for client in dhfr.clients.values()})) == (8, 512)
    (positions,) = sends(dhfr, "slice0", 0, "position")
    assert len(positions.to) == 17
    assert [bool(sends(dhfr, "htis", t, "charge")) for t in range(8)] == [False, True] * 4
    assert [len(operations(dhfr, "slice0@3,4,5", t, Post)) for t in range(8)] == [26] + [0] * 7
    (flag,) = sends(dhfr, "slice0", 0, "migrated")
    assert (len(flag.to), flag.ordered) == (26, True)
    stages = [op for k in "12" for op in operations(dhfr, f"slice{k}@3,4,5", 1, Compute)]
    assert sum(op.hook == "fft_lines" for op in stages) == 6
    assert sum(op.packets for op in sends(dhfr, "slice1", 1, "fft_y")) == 32**3 // 512


def test_dhfr_fits_the_machine(dhfr):
    steps = {id(step): step for client in dhfr.clients.values() for step in client.steps}
    assert max(op.bytes for s in steps.values() for op in s if isinstance(op, Send | Post)) <= 256
    assert Multicast(dhfr, torus_of(dhfr)).numbers <= 256


def test_a_round_of_the_small_model_has_under_20000_events():
    def events(op):
        if isinstance(op, Send):
            return op.packets * (1 + len(op.destinations))
        return 1 + 3 * op.max if isinstance(op, Post) else 1

    clients = anton("small").clients.values()
    assert sum(events(op) for client in clients for step in client.steps for op in step) < 20_000


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 3), (1, 1, 4), (4, 4, 2), (2, 5, 4)], ids=str)
def test_each_pair_of_boxes_is_computed_exactly_once(shape):
    """With this cutoff every box is within range of every other."""
    table = anton("small", torus=list(shape), grid=5, margin=2, padding=99, priority_buffers=0)
    halves = Counter()
    for name, client in table.clients.items():
        if client.role == "htis":
            stages = operations(table, name, 0, Compute)
            tower = stages[0].inputs
            for stage in stages[1:]:
                (plate,) = stage.inputs or tower[:1]
                for index, halved in (divmod(partner, 2) for partner in stage.args):
                    halves.update([(tower[index], plate), (plate, tower[index])][: 2 - halved])
    boxes = ["position[{},{},{}]".format(*node) for node in itertools.product(*map(range, shape))]
    assert halves == Counter(itertools.product(boxes, boxes))


def test_bond_traffic_grows_with_the_homes_that_atoms_can_reach():
    def packets(drift):
        table = anton("dhfr", **MEDIUM, bond_drift=drift)
        waits = [operations(table, name, 0, Wait) for name in table.clients if "slice3" in name]
        return sum(wait.count for (wait,) in waits)

    assert SPARSE["atoms"] <= packets(0) < packets(2) < packets(4)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"torus": "1x1x1"},
        {"torus": "1x1x2"},
        {"torus": "2x1x1"},
        {"torus": "3x2x4"},
        {"shared_fft_counters": "true"},
        {"migration_interval": 1},
        {"migration_interval": 1, "long_range_interval": 1, "thermostat": "false"},
        {"migration_interval": 2, "long_range_interval": 3},
        {"polling": "migration", "fifo_depth": 999},
    ],
    ids=str,
)
def test_the_step_is_proved(changes):
    assert verdict(anton("dhfr", **MEDIUM | changes)) == "proved"


@pytest.mark.parametrize("name", ["small", "ping", "allreduce", "migration"])
def test_the_other_models_are_proved(name):
    assert verdict(anton(name, torus="2x2x2")) == "proved"


def test_a_hand_over_needs_a_buffer_for_each_bond_program():
    changes = {"bond_programs": 2, "bond_drift": 0, "speed": 1, "thermostat": "false"}
    table = anton("dhfr", **MEDIUM, **changes, migration_interval=2)
    assert verdict(table) == "proved"
    shared = b"".join(table_json(table)).replace(b"bond_position.1", b"bond_position.0")
    assert verdict(parse_table(shared)) == "violated"


def test_polling_only_during_migration_deadlocks():
    assert check(anton("small", polling="migration"), certify=False).kind == "deadlock"


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_violated(fault):
    table = anton("dhfr", **MEDIUM, fault=fault, fault_node="3,1,1")
    assert check(table, certify=False).kind in FAULTS[fault]


@pytest.mark.slow
def test_the_hand_over_is_proved_on_512_nodes():
    assert verdict(anton("handover")) == "proved"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"torus": "4x4"}, "three dimensions"),
        ({"torus": "3x1x1"}, "node 2,0,0 owns no point.*raise grid to at least 3 along x"),
        ({"grid": 1024}, "at most 16,777,216 points"),
        ({"torus": "24x24x24", "grid": 24, "cutoff": 1, "padding": 9999}, "lower spreading_radius"),
        ({"atoms": 10**9}, "parameter 'atoms'"),
        ({"box": 0}, "parameter 'box'"),
        ({"fault": "typo"}, "expected one of none, short-count"),
        ({"fault": "late-clear", "fault_node": "2,0,0"}, "outside torus 2x2x2"),
        ({"fault": "unordered-flag", "torus": "1x1x1"}, "no place for fault"),
        ({"drop_import": "1,1,1"}, "must be an imported offset"),
        ({"migration_interval": 10**9}, "over the limit"),
        ({"migration_interval": 10**9, "bond_programs": 2}, "over the limit"),
    ],
    ids=str,
)
def test_parameters_that_cannot_work_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        anton("small", **changes)
