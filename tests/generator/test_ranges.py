"""What hooks see and change, with ranges, versions and constants."""

import pytest
from msgspec.structs import replace

from support.programs import (
    ASAN,
    EVERY_TRANSPORT,
    build,
    kernel_of,
    outcome,
    run,
    table_of,
)
from support.tables import op, read, send, wait
from tallyproof.errors import InputError
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, c_files, project_files
from tallyproof.table.codec import digest

HOOKS = """
void tp_hook_letters(tp_call *call)
{
    memset(call->payload, (int)call->args[0], call->packets * call->bytes);
    call->count = call->packets;
}

void tp_hook_add(tp_call *call)
{
    memset(call->payload, 1, call->bytes);
    call->offsets[0] += (uint64_t)call->args[0];
}

void tp_hook_show(tp_call *call)
{
    for (size_t index = 0; index < call->inputs[0].bytes; index++) {
        const char *letter = (const char *)call->inputs[0].data + index;
        tp_emit(&call->self, *letter ? letter : ".", 1);
    }
    tp_emit(&call->self, " ", 1);
}

void tp_hook_load(tp_call *call)
{
    tp_load_constant(&call->self, "k", "", 0);
}
"""
LOAD = 'if (!self->index) tp_load_constant(self, "k", "0123456789", tp_constant_bytes(self, "k"));'


def letters(letter, count):
    return {"hook": "letters", "args": [ord(letter)], "bytes": count}


def show(buffer="x", **keys):
    return [read(buffer, **keys), op("compute", hook="show", inputs=[buffer])]


def alone(ops, start="", **keys):
    return table_of({"a": {"steps": [ops], **keys}}, format=2, kernel=kernel_of(HOOKS, start))


def patchwork():
    """One buffer, in which each sort of write replaces a part."""

    def post(letter, **keys):
        return op("post", to="b", buffer="x", max=2, ordered=True, **letters(letter, 2), **keys)

    writes = [
        letters("a", 16),
        {"range": [2, 8], "packets": 2, **letters("b", 3)},
        {"range": [0, 8], "slot": 6, **letters("c", 2)},
        {"range": [8, 16], "accumulate": True, "bytes": 4, "hook": "add", "args": [4]},
        {"range": [9, 13], "source": "k", "source_range": [5, 9], "packets": 2, "bytes": 2},
    ]
    a, b = show("k", range=[1, 4]), []
    for version, keys in enumerate(writes):
        a += [
            send("b", buffer="x", version=version, **keys),
            send("b", "n", fence=True),
            wait("free"),
        ]
        b += [wait("n"), *show(range=[1, 9] if version == 1 else None, version=version)]
        b += [send("a", "free")] * (version < 4)
    b += [op("clear", buffer="x", range=[3, 5], version=4), *show(version=5), send("a", "free")]
    mail = [post("d", range=[4, 12]), post("d", range=[4, 12]), post("e", range=[12, 20])]
    for version, ops in enumerate([mail, [post("f", range=[4, 12])]]):
        a += [it | {"buffer": "m", "version": version} for it in ops]
        a += [send("b", "n", fence=True), wait("free")]
        b += [wait("n", drain=True), op("drain"), *show("m", range=[4, 12], version=version)]
        b += [*show("m", range=[12, 20], version=version), send("a", "free")]
    b[-1:-1] = [op("write", buffer="m", range=[4, 6], version=2, **letters("g", 2))]
    b[-1:-1] = show("m", range=[4, 12], version=2)
    clients = {"a": {"constants": ["k"], "steps": [a]}, "b": {"fifo": 2, "steps": [b]}}
    return table_of(clients, format=2, kernel=kernel_of(HOOKS, LOAD))


SEEN = (
    "aaaaaaaaaaaaaaaa abbbbbba aabbbbccaaaaaaaa aabbbbccaaaabbbb aabbbbcca5678bbb aab..bcca5678bbb "
    "dddddddd eeee ffff eeee ggffdddd "
)


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
def test_a_hook_sees_and_changes_just_its_range(transport, tmp_path):
    program = build(patchwork(), tmp_path, transport)
    done = run(program, "--steps", 2, ranks=2 if transport == "mpi" else None)
    assert (outcome(done), done.stdout) == ("ok", "123 " * 2 + SEEN * 2)


@pytest.mark.slow
def test_ranges_and_fences_are_clean_under_sanitizers(tmp_path):
    program = build(patchwork(), tmp_path, flags=ASAN)
    for seed in range(10):
        done = run(program, "--steps", 2, "--seed", seed)
        assert (outcome(done), done.stdout) == ("ok", "123 " * 2 + SEEN * 2)


WRITE = op("write", buffer="x")


@pytest.mark.parametrize(
    ("ops", "start", "said"),
    [
        (show("k"), 'tp_load_constant(self, "k", "ab", 2);', 'constant k at "a", which holds 0;'),
        ([WRITE], 'tp_constant_bytes(self, "x");', '"a" has no constant x'),
        ([op("compute", hook="load")], "", "a hook cannot load constant k"),
        (
            [
                WRITE
                | {"range": [8, 16], "accumulate": True, "bytes": 4, "hook": "add", "args": [8]}
            ],
            "",
            'cannot add 4 bytes at offset 8 of x at "a", where it has 8 bytes',
        ),
        (
            [
                WRITE,
                WRITE | {"version": 7, "range": [4, 8]},
                read("x", range=[0, 5], line="m.py:3"),
            ],
            "",
            '(m.py:3): expects step 0, version 0 in bytes [0, 5) of x at "a", '
            "but a write of step 0, version 7 has landed",
        ),
        (
            [WRITE, read("x", lag=3)],
            "",
            'expects the initial contents in x at "a", but a write of step 0 has landed',
        ),
        (
            [op("clear", buffer="x", lag=1), read("x", lag=3), WRITE],
            "",
            "but the clear of the initial contents has landed",
        ),
    ],
)
def test_a_run_that_stops_names_the_cause(ops, start, said, tmp_path):
    done = run(build(alone(ops, start, constants=["k"]), tmp_path))
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr


POST = op("post", to="a", buffer="x", bytes=4, range=[0, 4])


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ([POST, POST], "op 1: its range has no room"),
        ([POST, POST | {"range": [2, 8], "version": 1}], "op 0: messages lie end to end"),
        ([POST, *show()], "op 2: messages lie end to end"),
        ([WRITE | {"accumulate": True, "bytes": 4, "range": [2, 8]}], "`range` is 2"),
        (
            [*(WRITE | {"version": it} for it in range(300)), read("x", lag=2**53)],
            "op 300: its `lag` times the number of versions",
        ),
    ],
)
def test_what_the_runtime_cannot_do_is_an_error(ops, cause):
    with pytest.raises(InputError, match=f"client 'a', step 0, .*{cause}"):
        c_files(Lowering(alone(ops, fifo=1)), Origin("", True))


def test_source_lines_change_no_address_or_number_and_messages_give_the_right_one(tmp_path):
    def lined(lines):
        even, odd, last = ([op("write", buffer="x", bytes=size)] for size in (8, 16, 24))
        always = op("write", buffer="x", bytes=4)
        steps = [[*even, always], [*odd, always], [*last, wait("n")], [*last, wait("n")]]
        steps = [
            [it | {"line": line} for it in step] for step, line in zip(steps, lines, strict=True)
        ]
        return table_of({"a": {"start": {"n": 1}, "steps": steps}}, format=2)

    tables = [lined([None] * 4), replace(lined([f"m.py:{n}" for n in range(4)]), description="Hi")]
    bare, full = (project_files(table, Origin(digest(table), True)) for table in tables)
    assert [name for name in bare if bare[name] != full[name]] == ["schedule.c"]
    bare, full = (
        it["schedule.c"].partition(b"#include")[2].partition(b"first_lines")[0]
        for it in (bare, full)
    )
    assert bare == full != b""
    assert "step 3, op 1 (m.py:3): waits" in run(build(tables[1], tmp_path)).stderr
