"""The simulator against times worked out on paper, on a machine of round numbers."""

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.programs import table_of
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.timing import simulation as run_module
from tallyproof.timing.costs import link_loads
from tallyproof.timing.estimate import estimate
from tallyproof.timing.machine_file import MachineFile, Parameter
from tallyproof.timing.workload import Workload


def machine(topology="torus", **costs):
    """A byte takes 1 ns on a link, a hop 100 ns, and an item of work 1 ns."""
    costs = {"link_gbit_s": 8, "router_ns": 100} | costs
    return MachineFile(
        format=1,
        name="paper",
        topology=topology,
        costs={key: Parameter(value=value, source="assumed") for key, value in costs.items()},
        compute={"*": Parameter(value=1, source="assumed")},
        phases={"adding": "add*"},
    )


def send(to, counter="n", **keys):
    return {"op": "send", "to": to, "counter": counter, **keys}


def wait(counter="n", **keys):
    return {"op": "wait", "counter": counter, **keys}


def compute(work, hook="add"):
    return {"op": "compute", "hook": hook, "work": work}


def client(node, *ops, **keys):
    return {"node": node, "steps": [list(ops)], **keys}


def step_ns(clients, torus=(8,), **costs):
    table = table_of(clients, hardware={"torus": torus})
    return pytest.approx(1000 * estimate(table, machine(**costs)).latency_us, abs=0.01)


def round_trip(there, *work, **keys):
    here = [0] * len(there)
    return {
        "a": client(here, send("b", **keys), wait()),
        "b": client(there, wait(count=keys.get("packets", 1)), *work, send("a")),
    }


@pytest.mark.parametrize(("node", "hops"), [(0, 0), (1, 1), (4, 4), (7, 1)])
def test_packets_take_the_short_way_round(node, hops):
    assert step_ns(round_trip([node]), send_ns=7, poll_ns=3) == 2 * (7 + 100 * hops + 3)


def test_each_dimension_has_its_own_hop_and_a_fourth_takes_the_common_one():
    clients = round_trip([1, 1, 0, 1])
    costs = {"router_x_ns": 30, "wire_y_ns": 5, "wire_ns": 1}
    assert step_ns(clients, (4, 2, 2, 2), **costs) == 2 * (31 + 105 + 101)


def test_bytes_are_paid_once_however_many_hops():
    assert step_ns(round_trip([3], packets=4, bytes=50)) == 600 + 200


def test_small_payloads_ride_in_the_header():
    costs = {"header_bytes": 10, "inline_bytes": 8, "payload_ns": 40}
    assert step_ns(round_trip([1], bytes=8), **costs) == 220
    assert step_ns(round_trip([1], bytes=9), **costs) == 220 + 9 + 40


def test_a_slow_sender_limits_its_train():
    assert step_ns(round_trip([1], packets=10, bytes=1), packet_ns=20) == 200 + 200 + 20


@pytest.mark.parametrize(("other", "extra"), [(1, 500), (7, 0)])
def test_only_trains_on_one_link_contend(other, extra):
    clients = {
        "a": client([0], send("b", bytes=500), send("c", bytes=500), wait(count=2)),
        "b": client([1], wait(), send("a")),
        "c": client([other], wait(), send("a")),
    }
    assert step_ns(clients) == 700 + extra


def test_a_multicast_crosses_a_shared_link_once():
    clients = {
        "a": client([0], send(["b", "c"], bytes=500), wait(count=2)),
        "b": client([1], wait(), send("a")),
        "c": client([2], wait(), send("a")),
    }
    assert step_ns(clients) == 900
    program = Workload(table_of(clients, hardware={"torus": [8]}), machine())
    packets, sizes = link_loads(program, machine(header_bytes=10))
    loads = {link: (packets[k], sizes[k]) for link, k in program.network.links.items()}
    up, down = 0, 1
    assert loads == {
        ((0,), up): (1, 510),
        ((1,), up): (1, 510),
        ((1,), down): (2, 20),
        ((2,), down): (1, 10),
    }


@pytest.mark.parametrize(("priority", "expected"), [(1, 1220), (-1, 2220)])
def test_clients_of_a_unit_take_turns_by_priority(priority, expected):
    """The far reply takes 1,000 ns more. It hides the near client's work only if it goes first."""
    clients = {
        "a": client([0], send(["far", "near"]), wait(count=2)),
        "near": client([1], wait(), compute(1010), send("a"), unit="u"),
        "far": client([1], wait(), compute(10), send("relay"), unit="u", priority=priority),
        "relay": client([1], wait(), compute(1000), send("a")),
    }
    assert step_ns(clients) == expected


def test_another_units_counters_and_memory_cost_more():
    clients = {
        "a": client(
            [0], send("m", buffer="x"), wait(at="m"), {"op": "read", "buffer": "x", "at": "m"}
        ),
        "m": {"node": [0]},
    }
    costs = {"poll_ns": 1, "remote_poll_ns": 20, "remote_access_ns": 300}
    assert step_ns(clients, **costs) == 321
    clients["a"]["unit"] = clients["m"]["unit"] = "u"
    assert step_ns(clients, **costs) == 1


def test_a_get_goes_there_and_back():
    get = send("a", buffer="in", source="out", bytes=50, **{"from": "b"})
    clients = {"a": client([0], get, wait()), "b": client([2], {"op": "write", "buffer": "out"})}
    assert step_ns(clients) == 450


def test_a_post_sends_its_most_and_each_message_is_popped():
    post = {"op": "post", "to": "b", "buffer": "x", "max": 5, "bytes": 10}
    clients = {
        "a": client([0], post, send("b", bytes=1), wait()),
        "b": client([1], wait(), {"op": "drain"}, send("a"), fifo=8),
    }
    assert step_ns(clients, pop_ns=7, drain_ns=2) == 200 + 51 + 35 + 2


@pytest.mark.parametrize(("node", "links"), [(3, 2), (4, 4), (16, 6)])
def test_a_fat_tree_climbs_only_as_far_as_it_must(node, links):
    clients = round_trip([node]) | {f"idle{n}": {"node": [n]} for n in range(17)}
    assert step_ns(clients, (17,), topology="fat-tree", radix=4) == 200 * links


def test_a_huge_count_costs_no_more_to_simulate():
    table = table_of(round_trip([1], packets=2**40, bytes=1))
    assert estimate(table, machine()).latency_us == pytest.approx(2**40 / 1000)


def test_a_client_may_need_another_to_run_far_ahead():
    clients = {"a": client([0], compute(10), send("b")), "b": client([1], wait(count=20))}
    assert step_ns(clients) == 200


def test_the_critical_path_parts_arithmetic_from_communication():
    found = estimate(table_of(round_trip([1], compute(300))), machine(stage_ns=50))
    assert (found.latency_us, found.communication_us) == (0.55, 0.25)
    assert (found.phases["adding"].total_us, found.phases["adding"].communication_us) == (
        0.35,
        0.05,
    )
    assert [(s.activity, s.client, s.duration_us) for s in found.critical_path] == [
        ("network", "a", 0.1),
        ("startup", "b", 0.05),
        ("compute", "b", 0.3),
        ("network", "b", 0.1),
    ]


def test_a_stall_names_its_client():
    table = table_of({"a": client([0], wait(), send("b")), "b": client([1], wait(), send("a"))})
    with pytest.raises(InputError, match="a never gets past `wait n`"):
        estimate(table, machine())


TIMELESS = {"scratch-twice", "update-in-place"}  # one client, and its own memory
SAFE = [c for c in LITMUS + LITMUS_2 if c.verdict == "proved" and c.name not in TIMELESS]


@pytest.mark.parametrize("case", SAFE, ids=lambda c: c.name)
def test_the_path_of_a_safe_table_covers_its_time(case):
    table = load(case.path)
    found = estimate(table)
    assert found.latency_us > 0
    assert sum(found.activities_us.values()) == pytest.approx(found.latency_us, abs=1e-5)
    assert sum(s.total_us for s in found.steps) == pytest.approx(
        found.latency_us * table.period, abs=1e-5
    )


def test_compiled_and_interpreted_runs_agree(monkeypatch):
    tables = [load(case.path) for case in SAFE]
    interpreted = [estimate(table) for table in tables]
    monkeypatch.setattr(run_module, "MOST_INTERPRETED", 0)
    assert [estimate(table) for table in tables] == interpreted


def flag(name, **keys):
    return {"op": name, "flag": "f", "value": 1, **keys}


def step_ns_2(clients, **costs):
    for it in clients.values():
        it["flags"] = {"f": {"stride": 1}}
    table = table_of(clients, hardware={"torus": [8]}, format=2)
    return pytest.approx(1000 * estimate(table, machine(**costs)).latency_us, abs=0.01)


def test_a_flag_takes_as_long_as_a_count():
    clients = {
        "a": client([0], flag("send", to="b"), flag("await")),
        "b": client([2], flag("await"), flag("send", to="a")),
    }
    assert step_ns_2(clients, send_ns=7, poll_ns=3) == 2 * (7 + 200 + 3)


def test_an_await_for_the_last_round_lets_a_step_overlap():
    clients = {
        "a": client([0], flag("send", to="b"), flag("await", value=0, test=">=")),
        "b": client([2], flag("await", test=">="), flag("send", to="a", ordered=True)),
    }
    assert step_ns_2(clients) == 400 / 2


def test_a_store_wakes_its_await():
    clients = {
        "a": client([0], compute(30), flag("store", at="b"), flag("await")),
        "b": client([0], flag("await"), compute(50), flag("store", at="a")),
    }
    assert step_ns_2(clients, remote_access_ns=5) == 30 + 50 + 2 * 5


def test_a_quiet_waits_for_the_farthest_packet():
    ops = [send("b", None), send("c", None), {"op": "quiet"}, compute(10), send("b", None)]
    assert step_ns_2({"a": client([0], *ops), "b": {"node": [1]}, "c": {"node": [3]}}) == 310
