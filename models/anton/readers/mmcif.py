"""mmCIF files. gemmi parses the syntax; its own structures would put the atoms in another order."""

import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tallyproof.errors import InputError

from ..atoms import Floats
from .common import OTHER_BONDS, Structure, first_locations, read_lines

Columns = dict[str, list[str]]  # a value that is unknown or does not apply is empty

CELL = "length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"
# The columns that name an atom, each with that of a bond's partner, for which {} is 1 or 2.
POSITION = {
    key: "ptnr{}_" + key for key in ("label_asym_id", "label_seq_id", "auth_asym_id", "auth_seq_id")
} | {"pdbx_pdb_ins_code": "pdbx_ptnr{}_pdb_ins_code"}
ATOM = POSITION | {key: "ptnr{}_" + key for key in ("label_comp_id", "label_atom_id")}
BONDS = "covale", "disulf", "metalc", "modres"  # those that a PDB file has CONECT records for


def read_mmcif(path: Path) -> Structure:
    block = _block_with_atoms(path)
    sites = _columns(block, "_atom_site")
    models = _column(sites, "pdbx_pdb_model_num")
    sites = _rows(sites, [row for row, model in enumerate(models) if model == models[0]])
    names = _column(sites, "label_atom_id" if "label_atom_id" in sites else "auth_atom_id")
    if not any(names) and "type_symbol" not in sites:
        raise InputError(f"{path}: _atom_site has neither label_atom_id nor type_symbol")
    positions = list(zip(*(_column(sites, key) for key in POSITION), strict=True))
    kinds = _column(sites, "label_comp_id")
    kept = first_locations(positions, kinds, names, _column(sites, "label_alt_id"))
    runs = itertools.groupby((positions[row], kinds[row]) for row in kept)
    coordinates = [_numbers(path, sites, "_atom_site", f"Cartn_{axis}") for axis in "xyz"]
    return Structure(
        names=[names[row] for row in kept],
        elements=_column(_rows(sites, kept), "type_symbol"),
        residues=np.array([number for number, (_, run) in enumerate(runs) for _ in run]),
        coordinates=np.stack(coordinates, axis=1)[kept],
        cell=_cell(path, _columns(block, "_cell")),
        records="_struct_conn records",
        stated_bonds=partial(_bonds, path, _columns(block, "_struct_conn"), sites, kept),
    )


def _block_with_atoms(path: Path) -> Any:
    from gemmi import cif

    try:
        document = cif.read_string("\n".join(read_lines(path)))
    except (ValueError, RuntimeError) as error:
        line, cause = re.findall(r"(?s)^(?:\w+:(\d+)\S*(?: in \S+:)?)? *(.*)", str(error))[0]
        raise InputError(f"{path}{line and ':'}{line}: not a valid mmCIF file: {cause}") from None
    for block in document:
        if len(block.find_mmcif_category("_atom_site.")):
            return block
    raise InputError(f"{path}: no _atom_site records, as mmCIF has them")


def _columns(block: Any, category: str) -> Columns:
    columns = block.get_mmcif_category(category).items()
    return {key.lower(): [(value or "").strip() for value in values] for key, values in columns}


def _column(columns: Columns, key: str) -> list[str]:
    return columns.get(key) or [""] * len(next(iter(columns.values()), []))


def _rows(columns: Columns, rows: list[int]) -> Columns:
    return {key: [values[row] for row in rows] for key, values in columns.items()}


def _numbers(path: Path, columns: Columns, category: str, key: str) -> Floats:
    from gemmi import cif

    if key.lower() not in columns:
        raise InputError(f"{path}: {category}.{key} is missing")
    texts = columns[key.lower()]
    numbers = np.array([cif.as_number(text) for text in texts])
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise InputError(
            f"{path}: {category}.{key}, row {row + 1}: expected a number, not {texts[row] or '?'!r}"
        )
    return numbers.astype(np.float32).astype(np.float64)  # as MDAnalysis holds the other formats


def _cell(path: Path, cell: Columns) -> Floats | None:
    if not any(any(_column(cell, key)) for key in CELL[:3]):
        return None
    cell = {key: ["90"] for key in CELL[3:]} | cell  # the dictionary's default
    return np.array([_numbers(path, cell, "_cell", key)[0] for key in CELL])


def _bonds(path: Path, links: Columns, sites: Columns, kept: list[int]) -> list[tuple[int, int]]:
    kinds, rotations = _column(links, "conn_type_id"), [_rotations(links, n) for n in "12"]
    wanted = [
        row
        for row, (kind, one, other) in enumerate(zip(kinds, *rotations, strict=True))
        if kind.lower().startswith(BONDS) and one == other  # not to a rotated copy of an atom
    ]
    if not wanted:
        return []
    index = {row: number for number, row in enumerate(kept)}
    ends = zip(*(_partners(path, links, wanted, n, sites) for n in "12"), strict=True)
    return [(index[one], index[other]) for one, other in ends if {one, other} <= index.keys()]


def _rotations(links: Columns, n: str) -> list[str]:
    return [code.partition("_")[0] or "1" for code in _column(links, f"ptnr{n}_symmetry")]


def _partners(path: Path, links: Columns, rows: list[int], n: str, sites: Columns) -> Iterator[int]:
    """For each of the `rows` of `links`, the row in `sites` of its partner `n`."""
    keys = [key for key, own in ATOM.items() if key in sites and any(_column(links, own.format(n)))]
    named: dict[tuple[str, ...], list[int]] = {}
    for site, name in enumerate(zip(*(sites[key] for key in keys), strict=True)):
        named.setdefault(name, []).append(site)
    locations = _column(sites, "label_alt_id")
    wanted = _column(links, f"pdbx_ptnr{n}_label_alt_id")
    for row in rows:
        found = named.get(tuple(links[ATOM[key].format(n)][row] for key in keys), [])
        location = wanted[row] or next((locations[site] for site in found), "")
        found = [site for site in found if locations[site] in (location, "")]
        if len(found) != 1:
            raise InputError(
                f"{path}: _struct_conn, row {row + 1}: partner {n} is not exactly one atom; "
                f"{OTHER_BONDS}"
            )
        yield found[0]
