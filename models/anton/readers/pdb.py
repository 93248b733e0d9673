"""PDB files."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tallyproof.errors import InputError

from ..atoms import Ints
from .common import NUMBER, OTHER_BONDS, Structure, first_locations, parse, read_lines, structure_of

CELL_NUMBER = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+) *")
CELL_COLUMNS = (6, 15), (15, 24), (24, 33), (33, 40), (40, 47), (47, 54)


def read_pdb(path: Path) -> Structure:
    lines = read_lines(path)
    atoms = every = parse(path, _clean(path, lines), "PDB").atoms
    if any(atoms.altLocs):
        positions = zip(atoms.chainIDs, atoms.segids, atoms.resids, atoms.icodes, strict=True)
        atoms = atoms[first_locations(positions, atoms.resnames, atoms.names, atoms.altLocs)]
    records = [(n, line) for n, line in enumerate(lines, 1) if line.startswith("CONECT")]
    stated = partial(_conect, path, records, every.ids, atoms.indices)
    return replace(structure_of(atoms), stated_bonds=stated)


def _clean(path: Path, lines: list[str]) -> list[str]:
    cells: list[str] = []
    atoms: list[str] = []
    for number, line in enumerate(lines, 1):
        if line.startswith("CRYST1") and not cells:
            if not all(CELL_NUMBER.fullmatch(line[start:end]) for start, end in CELL_COLUMNS):
                raise InputError(f"{path}:{number}: expected sides and angles in columns 7 to 54")
            cells.append(line)
        elif line.startswith(("END", "MODEL")) and atoms:
            break
        elif line.lstrip().upper().startswith(("ATOM", "HETATM")):
            fields = line[30:38], line[38:46], line[46:54]
            if len(line) < 54 or not all(map(NUMBER.fullmatch, fields)):
                raise InputError(f"{path}:{number}: expected x, y and z in columns 31 to 54")
            atoms.append("ATOM  " + line[6:])  # a sixth digit of the serial may be in column 6
        elif not re.match(r"[A-Z]{3}|#", line) and re.search(r"(\d\.\d{3}[- \d]+){3}", line):
            raise InputError(f"{path}:{number}: coordinates, but not in an ATOM or HETATM record")
    if not atoms:
        raise InputError(f"{path}: no ATOM or HETATM records")
    return cells + atoms


def _conect(
    path: Path, records: list[tuple[int, str]], serials: Ints, kept: Ints
) -> list[tuple[int, int]]:
    """MDAnalysis drops the records that it cannot place, so they are read here."""
    from MDAnalysis.topology.PDBParser import hy36decode

    unique, counts = np.unique(serials, return_counts=True)
    known = set(unique[counts == 1].tolist())
    index = dict(zip(serials[kept].tolist(), range(len(kept)), strict=True))
    pairs = []
    for number, line in records:
        line = line[:31].rstrip()
        try:
            ends = [hy36decode(5, line[k : k + 5].rjust(5)) for k in range(6, len(line), 5)]
        except ValueError:
            ends = []
        if not ends or len(line) % 5 != 1 or not known.issuperset(ends):
            raise InputError(
                f"{path}:{number}: this CONECT record does not name atoms by serial numbers that "
                f"each occur once; {OTHER_BONDS}"
            )
        pairs += [
            (index[ends[0]], index[end]) for end in ends[1:] if {ends[0], end} <= index.keys()
        ]
    return pairs
