"""The C of the all-reduces in place. Its kernel compares each item with the sum."""

import pytest

from support.programs import EVERY_TRANSPORT, build, outcome, run
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.trace.validate import validate

MODEL = bundled("models") / "collectives/allreduce.toml"
RANKS, ITEMS, STEPS = 8, 100, 5


def summed(folder, transport, *settings):
    table = load(MODEL, [f"torus={RANKS}", f"items={ITEMS}", *settings])
    program, ranks = build(table, folder, transport), RANKS if transport == "mpi" else None
    return table, run(program, "--steps", STEPS, "--trace", folder / "trace", ranks=ranks)


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
@pytest.mark.parametrize(
    "algorithm",
    ["ring", *(pytest.param(it, marks=pytest.mark.slow) for it in ("halving", "pipeline"))],
)
def test_the_sums_are_right_and_the_trace_is_valid(algorithm, transport, tmp_path):
    table, done = summed(tmp_path, transport, f"algorithm={algorithm}")
    assert (outcome(done), done.stdout) == ("ok", f"{RANKS * ITEMS * STEPS} sums are right\n")
    assert validate(table, tmp_path / "trace", steps=STEPS).exit_code == 0


def test_the_kernel_sees_a_wrong_sum(tmp_path):
    _, done = summed(tmp_path, "simulator", "fault=no-add")
    assert done.returncode == 1 and "and the sum is" in done.stderr
