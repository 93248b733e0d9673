"""`mutate --merge buffers` asks whether two buffers can share memory."""

import random
from functools import partial

import pytest

from support.tables import op, read, send, table, wait
from tallyproof.changes.bench import judge
from tallyproof.changes.fix.edits import suffixed
from tallyproof.changes.mutate import mutate
from tallyproof.changes.sharing import NotShared, shared
from tallyproof.changes.shrink import shrink
from tallyproof.changes.turns import in_turn
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.table.rules import check_rules


def merging(clients, **keys):
    outcome = mutate(table(clients, **keys), ["buffers"], certify=False)
    assert outcome.verdict == "proved"
    (finding,) = (it for it in outcome.findings if it.sort == "buffers")
    return finding


def operations(text):
    """Such as "Wx Ax Rx Cx" for a write, an addition, a read and a clear of x."""
    kinds = {"W": "write", "A": "write", "R": "read", "C": "clear"}
    adds = {"A": {"accumulate": True}}
    return [op(kinds[kind], buffer=name, **adds.get(kind, {})) for kind, name in text.split()]


@pytest.mark.parametrize(
    ("text", "conclusion"),
    [
        ("Wx Rx Wy Ry", "can-go"),
        ("Wx Wy Rx Ry", "needed"),
        ("Wx Rx Wy Ry Rx", "needed"),
        ("Ax Rx Cx Ay Ry Cy", "can-go"),  # the one's zeros do for the other
        ("Ax Rx Cx Wy Ry", "needed"),  # y spoils the zeros of the next step
        ("Ax Rx Wy Ry Cx", "can-go"),
        ("Ax Ay Rx Ry Cx Cy", "needed"),
        ("Ax Rx Wy Ry", "needed"),  # x sums over all steps
    ],
)
def test_each_read_keeps_its_data(text, conclusion):
    assert merging({"a": operations(text)}).conclusion == conclusion


def test_the_chain_shows_the_write_that_comes_between():
    result = merging({"a": operations("Wx Wy Rx Ry")}).result
    assert result.kind == "overwrite" and "would get the data of y" in result.message
    assert [(link.op, link.role) for link in result.chain] == [
        (0, "cause"),
        (1, "cause"),
        (2, "violation"),
    ]


def test_a_read_of_an_earlier_step_keeps_its_buffer_live():
    late = read("x", lag=1)
    assert merging({"a": [late, *operations("Wy Ry Wx")]}).conclusion == "can-go"
    assert merging({"a": [late, *operations("Wx Wy Ry")]}).conclusion == "needed"


@pytest.mark.parametrize("keys", [lambda k: {"range": [k, k + 8]}, lambda k: {"slot": k}])
@pytest.mark.parametrize(("at", "conclusion"), [(0, "needed"), (8, "can-go")])
def test_a_part_stays_live_while_another_is_written(keys, at, conclusion):
    def write(name, first, version):
        return op("write", buffer=name, bytes=8, version=version, **keys(first))

    ops = [write("x", 0, 0), write("y", at, 0), read("y"), write("x", 8, 1), read("x", version=1)]
    assert merging({"a": ops}, format=2).conclusion == conclusion


def rewritten(second, **keys):
    """y is used between two writes of x, of which the second has so many bytes."""
    first, other = (op("write", buffer=name, bytes=16, **keys) for name in "xy")
    again = op("write", buffer="x", bytes=second, version=1, **keys)
    return {"a": [first, other, read("y", **keys), again, read("x", version=1, **keys)]}


@pytest.mark.parametrize(("second", "conclusion"), [(8, "needed"), (16, "can-go")])
def test_a_short_write_leaves_the_rest_of_its_range_live(second, conclusion):
    assert merging(rewritten(second, range=[0, 16]), format=2).conclusion == conclusion


@pytest.mark.parametrize("keys", [{}, {"range": [0, 16]}])
@pytest.mark.parametrize("second", [8, 16])
def test_what_a_short_write_leaves_is_neither_shared_nor_left_in_another_copy(second, keys):
    original, whole = table(rewritten(second, **keys), format=2), second == 16
    found = mutate(original, ["buffers"], certify=False).findings
    assert any(it.conclusion == "can-go" for it in found) == whole
    assert (shrink(original)[0].after.cost.buffers == 1) == whole
    copies = partial(in_turn, original, "buffers", partial(suffixed, {"x"}), 2)
    assert (judge(original, copies, None, fully=False).verdict == "proved") == whole


def test_fewer_copies_do_not_fill_the_zeros_that_a_read_gets():
    steps = [
        [op("write", buffer=name, range=[0, end]), read(name, range=[0, 16])]
        for name, end in (("x.0", 8), ("x.1", 16))
    ]
    assert shrink(table({"a": {"steps": steps}}, format=2))[0].after.cost.buffers == 2


@pytest.mark.parametrize(
    ("reads", "conclusion"),
    [([], "unknown"), ([[0, 4]], "unknown"), ([[4, 8], [0, 4]], "can-go"), ([[0, 8]], "can-go")],
)
def test_a_collectives_result_lasts_until_it_is_read(reads, conclusion):
    ops = [op("write", buffer="x", range=[0, 8]), *(read("x", range=it) for it in reads)]
    member = {"name": "sum", "steps": [0], "input": "x", "output": "x"}
    client = {"steps": [ops + operations("Wy Ry")], "collectives": [member]}
    assert merging({"a": client}, format=2).conclusion == conclusion


@pytest.mark.parametrize(("order", "conclusion"), [(1, "can-go"), (-1, "needed")])
def test_a_race_for_the_shared_memory_is_found(order, conclusion):
    clients = {
        "a": [send("b", "n", "x"), wait("free"), send("b", "m", "y"), wait("back")],
        "b": [wait("n"), *[read("x"), send("a", "free")][::order], wait("m"), read("y")],
    }
    clients["b"].append(send("a", "back"))
    for names in "ab", "ba":
        assert merging({name: clients[name] for name in names}).conclusion == conclusion


def test_writers_with_slots_of_their_own_keep_them():
    """c's multicast has to follow b's use of y, and d's write has to keep the same version."""
    take = [wait("n", 2), read("x")]
    clients = {
        "a": [wait("n"), read("x"), send("b", "done")],
        "b": [*operations("Wy Ry"), send(["c", "d"], "go"), *take, wait("done", 2)],
        "c": [wait("go"), send(["a", "b", "e"], "n", "x")],
        "d": [wait("go"), send("e", "n", "x"), send("b", "n", "x")],
        "e": [*take, send("b", "done")],
    }
    assert merging(clients).conclusion == "can-go"


def test_constants_are_not_offered():
    client = {"constants": ["x"], "steps": [operations("Rx Wy Ry")]}
    assert mutate(table({"a": client}, format=2), ["buffers"], certify=False).findings == []


def test_a_round_that_does_not_repeat_is_not_decided():
    clients = {"a": [send("b", "n"), wait("m")], "b": [wait("n", 2), send("a", "m", packets=2)]}
    clients = {"a": {"steps": [clients["a"]], "start": {"m": 1}}, "b": clients["b"]}
    clients["b"] += operations("Wx Rx Wy Ry")
    assert merging(clients).conclusion == "unknown"


def values_read(ops, memory_of):
    """What each read finds in four steps, by running them."""
    memory, found = {}, []
    for stamp, it in enumerate(ops * 4):
        cells = [(memory_of(it["buffer"]), byte) for byte in range(*it["range"])]
        if it["op"] == "read":
            found.append([memory.get(cell, ()) for cell in cells])
        for cell in cells if it["op"] != "read" else ():
            kept = memory.get(cell, ()) if it.get("accumulate") else ()
            memory[cell] = (*kept, stamp) if it["op"] == "write" else ()
    return found


def random_program(rng):
    uses = [[f"{rng.choice('WWA')}{name}"] for name in "xy"]
    for own, name in zip(uses, "xy", strict=True):
        own += [rng.choice("WARRRC") + name for _ in range(rng.randint(1, 3))]
    turns = sorted((rng.random() + k / 2, k) for k, own in enumerate(uses) for _ in own)
    ops = operations(" ".join(uses[k].pop(0) for _, k in turns))
    ranges = [[0, 2], [0, 2], [0, 1], [1, 2]]
    return [it | {"range": rng.choice(ranges), "version": k} for k, it in enumerate(ops)]


def compare_with_running(seed):
    ops = random_program(random.Random(seed))
    try:
        check_rules(original := table({"a": ops}, format=2))
    except InputError:  # a read of a part that is not written
        return None
    try:
        verdict = check(shared(original, {"x", "y"}), certify=False).verdict
    except NotShared as refusal:
        verdict = refusal.result.verdict
    same = values_read(ops, str) == values_read(ops, len)
    assert verdict == ("proved" if same else "violated"), ops
    return verdict


def test_random_programs_share_just_when_running_them_gives_the_same_reads():
    verdicts = [compare_with_running(seed) for seed in range(100)]
    assert verdicts.count("proved") > 20 and verdicts.count("violated") > 20
