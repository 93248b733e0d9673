"""Reading molecular files: PDB, mmCIF and GRO for atoms, and PSF for bonds and charges."""

from pathlib import Path

from tallyproof.errors import InputError

from .common import Structure, kind_of
from .gro import read_gro
from .mmcif import read_mmcif
from .pdb import read_pdb
from .psf import read_psf

__all__ = ["Structure", "read_psf", "read_structure"]

READERS = {
    **dict.fromkeys([".pdb", ".ent"], read_pdb),
    **dict.fromkeys([".cif", ".mmcif", ".pdbx"], read_mmcif),
    ".gro": read_gro,
}


def read_structure(path: Path) -> Structure:
    """The first model or frame, with the first of each atom's alternative locations."""
    if kind_of(path) not in READERS:
        raise InputError(
            f"{path}: a structure must be a .pdb or .gro file, or mmCIF as .cif; "
            ".gz, .bz2 or .xz may follow"
        )
    return READERS[kind_of(path)](path)
