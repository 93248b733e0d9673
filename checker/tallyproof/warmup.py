"""Fills numba's cache, so that a user's first large check does not wait for the compiler."""

from tallyproof.check import check
from tallyproof.load import load
from tallyproof.resources import bundled


def warm_up() -> None:
    """Run the compiled loops once, on a proof, a counterexample and a reference run."""
    anton = bundled("models") / "anton" / "dhfr.toml"
    for settings in (["torus=6x6x6"], ["torus=3x3x3", "fault=late-clear"]):
        check(load(anton, settings), "static", certify=False)
    check(load(bundled("models") / "gromacs" / "halo.toml"), "static", certify=False)


if __name__ == "__main__":
    warm_up()
