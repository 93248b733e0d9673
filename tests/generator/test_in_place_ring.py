"""An all-reduce in one buffer, with ranges, versions and accumulating sends."""

import pytest

from support.programs import EVERY_TRANSPORT, TSAN, build, kernel_of, outcome, run, table_of
from support.tables import op, read, send, wait
from tallyproof.check import check
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, c_files
from tallyproof.trace.validate import validate

PACKETS, ELEMENTS = 2, 4  # of a chunk
HOOKS = """
void tp_hook_contribute(tp_call *call)
{
    for (size_t index = 0; index < call->bytes / sizeof(double); index++)
        ((double *)call->payload)[index] = 0.5 * (1 << call->self.index) * (index + call->step);
}

void tp_hook_show(tp_call *call)
{
    for (size_t index = 0; index < call->inputs[0].bytes / sizeof(double); index++) {
        char text[32];
        double sum = ((const double *)call->inputs[0].data)[index];
        tp_emit(&call->self, text, (size_t)sprintf(text, "%.1f ", sum));
    }
}
"""


def ring(ranks):
    def program(rank):
        turns, size = 2 * (ranks - 1), 8 * ELEMENTS
        ops = [op("write", buffer="x", bytes=ranks * size, hook="contribute")]
        ops += [send(f"r{(rank - 1) % ranks}", "ready"), wait("ready")]
        for turn in range(turns):
            first = (rank - turn) % ranks * size
            keys = {"packets": PACKETS, "bytes": size // PACKETS, "accumulate": turn < ranks - 1}
            keys |= {"source": "x", "source_range": [first, first + size], "source_version": turn}
            keys |= {"range": [first, first + size], "version": turn + 1, "done": "sent"}
            ops += [send(f"r{(rank + 1) % ranks}", "n", "x", ordered=True, **keys)]
            ops += [wait("n", PACKETS)]
        ops += [read("x", version=turns), op("compute", hook="show", inputs=["x"])]
        return {"types": {"x": "float64"}, "steps": [[*ops, wait("sent", turns * PACKETS)]]}

    clients = {f"r{rank}": program(rank) for rank in range(ranks)}
    return table_of(clients, format=2, kernel=kernel_of(HOOKS))


def sums(steps):
    """What 8 ranks print."""
    terms = [index + step for step in range(steps) for index in range(8 * ELEMENTS)]
    return "".join(f"{127.5 * term:.1f} " for term in terms) * 8


def test_the_ring_is_proved():
    assert check(ring(8), "static", certify=False).verdict == "proved"


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
def test_every_rank_gets_the_sums_and_the_trace_is_valid(transport, tmp_path):
    program, trace = build(table := ring(8), tmp_path, transport), tmp_path / "trace"
    done = run(program, "--steps", 3, "--trace", trace, ranks=8 if transport == "mpi" else None)
    assert (outcome(done), done.stdout) == ("ok", sums(3))
    assert trace.read_text().startswith('{"event":"start","format":2,')
    assert validate(table, trace, steps=3).verdict == "valid"


@pytest.mark.slow
def test_threads_are_clean_under_thread_sanitizer(tmp_path):
    program = build(ring(8), tmp_path, "threads", TSAN)
    for seed in range(5):
        done = run(program, "--steps", 30, "--seed", seed)
        assert (outcome(done), done.stdout) == ("ok", sums(30))


def test_the_c_grows_no_faster_than_the_table():
    small, large = (
        len(c_files(Lowering(table), Origin("", True))["schedule.c"]) / table.operations
        for table in (ring(8), ring(32))
    )
    assert large < 1.1 * small < 300
