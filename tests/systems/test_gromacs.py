"""What docs/gromacs.md says of GROMACS's halo exchange."""

import pytest

from tallyproof.changes.mutate import mutate
from tallyproof.check import check
from tallyproof.counterexample.text import format_result
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.resources import bundled

MODEL = bundled("models") / "gromacs/halo.toml"
SMALL = "torus=2x2x2 gpus_per_host=2 pp_per_pme=4 search_interval=3 virial_interval=2"


def gromacs(settings):
    return load(MODEL, settings.split())


def test_the_full_size_is_proved():
    table = gromacs("")
    assert (table.hardware.torus, table.period) == ((4, 4, 4), 12)
    result = check(table)
    assert (result.verdict, result.evidence) == ("proved", ("static", "coq"))


def test_the_skipped_count_hangs_with_a_chain_of_one_screen():
    result = check(gromacs("fault=skipped-count"), certify=False)
    assert result.kind == "deadlock"
    assert "in step 6, gpu@0,0,0 awaits forces_ready == 1" in result.message
    assert len(format_result(result).split("\n")) <= 24


@pytest.mark.parametrize(
    ("settings", "outcome", "where"),
    [
        ("", "proved", ""),
        ("gpus_per_host=1", "proved", ""),
        ("gpus_per_host=8", "proved", ""),
        ("empty_pulse=0", "deadlock", "awaits signal_x0"),
        ("empty_pulse=2", "premature-read", "reads x["),
        ("torus=8 empty_pulse=0", "proved", ""),
        ("torus=4 pulses=3", "proved", ""),
        ("torus=3x3 pulses=2", "deadlock", "awaits grid_sync3"),
        ("torus=3x3 pulses=2 repaired=true", "proved", ""),
        *((f"empty_pulse={pulse} repaired=true", "proved", "") for pulse in range(3)),
    ],
)
def test_the_answers(settings, outcome, where):
    result = check(gromacs(f"{SMALL} {settings}"), "static", certify=False)
    assert (result.kind or result.verdict, result.warnings) == (outcome, ())
    assert where in result.message


@pytest.mark.parametrize(
    ("pulse", "ending"),
    [(0, "all who store there are past step 1"), (2, "nobody awaits signal_x1")],
)
def test_the_chain_of_an_empty_pulse_ends_in_its_cause(pulse, ending):
    chain = check(gromacs(f"{SMALL} empty_pulse={pulse}"), "static", certify=False).chain
    assert len(chain) <= 2 and ending in chain[-1].text


@pytest.mark.slow
def test_search_and_virial_steps_need_their_messages():
    findings = mutate(gromacs(SMALL), certify=False).findings
    spare = [it.change for it in findings if it.conclusion != "needed"]
    assert spare == ["drop the wait on pme_f_by_mpi"]  # whose buffer is not modelled
    assert {"drop the wait on reduced", "drop the wait on f_by_mpi#"} < {f.change for f in findings}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("torus=1", "at least 2 domains"),
        ("torus=2x2x2x2", "up to 3 dimensions"),
        ("pulses=4", "4 pulses need more than 4 domains"),
        ("empty_pulse=3", "the pulses are 0 to 2"),
        ("fault=skipped-count empty_rank=false", "only with empty_rank=true"),
    ],
)
def test_parameters_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        gromacs(settings)
