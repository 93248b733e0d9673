"""Flags, barriers, fences and quiets in a model."""

import pytest

from support.models import operations, write_model
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.table import Await, Send, Store, Wait
from tallyproof.table.remarks import remarks_of
from tallyproof.table.schema import Flag


@pytest.fixture
def build(tmp_path):
    return lambda body, *settings: load(write_model(tmp_path, body), settings)


def verdict(table):
    result = check(table, certify=False)
    return result.kind or result.verdict


def stored(table, steps):
    """The values that a's stores have in the first steps."""
    stride, period = table.clients["a@0"].flags["f"].stride, table.period
    return [
        op.value + t // period * stride
        for t in range(steps)
        for op in operations(table, "a@0", t % period, Store)
    ]


@pytest.mark.parametrize(
    ("expression", "period"),
    [
        ("7", 1),
        ("t + 1", 1),
        ("3 * t - 2", 1),
        ("t % 2", 2),
        ("1 - t // 2 % 2", 4),
        ("2 * t % 4", 2),
        ("t // 3 + t % 2", 6),
        ("-(t % 3) * 2 + t", 3),
    ],
)
def test_the_period_and_the_stride_are_worked_out(build, expression, period):
    table = build(f't = node.step\na.store(a.flag("f"), {expression})')
    assert (table.format, table.period) == (2, period)
    assert stored(table, 30) == [eval(expression, {"t": t}) for t in range(30)]


def test_a_variable_counts_as_the_program_does(build):
    table = build("""
        f, count = a.flag("f"), node.variable(10)
        a.store(f, count)
        with node.every(3, 1):
            count += 2
            a.store(f, count)
        count += 1
    """)
    count, expected = 10, []
    for t in range(20):
        expected.append(count)
        if t % 3 == 1:
            count += 2
            expected.append(count)
        count += 1
    assert stored(table, 20) == expected


@pytest.mark.parametrize(("test", "expected"), [("", "deadlock"), ("at_least=", "proved")])
def test_a_barrier_of_stored_step_numbers(build, test, expected):
    table = build(
        f"""
        a.flag("seq")
        a.send(node.at(1)["a"], flag="seq", value=node.step + 1, ordered=True)
        a.wait_until("seq", {test}node.step + 1)
        """,
        "torus=2",
    )
    assert (table.clients["a@0"].flags, verdict(table)) == ({"seq": Flag(stride=1)}, expected)


@pytest.mark.parametrize(("start", "expected"), [(1, "proved"), (0, "premature-read")])
def test_a_put_with_a_parity_bit(build, start, expected):
    table = build(f"""
        b = node.client("b")
        b.flag("parity", start={start})
        a.send(b["x"], flag="parity", value=node.step % 2)
        b.wait_until("parity", node.step % 2)
        b.read("x")
        b.send(a, counter="free")
        a.wait("free")
    """)
    assert operations(table, "a@0", 0, Send)[0].counter is None
    assert [operations(table, "b@0", t, Await)[0].value for t in (0, 1)] == [0, 1]
    assert verdict(table) == expected


DRIFT = """
    b, sent, seen = node.client("b"), node.variable(), node.variable()
    b.flag("n")
    sent += 1
    a.send(b, flag="n", value=sent)
    with node.every(3):
        seen += 1
        b.wait_until("n", TEST seen)
    b.send(a, counter="back")
    a.wait("back")
"""


def test_counts_that_drift_apart_give_their_deadlock_or_an_error(build):
    drift = r"'n' at b@0 drift apart: in 3 steps.*proto.py:6 rises by 3.*proto.py:9 by 1"
    result = check(build(DRIFT.replace("TEST", "")), certify=False)
    assert result.kind == "deadlock" and "drift apart" in result.warnings[-1]
    with pytest.raises(InputError, match=drift):
        build(DRIFT.replace("TEST", "at_least="))


@pytest.mark.parametrize(("barriers", "expected"), [(1, "counter-overflow"), (2, "proved")])
def test_a_barrier_that_shows_a_phase_bit(build, barriers, expected):
    body = f"""
        for k in range({barriers}):
            a.barrier(f"bar{{k}}", arrivals=1)
        for k in range(2):
            a.send(node.at(1)["a"], counter=f"bar{{k % {barriers}}}")
            a.wait(f"bar{{k % {barriers}}}")
    """
    assert verdict(build(body, "torus=2")) == expected


def test_a_barrier_waits_for_its_arrivals_and_limits_can_be_stated(build):
    table = build('a.wait(node.client("b", limits={"n": 9}).barrier("bar", 3))')
    assert table.clients["b@0"].limits == {"n": 9, "bar": 5}
    assert operations(table, "a@0", 0, Wait)[0].count == 3


@pytest.mark.parametrize(
    ("between", "holder", "expected"),
    [
        ("pass", "b", "premature-read"),
        ("a.fence()", "b", "proved"),
        ("a.fence()", "c", "premature-read"),
        ("a.quiet()", "c", "proved"),
    ],
)
def test_a_fence_orders_one_destination_and_a_quiet_all(build, between, holder, expected):
    table = build(f"""
        b, c = node.client("b"), node.client("c")
        a.send({holder}["x"], counter=False)
        {between}
        a.send(b, counter="n")
        b.wait("n")
        b.read({holder}["x"])
        b.send(a, counter="back")
        a.wait("back")
    """)
    assert verdict(table) == expected


def test_a_fence_does_not_order_the_sends_after_it(build):
    table = build("""
        b = node.client("b")
        a.send(b, fence=True)
        a.send(b)
        a.fence()
        for to in b, b, [a, b], a:
            a.send(to)
    """)
    fenced = [op.fence for op in table.clients["a@0"].steps[0]]
    assert fenced == [True, False, True, False, False, False]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('a.store("sq", 1)', "a@0 declares no flag 'sq'; did you mean 'seq'"),
        ('a.send(a, flag="other", value=1)', "declares no flag 'other'"),
        ('a.send(a, flag="seq")', "`flag` and `value` go together"),
        ('a.send(a, flag="seq", value=1, packets=2)', "has one packet"),
        ("a.wait_until(f, 1)", "nothing stores in flag 'seq'"),
        ("a.wait_until(f)", "either a value to equal, or `at_least`"),
        ("a.store(f.ago(1), 1)", "`ago` has no meaning"),
        ("a.store(f, 0.5)", "TypeError"),
        ("a.store(f, 2**60)", "within ±2\\^53"),
        ("a.store(f, 9 - node.step)", "may rise, but not fall"),
        ("a.store(f, node.step % 0)", "divisor must be at least 1"),
        ("a.store(f, node.step % 10**9)", "steps is over the limit"),
        ("a.store(f, node.step % 999 + node.step % 1000)", "999,000 steps is over the limit"),
        ("a.store(f, node.step * node.step)", "changes from step to step"),
        ("if node.step % 2 == 0: pass", r"to choose steps, use `with node.every"),
        ("a.send(a, packets=node.step)", "changes from step to step"),
        ('a.flag("seq")', "declared twice"),
        ('a.barrier("bar", 0)', "arrivals must be a whole number from 1"),
        ('a.wait(a.barrier("bar", 1).ago(1))', "for its next phase"),
        ("a.fence()", "no send of a@0 follows this fence"),
    ],
)
def test_a_mistake_is_named_with_its_line(build, body, message):
    with pytest.raises(InputError, match=rf"proto.py:4\b.*{message}"):
        build(f'f = a.flag("seq")\n{body}')


@pytest.mark.parametrize("use", ["a.store(f, old)", "a.store(f, old % 2)", "old += 1"])
def test_a_name_that_a_variable_has_left_behind_is_refused(build, use):
    body = 'f, count = a.flag("f"), node.variable()\nold = count{}\ncount += 1\n{}'
    with pytest.raises(InputError, match=r"proto\.py:6: .*raised under another name"):
        build(body.format("", use))
    assert stored(build(body.format(" + 0", "a.store(f, old)")), 3) == [0, 1, 2]


@pytest.mark.parametrize(
    ("between", "to", "warned"),
    [
        ("a.send(b)", "[b, c]", ["c@0"]),
        ('a.send(b); a.post(c, "m")', "c", ["c@0"]),
        ("a.send(b)", "b", []),
        ("a.send(b)", "c", []),
        ("a.send(b); a.fence()", "[b, c]", []),
    ],
)
def test_a_first_send_that_cannot_take_the_fence_is_named(build, between, to, warned):
    table = build(f"""
        b, c = node.client("b"), node.client("c", fifo=1)
        a.fence()
        {between}
        a.send({to})
    """)
    texts = [text.split(", as")[0] for text in remarks_of(table).warnings]
    assert texts == [f"proto.py:6: the fence is left off this send to {it}" for it in warned]
