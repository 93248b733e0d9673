"""The generated program moves real atoms, and ends where the serial program does."""

import re

import pytest

from support.models import anton
from support.programs import ASAN, STRICT, TSAN, build, modes, needs_mpi, run
from tallyproof.base.process import run_tool

STEPS = 16
# Uneven on purpose: the grid does not divide by the torus, and offsets wrap in y and z.
SYSTEM = {"atoms": 500, "box": [35, 21, 18], "cutoff": 8, "spreading_radius": 5, "grid": "12x7x6"}
SMALLER = {**SYSTEM, "torus": "5x3x2", "padding": 2, "migration_interval": 4}


def serial(table, folder):
    """The atoms after STEPS steps, according to the program that has no schedule."""
    for name, text in table.kernel.files.items():
        (folder / name).write_text(text)
    sources = table.kernel.programs["serial"]
    compiled = run_tool(["cc", *STRICT, "-O2", "-o", "serial", *sources], cwd=folder)
    assert compiled.returncode == 0, compiled.stderr
    assert run(folder / "serial", STEPS, folder / "serial.txt", timeout=600).returncode == 0
    return (folder / "serial.txt").read_text().splitlines()


def parallel(program, seed=1, migrates=True, mode=(), **launch):
    path = program.with_name("atoms.txt")
    path.unlink(missing_ok=True)
    done = run(program, "--steps", STEPS, "--seed", seed, *mode, "--", path, **launch)
    assert done.returncode == 0, done.stderr
    assert (int(re.search(r"(\d+) atoms migrated", done.stdout)[1]) > 10) == migrates
    return path.read_text().splitlines()


@pytest.fixture(scope="module")
def table():
    return anton("dhfr", **SMALLER)


@pytest.fixture(scope="module")
def reference(table, tmp_path_factory):
    atoms = serial(table, tmp_path_factory.mktemp("serial"))
    assert len(atoms) == SYSTEM["atoms"]
    return atoms


def test_twenty_delivery_orders_give_the_serial_result(table, reference, tmp_path):
    program = build(table, tmp_path, flags=("-O1",))
    for seed in range(20):
        assert parallel(program, seed) == reference


def test_a_missing_import_offset_is_caught(reference, tmp_path):
    assert parallel(build(anton("dhfr", **SMALLER, drop_import="2,1,0"), tmp_path)) != reference


@pytest.mark.slow
def test_threads_give_the_serial_result_without_a_data_race(table, reference, tmp_path):
    assert parallel(build(table, tmp_path, "threads", TSAN)) == reference


@needs_mpi
@pytest.mark.slow
def test_four_mpi_ranks_give_the_serial_result(table, reference, tmp_path):
    program = build(table, tmp_path, "mpi", ("-O1",), proved=True)
    for mode in modes("mpi"):
        assert parallel(program, mode=mode, ranks=4) == reference


@needs_mpi
@pytest.mark.slow
def test_the_small_model_is_exact_in_direct_mode_on_an_mpi_that_keeps_no_order(tmp_path):
    table, atoms = anton("small"), tmp_path / "atoms.txt"
    program = build(table, tmp_path, "mpi", proved=True, unruly=True)
    done = run(program, "--steps", STEPS, "--", atoms, ranks=4)
    assert "; direct, but over channels: messages for a FIFO, and what" in done.stderr
    assert atoms.read_text().splitlines() == serial(table, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"torus": "1x1x1"},
        {"torus": "2x2x2", "priority_buffers": 9, "shared_fft_counters": "true"},
        {"torus": "1x4x6", "priority_buffers": 0, "migration_interval": 1, "padding": 3},
        {"torus": "12x1x3", "migration_interval": 2, "bond_programs": 2, "padding": 3},
    ],
    ids=lambda changes: changes["torus"],
)
def test_the_result_does_not_depend_on_the_schedule(reference, tmp_path, changes):
    program = build(anton("dhfr", **SMALLER | changes), tmp_path, flags=ASAN)
    assert parallel(program, migrates=changes["torus"] != "1x1x1") == reference


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bond_drift": 0.1}, r"atom \d+ has moved beyond the reach of the bond program"),
        ({"margin": 0.05}, r"atom \d+ is beyond the margin"),
        ({"migration_burst": 0.01}, "raise migration_burst"),
        (
            {"padding": 1.3, "speed": 0.5, "migration_interval": 1, "bond_drift": 9},
            "home box is full.*raise padding",
        ),
    ],
    ids=["drift", "margin", "burst", "padding"],
)
def test_an_atom_beyond_the_padding_stops_the_run(tmp_path, changes, message):
    done = run(build(anton("dhfr", **SMALLER | changes), tmp_path), "--steps", STEPS)
    assert done.returncode == 1
    assert re.search(message, done.stderr)
    assert "slice0@" in done.stderr


@pytest.mark.slow
def test_512_nodes_give_the_serial_result(tmp_path):
    table = anton("dhfr")
    assert parallel(build(table, tmp_path, flags=("-O2",)), timeout=900) == serial(table, tmp_path)
