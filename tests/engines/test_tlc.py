"""The TLC engine: its verdicts, and that no bound or failure passes for a proof."""

import pytest

from support.litmus import FOLDER, LITMUS, LITMUS_2
from support.programs import table_of
from support.random_tables import random_table
from tallyproof.check import check
from tallyproof.counterexample import confirm
from tallyproof.engines import tlc
from tallyproof.errors import ToolError
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.resources import bundled
from tallyproof.table.codec import digest
from tallyproof.tools.tlc import read_modules, run_tlc
from tallyproof.tools.tlc_output import TlcOutcome

# Each run starts a JVM, so only these are quick: a proof, and each kind of violation.
QUICK = {
    "migration",
    "flag-unordered",
    "put-no-completion",
    "add-after-store",
    "ack-then-reset",
    "slow-poller",
    "bystander-runs-on",
    "migration-jam-sending",
    "signal-step",
    "barrier-stored-unordered",
}
HUGE = 2**40


def send(to, **keys):
    return {"op": "send", "to": to, **keys}


def wait(counter, count=1, **keys):
    return {"op": "wait", "counter": counter, "count": count, **keys}


def runs(*ops, **keys):
    return {"steps": [list(ops)], **keys}


def exchange(packets=1, count=1, lag=0, a="a", b="b", data="data", ack="ack"):
    read = {"op": "read", "buffer": data, "lag": lag}
    return {
        a: runs(send(b, buffer=data, counter=data, packets=packets), wait(ack)),
        b: runs(wait(data, count), read, send(a, counter=ack)),
    }


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case.name, marks=[] if case.name in QUICK else pytest.mark.slow)
        for case in LITMUS + LITMUS_2
    ],
)
def test_litmus(case):
    table = load(case.path)
    result = check(table, "tlc")
    assert (result.verdict, result.evidence) == (case.verdict, ("tlc",))
    assert result.digest == digest(table)
    if case.kinds:
        assert result.kind in case.kinds
        assert confirm(table, result.trace).kind == result.kind


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("format", [1, 2])
def test_agrees_with_exhaustive_search_and_the_prover(format, seed):
    table = random_table(seed, format=format)
    search = explore(table, 20_000)
    assert search.kind or search.exhausted
    expected = "violated" if search.kind else "proved"
    assert tlc.check(table).verdict == expected
    assert check(table, "static", certify=False).verdict in (expected, "unknown")


def test_names_stay_text():
    names = {"a": 'x"\n====', "b": "", "data": "EXCEPT (* é \\", "ack": "except (* é \\"}
    result = tlc.check(table_of(exchange(**names)))
    assert (result.verdict, result.stats["states"]) == ("proved", 7)


def test_numbers_past_32_bits_are_never_proved():
    """Cut down to fit, both numbers would be equal, and the credit would seem to suffice."""
    clients = {"a": runs(wait("n", HUGE + 1), send("a", counter="n"), start={"n": HUGE})}
    assert tlc.check(table_of(clients, counter_bits=64)).verdict != "proved"


BYSTANDER = runs(send("sink", counter="n"))
POST = {"op": "post", "to": "b", "buffer": "m", "max": HUGE}
LEAK = runs(wait("credit"), *[{"op": "compute"}] * 9, start={"credit": 2})
SHAPES = {
    "huge count": (exchange(count=HUGE), {}, "deadlock"),
    "huge burst": (exchange(packets=HUGE), {}, "premature-read"),
    "huge lag": (exchange(lag=HUGE), {}, "overwrite"),
    "huge start": ({"a": runs(wait("n"), start={"n": HUGE})}, {}, "counter-overflow"),
    "huge post": ({"a": runs(POST), "b": {"fifo": 1}}, {}, "deadlock"),
    "huge width and depth": ({**exchange(), "c": {"fifo": HUGE}}, {"counter_bits": 99}, "proved"),
    "long burst": (exchange(packets=40, count=40), {}, "proved"),
    "unequal speeds": (
        {
            "a": runs(send("b", counter="n"), wait("ack"), start={"ack": 1}),
            "b": runs(wait("n", 2), send("a", counter="ack", packets=2)),
        },
        {},
        "proved",
    ),
    "credits past the first bounds": (
        {"a": runs(wait("n"), send("a", counter="n"), start={"n": 12})},
        {},
        "proved",
    ),
    "deadlock behind a runaway": ({"a": LEAK, "b": BYSTANDER, "sink": {}}, {}, "deadlock"),
    "overflow past the first bounds": (
        {"a": runs(send("b", counter="n")), "b": runs(wait("n"))},
        {"counter_bits": 6},
        "counter-overflow",
    ),
}


def awaits(flag, value, test="==", **keys):
    return {"op": "await", "flag": flag, "value": value, "test": test, **keys}


def barrier(stride, value):
    def side(other):
        signal = send(other, flag="seq", value=value, ordered=True)
        return runs(signal, awaits("seq", value, ">="), flags={"seq": {"stride": stride}})

    return {"a": side("b"), "b": side("a")}


def scratch(*accesses):
    ops = ({"op": op, "buffer": "x", "version": v, "range": part} for op, v, part in accesses)
    return {"a": runs(*ops)}


FAR_APART = [("write", HUGE, [0, HUGE]), ("write", HUGE + 1, [HUGE, HUGE + 1])]
SHAPES |= {
    name: (clients, {"format": 2}, expected)
    for name, (clients, expected) in {
        "huge version and range": (scratch(*FAR_APART, ("read", HUGE, [1, HUGE])), "proved"),
        "one byte more": (scratch(*FAR_APART, ("read", HUGE, [1, HUGE + 1])), "overwrite"),
        "huge value": (barrier(HUGE, HUGE), "unknown"),
        "a value that the stride steps over": (
            {
                "a": runs({"op": "store", "flag": "f", "value": 2, "at": "b"}),
                "b": runs(awaits("f", 1001), flags={"f": {"stride": 2}}),
            },
            "deadlock",
        ),
    }.items()
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes(shape):
    clients, keys, expected = SHAPES[shape]
    result = tlc.check(table_of(clients, **keys))
    assert (result.kind or result.verdict) == expected


@pytest.mark.slow
def test_values_that_outgrow_32_bits_are_unknown():
    store = {"op": "store", "flag": "f", "value": 0}
    clients = {"a": runs(wait("n"), store, start={"n": 20}, flags={"f": {"stride": 2**28}})}
    result = tlc.check(table_of(clients, format=2))
    assert (result.verdict, "too large" in result.message) == ("unknown", True)


def test_a_bound_is_neither_a_proof_nor_a_deadlock():
    result = tlc.check(table_of({"a": BYSTANDER, "sink": {}}))
    assert (result.verdict, result.evidence) == ("unknown", ())
    assert "packets" in result.message
    assert result.bound["packets"] == 128


def test_timeout_is_unknown():
    result = tlc.check(load(FOLDER / "gather.json"), timeout=0.01)
    assert (result.verdict, result.evidence) == ("unknown", ())


def test_a_table_too_large_is_refused_without_a_run(monkeypatch):
    monkeypatch.setattr(tlc, "MAX_OPERATIONS", 4)
    monkeypatch.delattr(tlc, "run_tlc")
    result = tlc.check(table_of(exchange()))
    assert (result.verdict, result.bound) == ("unknown", {"operations": 4})


def test_a_violation_that_does_not_replay_is_unknown(monkeypatch):
    outcome = TlcOutcome(status="invariant", violated="NoOverwrite", trace=({},))
    monkeypatch.setattr(tlc, "run_tlc", lambda *_, **__: outcome)
    assert tlc.check(table_of(exchange())).verdict == "unknown"


def test_a_failure_of_tlc_is_an_error(monkeypatch):
    outcome = TlcOutcome(status="error", message="TLC exited with 1")
    monkeypatch.setattr(tlc, "run_tlc", lambda *_, **__: outcome)
    with pytest.raises(ToolError, match="exited with 1"):
        tlc.check(table_of(exchange()))


@pytest.mark.slow
@pytest.mark.parametrize(("needed", "violated"), [(2, None), (1, "NoPrematureRead")])
def test_the_example_for_the_stock_tools(needed, violated):
    folder = bundled("specs") / "machine"
    config = (folder / "Example.cfg").read_text().replace("Needed = 2", f"Needed = {needed}")
    outcome = run_tlc(read_modules(folder), "Example", config)
    assert (outcome.status, outcome.violated) == ("invariant" if violated else "passed", violated)
