"""PSF files, as CHARMM and NAMD have them."""

import re
from pathlib import Path

import numpy as np

from tallyproof.errors import InputError

from ..atoms import Floats, Ints
from .common import parse, read_lines


def read_psf(path: Path, structure: Path, count: int) -> tuple[Ints, Floats]:
    """The bonds and charges of the `count` atoms of `structure`."""
    lines = read_lines(path)
    universe = parse(path, lines, "PSF")
    if len(universe.atoms) != count:
        raise InputError(f"{path} has {len(universe.atoms):,} atoms, but {structure} has {count:,}")
    # Asking the universe for its bonds would build an object for each.
    pairs = np.array(universe._topology.bonds.values, np.int64).reshape(-1, 2)
    section = re.search(r"^ *(\d+) +!NBOND.*((?:\n[ \d]*$)*)", "\n".join(lines), re.MULTILINE)
    if not section or len(section[2].split()) != 2 * int(section[1]):
        raise InputError(
            f"{path}: the !NBOND section is missing, or has not as many bonds as it says"
        )
    if ((pairs < 0) | (pairs >= count)).any():
        raise InputError(f"{path}: a bond names an atom outside 1 to {count:,}")
    return pairs, universe.atoms.charges.astype(np.float64)
