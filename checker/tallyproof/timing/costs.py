"""What each operation and link of a workload costs on a machine."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.timing.machine_file import MachineFile
from tallyproof.timing.workload import Workload


class Costs(NamedTuple):
    """All in ns."""

    busy: Array  # by position: how long it holds its unit
    lead: Array  # by position: from its start until its first packet leaves
    lag: Array  # by position: from its end until its last packet leaves
    link_time: Array  # by position: how long its packets hold a link
    port_time: Array  # and a unit's port
    hop: Array  # by link
    request_time: float  # how long a get's request holds a link
    pop: float


def wire_bytes(machine: MachineFile, payload: Array) -> Array:
    """The bytes that a packet takes on a link. One too large for the machine goes in pieces."""
    most = machine.cost("max_payload_bytes")
    headers = np.maximum(np.ceil(payload / most), 1) if most else 1
    carried = np.where(payload > machine.cost("inline_bytes"), payload, 0)
    return np.asarray(headers * machine.cost("header_bytes") + carried)


def byte_ns(machine: MachineFile, rate: str = "link_gbit_s") -> float:
    """The time of a byte, headers included, at a data rate that full packets reach."""
    if not machine.cost(rate):
        return 0.0
    most = machine.cost("max_payload_bytes")
    data_share = most / (most + machine.cost("header_bytes")) if most else 1
    return 8 / machine.cost(rate) * data_share


def price(workload: Workload, machine: MachineFile) -> Costs:
    cost, amount = machine.cost, workload.arrays.amount
    ops, op = workload.flat.ops, workload.op
    item = np.array([machine.item_ns(hook) or 0.0 for hook in workload.hooks] + [0.0])
    startup = np.array([*map(machine.startup_ns, workload.hooks), 0.0])
    packets = amount * workload.sends
    busy = workload.sends * cost("send_ns") + ops.drains[op] * cost("drain_ns")
    busy += workload.polls * cost("poll_ns")
    busy += workload.remote * np.where(
        workload.polls, cost("remote_poll_ns"), cost("remote_access_ns")
    )
    busy += packets * cost("packet_ns") + startup[workload.hook] + amount * item[workload.hook]
    lag = cost("launch_ns") + cost("payload_ns") * (workload.bytes > cost("inline_bytes"))
    traffic = packets * wire_bytes(machine, workload.bytes)
    return Costs(
        busy=busy,
        lead=lag + cost("send_ns") + cost("packet_ns"),
        lag=lag,
        link_time=traffic * byte_ns(machine),
        port_time=traffic * byte_ns(machine, "port_gbit_s"),
        hop=np.array(workload.network.latencies(machine), np.float64),
        request_time=cost("header_bytes") * byte_ns(machine),
        pop=cost("pop_ns"),
    )


def link_loads(workload: Workload, machine: MachineFile) -> tuple[Array, Array]:
    """The packets and the bytes that each link carries in a mean step. Posts send their most."""
    a = workload.arrays
    sends = np.flatnonzero(workload.sends)
    runs = np.full(len(sends), 1 / workload.table.period)
    packets = runs * a.amount[sends]
    is_link = a.resource >= 0

    def per_link(data: Array, requests: Array) -> Array:
        roots, tree_of = np.unique(a.tree[sends], return_inverse=True)
        sizes = a.size[roots]
        carried, asked = (np.repeat(np.bincount(tree_of, each), sizes) for each in (data, requests))
        load = np.where(a.request, asked, carried)
        links = len(workload.network.links)
        return np.bincount(a.resource[is_link], load[is_link], links).astype(np.float64)

    return per_link(packets, runs), per_link(
        packets * wire_bytes(machine, workload.bytes[sends]), runs * machine.cost("header_bytes")
    )
