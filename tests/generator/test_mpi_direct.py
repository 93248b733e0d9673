"""Direct mode, whose reads nothing checks but these kernels, on an MPI that keeps no order."""

import pytest

from support.programs import build, kernel_of, needs_mpi, outcome, run, table_of
from support.tables import document, op, read, send, wait
from tallyproof.check import check

pytestmark = needs_mpi

# A byte tells its step, args[0] and its place. A sum of args[1] such payloads does not carry.
HOOKS = """
void tp_hook_fill(tp_call *call)
{
    for (size_t at = 0; at < call->packets * call->bytes; at++)
        ((unsigned char *)call->payload)[at] = call->step + call->args[0] + at % 7;
}

void tp_hook_expect(tp_call *call)
{
    const unsigned char *bytes = call->inputs[0].data;
    for (size_t at = 0; at < call->inputs[0].bytes; at++)
        if (bytes[at] != (call->step + call->args[0] + at % 7) * call->args[1])
            tp_stop("byte %zu is %d", at, bytes[at]);
    tp_emit(&call->self, ".", 1);
}
"""
STEPS = 12


def put(buffer, mark, size=8, **keys):
    return send("b", buffer=buffer, bytes=size, hook="fill", args=[mark], **keys)


def expect(buffer, mark, terms=1, **keys):
    return [read(buffer, **keys), op("compute", hook="expect", inputs=[buffer], args=[mark, terms])]


def adding(**keys):
    return {"accumulate": True, "hook": "fill", "args": [1], "bytes": 8, "buffer": "sum", **keys}


def every_way():
    """Each way in which `b` can learn that data has come, one after the other."""
    whole, own = {"range": [0, 8]}, op("write", buffer="own", bytes=8, hook="fill", args=[9])
    get = send("b", "got", "got", bytes=8, source="own", from_="a", done="fetched")
    turns = [
        ([put("small", 1, counter="n")], [wait("n"), *expect("small", 1)]),
        (  # more than the stage holds, and more counts at once than one byte shows
            [put("many", 2, 300, packets=700, counter="n")],
            [wait("n", 700), *expect("many", 2)],
        ),
        (  # the second payload takes the first one's place at the sender
            [put("large", 3, 5000, counter="n"), put("other", 4, 5000, counter="n")],
            [wait("n", 2), *expect("large", 3), *expect("other", 4)],
        ),
        (
            [
                put("twice", 0, ordered=True, **whole),
                put("twice", 5, ordered=True, version=1, counter="n", **whole),
            ],
            [wait("n"), *expect("twice", 5, version=1)],
        ),
        (
            [put("fenced", 0, **whole), put("fenced", 6, fence=True, version=1, counter="n")],
            [wait("n"), *expect("fenced", 6, version=1)],
        ),
        (
            [put("flagged", 7, flag="f", value=1)],
            [op("await", flag="f", value=1), *expect("flagged", 7)],
        ),
        (
            [put("quiet", 8), op("quiet"), send("b", "n")],
            [wait("n"), *expect("quiet", 8)],
        ),
        (
            [own, send("b", "n"), wait("fetched")],
            [wait("n"), get, wait("got"), *expect("got", 9)],
        ),
        (
            [send("b", "n", **adding())],
            [op("write", **adding()), wait("n"), *expect("sum", 1, 2), op("clear", buffer="sum")],
        ),
    ]
    a = [it for ops, _ in turns for it in (*ops, wait("next"))]
    b = [it for _, ops in turns for it in (*ops, send("a", "next"))]
    b = {"flags": {"f": {"stride": 1}}, "types": {"sum": "int64"}, "steps": [b]}
    return table_of(document({"a": a, "b": b})["clients"], format=2, kernel=kernel_of(HOOKS))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    table = every_way()
    assert check(table, "static", certify=False).verdict == "proved"
    return build(table, tmp_path_factory.mktemp("direct"), "mpi", proved=True, unruly=True)


@pytest.mark.parametrize(
    ("options", "route"),
    [
        ([], "direct"),
        (["--mode", "channels"], "over channels"),
        (
            ["--trace", "/dev/null"],
            "direct, but over channels: flags under --trace, and what is in order with them",
        ),
    ],
    ids=["default", "channels", "traced"],
)
def test_data_has_come_when_the_schedule_says_so(options, route, program):
    done = run(program, "--steps", STEPS, *options, ranks=2)
    assert done.stderr == f"ok: {STEPS} steps with seed 0; {route}\n"
    assert done.stdout == "." * 10 * STEPS


def test_an_unknown_mode_is_refused(program):
    done = run(program, "--mode", "fast", ranks=1)
    assert done.returncode == 2 and "--mode: expected direct or channels" in done.stderr


def test_a_sum_into_a_buffer_of_messages_is_left_to_the_receiver(tmp_path):
    posts = [op("post", to="b", buffer="sum", bytes=8, version=1), op("drain")]
    clients = {"a": [send("b", **adding())], "b": {"fifo": 1, "steps": [posts]}}
    table = table_of(document(clients)["clients"], format=2)
    done = run(build(table, tmp_path, "mpi", proved=True), ranks=2)
    assert "over channels: sums into a buffer of messages, and what" in done.stderr


def test_a_table_that_was_not_proved_keeps_the_checks_of_the_channels(tmp_path):
    clients = {"a": [wait("go"), send("b", buffer="x")], "b": [read("x"), send("a", "go")]}
    program = build(table_of(document(clients)["clients"]), tmp_path, "mpi")
    assert outcome(run(program, ranks=2)) == "premature-read"
    done = run(program, "--steps", 0, ranks=2)
    assert done.stderr.endswith("; over channels, since direct mode needs a proof\n")
    done = run(program, "--mode", "direct", ranks=2)
    assert done.returncode == 2 and "generated with --unchecked" in done.stderr
