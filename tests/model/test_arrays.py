"""Reused buffers, arrays and constants, for which the author numbers no versions."""

import re

import msgspec
import pytest

from support.command import ROOT
from support.models import operations, write_model
from support.programs import build as build_c
from support.programs import kernel_of, run
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.table import Clear, Post, Read, Send, Write
from tallyproof.table.codec import parse_table, table_json
from tallyproof.table.schema import Kernel

MANUAL = ROOT / "docs/models.md"


@pytest.fixture
def build(tmp_path):
    return lambda body, *settings, **more: load(write_model(tmp_path, body, **more), settings)


def verdict(table):
    result = check(table, certify=False)
    return result.kind or result.verdict


SCRATCH = """
    b = node.client("b")
    scratch = b.buffer("scratch", reused=True)
    for _ in range(2):
        a.send(scratch, counter="full")
        b.wait("full", 1)
        b.read(scratch)
        b.send(a, counter="free")
        a.wait("free", 1)
"""


def test_a_scratch_buffer_is_simply_used_twice(build):
    table = build(SCRATCH)
    assert (table.format, verdict(table)) == (2, "proved")
    sends = operations(table, "a@0", 0, Send)
    assert [(it.version, it.slot) for it in sends] == [(0, 0), (1, 0)]
    assert [it.version for it in operations(table, "b@0", 0, Read)] == [0, 1]
    assert parse_table(b"".join(table_json(table))) == table


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ('b.wait("full", 1)', "b.read(scratch)"),
        ("b.read(scratch)", 'b.send(a, counter="free")'),
    ],
)
def test_it_is_violated_when_a_read_strays(build, early, late):
    swapped = SCRATCH.replace(early, "@").replace(late, early).replace("@", late)
    assert verdict(build(swapped)) in ("premature-read", "overwrite")


RING = """
    n, left, right = node.torus.size, node.at(-1)["a"], node.at(1)["a"]
    chunks = [f"chunk{c}" for c in range(n)]
    DECLARE
    a.compute("produce", writes=dict.fromkeys(chunks, 8))
    a.send(left, counter="ready")
    a.wait("ready")
    for k in range(2 * (n - 1)):
        chunk = chunks[(node.rank - k) % n]
        a.send(right, chunk, counter=f"stage{k}", bytes=8, slot=0, uses=chunk, accumulate=k < n - 1)
        a.wait(f"stage{k}")
    a.compute("consume", uses=chunks)
"""


def test_a_ring_in_place_is_told_what_to_declare_and_is_then_proved(build):
    with pytest.raises(InputError, match=r"proto.py:\d+.* buffer\('chunk\d', reused=True\)"):
        build(RING.replace("DECLARE", ""), "torus=3")
    declared = RING.replace("DECLARE", "for chunk in chunks: a.buffer(chunk, reused=True)")
    assert verdict(build(declared, "torus=3")) == "proved"
    assert verdict(build(declared.replace('a.wait("ready")', ""), "torus=3")) != "proved"


def test_like_nodes_of_a_ring_over_an_array_get_like_versions(build):
    body = """
        n, right = node.torus.size, node.at(1)["a"]
        x = a.array("x", 2 * n, type="float64")
        a.compute("produce", writes=x)
        a.send(node.at(-1)["a"], counter="ready")
        a.wait("ready")
        for k in range(2 * (n - 1)):
            at = 2 * ((node.rank - k) % n)
            part = slice(at, at + 2)
            a.send(right["x"][part], uses=x[part], counter=f"stage{k}", accumulate=k < n - 1)
            a.wait(f"stage{k}")
        a.read(x)
    """
    table = build(body, "torus=5")
    sends = [operations(table, name, 0, Send)[1:] for name in table.clients]
    assert {tuple(it.version for it in own) for own in sends} == {(1, 1, 1, 1, 1, 2, 2, 2)}
    assert (sends[1][0].range, sends[1][0].bytes) == ((16, 32), 16)
    assert table.clients["a@0"].types == {"x": "float64"}
    assert verdict(table) == "proved"


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("", (0, 60)),
        ("[2]", (20, 30)),
        ("[-1]", (50, 60)),
        ("[2:4]", (20, 40)),
        ("[:-2]", (0, 40)),
        ("[1:][1:3][-1]", (30, 40)),
    ],
)
def test_indices_and_slices_are_those_of_python(build, part, expected):
    table = build(f"""
        b = node["b"]
        a.write(b["x"]{part})
        a.send(b["y"]{part}, source=b["x"]{part}, packets=2)
        a.post(b["z"]{part})
        a.clear(b["x"]{part})
        node.client("b", fifo=1)
        for name in "xyz":
            b.array(name, 6, bytes=10)
    """)
    write, send, post, clear = table.clients["a@0"].steps[0]
    size = expected[1] - expected[0]
    assert [type(op) for op in (write, send, post, clear)] == [Write, Send, Post, Clear]
    assert {write.range, send.range, send.source_range, post.range, clear.range} == {expected}
    assert (write.bytes, send.bytes, post.bytes) == (size, size // 2, size)


@pytest.mark.parametrize(("banks", "expected"), [(1, "overwrite"), (2, "proved")])
def test_an_index_may_follow_the_step(build, banks, expected):
    table = build(
        f"""
        x, peers = a.array("x", 2 * {banks}), [node.at(1)["a"]]
        a.send([peer["x"][node.step % {banks}] for peer in peers], counter="n", ordered=True)
        a.wait("n")
        a.read(x[node.step % {banks}])
        """,
        "torus=2",
    )
    assert (table.period, verdict(table)) == (banks, expected)


def test_writers_with_slots_of_their_own_share_a_reused_buffer(build):
    body = """
        a.buffer("x", reused=True)
        a.send(a, "x", bytes=8, slot=0)
        a.send(a, "x", bytes=8, slot=SLOT)
        a.wait("x")
        a.read("x")
    """
    assert verdict(build(body.replace("SLOT", "8"))) == "proved"
    assert verdict(build(body.replace("SLOT", "4"))) == "stale-write"


def test_the_latest_write_and_a_type_leave_a_table_in_format_1(build):
    table = build("""
        a.buffer("x", type="float32")
        with node.every(3):
            a.write("x")
        a.read(a["x"].latest())
    """)
    assert [operations(table, "a@0", t, Read)[0].lag for t in range(3)] == [0, 1, 2]
    assert (table.format, verdict(table)) == (1, "proved")
    assert table.clients["a@0"].types == {"x": "float32"}


def test_constants_are_read_and_never_written(build):
    table = build("""
        a.read(a.buffer("c", constant=True), a.array("t", 4, constant=True)[1].latest())
    """)
    assert (table.clients["a@0"].constants, verdict(table)) == (("c", "t"), "proved")
    assert [(it.lag, it.range) for it in table.clients["a@0"].steps[0]] == [(0, None), (0, (4, 8))]


def test_a_variant_is_numbered_after_it_is_made_and_notes_stay(build):
    hooks = """
        from tallyproof.model import rewrite
        def prepare(model):
            model.notes.append("mind this")
        def amend(table, p):
            return rewrite(table, "a@0", lambda ops: ops * 2)
    """
    table = build('a.write(a.buffer("x", reused=True))\na.read("x")', after=hooks)
    assert [op.version for op in table.clients["a@0"].steps[0]] == [0, 0, 1, 1]
    assert "mind this" in check(table, certify=False).notes


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('a.write(a["y"][0])', r"'y' at a@0 is indexed, so declare it: array\('y'"),
        ("a.write(x[4])", r"\[4\] is not within the 4 items of 'x' at a@0"),
        ("a.write(x[-5])", r"\[-5\] is not within"),
        ("a.write(x[2:5])", r"\[2:5\] is not within"),
        ("a.write(x[2:2])", r"\[2:2\] of 'x' at a@0 is empty"),
        ("a.write(x[::2])", "takes no step"),
        ("a.write(x[1.5])", "TypeError"),
        ("a.write(x[node.step])", "grows from step to step.*use `%`"),
        ("a.write(x[0], bytes=9)", r"9 bytes from byte 0 on leave its range \[0, 8\)"),
        ("a.write(x, bytes=8, slot=32)", r"\[32, 40\) are not within the 32 of 'x'"),
        ("a.write(x.ago(1))", "`ago` has no meaning for a store"),
        ("a.send(x[0].ago(1))", "`ago` has no meaning for a store"),
        ("a.send(x[0], source=x[1:3])", "the source has 16 bytes and the target 8"),
        ("a.send(x[0], packets=3)", "8 bytes do not make 3 equal packets"),
        ('a.send(x[0], "y")', "names the buffer already"),
        ("a.send(a, x[0])", "make it the destination"),
        ("a.send([x[0], x[1]])", "the same part of the same buffer"),
        ('a.send([a, node.client("b")], "x")', "'x' is not declared alike"),
        ("a.wait(x[0])", "no index or `latest`"),
        ("a.wait(x.latest())", "no index or `latest`"),
        ("for item in x: pass", "cannot be iterated"),
        ('a.buffer("x")', "declared twice"),
        ('a.array("y", 0)', "length must be a whole number from 1"),
        ('a.array("y", 2**53, bytes=8)', "size in bytes must be"),
        ('a.array("y", 2, bytes=6, type="float32")', "no whole number of float32"),
        ('a.buffer("y", type="float")', "no type 'float'; did you mean"),
        ('a.buffer("y", reused=True, constant=True)', "both reused and constant"),
        ('a.write(a.buffer("y", constant=True))', "is a constant"),
        ("a.read(x.latest())", "nothing writes.*`constant=True`"),
        ("a.read(x)\nwith node.every(2): a.write(x)", r"step 1 .*`\.latest\(\)`"),
    ],
)
def test_a_mistake_is_named_with_its_line(build, body, message):
    with pytest.raises(InputError, match=rf"proto.py:4\b.*{message}"):
        build(f'x = a.array("x", 4, bytes=8)\n{body}')


def test_the_protocols_of_the_manual_are_proved(tmp_path):
    examples = re.findall(r"(?s)```python\n(def protocol.*?)```", MANUAL.read_text("utf-8"))
    assert len(examples) == 3
    for example in examples:
        model = write_model(tmp_path, "pass", after=example)
        assert verdict(load(model, ["torus=4"])) == "proved"


@pytest.mark.parametrize(
    ("before", "after", "warned"),
    [("a.read(u)", "", True), ("a.read(u.latest())", "", False), ("", "a.read(u)", False)],
)
def test_a_read_of_a_halo_that_comes_later_in_the_step_is_named(build, before, after, warned):
    result = check(
        build(f"""
            b, u = node.client("b"), a.array("u", 3)
            a.write(u[0:2])
            {before}
            a.send(b, counter="go")
            b.wait("go")
            b.send(u[2], counter="halo")
            a.wait("halo")
            {after}
        """),
        certify=False,
    )
    early = "proto.py:5 (read by a@0 in step 0): reads a part of 'u' before its step writes it"
    assert result.verdict == "proved"
    assert [text.split(", and")[0] for text in result.warnings] == [early] * warned


ALL_REDUCE = """
void tp_hook_produce(tp_call *call)
{
    for (size_t at = 0; at < call->outputs[0].bytes / sizeof(float); at++)
        ((float *)call->outputs[0].data)[at] = (1 << call->self.index) * (at + call->step);
}

void tp_hook_consume(tp_call *call)
{
    for (size_t at = 0; at < call->inputs[0].bytes / sizeof(float); at++)
        printf("%.0f\\n", ((const float *)call->inputs[0].data)[at] - 15 * (at + call->step));
}
"""


def test_the_c_of_the_manuals_all_reduce_adds_up(tmp_path):
    example = re.search(
        r"(?s)all-reduce in place:\s+```python\n(.*?)```", MANUAL.read_text("utf-8")
    )
    table = load(write_model(tmp_path, "pass", after=example[1]), ["torus=4"])
    table = msgspec.structs.replace(table, kernel=msgspec.convert(kernel_of(ALL_REDUCE), Kernel))
    done = run(build_c(table, tmp_path), "--steps", 3)
    assert (done.returncode, done.stdout.split()) == (0, ["0"] * (3 * 4 * 64)), done.stderr


@pytest.mark.parametrize(
    ("second", "between", "warned"),
    [
        ("", "", True),
        ("", 'b.send(a, counter="next"); a.wait("next")', False),
        (", accumulate=True", "", False),
    ],
)
def test_a_send_that_the_reference_run_never_reads_is_named(build, second, between, warned):
    result = check(
        build(f"""
            b = node.client("b")
            x = b.buffer("x", reused=True)
            a.send(x, counter="first")
            b.wait("first")
            b.read(x)
            {between}
            a.send(x, counter="second"{second})
            b.wait("second")
            b.read(x)
            b.send(a, counter="free")
            a.wait("free")
        """),
        certify=False,
    )
    assert result.verdict == ("proved" if between else "violated")
    unread = [text for text in result.warnings if "'x' is overwritten before any read" in text]
    assert [text.split()[0] for text in unread] == ["proto.py:5"] * warned


def test_a_send_of_which_a_part_lasts_is_not_named(build):
    table = build("""
        b = node.client("b")
        x = b.array("x", 2)
        a.send(x, counter=False, ordered=True)
        a.send(x[1], ordered=True)
        b.wait("x")
        b.read(x)
        b.send(a, counter="free")
        a.wait("free")
    """)
    result = check(table, certify=False)
    assert (result.verdict, result.warnings) == ("proved", ())
