"""What the readers share.

MDAnalysis parses PDB, GRO and PSF. It is given a cleaned copy, and what it would pass over in
silence is refused first.
"""

import bz2
import gzip
import itertools
import lzma
import operator
import re
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tallyproof.base.text import decode
from tallyproof.errors import InputError

from ..atoms import Floats, Ints

DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
NUMBER = re.compile(r" *[-+]?\d*\.\d+ *")
OTHER_BONDS = 'give a PSF as `topology`, or set bonds = "distance"'


@dataclass(frozen=True)
class Structure:
    names: Sequence[str]
    elements: Sequence[str]  # empty where the file has none
    residues: Ints  # each atom's, from 0
    coordinates: Floats  # in ångströms
    cell: Floats | None  # three sides and three angles
    velocities: Floats | None = None
    records: str = "CONECT records"  # what the format states bonds in
    # On demand, as faulty records do not matter to one who takes the bonds from elsewhere.
    stated_bonds: Callable[[], list[tuple[int, int]]] = list


def kind_of(path: Path) -> str:
    """The suffix, before that of any compression."""
    return Path(path.stem if path.suffix.lower() in DECOMPRESS else path).suffix.lower()


def read_lines(path: Path) -> list[str]:
    """The file's lines in ASCII, one character to a column."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    try:
        data = DECOMPRESS.get(path.suffix.lower(), bytes)(data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: not a whole {path.suffix} file: {error}") from None
    if re.match(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ", data):
        raise InputError(f"{path}: it is compressed; add .gz, .bz2 or .xz to its name")
    text = decode(data, path, "replace").encode("ascii", "replace").decode()
    return re.split(r"\r\n|\n|\r", text)


def first_locations(
    positions: Iterable[object],
    kinds: Sequence[str],
    names: Sequence[str],
    locations: Sequence[str],
) -> list[int]:
    """The rows to keep: the first of an atom's alternative locations, and of the alternative kinds
    of residue at one position in a chain."""
    kept = []
    for _, run in itertools.groupby(enumerate(positions), key=operator.itemgetter(1)):
        rows = [row for row, _ in run]
        kind = next((kinds[row] for row in rows if locations[row]), None)
        first: dict[tuple[str, str], str] = {}
        kept += [
            row
            for row in rows
            if first.setdefault((kinds[row], names[row]), locations[row]) == locations[row]
            and (kinds[row] == kind or not locations[row])
        ]
    return kept


def parse(path: Path, lines: list[str], kind: str) -> Any:
    """The MDAnalysis universe of `lines`."""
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


def structure_of(atoms: Any) -> Structure:
    """The structure of a group of MDAnalysis's atoms."""
    moving = atoms.universe.trajectory.ts.has_velocities
    return Structure(
        names=atoms.names,
        elements=atoms.elements if hasattr(atoms, "elements") else [""] * len(atoms),
        residues=atoms.resindices,
        coordinates=atoms.positions.astype(np.float64),
        cell=atoms.dimensions,
        velocities=atoms.velocities.astype(np.float64) if moving else None,
    )
