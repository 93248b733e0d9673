"""Reading atoms and box from PDB or GRO, and bonds from PSF, from CONECT or by distance.

MDAnalysis parses the files. It is given a cleaned copy, and what it would pass over in silence is
refused first.
"""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from tallyproof.base.text import decode
from tallyproof.errors import InputError
from tallyproof.model import ModelError

from .atoms import MAX_ATOMS, Floats, Ints, System, check_box, make_system

# Covalent radii in ångströms, by element. Other atoms, such as ions, get no bonds by distance.
RADII = {"H": 0.31, "D": 0.31, "C": 0.76, "N": 0.71, "O": 0.66, "F": 0.57, "P": 1.07, "S": 1.05}
TOLERANCE = 0.3
NUMBER = re.compile(r" *[-+]?\d*\.\d+ *")
CELL_NUMBER = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+) *")
CELL_COLUMNS = (6, 15), (15, 24), (24, 33), (33, 40), (40, 47), (47, 54)


def read_system(path: Path, topology: Path | None, bonds: str, seed: int, speed: float) -> System:
    """Of several models or frames, the first is read. `bonds` is "auto", "conect" or "distance"."""
    kind = path.suffix.lower()
    if kind not in (".pdb", ".ent", ".gro"):
        raise InputError(f"{path}: a structure must be a .pdb or .gro file")
    lines = _lines(path)
    if kind == ".gro":
        universe, records = _parse(path, _clean_gro(path, lines), "GRO"), []
    else:
        universe = _parse(path, _clean_pdb(path, lines), "PDB")
        records = [(n, line) for n, line in enumerate(lines, 1) if line.startswith("CONECT")]
    box, atoms = _box(path, universe.dimensions), _first_locations(universe.atoms)
    if len(atoms) > MAX_ATOMS:
        raise InputError(f"{path}: {len(atoms):,} atoms are over the limit of {MAX_ATOMS:,}")
    coordinates = np.round(atoms.positions.astype(np.float64), 4)

    charges = None
    if topology is not None:
        pairs, charges = _read_psf(topology, path, len(atoms))
    elif bonds == "conect" or (bonds == "auto" and records):
        pairs = _conect(path, records, universe.atoms.ids, atoms.indices)
    else:
        pairs = _by_distance(atoms, coordinates, box)
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    moving = universe.trajectory.ts.has_velocities
    velocities = atoms.velocities.astype(np.float64) if moving else None
    for name, values in ("position", coordinates), ("velocity", velocities), ("charge", charges):
        if values is not None and not np.isfinite(values).all():
            atom = np.argwhere(~np.isfinite(values))[0, 0] + 1
            file = topology if name == "charge" else path
            raise InputError(f"{file}: the {name} of atom {atom} is not a number")
    return make_system(box, coordinates, pairs, seed, speed, velocities, charges)


def _lines(path: Path) -> list[str]:
    """The file's lines in ASCII, one character to a column."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    text = decode(data, path, "replace").encode("ascii", "replace").decode()
    return re.split(r"\r\n|\n|\r", text)


def _clean_pdb(path: Path, lines: list[str]) -> list[str]:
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


def _clean_gro(path: Path, lines: list[str]) -> list[str]:
    if len(lines) < 2 or not re.fullmatch(r"\s*0*[1-9]\d{0,9}\s*", lines[1]):
        raise InputError(f"{path}:2: expected the number of atoms")
    last = int(lines[1]) + 3
    box = lines[last - 1] if last <= len(lines) else ""
    if not re.fullmatch(r"[-+.\deE\s]+", box) or not box.strip():
        raise InputError(
            f"{path}:{min(last, len(lines))}: expected the box here, after the "
            f"{last - 3:,} atoms that line 2 announces"
        )
    width = lines[2][25:].find(".") + 1  # the precision is free, and the first atom shows it
    for number, line in enumerate(lines[2 : last - 1], 3):
        if not all(NUMBER.fullmatch(line[20 + k * width : 20 + (k + 1) * width]) for k in range(3)):
            raise InputError(f"{path}:{number}: expected x, y and z from column 21 on")
    return lines[:last]


def _parse(path: Path, lines: list[str], kind: str) -> Any:
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")
        import MDAnalysis

        warnings.simplefilter("ignore")  # importing it turns some back on
        copy = Path(folder, f"input.{kind.lower()}")
        copy.write_text("\n".join(lines) + "\n")
        try:
            universe = MDAnalysis.Universe(str(copy), to_guess=())
        except Exception as error:  # it raises many kinds
            words = str(error).rpartition("Error: ")[2].replace(str(copy), str(path)).split()
            cause = " ".join(words) or "it ends early"
            raise InputError(f"{path}: not a valid {kind} file: {cause}") from None
        if kind != "PSF":
            universe.trajectory.close()
        return universe


def _box(path: Path, cell: Floats | None) -> tuple[float, ...]:
    if cell is None:
        raise InputError(f"{path}: no periodic box; add a CRYST1 record or a GRO box line")
    box = check_box(tuple(round(float(side), 4) for side in cell[:3]), str(path))
    if not (np.abs(cell[3:] - 90) < 0.005).all():
        angles = ", ".join(f"{angle:.2f}" for angle in cell[3:])
        raise InputError(
            f"{path}: the box is not rectangular (its angles are {angles}); "
            "put the system in a rectangular box"
        )
    return box


def _first_locations(atoms: Any) -> Any:
    """Of an atom's alternative locations, keep the first."""
    if not hasattr(atoms, "altLocs") or not any(atoms.altLocs):
        return atoms
    keys = zip(atoms.chainIDs, atoms.resindices, atoms.names, atoms.altLocs, strict=True)
    first: dict[tuple[object, ...], str] = {}
    return atoms[[first.setdefault(key[:3], key[3]) == key[3] for key in keys]]


def _read_psf(path: Path, structure: Path, count: int) -> tuple[Ints, Floats]:
    lines = _lines(path)
    universe = _parse(path, lines, "PSF")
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


def _conect(path: Path, records: list[tuple[int, str]], serials: Ints, kept: Ints) -> Ints:
    """MDAnalysis drops the records that it cannot place, so they are read here."""
    from MDAnalysis.topology.PDBParser import hy36decode

    remedy = 'give a PSF as `topology`, or set bonds = "distance"'
    if not records:
        raise InputError(f"{path}: no CONECT records; {remedy}")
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
                f"each occur once; {remedy}"
            )
        pairs += [
            (index[ends[0]], index[end]) for end in ends[1:] if {ends[0], end} <= index.keys()
        ]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _by_distance(atoms: Any, coordinates: Floats, box: tuple[float, ...]) -> Ints:
    from scipy.spatial import cKDTree

    # Without an element column, the first letter of the name tells: CA is a carbon in a protein.
    # An atom that is a whole residue is an ion.
    stated = atoms.elements if hasattr(atoms, "elements") else [""] * len(atoms)
    alone = np.bincount(atoms.resindices)[atoms.resindices] == 1
    radii = np.array(
        [
            np.nan
            if ion and not element
            else RADII.get(element or name.lstrip("0123456789")[:1].upper(), np.nan)
            for element, name, ion in zip(stated, atoms.names, alone, strict=True)
        ]
    )
    wrapped = coordinates % box % box  # the first can round up to the side itself
    tree = cKDTree(wrapped, boxsize=box)
    reach = 2 * max(RADII.values()) + TOLERANCE
    if tree.count_neighbors(tree, reach) > 200 * len(atoms):
        raise ModelError("the atoms lie on top of each other; check the coordinates and the box")
    pairs: Ints = tree.query_pairs(reach, output_type="ndarray").astype(np.int64)
    apart = (wrapped[pairs[:, 0]] - wrapped[pairs[:, 1]]) / box
    lengths = np.linalg.norm((apart - np.rint(apart)) * box, axis=1)
    bonded: Ints = pairs[lengths < radii[pairs].sum(axis=1) + TOLERANCE]
    return bonded
