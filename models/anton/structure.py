"""The system in the files that the parameters `structure` and `topology` name."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from tallyproof.base.text import plural
from tallyproof.errors import InputError
from tallyproof.model import Model

from .atoms import MAX_ATOMS, Floats, System, box_of, box_text, check_box, make_system
from .connectivity import distinct, find_bonds
from .parameters import Parameters
from .readers import read_psf, read_structure


def read_system(model: Model) -> System:
    """The system, with a note in `model` of what was found."""
    p: Parameters = model.parameters
    path = model.file("structure")
    found = read_structure(path)
    count = len(found.coordinates)
    if count > MAX_ATOMS:
        raise InputError(f"{path}: {count:,} atoms are over the limit of {MAX_ATOMS:,}")
    _check_finite(path, "position", found.coordinates)
    _check_finite(path, "velocity", found.velocities)
    found = replace(found, coordinates=np.round(found.coordinates, 4))
    box, box_origin = _box(model, path, found.cell)

    charges = None
    if p.topology:
        topology = model.file("topology")
        pairs, charges = read_psf(topology, path, count)
        _check_finite(topology, "charge", charges)
        bonds, origin = distinct(pairs), f"from {topology.name}"
    else:
        bonds, origin = find_bonds(model, path, found, box)
    model.notes.append(
        f"{path.name}: {plural(count, 'atom')} in {box_origin} box of {box_text(box)}; "
        f"{plural(len(bonds), 'bond')} {origin}; "
        f"{plural(count - len(np.unique(bonds)), 'atom')} with no bond"
    )
    return make_system(box, found.coordinates, bonds, p.seed, p.speed, found.velocities, charges)


def _check_finite(path: Path, name: str, values: Floats | None) -> None:
    if values is not None and not np.isfinite(values).all():
        atom = np.argwhere(~np.isfinite(values))[0, 0] + 1
        raise InputError(f"{path}: the {name} of atom {atom} is not a number")


def _box(model: Model, path: Path, cell: Floats | None) -> tuple[tuple[float, ...], str]:
    """The file's box, or else the one that was given for it; and a word that says which."""
    given = box_of(model.parameters.box) if _box_is_given(model) else None
    if cell is None or set(cell[:3]) in ({0}, {1}):  # what programs write for no box
        if given is None:
            raise InputError(
                f"{path}: no periodic box; give its sides in ångströms as the parameter `box`, "
                "as in --set box=60 or --set 'box=[60,70,80]'"
            )
        return check_box(given, "parameter 'box'"), "the given"
    box = check_box(tuple(round(float(side), 4) for side in cell[:3]), str(path))
    if not (np.abs(cell[3:] - 90) < 0.005).all():
        raise InputError(_not_rectangular(path, cell[3:]))
    if given is not None and not np.allclose(given, box, rtol=0, atol=0.01):
        model.warnings.append(
            f"{path.name} has a box of its own, so the given one of {box_text(given)} is not used"
        )
    return box, "a"


def _box_is_given(model: Model) -> bool:
    """An inherited `box` that stands beside `atoms` is the synthetic system's, and says nothing of
    a structure that is set elsewhere."""
    box, atoms, structure = map(model.set_in, ("box", "atoms", "structure"))
    return box is None or box != atoms or box == structure


def _not_rectangular(path: Path, angles: Floats) -> str:
    readable = path.name.removesuffix(".gz").endswith((".gro", ".pdb", ".ent"))  # by GROMACS
    first, file = ("", str(path)) if readable else ("save it as system.pdb, ", "system.pdb")
    return (
        f"{path}: the box is not rectangular (its angles are "
        f"{', '.join(f'{angle:.2f}' for angle in angles)}), and Anton's torus divides only a "
        f"rectangular one. With GROMACS, {first}put a rectangular box around it and fill the gaps "
        "with water:\n"
        f"  gmx editconf -f {shlex.quote(file)} -o boxed.gro -bt triclinic -d 0.1\n"
        "  gmx solvate -cp boxed.gro -o rectangular.gro"
    )
