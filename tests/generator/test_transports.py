"""Every transport moves the same data, and writes traces that are executions of the machine."""

import functools
from itertools import product
from pathlib import Path

import pytest

from support.litmus import LITMUS, LITMUS_2
from support.programs import (
    ASAN,
    EVERY_TRANSPORT,
    TSAN,
    build,
    check_against_interpreter,
    modes,
    needs_mpi,
    outcome,
    read_events,
    run,
    table_of,
)
from support.random_tables import random_table
from tallyproof.check import check
from tallyproof.load import load
from tallyproof.machine.explore import explore
from tallyproof.trace.validate import validate

NODES = 6
SOURCE = (Path(__file__).parent / "ring_kernel.c").read_text()


def ring_node(node, halo_bytes):
    """Multicast, a remote get, accumulation with a remote poller, and a FIFO too small."""
    left, right = (node - 1) % NODES, (node + 1) % NODES
    memory, polling = f"memory{node}", {"drain": True}
    halo = {"op": "send", "buffer": "halo", "counter": "halo", "packets": 2, "hook": "halo"}
    halo |= {"bytes": halo_bytes, **polling}
    home = [
        {**halo, "to": [f"pair{left}", f"pair{node}"], "args": [3], "slot": 0}
        if node % 2
        else {**halo, "to": [f"pair{left}", f"pair{node}"], "args": [5], "slot": 2 * halo_bytes},
        {"op": "post", "to": f"home{right}", "buffer": "guests", "max": 3, "bytes": 4}
        | {"hook": "emigrate", "ordered": True, **polling},
        {"op": "send", "to": f"home{right}", "counter": "flag", "ordered": True, **polling},
        {"op": "wait", "counter": "sums", "at": memory, "count": 2, **polling},
        {"op": "send", "to": f"home{node}", "buffer": "got", "counter": "got", "bytes": 4}
        | {"source": "weight", "from": f"pair{left}", "done": "fetched", **polling},
        {"op": "wait", "counter": "got", **polling},
        {"op": "wait", "counter": "flag", **polling},
        {"op": "drain"},
        {"op": "read", "buffer": "sums", "at": memory},
        {"op": "read", "buffer": "got"},
        {"op": "read", "buffer": "guests"},
        {"op": "compute", "hook": "integrate", "inputs": ["sums", "got", "guests"]},
        {"op": "clear", "buffer": "sums", "at": memory},
        {"op": "send", "to": [f"home{left}", f"home{right}"], "counter": "free", **polling},
        {"op": "wait", "counter": "free", "count": 2, **polling},
    ]
    pair = [
        {"op": "wait", "counter": "halo", "count": 4},
        {"op": "read", "buffer": "halo"},
        {"op": "compute", "hook": "weigh", "inputs": ["halo"], "outputs": ["weight"]},
        {"op": "write", "buffer": "weight", "bytes": 4},
        {"op": "read", "buffer": "weight"},
        {"op": "send", "to": [memory, f"memory{right}"], "buffer": "sums", "counter": "sums"}
        | {"accumulate": True, "bytes": 4, "slot": 12, "hook": "add", "inputs": ["weight"]},
        {"op": "wait", "counter": "fetched"},
    ]
    place = {"node": [node]}
    return {
        f"home{node}": {**place, "role": "home", "fifo": 1, "steps": [home]},
        f"pair{node}": {**place, "steps": [pair]},
        memory: place,
    }


def ring(halo_bytes=8):
    clients = {}
    for node in range(NODES):
        clients |= ring_node(node, halo_bytes)
    return table_of(clients, kernel={"files": {"ring.c": SOURCE}, "sources": ["ring.c"]})


def serial(steps, halo_bytes=8):
    """What the ring computes, with no schedule."""

    def weigh(words):
        return sum(word * (index + 1) for index, word in enumerate(words)) % 2**32

    def halo(node):
        return [values[node] * (3 if node % 2 else 5) + k for k in range(halo_bytes // 2)]

    values = list(range(1, NODES + 1))
    for step in range(steps):
        pairs = [sorted([n, (n + 1) % NODES], key=lambda n: -(n % 2)) for n in range(NODES)]
        weights = [weigh(halo(odd) + halo(even)) for odd, even in pairs]
        values = [
            sum(weight * (weight % 4 + 1) for weight in (weights[n], weights[n - 1]))
            + 3 * weights[n - 1]
            + sum((values[n - 1] + k) ** 2 for k in range(values[n - 1] % 4))
            + step
            for n in range(NODES)
        ]
        values = [value % 2**32 for value in values]
    return "".join(f"{value}\n" for value in values)


@pytest.fixture(scope="module")
def run_ring(tmp_path_factory):
    @functools.cache
    def program(transport, flags, halo_bytes):
        folder = tmp_path_factory.mktemp(transport)
        return build(ring(halo_bytes), folder, transport, flags, proved=True)

    def run_it(transport, *arguments, flags=(), halo_bytes=8, ranks=4):
        ranks = ranks if transport == "mpi" else None
        return run(program(transport, flags, halo_bytes), *arguments, ranks=ranks)

    return run_it


def test_the_ring_is_proved():
    assert check(ring(), certify=False).verdict == "proved"


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
def test_result_is_the_serial_one_and_the_trace_is_valid(transport, run_ring, tmp_path):
    trace = tmp_path / "a trace é.jsonl"
    seeds = range({"simulator": 10, "threads": 3, "mpi": 1}[transport])
    for seed, mode in product(seeds, modes(transport)):
        done = run_ring(transport, "--steps", 7, "--seed", seed, "--trace", trace, *mode)
        assert check_against_interpreter(ring(), done, trace) == "ok"
        assert done.stdout == serial(7)


@needs_mpi
@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 4, 7])
def test_mpi_carries_payloads_larger_than_its_cells_and_rings(ranks, run_ring):
    for mode in modes("mpi"):
        done = run_ring("mpi", "--steps", 3, *mode, halo_bytes=300_004, ranks=ranks)
        assert (outcome(done), done.stdout) == ("ok", serial(3, 300_004))


@needs_mpi
@pytest.mark.slow
@pytest.mark.parametrize("mode", modes("mpi"), ids=lambda mode: mode[1])
def test_mpi_outlasts_its_one_byte_flags_and_merges_a_long_trace(mode, run_ring, tmp_path):
    done = run_ring("mpi", "--steps", 3000, *mode, flags=("-DTP_MPI_SEPARATE_HOSTS",))
    assert (outcome(done), done.stdout) == ("ok", serial(3000))
    done = run_ring("mpi", "--steps", 400, "--trace", tmp_path / "trace", *mode)
    assert check_against_interpreter(ring(), done, tmp_path / "trace") == "ok"


@pytest.mark.slow
def test_the_simulator_is_clean_under_sanitizers(run_ring):
    for seed in range(20):
        done = run_ring("simulator", "--seed", seed, flags=ASAN)
        assert (outcome(done), done.stdout) == ("ok", serial(16))


@pytest.mark.slow
def test_threads_are_clean_under_thread_sanitizer_which_does_see_a_race(run_ring, tmp_path):
    for seed in range(20):
        tracing = ["--trace", tmp_path / "trace"] * (seed % 10 == 0)
        done = run_ring("threads", "--steps", 30, "--seed", seed, *tracing, flags=TSAN)
        assert (outcome(done), done.stdout) == ("ok", serial(30))
    assert "data race" in run_ring("threads", "--steps", 200, "--", "race", flags=TSAN).stderr


@pytest.mark.parametrize(
    ("transport", "word", "message"),
    [
        ("simulator", "stop", 'stopped: client "pair1", step 2, op 2: asked to, at 2'),
        ("simulator", "overflow", "4 messages overflow the room for 3 in guests"),
        ("simulator", "stray", "cannot add 4 bytes at offset 16 of sums"),
        ("simulator", "stop-at-start", "stopped: no start"),
        ("simulator", "reject", ""),
        ("threads", "stop", "asked to, at 2"),
        pytest.param("mpi", "stop", "asked to, at 2", marks=needs_mpi),
        pytest.param("mpi", "stop-at-start", "no start", marks=[needs_mpi, pytest.mark.slow]),
        pytest.param("mpi", "reject", "", marks=[needs_mpi, pytest.mark.slow]),
    ],
)
def test_a_kernel_can_stop_the_run(transport, word, message, run_ring):
    done = run_ring(transport, "--", word)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


def run_litmus(case, transport, folder):
    """What it said in each mode."""
    table, trace, proved = load(case.path), folder / "trace", case.verdict == "proved"
    program = build(table, folder, transport, proved=proved)
    ranks = 3 if transport == "mpi" else None
    for mode in modes(transport) if proved else [[]]:
        done = run(program, "--steps", 6, "--trace", trace, *mode, ranks=ranks)
        if transport == "mpi" and outcome(done) not in ("ok", "deadlock"):
            yield outcome(done)  # the other ranks' events go on past the violation
            continue
        if proved:
            assert validate(table, trace, "stream", steps=6).verdict == "valid"
        yield check_against_interpreter(table, done, trace)


ALWAYS_FAIL = ["bystander-runs-on", "clear-before-use", "credit-leak", "signal-count-behind"]


@pytest.mark.slow
@pytest.mark.parametrize("transport", EVERY_TRANSPORT[1:])
@pytest.mark.parametrize(
    "case",
    [case for case in LITMUS + LITMUS_2 if case.verdict == "proved" or case.name in ALWAYS_FAIL],
    ids=lambda case: case.name,
)
def test_litmus_tables_on_real_transports(case, transport, tmp_path):
    assert {*run_litmus(case, transport, tmp_path)} <= {*(case.kinds or ["ok"])}


@pytest.mark.slow
@pytest.mark.parametrize("transport", EVERY_TRANSPORT[1:])
def test_safe_random_tables_of_format_2_on_real_transports(transport, tmp_path):
    tables = [random_table(seed, format=2) for seed in range(12 if transport == "mpi" else 40)]
    safe = [it for it in tables if (search := explore(it, 1500)).exhausted and not search.kind]
    assert len(safe) > len(tables) // 3
    for table in safe:
        program = build(table, tmp_path, transport, proved=True)
        ranks = 3 if transport == "mpi" else None
        for mode in modes(transport):
            done = run(program, "--steps", 6, "--trace", tmp_path / "trace", *mode, ranks=ranks)
            assert check_against_interpreter(table, done, tmp_path / "trace") == "ok"


def test_clients_of_a_unit_go_by_priority_and_never_block_each_other(tmp_path):
    def client(priority, *ops):
        return {"unit": "htis", "priority": priority, "steps": [list(ops)]}

    table = table_of(
        {
            "low": client(0, {"op": "send", "to": "urgent", "counter": "go"}, {"op": "compute"}),
            "urgent": client(2, {"op": "wait", "counter": "go"}),
            "middle": client(1, {"op": "compute"}),
        }
    )
    run(build(table, tmp_path, "threads"), "--steps", 1, "--trace", tmp_path / "trace")
    events, _ = read_events(tmp_path / "trace")
    actors = [event.client for event in events if event.to is None]
    assert actors == ["middle", "low", "urgent", "low"]
