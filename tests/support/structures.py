"""A small molecular system, written in each format."""

# Two waters, the first across the edge of the box, and a sodium ion.
ATOMS = [
    ("OW", "HOH", 1, (19.6, 5.0, 5.0)),
    ("HW1", "HOH", 1, (0.5, 5.0, 5.0)),
    ("HW2", "HOH", 1, (19.3, 5.9, 5.0)),
    ("OW", "HOH", 2, (12.0, 15.0, 25.0)),
    ("HW1", "HOH", 2, (12.9, 15.0, 25.0)),
    ("HW2", "HOH", 2, (11.7, 15.9, 25.0)),
    ("NA", "NA", 3, (12.0, 15.0, 26.5)),
]
BOX = (20.0, 24.0, 30.0)
WATERS = [(0, 1), (0, 2), (3, 4), (3, 5)]


def cell(box=BOX, gamma=90):
    return "CRYST1{:9.3f}{:9.3f}{:9.3f}  90.00  90.00{:7.2f} P 1           1\n".format(*box, gamma)


def records(atoms=ATOMS, serial=lambda n: f"ATOM  {n:5d}", location=" "):
    return "".join(
        f"{serial(n)} {name:<4}{location}{residue:<3}  {number % 10000:4d}    "
        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00\n"
        for n, (name, residue, number, (x, y, z)) in enumerate(atoms, 1)
    )


def gro(atoms=ATOMS, box="2.0 2.4 3.0", digits=3, velocity=""):
    lines = [
        f"{number % 100000:5d}{residue:<5}{name:>5}{n % 100000:5d}"
        + "".join(f"{x / 10:{digits + 5}.{digits}f}" for x in position)
        + velocity
        for n, (name, residue, number, position) in enumerate(atoms, 1)
    ]
    return "\n".join(["eau salée", f"{len(atoms)}", *lines, box, ""])


def psf(bonds="       1       7       2       3", count=7):
    atoms = "".join(
        f"{n:8d} W    {number:<4d} {residue:<4} {name:<4} {name:<4} {n / 8:10.6f}{1:14.4f}{0:12d}\n"
        for n, (name, residue, number, _) in enumerate(ATOMS[:count], 1)
    )
    return f"PSF\n\n       1 !NTITLE\n x\n\n{count:8d} !NATOM\n{atoms}\n       2 !NBOND\n{bonds}\n"


def cif(atoms=ATOMS, box=BOX, gamma=90, links=(), extra=""):
    """As the Protein Data Bank has it: waters are told apart by the author's numbers alone."""
    sides = zip(("length_a", "length_b", "length_c", "angle_gamma"), (*box, gamma), strict=False)
    lines = ["data_test", *(f"_cell.{key} {value}" for key, value in sides if box)]
    if links:
        keys = [
            f"ptnr{n}_{key}" for n in "12" for key in ("auth_seq_id", "label_atom_id", "symmetry")
        ]
        lines += ["loop_", *(f"_struct_conn.{key}" for key in ("conn_type_id", *keys)), *links]
    keys = "type_symbol label_atom_id label_alt_id label_comp_id label_seq_id auth_seq_id"
    keys += " Cartn_x Cartn_y Cartn_z pdbx_PDB_model_num"
    lines += ["loop_", *(f"_atom_site.{key}" for key in keys.split())]
    return "\n".join(lines) + "\n" + sites(atoms) + extra


def sites(atoms, location=".", model=1):
    return "".join(
        f'? "{name}" {location} {residue} . {number} {x} {y} {z} {model}\n'
        for name, residue, number, (x, y, z) in atoms
    )
