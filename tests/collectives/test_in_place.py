"""The library's all-reduces in place, and collectives that a model declares by a block."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from support.dataflows import delivers
from support.models import write_model
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.numbering import with_versions
from tallyproof.prover.contributions.arrivals import unordered_sums
from tallyproof.resources import bundled
from tallyproof.table import Send
from tallyproof.table.codec import parse_table, table_json
from tallyproof.table.edit import edit_steps

ALGORITHMS = ["ring", "halving", "pipeline"]


def allreduce(algorithm, torus, **more):
    settings = [f"{k}={v}" for k, v in ({"algorithm": algorithm, "torus": torus} | more).items()]
    return load(bundled("models") / "collectives/allreduce.toml", settings)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("torus", ["1", "2", "3", "2x2", "7", "16"])
def test_each_is_proved_and_gives_all_ranks_the_same_bits(algorithm, torus):
    if algorithm == "halving" and torus in "37":
        with pytest.raises(InputError, match="power of two"):
            allreduce(algorithm, torus)
        return
    table = allreduce(algorithm, torus, items=19)
    result = check(parse_table(b"".join(table_json(table))), "static", certify=False)
    assert (result.verdict, result.warnings) == ("proved", ())
    assert delivers(table) and unordered_sums(table) == []


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("fault", "kinds", "words"),
    [
        ("wrong-chunk", "wrong-result", "do not belong there"),
        ("no-add", "wrong-result", "are overwritten at collectives.py"),
        ("added-twice", "wrong-result", "twice; the two meet at collectives.py"),
        ("not-ready", "premature-read overwrite stale-write", ""),
        ("early-return", "overwrite", "fetch was delayed"),
    ],
)
def test_broken_variants(algorithm, fault, kinds, words):
    result = check(allreduce(algorithm, 8, fault=fault), certify=False)
    if (algorithm, fault) == ("halving", "wrong-chunk"):  # the other half is on its way
        kinds, words = "premature-read overwrite", ""
    assert result.kind in kinds.split() and words in result.message
    assert result.chain[-1].caller.startswith("allreduce.py:")


def test_too_few_items_for_the_chunks():
    with pytest.raises(InputError, match=r"allreduce.py:\d+.*3 items of 'x' do not make 4 chunks"):
        allreduce("ring", 4, items=3)


def slipped(table, rng):
    """One send of one rank is changed, and the versions are numbered anew."""
    victim, size = rng.choice(list(table.clients)), 4 * table.parameters["items"]

    def edit(client, step):
        sends = [n for n, op in enumerate(step) if isinstance(op, Send) and op.buffer]
        if client != victim:
            return step
        send = step[at := rng.choice(sends)]
        first = rng.randrange(0, size - send.bytes + 1, 4)
        moved, silent = (first, first + send.bytes), replace(send, counter=None, done=None)
        slips = [
            [replace(send, range=moved)],
            [replace(send, source_range=moved)],
            [replace(send, range=moved, source_range=moved)],
            [replace(send, accumulate=not send.accumulate)],
            [silent, replace(send, fence=True)],
            [replace(send, buffer="elsewhere")],
        ]
        return [*step[:at], *rng.choice(slips), *step[at + 1 :]]

    clients = with_versions(edit_steps(table, edit)).clients
    for name, client in clients.items():
        last = [op for op in client.steps[0] if getattr(op, "buffer", None) == "x"][-1]
        member = replace(client.collectives[0], output_version=last.version)
        clients[name] = replace(client, collectives=(member,))
    return replace(table, clients=clients)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("seeds", [range(25), pytest.param(range(25, 250), marks=pytest.mark.slow)])
def test_single_changes_agree_with_a_run_on_numbers(algorithm, seeds):
    table, seen = allreduce(algorithm, 4, items=4, chunks=2), Counter()
    for seed in seeds:
        changed = slipped(table, random.Random(seed))
        result = check(changed, "static", certify=False)
        seen[result.kind or result.verdict] += 1
        if result.kind in (None, "wrong-result"):
            assert result.verdict == ("proved" if delivers(changed) else "violated"), seed
    assert seen["wrong-result"] >= len(seeds) / 5 and seen["proved"], seen


def checked(folder, body, torus=3, **settings):
    toml = f"[parameters]\ntorus = {torus}\nslip = 0"
    return check(load(write_model(folder, body, toml), [f"{k}={v}" for k, v in settings.items()]))


def test_a_ring_with_a_buffer_for_each_stage_is_proved_once_it_states_ranges(tmp_path):
    body = """
        n, rank, right = node.torus.size, node.rank, node.at(1)["a"]
        mine, result = a.array("mine", n, bytes=8), a.array("result", n, bytes=8)
        a.takes_part("sum", input="mine", output="result")
        a.compute("produce", writes=mine)
        partial = []
        for k in range(n - 1):
            a.send(right, f"s{k}", bytes=8, uses=[mine[(rank - k) % n], *partial])
            a.wait(f"s{k}")
            partial = [f"s{k}"]
        a.compute("add", uses=[mine[(rank + 1) % n], *partial], writes={"g0": 8})
        for k in range(n):
            a.write(result[(rank + 1 - k + p.slip) % n], uses=f"g{k}")
            if k < n - 1:
                a.send(right, f"g{k + 1}", bytes=8, uses=f"g{k}")
                a.wait(f"g{k + 1}")
        a.read(result)
    """
    assert checked(tmp_path, body).verdict == "proved"
    assert checked(tmp_path, body, slip=1).message.endswith("they go astray at proto.py:14")


def test_one_array_serves_several_collectives_in_a_step(tmp_path):
    body = """
        from tallyproof.model.collectives import pipeline_all_reduce, ring_all_reduce
        x = a.array("x", 6)
        a.compute("produce", writes=x)
        a.compute("refine", uses=x, adds=x[:2])
        a.compute("scale", uses=ring_all_reduce(a, "first", "x"), writes=x)
        a.compute("reuse", uses=pipeline_all_reduce(a, "second", "x", 2), writes=x[1:])
    """
    assert checked(tmp_path, body).verdict == "proved"


def test_a_block_takes_parts_of_arrays_in_banks_and_an_input_of_the_step_before(tmp_path):
    body = """
        n, bank = node.torus.size, node.step % 2
        x, y = a.array("x", 1), a.array("y", 2 * n)
        with a.collective("c", "all-gather", input=x.latest(), output=y[bank * n : bank * n + n]):
            for peer in node.nodes:
                there = peer["a"]["y"][bank * n + (node.rank + p.slip) % n]
                a.send(there, uses=x.latest(), counter="n")
            a.wait("n")
        a.compute("next", writes=x)
        a.send([it["a"] for it in node.nodes], counter="done")
        a.wait("done")
    """
    assert checked(tmp_path, body).verdict == "proved"
    assert "do not belong there" in checked(tmp_path, body, slip=1).message


def test_clients_that_share_a_memory_take_part_through_it(tmp_path):
    body = """
        memory, root = node.client("memory"), node.nodes[0]
        x, y = memory.array("x", 1), memory.array("y", node.torus.size)
        memory.takes_part("c", kind="gather", input=x, output=None if node.rank else y)
        a.write(x, hook="fill")
        a.send(root["memory"]["y"][node.rank * (1 - p.slip) - p.slip * (node.rank + 1)], uses=x)
        if not node.rank:
            a.wait(memory["y"])
            a.read(y)
            a.send([it["a"] for it in node.nodes], counter="done")
        a.wait("done")
    """
    assert checked(tmp_path, body).verdict == "proved"
    assert checked(tmp_path, body, slip=1).kind == "wrong-result"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('a.collective("c", "reduce", input=x, output=x)', "open it in a `with` statement"),
        ('a.collective("c", "allreduce", input=x)', "no kind of collective 'allreduce'"),
        ('a.collective("c", "reduce", output=x.ago(1))', "of this step"),
        ('a.collective("c", "reduce", input=node.at(1)["a"]["x"])', "has to take part itself"),
        ('a.takes_part("c", input=x[0])', "use `with collective"),
    ],
)
def test_a_misuse_names_its_line(line, cause, tmp_path):
    with pytest.raises(InputError, match=f"proto.py:5.*{cause}"):
        checked(tmp_path, f'x = a.array("x", 2)\na.write(x)\n{line}')
