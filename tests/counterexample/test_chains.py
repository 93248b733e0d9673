"""Each kind of mistake, and the chain that explains it."""

import re

import pytest

from support.litmus import FOLDER_2
from support.models import anton
from support.tables import op, read, send, table, wait
from tallyproof.check import check
from tallyproof.counterexample import confirm
from tallyproof.load import load
from tallyproof.table.events import Event, Run


def outline(result):
    """Each link as "client step.op remark", with ! before one that is late."""
    remarks = ((it, it.text.partition(": ")[2]) for it in result.chain)
    return [
        f"{'!' * (it.role == 'late')}{it.client} {it.step}.{it.op} {remark}".strip()
        for it, remark in remarks
    ]


def write(buffer, **keys):
    return op("write", buffer=buffer, **keys)


def with_start(steps, **start):
    return {"steps": [steps], "start": start}


@pytest.mark.parametrize("timer", ["w", "t"])
def test_a_wait_after_the_read_is_named_and_an_unrelated_one_before_it_is_not(timer):
    clients = {"w": [send("r", "data", "x"), wait("ack")], "t": [wait("ack")]}
    clients[timer].insert(-1, send("r", "time"))
    clients["r"] = [wait("time"), read("x"), wait("data"), send(["w", "t"], "ack")]
    chain = outline(check(table(clients)))
    assert chain[1:] == ["!r 0.2 comes after the read", "r 0.1 step 0 is incomplete"]


def through_an_owner(owner, relays=0):
    """The owner of x lets the reader go, through some who only pass that on."""
    names = [*(f"p{n}" for n in range(relays)), "r"]
    clients = {
        "w": [send("o", "data", "x", packets=3), wait("ack")],
        "o": [send(names[0], "go") if it == "go" else it for it in owner],
        **{name: [wait("go"), send(names[n + 1], "go")] for n, name in enumerate(names[:-1])},
        "r": [wait("go"), read("x", at="o"), send("w", "ack")],
    }
    return table(clients)


def test_a_short_wait_of_a_third_client_is_named():
    assert outline(check(through_an_owner([wait("data", 2), "go", wait("data")]))) == [
        "!w 0.0 still in the network",
        "o 0.0 passes without the late one, after 2 of its 3 packets",
        "o 0.1",
        "r 0.0 passes",
        "r 0.1 step 0 is incomplete",
    ]


def test_a_long_relay_keeps_its_faulty_wait_and_its_end():
    chain = outline(check(through_an_owner([wait("data", 2), "go", wait("data")], relays=40)))
    assert chain[1].startswith("o 0.0 passes without the late one")
    assert chain[2:-1] == [
        "p38 0.1 follows through 39 more waits",
        "p39 0.0 passes",
        "p39 0.1",
        "r 0.0 passes",
    ]


def test_a_third_client_that_signals_before_its_wait():
    result = confirm(through_an_owner(["go", wait("data", 3)]), [Run("o", 1), Run("r", 2)])
    assert outline(result)[1:4] == [
        "!o 0.1 comes after the signal below",
        "o 0.0 is sent before the wait on data",
        "r 0.0 passes",
    ]


def test_a_wait_for_one_of_two_flags():
    writer = [send("r", buffer="x", ordered=True), send("r", "flag", ordered=True), wait("ack")]
    reader = [wait("flag"), read("x"), wait("flag"), send(["v", "w"], "ack")]
    result = confirm(table({"v": writer, "w": writer, "r": reader}), [Run("v", 2), Run("r", 2)])
    assert outline(result)[:3] == [
        "!w 0.0 not yet issued",
        "!w 0.1 follows the late one, and is not yet issued",
        "r 0.0 passes without that signal",
    ]


def test_a_completion_is_no_arrival():
    put = send("r", buffer="x", source="out", done="sent")
    clients = {
        "w": [write("out"), put, wait("sent"), send("r", "go"), wait("ack")],
        "r": [wait("go"), read("x"), send("w", "ack")],
    }
    moves = [Run("w", 1), Event("inject", "w", 0, 1), Event("fetch", "w", 0, 1, "r")]
    assert outline(confirm(table(clients), [*moves, Run("w", 2), Run("r", 2)]))[1:3] == [
        "w 0.1 is counted when it fetches, not when it lands",
        "w 0.2 passes without the late one",
    ]


def test_with_no_wait_to_blame_none_is_named():
    clients = {"w": [send("r", buffer="x")], "t": [send("r", "n")], "r": [wait("n"), read("x")]}
    assert outline(confirm(table(clients), [Run("t", 1), Run("r", 2)])) == [
        "!w 0.0 not yet issued",
        "r 0.1 step 0 is incomplete, and no wait puts the read after the late one",
    ]


def test_an_overwrite_names_the_wait_that_let_the_writer_through():
    clients = {
        "w": with_start([wait("credit"), wait("time"), send("r", "data", "x")], credit=2),
        "t": [send("w", "time")],
        "r": [wait("data"), read("x"), send("w", "credit")],
    }
    assert outline(confirm(table(clients), [Run("t", 2), Run("w", 6), Run("r", 2)])) == [
        "!r 0.2 follows the read, and is not yet issued",
        "w 1.0 passes without that signal; the counter starts at 2",
        "w 1.2 lands first",
        "r 0.1 comes too late for step 0",
    ]


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (read("x", lag=3), "a reads"),
        (op("clear", buffer="x", lag=3), "a clears"),
        (send("a", source="x", lag=3), "a's send fetches"),
    ],
)
def test_a_lag_before_step_0_expects_the_initial_contents(use, words):
    result = confirm(table({"a": [write("x"), use]}), [Run("a", 2)])
    assert result.message.startswith(
        f"{words} x at a in step 0 with a lag of 3, and so expects the initial contents"
    )
    assert result.chain[-1].text.endswith("comes too late for the initial contents")


def test_a_late_fetch_is_called_that():
    clients = {
        "a": with_start([write("out"), wait("ack"), send("b", "n", "in", source="out")], ack=1),
        "b": [wait("n"), read("in"), send("a", "ack")],
    }
    result = check(table(clients))
    assert result.message.startswith("a's send fetches out at a for step 0")
    assert "after it is issued, and this fetch was delayed" in result.message
    assert outline(result) == [
        "!a 1.1 comes after the write that lands first",
        "a 1.0 lands first",
        "a 0.2 its fetch is delayed, and comes too late for step 0",
    ]


def test_a_get_that_fetches_too_soon_is_no_read():
    clients = {"a": [write("out")], "b": [send("b", buffer="in", source="out", from_="a")]}
    result = confirm(table(clients), [Run("b", 1)])
    assert result.message.startswith("b's send fetches out at a for step 0 while")
    assert "from out at a" in result.chain[-1].text


@pytest.mark.parametrize(
    ("clients", "twice"),
    [
        ({"a": [write("x"), read("x")] * 2}, True),
        (
            {
                "a": [send("b", "n", "x"), wait("ack")] * 2,
                "b": [wait("n"), read("x"), send("a", "ack")] * 2,
            },
            True,
        ),
        ({"a": [read("x"), write("x")]}, False),
        ({"a": [write("x"), read("x"), op("clear", buffer="x", lag=1)]}, False),
        (
            {
                "a": [send("b", "n", "x"), send("b", "n", "x"), wait("ack")],
                "b": [wait("n"), read("x"), wait("n"), read("x"), send("a", "ack")],
            },
            False,
        ),
    ],
)
def test_a_buffer_that_is_used_twice_in_a_step(clients, twice):
    result = check(table(clients))
    assert result.kind == "premature-read"
    advice = re.search("x is used twice in a step.* reused in a model.*`version`", result.message)
    assert bool(advice) == twice


def test_a_reset_before_its_wait_and_after_a_short_one():
    sender = [send("r", "n", packets=2), wait("ack")]
    early = [op("reset", counter="n"), wait("n", 2), send("s", "ack")]
    short = [wait("n"), op("reset", counter="n"), send("s", "ack")]
    for reader, link in (early, "!r 0.1 comes after the reset"), (short, "r 0.0 leaves 1 count"):
        result = confirm(table({"s": sender, "r": reader}), [Run("s", 1), Run("r", 2)])
        assert link in outline(result)


def test_a_full_fifo_is_not_blamed_for_a_deadlock_of_waits():
    clients = {
        "a": [op("post", to="b", buffer="m"), wait("n"), send("b", "n")],
        "b": {"steps": [[wait("n"), op("drain"), send("a", "n")]], "fifo": 1},
    }
    moves = [
        Event("choose", "a", 0, 0),
        Event("inject", "a", 0, 0),
        Event("enqueue", "a", 0, 0, "b"),
    ]
    result = confirm(table(clients, backpressure="pair"), moves)
    assert "FIFO" not in result.message
    assert [(link.client, link.role) for link in result.chain] == [("a", "stuck"), ("b", "stuck")]


def test_a_packet_that_is_merely_not_enough_is_not_said_never_to_land():
    clients = {"a": [send("b", "n"), wait("n")], "b": [wait("n", 2), send("a", "n")]}
    result = confirm(table(clients), [Event("inject", "a", 0, 0)])
    assert {link.role for link in result.chain} == {"stuck"}


@pytest.mark.parametrize(
    ("fault", "counter", "remark"),
    [
        ("short-count", "force", "passes without the late one, after"),
        ("early-forces", "force", "is sent before the read"),
        ("late-clear", "position", "is sent before the clear"),
        ("shared-fft-counter", "fft_x", "is counted in its place"),
        ("unordered-flag", "migrated", "overtakes the late one"),
        ("no-polling", "force", "it does not poll here"),
    ],
)
def test_each_fault_of_anton_has_one_wait_and_its_cause(fault, counter, remark):
    texts = [link.text for link in check(anton("small", fault=fault)).chain]
    assert re.findall(r"waits for \d+ on (\w+)", " ".join(texts)) == [counter]
    assert any(remark in text for text in texts)


def explained(name):
    return check(load(FOLDER_2 / f"{name}.json"), "static", certify=False)


@pytest.mark.parametrize(
    ("name", "links"),
    [
        (
            "barrier-stored-equal",
            [
                "a 0.0 would let the await pass, but is overwritten",
                "a 1.0 is the last store to land",
                "b 0.1 it holds 2, and 1 is awaited",
            ],
        ),
        (
            "sentinel-never-armed",
            ["a 0.0 is seen in its place", "b 3.1 passes without the late one"],
        ),
        ("stage-twice-no-ack", ["a 0.1 is counted in its place"]),
        ("halves-overlap", ["b 0.0 lands first, as no wait puts it after the older write"]),
        ("signal-step-no-forces", ["b 0.0 is sent before the read", "a 0.1 passes"]),
        (
            "fence-is-one-way",
            ["a 0.1 overtakes the late one, whose fence holds back no later packet"],
        ),
    ],
)
def test_flags_and_fences_are_explained(name, links):
    assert set(links) <= set(outline(explained(name)))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("phase-bit-missed", "more than its limit of 1"),
        ("barrier-stored-unordered", "in step 1, a awaits seq >= 2 for ever"),
        ("ring-buffer-too-small", "reads q[0:8] at b for step 0, version 0, but a has already"),
    ],
)
def test_the_message_gives_limits_values_ranges_and_versions(name, words):
    assert words in explained(name).message


@pytest.mark.parametrize(
    ("after", "waits", "stuck"),
    [(op("quiet"), wait("never"), "a"), (send("b", "n", fence=True), wait("n"), "b")],
)
def test_a_full_fifo_is_blamed_for_what_stays_behind_its_message(after, waits, stuck):
    clients = {
        "a": [op("post", to="b", buffer="m", max=2), after, wait("never")],
        "b": {"steps": [[waits, op("drain")]], "fifo": 1},
    }
    moves = [Event(action, "a", 0, 0, count=2) for action in ("choose", "inject")]
    moves += [Event("inject", "a", 0, 1)] * (stuck == "b")
    result = confirm(table(clients, format=2, backpressure="pair"), moves)
    assert result.message.startswith("the FIFO of b (depth 1) fills up")
    assert [(it.client, it.role) for it in result.chain] == [(stuck, "stuck"), ("a", "late")]
