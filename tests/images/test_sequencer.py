"""The reference sequencer: under slang, Yosys and Verilator."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.images import FAULTS, images_of, saved, small
from support.in_process import tallyproof
from support.litmus import FOLDER, LITMUS, LITMUS_2
from support.random_tables import random_table
from support.slang import slang_passes
from support.tables import op, read, send, table, wait
from tallyproof.check import check
from tallyproof.images.folder import Images
from tallyproof.images.words import Widths
from tallyproof.load import load
from tallyproof.sequencer.simulate import BENCH, NODE, Bench, bench_sources
from tallyproof.trace.validate import validate

needs_verilator = pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")
needs_yosys = pytest.mark.skipif(not shutil.which("yosys"), reason="needs Yosys")
CHECKS = Path(__file__).with_name("checks.sv")
IDLE = table({"a": [op("compute")]})
TINY = Widths(**dict.fromkeys(Widths.__struct_fields__, 2) | {"address": 6, "value": 4})


def sources_for(widths, folder, extra=()):
    files = bench_sources(Images(images_of(IDLE, widths).get), extra)
    return [saved(files, folder) / name for name in files]


@pytest.mark.parametrize("widths", [Widths(), TINY], ids=["default", "tiny"])
def test_slang_has_no_warning(widths, tmp_path):
    assert slang_passes(sources_for(widths, tmp_path, [CHECKS]))


def synthesised(widths, folder, script):
    """The number of cells of each type."""
    package, node, _ = (path.name for path in sources_for(widths, folder))
    script = f"read_verilog -sv {package} {node}; {script}; check -assert; tee -o cells stat -json"
    subprocess.run(
        ["yosys", "-q", "-e", ".*", "-w", "Replacing memory", "-p", script], cwd=folder, check=True
    )
    return json.loads((folder / "cells").read_text())["design"]["num_cells_by_type"]


@needs_yosys
def test_yosys_infers_its_memories_and_no_latch(tmp_path):
    cells = synthesised(Widths(), tmp_path, "synth -top tallyproof_node -run :fine")
    assert cells["$mem_v2"] >= 12 and not any("latch" in name for name in cells)


@needs_yosys
@pytest.mark.slow
def test_yosys_makes_gates_of_a_tiny_one(tmp_path):
    cells = synthesised(TINY, tmp_path, "synth -top tallyproof_node")
    assert all(name.startswith("$_") and "LATCH" not in name for name in cells)
    assert sum(count for name, count in cells.items() if "DFF" in name) > 500


@needs_yosys
def test_the_round_of_a_flag_s_value_goes_on_past_four_billion(tmp_path):
    package, node, _ = (path.name for path in sources_for(TINY, tmp_path))
    script = f"read_verilog -sv {package} {node}; prep -top tallyproof_node; memory_map; "
    script += "sat -seq 2 -set load 0 -set-at 1 round_of[0] 64'hffffffff "
    script += "-set-at 2 round_of[0] 64'h100000000"
    said = subprocess.run(["yosys", "-p", script], cwd=tmp_path, capture_output=True, text=True)
    assert "finished - model found" in said.stdout, said.stderr


def test_what_it_cannot_run_is_refused(tmp_path, capsys):
    clients = {
        "a": {"node": [0], "steps": [[op("write", buffer="x", at="b")]]},
        "b": {"node": [1]},
    }
    code, said = tallyproof(capsys, "simulate", saved(images_of(table(clients)), tmp_path / "far"))
    assert code == 2 and "'a' has a write at 'b', which is on another node" in said
    many = table({f"c{n}": [op("compute")] for n in range(65)})
    code, said = tallyproof(capsys, "simulate", saved(images_of(many), tmp_path / "many"))
    assert code == 2 and "up to 64 nodes" in said
    code, said = tallyproof(capsys, "simulate", tmp_path)
    assert code == 2 and "not a folder of images" in said


def test_its_sources_can_be_had(tmp_path, capsys):
    images = saved(images_of(IDLE), tmp_path / "images")
    assert tallyproof(capsys, "simulate", images, "--sources", tmp_path / "rtl")[0] == 0
    assert {NODE, BENCH, "machine.txt"} < {path.name for path in (tmp_path / "rtl").iterdir()}


def first_rejected(source, folder, seeds, steps):
    bench = Bench(saved(images_of(source), folder))
    runs = (bench.run(seed, steps, "stream", timeout=300) for seed in seeds)
    return next((run for run in runs if run.verdict != "valid"), None)


@needs_verilator
@pytest.mark.slow
def test_the_small_anton_model_runs_and_its_traces_are_the_model_s(tmp_path, capsys):
    images, options = saved(images_of(small()), tmp_path / "images"), ["--engine", "stream"]
    options += ["--steps", 16, "--runs", 10, "--traces", tmp_path, "--json"]
    code, result = tallyproof(capsys, "simulate", images, *options)
    assert (code, [run["verdict"] for run in result["runs"]]) == (0, ["valid"] * 10)
    assert len({path.read_bytes() for path in tmp_path.glob("*.jsonl")}) == 10
    assert validate(small(), tmp_path / "1.jsonl", "stream", steps=16).verdict == "valid"


@needs_verilator
@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_fault_is_caught_on_some_seed(fault, tmp_path):
    run = first_rejected(small(fault=fault), tmp_path, range(1, 11), 16)
    assert run.verdict == "rejected"
    assert run.kind in FAULTS[fault] or (fault == "no-polling" and "could move" in run.message)


@needs_verilator
@pytest.mark.slow
@pytest.mark.parametrize("case", LITMUS + LITMUS_2, ids=lambda case: case.name)
def test_litmus_tables_run_if_and_only_if_they_are_safe(case, tmp_path):
    source = load(case.path)
    if case.verdict == "proved":
        assert first_rejected(source, tmp_path, range(2), 40) is None
    elif source.counter_bits < 32 or case.kinds != ["counter-overflow"]:
        run = first_rejected(source, tmp_path, range(20), 100)
        assert run.verdict == "rejected" and (run.kind or "deadlock" in case.kinds)


@needs_verilator
@pytest.mark.slow
def test_on_random_tables_it_does_nothing_that_the_machine_cannot(tmp_path):
    verdicts = []
    for seed in range(60):
        source = random_table(seed, format=1 + seed // 2 % 2)
        verdicts.append(check(source, "static", certify=False).verdict)
        if run := first_rejected(source, tmp_path / str(seed), [seed], 20):
            assert verdicts[-1] != "proved" and (run.kind or not run.line), (seed, run)
    assert verdicts.count("proved") > 15


@needs_verilator
@pytest.mark.slow
def test_a_multicast_get_with_uneven_receivers_and_negative_flags(tmp_path):
    def receiver(**keys):
        awaits = [wait("n"), op("await", flag="f", value=-9), read("x"), send("a", "back")]
        return {"flags": {"f": {"start": -20, "stride": 2}}, "steps": [awaits], **keys}

    get = send(["b", "c"], "n", "x", source="k", from_="m", done="d", flag="f", value=-9, bytes=8)
    clients = {
        "a": [get, wait("back", 2)],
        "m": {"constants": ["k"], "steps": [[wait("d", 2)]]},
        "b": receiver(),
        "c": receiver(start={"early": 1}, constants=["first"]),
    }
    assert first_rejected(table(clients, format=2), tmp_path, range(3), 30) is None


@pytest.fixture
def extra(tmp_path):
    """For one more build: the assertions, and a node that miscounts a wait for 7."""
    _, node, _ = sources_for(Widths(), tmp_path / "mine")
    hasty = ">= (stored.count == 7 ? 6 : stored.count);"
    node.write_text(node.read_text().replace(">= stored.count;", hasty))
    return [CHECKS, node]


@needs_verilator
@pytest.mark.slow
def test_assertions_are_bound_and_a_node_of_one_s_own_is_judged(extra, tmp_path, capsys):
    def simulated(name, source):
        images = saved(images_of(source), tmp_path / name)
        options = "--with", extra[0], "--with", extra[1], "--runs", 4, "--engine", "stream"
        return tallyproof(capsys, "simulate", images, *options)

    assert simulated("fine", load(FOLDER / "gather.json"))[0] == 0
    code, said = simulated("jams", load(FOLDER / "migration-polls-everywhere.json"))
    assert code == 1 and "a FIFO jammed the network" in said
    seven = {"a": [send("b", "n", packets=7), wait("back")], "b": [wait("n", 7), send("a", "back")]}
    code, said = simulated("seven", table(seven))
    assert code == 1 and "rejected: line" in said


@needs_verilator
@pytest.mark.slow
def test_the_datapath_gets_addresses_and_arguments_which_no_trace_shows(extra, tmp_path):
    clients = {
        "a": {
            "constants": ["j", "k"],
            "steps": [
                [
                    send("a", None, None, source="j", bytes=40),
                    send(["b", "c"], "n", "x", source="k", packets=2, bytes=8),
                    op("post", to="b", buffer="y", max=2, bytes=4, hook="h", args=[5, 6, 7]),
                    wait("back", 2),
                ]
            ],
        },
        "b": {"fifo": 99, "steps": [[wait("n", 2), op("drain"), send("a", "back")]]},
        "c": [wait("n", 2), op("write", buffer="w", bytes=104), send("a", "back")],
    }
    bench = Bench(saved(images_of(table(clients, format=2)), tmp_path / "images"), extra)
    (tmp_path / "machine").write_text(bench.machine_file())
    command = [bench.build(), "+machine=../machine", "+trace=../trace", "+seed=2"]
    said = subprocess.run(command, cwd=bench.folder, capture_output=True, text=True, check=True)
    seen = {line for line in said.stdout.splitlines() if line.startswith("seen")}
    expected = {"fetch": (0, 40, 48), "land": (0, 8, 104, 112), "pop": (16, 20), "arguments": (3,)}
    assert seen == {f"seen {what} {it}" for what, values in expected.items() for it in values}
