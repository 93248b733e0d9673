"""The message sequence, the counters and the dataflow, held against the tables."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from support.litmus import LITMUS, LITMUS_2
from support.models import anton
from support.programs import table_of
from support.random_tables import random_table
from support.tables import op, read, send, wait
from tallyproof.base.deadline import Deadline
from tallyproof.check import check
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.prover.schedule import Schedule
from tallyproof.report import counters, sequence
from tallyproof.report.counters import list_signals
from tallyproof.report.lifetimes import lanes, step_flows
from tallyproof.report.order import ticks
from tallyproof.report.sequence import message_sequences
from tallyproof.table.edit import edit_client
from tallyproof.table.effects import effects
from tallyproof.table.flat import Flat


def schedule_of(table):
    return Schedule(Flat(table), Deadline(None))


def drawn(table, draw=message_sequences):
    schedule = schedule_of(table)
    return draw(schedule.flat, ticks(schedule))


def first_chart(table):
    sequences = drawn(table)
    return [sequences.rows[number] for number in sequences.nodes[0].charts[0].rows]


def two_nodes(a, b):
    return table_of({"a": {"node": [0], "steps": [a]}, "b": {"node": [1], "steps": [b]}})


def test_a_chart_has_partners_counters_and_counts_in_order():
    table = two_nodes(
        [send("b", "n", "x", packets=3), wait("ack")],
        [wait("n", count=3), read("x"), send("a", "ack")],
    )
    assert [
        (it.action, it.tail, it.heads, it.label, it.count, it.who) for it in first_chart(table)
    ] == [
        ("send", 1, (2,), "n", 3, "a"),
        ("send", 0, (1,), "ack", 1, "b"),
        ("wait", 1, (), "ack", 1, "a"),
    ]


def test_a_loop_stands_once_and_a_deadlock_is_not_drawn_as_passed():
    loop = [it for k in range(5) for it in (send("b", f"n{k}"), wait(f"ack{k}"))]
    echo = [it for k in range(5) for it in (wait(f"n{k}"), send("a", f"ack{k}"))]
    rows = first_chart(two_nodes([*loop, wait("never")], echo))
    assert [(it.label, it.count, it.turns, it.reached) for it in rows] == [
        ("n#", 5, 5, True),
        ("ack#", 5, 1, True),
        ("ack#", 5, 5, True),
        ("never", 1, 1, False),
    ]


def test_every_chart_of_anton_has_all_the_counts_of_its_node():
    table = anton("small")
    sequences = drawn(table)
    assert [node.clients[0] for node in sequences.nodes] == ["slice0"] * 8
    for node in sequences.nodes:
        own = {n for n, c in table.clients.items() if node.name[5:] == ",".join(map(str, c.node))}
        assert sorted(step for chart in node.charts for step in chart.steps) == list(range(8))
        for chart in node.charts:
            expected = Counter()
            for name, client in table.clients.items():
                for it in (
                    effects(o, name) for step in client.steps[chart.steps[-1] :][:1] for o in step
                ):
                    expected["wait"] += it.amount * (name in own and it.awaited is not None)
                    expected["in"] += it.amount * len(own & {*it.to}) * (name not in own)
            rows = [sequences.rows[number] for number in chart.rows]
            assert sum(it.count for it in rows if it.action == "wait") == expected["wait"]
            assert sum(it.count for it in rows if it.tail == 0) == expected["in"]


def test_what_is_too_large_to_draw_is_counted(monkeypatch):
    monkeypatch.setattr(sequence, "MOST_OPERATIONS", 1)
    monkeypatch.setattr(sequence, "MOST_ROWS", 2)
    sequences = drawn(two_nodes([send("b", "n"), op("compute"), wait("m")], [send("a", "m")]))
    assert (sequences.nodes_left_out, sequences.nodes[0].charts[0].left_out) == (1, 2)


def test_antons_dataflow_is_in_the_order_of_time():
    flow = drawn(anton("small"), step_flows)[0]
    hooks = [stage.hook for stage in flow.stages]
    order = [
        hooks.index(it)
        for it in ("spread", "fft_multiply", "interpolate", "integrate", "thermostat")
    ]
    assert flow.steps == [1, 3, 5, 7] and order == sorted(order)
    assert not any(lane.held[0][0] or lane.held[-1][1] for lane in lanes(flow))


def test_a_stage_that_some_clients_skip_keeps_its_place(reviewed):
    for flow in reviewed("gromacs").review.step_flows:
        hooks = [stage.hook for stage in flow.stages if stage.client == "gpu"]
        assert "reduce_local" not in hooks[hooks.index("update") :]


def test_a_lagged_read_is_drawn_as_coming_from_an_earlier_step():
    ops = [read("x", lag=1), op("compute", hook="f"), op("write", buffer="x")]
    (flow,) = drawn(table_of({"a": {"steps": [ops]}}), step_flows)
    assert lanes(flow) == [("x", [(True, True)])]


def limited(table, signal, most):
    owner, name = signal.example
    limits = table.clients[owner].limits | {name: most}
    return edit_client(replace(table, format=2), owner, limits=limits)


def proved_tables():
    yield from (load(case.path) for case in LITMUS + LITMUS_2 if case.verdict == "proved")
    tables = (random_table(seed, format=random.Random(seed).choice([1, 2])) for seed in range(60))
    yield from (it for it in tables if check(it, "static", certify=False).verdict == "proved")


@pytest.mark.slow
def test_the_most_pending_agrees_with_exhaustive_search():
    seen = Counter()
    for table in proved_tables():
        for signal in list_signals(schedule_of(table), proved=True):
            if signal.most_pending is None or signal.instances > 1:
                continue
            enough = explore(limited(table, signal, signal.most_pending), 3_000)
            assert enough.kind is None, signal
            if enough.exhausted and signal.reached and signal.most_pending > 1:
                less = limited(table, signal, signal.most_pending - 1)
                assert explore(less, 3_000).kind == "counter-overflow", signal
                seen["exact"] += 1
    assert seen["exact"] >= 10


def test_a_bound_that_was_not_reached_says_so(monkeypatch):
    clients = {
        "a": {"steps": [[wait("credit"), send("b", "n")]], "start": {"credit": 3}},
        "b": {"steps": [[wait("n"), send("a", "credit")]]},
    }

    def found(proved=True):
        signal = list_signals(schedule_of(table_of(clients)), proved)[1]
        return signal.name, signal.most_pending, signal.reached, signal.bits

    assert found() == ("n", 3, True, 2)
    assert found(proved=False) == ("n", None, False, None)
    monkeypatch.setattr(counters, "MOST_RUNS", 0)
    assert found() == ("n", 3, False, 2)
