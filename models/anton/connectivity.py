"""Finding a structure's bonds where no topology gives them, and doubting what was found."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from tallyproof.base.text import plural
from tallyproof.errors import InputError
from tallyproof.model import Model, ModelError

from .atoms import Floats, Ints
from .readers.common import OTHER_BONDS, Structure

# Covalent radii in ångströms, by element. Other atoms, such as metals, get no bonds by distance.
RADII = {
    **{"H": 0.31, "D": 0.31, "B": 0.84, "C": 0.76, "N": 0.71, "O": 0.66, "F": 0.57},
    **{"SI": 1.11, "P": 1.07, "S": 1.05, "CL": 1.02, "SE": 1.20, "BR": 1.20, "I": 1.39},
}
TOLERANCE = 0.3
OVERLAP = 0.5  # no two atoms are so close


def find_bonds(
    model: Model, path: Path, structure: Structure, box: tuple[float, ...]
) -> tuple[Ints, str]:
    """The bonds, and words that say where they are from.

    Most files state only the bonds of ligands and disulfides, so "auto" adds those by distance.
    """
    method, records = model.parameters.bonds, structure.records
    stated = distinct(np.array([] if method == "distance" else structure.stated_bonds(), np.int64))
    if method == "conect":
        if not len(stated):
            raise InputError(f"{path}: no {records}; {OTHER_BONDS}")
        bonds, origin = stated, f"from {records}"
    else:
        near, lengths = _by_distance(structure, box)
        bonds, origin = distinct(np.concatenate([stated, near])), "by distance"
        if len(stated):
            origin = f"({len(stated):,} from {records}, {len(bonds) - len(stated):,} by distance)"
        if overlaps := int((lengths < OVERLAP).sum()):
            model.warnings.append(
                f"{path.name}: {plural(overlaps, 'pair')} of atoms within {OVERLAP} Å, so bonds by "
                "distance may be false; check the box, or give a PSF as `topology`"
            )
    if doubt := _doubt(structure.residues, bonds):
        remedy = (
            'set bonds = "auto", or give a PSF as `topology`'
            if method == "conect"
            else "for a coarse-grained model, give a PSF as `topology`"
        )
        model.warnings.append(f"{path.name}: {doubt}; {remedy}")
    return bonds, origin


def distinct(pairs: Ints) -> Ints:
    """Each bond once, and in order."""
    pairs = np.sort(pairs.reshape(-1, 2), axis=1)
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _doubt(residues: Ints, bonds: Ints) -> str | None:
    """Ions have no bonds, nor have the virtual sites of water, but most of a molecule does."""
    if not len(bonds):
        return "no atom has a bond"
    sizes = np.bincount(residues)
    bonded = np.bincount(residues[np.unique(bonds)], minlength=len(sizes))
    loose = (sizes > 1) & (2 * bonded < sizes)
    if not loose.any():
        return None
    count, first = plural(int(loose.sum()), "residue"), loose[residues].argmax() + 1
    return f"most atoms have no bond in {count}, from atom {first} on"


def _by_distance(structure: Structure, box: tuple[float, ...]) -> tuple[Ints, Floats]:
    """The pairs that are close enough for a bond, and how close."""
    from scipy.spatial import cKDTree

    alone = (np.bincount(structure.residues)[structure.residues] == 1).tolist()
    radii = np.array(list(map(cache(_radius), structure.elements, structure.names, alone)))
    wrapped = structure.coordinates % box % box  # the first can round up to the side itself
    tree = cKDTree(wrapped, boxsize=box)
    reach = 2 * np.nanmax(radii, initial=0) + TOLERANCE
    if tree.count_neighbors(tree, reach) > 200 * len(radii):
        raise ModelError("the atoms lie on top of each other; check the coordinates and the box")
    pairs = tree.query_pairs(reach, output_type="ndarray").astype(np.int64)
    apart = (wrapped[pairs[:, 0]] - wrapped[pairs[:, 1]]) / box
    lengths = np.linalg.norm((apart - np.rint(apart)) * box, axis=1)
    bonded = lengths < radii[pairs].sum(axis=1) + TOLERANCE
    return pairs[bonded], lengths[bonded]


def _radius(element: str, name: str, alone: bool) -> float:
    """An atom that is a whole residue is an ion. In a molecule the name tells: CA is a carbon,
    though GROMACS may write calcium in its element column."""
    if element.upper() in RADII or alone:
        return RADII.get(element.upper(), np.nan)
    letters = re.sub(r"^\d+", "", name).upper()
    return RADII.get(letters[:2]) or RADII.get(letters[:1], np.nan)
