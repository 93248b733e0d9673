"""What a table leaves unsaid makes a result unknown, and the message says what to state."""

import pytest

from support.in_process import tallyproof
from support.models import write_model
from support.tables import op, read, table
from tallyproof.check import check, check_with_certificate
from tallyproof.load import load
from tallyproof.verified import recheck

RING = """
    n, right = node.torus.size, node.at(1)["a"]
    a.takes_part("sum", input="mine", output="result")
    a.compute("produce", writes={"mine": n * p.chunk})
    partial = []
    for k in range(n - 1):
        a.send(right, f"s{k}", bytes=p.chunk, uses=["mine", *partial][: 1 + (k != p.drop)])
        a.wait(f"s{k}")
        partial = [f"s{k}"]
    a.write("g0", bytes=p.chunk, uses=["mine", *partial])
    for k in range(n - 1):
        a.send(right, f"g{k + 1}", bytes=p.chunk, uses=f"g{k}")
        a.wait(f"g{k + 1}")
    a.compute("join", uses=[f"g{k}" for k in range(p.joined)], writes={"result": n * p.chunk})
"""


def ring_model(folder):
    return write_model(folder, RING, "[parameters]\ntorus = 3\nchunk = 8\ndrop = -1\njoined = 3")


@pytest.mark.parametrize(
    ("settings", "verdict", "words"),
    [
        ([], "unknown", "carries 8 of the 24 bytes of mine, and does not say which; state the"),
        (["torus=2", "joined=2"], "unknown", "proto.py:8"),
        (["chunk=0"], "unknown", "unless it travels in parts; state every size"),
        (["joined=1"], "unknown", "8 of the 24 bytes"),  # each arrives once, but not all of it
        (["joined=1", "drop=1"], "violated", "never reaches"),
    ],
)
def test_a_ring_that_does_not_say_which_chunk_it_sends(settings, verdict, words, tmp_path):
    result = check(load(ring_model(tmp_path), settings), certify=False)
    assert result.verdict == verdict and words in result.message


def test_no_command_takes_an_unfollowed_result_for_proved(tmp_path, capfd, monkeypatch):
    model = ring_model(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("tallyproof.check.wrong_result", lambda *_: None)
        certificate = check_with_certificate(load(model), certify=False)[1]
    (tmp_path / "cert").write_bytes(certificate)
    assert recheck(load(model), certificate).status == "refused"
    assert tallyproof(capfd, "recheck", model, tmp_path / "cert")[0] == 3
    assert tallyproof(capfd, "generate", model, "--out", tmp_path / "out")[0] == 3
    assert check_with_certificate(load(model), certify=False)[1] is None


def put(buffer, *inputs, size=8, owner="c", **keys):
    """Reads of `inputs`, each "owner.buffer" or with its keys, and a write that is made of them."""
    named = [(it, {}) if isinstance(it, str) else it for it in inputs]
    reads = [read(name[2:], at=name[0], **more) for name, more in named]
    names = [name[2:] for name, _ in named]
    return [*reads, op("write", buffer=buffer, at=owner, bytes=size, inputs=names, **keys)]


def stage(inputs, outputs):
    reads = [read(name[2:], at=name[0]) for name in inputs]
    compute = op("compute", hook="h", inputs=[it[2:] for it in inputs], outputs=list(outputs))
    return [*reads, compute, *(op("write", buffer=b, at="c", bytes=n) for b, n in outputs.items())]


FILL = [*put("x", owner="a"), *put("x", owner="b")]
SUM = put("y", "a.x", "b.x")


def summed(*steps, at=(0,), form=1, member=None, **output):
    """One program works on three memories: `y` at c should be the sum of `x` at a and at b."""
    shared = {"name": "s", "steps": list(at), **(member or {})}
    giver = {"collectives": [shared | {"input": "x"}]}
    taker = {"collectives": [shared | {"output": "y"} | output]}
    clients = {"a": giver, "b": giver, "c": taker, "p": {"steps": list(steps)}}
    return check(table(clients, format=form), certify=False)


PAIR = [*put("z", "a.x"), *put("z", "b.x")]
LAG = {"lag": 1}
CASES = {
    "right": ([FILL + SUM], "proved", "safe"),
    "doubled": ([FILL + put("y", "a.x", "b.x", "b.x")], "violated", "of b reaches y at c twice"),
    "all doubled": (
        [FILL + PAIR + PAIR + put("y", "c.z")],
        "violated",
        "twice (and so with 1 more)",
    ),
    "padded on its way": ([FILL + put("z", "a.x", size=32) + put("y", "c.z", "b.x")], "proved", ""),
    "summarised by a hook": ([FILL + stage(["a.x", "b.x"], {"y": 4})], "proved", "safe"),
    "cut by a copy": ([FILL + put("y", "a.x", "b.x", size=4)], "unknown", "4 of the 8 bytes"),
    "packed in halves": (
        [FILL + stage(["a.x"], {"u": 4, "v": 4}) + put("y", "c.u", "c.v", "b.x")],
        "unknown",
        "4 of the 8 bytes of x",
    ),
    "slots picked one by one": (
        [FILL + PAIR + put("u", "c.z") + put("v", "c.z") + put("y", "c.u", "c.v")],
        "unknown",
        "8 of the 16 bytes of z",
    ),
    "one stage for two things": (
        [FILL + stage(["a.x", "b.x"], {"u": 8, "v": 8}) + put("y", "c.u", "c.v")],
        "unknown",
        "state a stage for each",
    ),
    "kept by the kernel": (
        [[*FILL, read("x", at="a"), *put("z", hook="h"), *put("y", "c.z", "b.x")]],
        "unknown",
        "hook with no `inputs`",
    ),
    "never seen by the kernel": (
        [FILL + put("z", hook="h") + put("y", "c.z", "b.x")],
        "violated",
        "of a never reaches",
    ),
    "named but not read": (
        [[*FILL, op("write", buffer="y", at="c", inputs=["x"])]],
        "unknown",
        "state a read of it",
    ),
    "declared a step early": (
        [FILL, put("y", ("a.x", LAG), ("b.x", LAG))],
        "unknown",
        "still written in step 1",
    ),
    "a step late": (
        [put("y", ("a.x", LAG), ("b.x", LAG)) + FILL],
        "violated",
        "never reaches",
    ),
    "an input made from the other": (
        [put("x", owner="a") + put("x", "a.x", owner="b") + SUM],
        "unknown",
        "made from others' contributions",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_sum_of_two(name):
    steps, verdict, words = CASES[name]
    result = summed(*steps)
    assert result.verdict == verdict and words in result.message


def test_a_collective_may_take_several_steps():
    assert summed(FILL, put("y", ("a.x", LAG), ("b.x", LAG)), at=[1]).verdict == "proved"
    first, second = put("y", "a.x", slot=0), put("y", ("b.x", LAG), slot=8)
    assert summed(FILL + first, second, at=[1]).verdict == "proved"
    again = put("y", ("b.x", LAG), slot=0)
    assert "of a never reaches" in summed(FILL + first, again, at=[1]).message


def test_an_input_that_is_summed_into_may_be_made_from_the_last_result():
    own = put("x", ("a.y", LAG), owner="a", accumulate=True)
    steps = [*own, *put("x", owner="b"), *put("x", "b.x", owner="a", accumulate=True)]
    steps += [*put("y", "a.x", owner="a"), op("clear", buffer="x", at="a")]
    member = {"name": "s", "steps": [0], "input": "x"}
    clients = {"a": {"collectives": [member | {"output": "y"}]}, "b": {"collectives": [member]}}
    assert check(table(clients | {"p": steps}), certify=False).verdict == "proved"


def test_posts_may_share_a_contribution_out():
    post = op("post", to="c", buffer="y", inputs=["x"], bytes=8, ordered=True)
    member, flag = {"name": "s", "steps": [0]}, op("send", to="c", counter="n", ordered=True)
    giver = [op("write", buffer="x", bytes=8), read("x"), post, post, flag, op("wait", counter="k")]
    taker = [op("wait", counter="n"), op("drain"), read("y"), op("send", to="a", counter="k")]
    clients = {
        "a": {"steps": [giver], "collectives": [member | {"input": "x"}]},
        "c": {"steps": [taker], "fifo": 4, "collectives": [member | {"output": "y"}]},
    }
    result = check(table(clients), certify=False)
    assert result.verdict == "unknown" and "as the data decides" in result.message


def test_parts_for_others_are_followed_only_if_a_send_says_whose_they_are(tmp_path):
    body = """
        a.write("x", bytes=12)
        for k in range(2):
            goal = [node.at(2 - k)["a"]] if p.stated else None
            a.send(node.at(1)["a"], f"s{k}", bytes=4, uses=["x", "s0"][: k + 1], only_for=goal)
            a.wait(f"s{k}")
        a.compute("add", uses=["x", "s1"], writes={"y": 4})
        a.takes_part("c", input="x", output="y", personalised=True)
        from tallyproof.model import collectives
        for bank in collectives.banks(node, 2):
            collectives.barrier(a, "barrier" + bank)
    """
    model = write_model(tmp_path, body, "[parameters]\ntorus = 3\nstated = false")
    assert "state `only_for`" in check(load(model), certify=False).message
    assert check(load(model, ["stated=true"]), certify=False).verdict == "proved"


REDUCE = {"form": 2, "member": {"kind": "reduce"}}
USE = [read("y", at="c", version=9)]
ADD = {"accumulate": True, "version": 1}
BY_RANGE = {
    "right": (SUM + USE, "proved", "safe"),
    "not read": (SUM, "unknown", "state a read of the result"),
    "half read": ([*SUM, read("y", at="c", range=[0, 4])], "unknown", "state a read of the result"),
    "slots of the generator's": (
        PAIR + put("y", "c.z") + USE,
        "unknown",
        "state the read's `range`",
    ),
    "longer than its result": (
        put("z", "a.x", range=[0, 8]) + put("z", "b.x", range=[8, 16]) + put("y", "c.z") + USE,
        "unknown",
        "makes 8 bytes from 16 of z",
    ),
    "no size": (put("y", "a.x", "b.x", size=0) + USE, "unknown", "state its `output_range`"),
    "added to zeros": (put("y") + put("y", "a.x", "b.x", **ADD) + USE, "proved", "safe"),
    "added to too few zeros": (
        put("y", size=4) + put("y", "a.x", "b.x", **ADD) + USE,
        "unknown",
        "bytes [4, 8) of y at c cannot be followed",
    ),
    "added to a hook's data": (
        put("y", hook="h") + put("y", "a.x", "b.x", **ADD) + USE,
        "unknown",
        "for zeros no hook",
    ),
    "one stage for two things": (
        stage(["a.x", "b.x"], {"u": 8, "v": 8}) + put("y", "c.u", "c.v") + USE,
        "unknown",
        "state a stage for each",
    ),
    "hidden, and lacking anyway": (
        put("z", "a.x", size=16) + put("y", "c.z") + USE,
        "violated",
        "lack bytes [0, 8) of the contribution of b",
    ),
    "an input that is written again": (
        put("x", owner="a", version=1) + put("y", ("a.x", {"version": 1}), "b.x") + USE,
        "unknown",
        "state its `input_version`",
    ),
    "a result that is written again": (
        SUM + put("y", hook="h", version=1) + USE,
        "unknown",
        "cannot be followed",
    ),
}


@pytest.mark.parametrize("name", BY_RANGE)
def test_a_sum_of_two_by_range(name):
    ops, verdict, words = BY_RANGE[name]
    result = summed(FILL + ops, **REDUCE)
    assert result.verdict == verdict and words in result.message


def test_a_stated_version_picks_the_result():
    ops = [*FILL, *SUM, read("y", at="c"), *put("y", "a.x", version=1), *USE]
    assert summed(ops, **REDUCE, output_version=0).verdict == "proved"
    assert summed(ops, **REDUCE, output_version=1).verdict == "violated"


EXCHANGES = """
    peer, x, t = node.at(1)["a"], a.array("x", 2), a.array("t", 2)
    with node.every(2):
        a.compute("make", writes=x)
    with node.every(2, phase=1), {block}:
        for k in range({exchanges}):
            a.send(peer["t"], source=x.latest(), done="sent", counter=f"full{{k}}")
            a.wait(f"full{{k}}")
            a.wait("sent", 1)
            a.compute("add", uses=[x.latest(), t], writes=x)
            a.send(peer, counter=f"free{{k}}")
            a.wait(f"free{{k}}")
        a.read(x)
        {declaration}
"""


@pytest.mark.parametrize(("exchanges", "stated"), [(1, "proved"), (2, "violated")])
@pytest.mark.parametrize("kind", ["all-reduce", None])
def test_a_partial_sum_is_not_taken_for_the_input(exchanges, stated, kind, tmp_path):
    def checked(block, declaration=""):
        body = EXCHANGES.format(exchanges=exchanges, block=block, declaration=declaration)
        return check(load(write_model(tmp_path, body), ["torus=2"]), certify=False)

    result = checked("node.every(1)", f"a.takes_part('s', input=x, output=x, kind={kind!r})")
    assert result.verdict == "unknown" and "may begin earlier; state its" in result.message
    assert checked("a.collective('s', 'all-reduce', input=x.latest(), output=x)").verdict == stated


@pytest.mark.parametrize("additions", [1, 2])
def test_an_addition_does_not_vanish_into_the_input_of_a_middle_member(additions):
    x = {"buffer": "x", "range": [0, 8]}
    member = {"name": "s", "steps": [1], "kind": "reduce", "input": "x"}
    fetch = op("read", lag=1, at="leaf", **x)
    adds = [
        op("write", at="mid", accumulate=True, inputs=["x"], version=k, **x)
        for k in range(additions)
    ]
    onward = [op("read", at="mid", version=1, **x), op("write", buffer="y", inputs=["x"], bytes=8)]
    steps = [
        [op("write", at=at, **x) for at in ("leaf", "mid")],
        [fetch, *adds, *onward, read("y")],
    ]
    clients = {
        "root": {"steps": steps, "collectives": [member | {"input": None, "output": "y"}]},
        "leaf": {"collectives": [member]},
        "mid": {"collectives": [member]},
    }
    result = check(table(clients, format=2), certify=False)
    assert result.verdict == "unknown" and "x at mid is made from that of leaf" in result.message


@pytest.mark.parametrize(("hook", "warned"), [(None, True), ("copy", False)])
def test_generate_says_when_the_c_would_not_move_a_contribution(hook, warned, tmp_path, capfd):
    body = f"""
        a.takes_part("s", input="mine", output="result")
        a.compute("make", writes={{"mine": 8}})
        a.write("result", bytes=8, uses="mine", hook={hook!r})
        a.read("result")
    """
    status, *said = tallyproof(
        capfd, "generate", write_model(tmp_path, body), "--out", tmp_path / "out"
    )
    text = "proto.py:5: the write into 'result' has inputs but no hook"
    assert not status and (text in "".join(said)) == warned
