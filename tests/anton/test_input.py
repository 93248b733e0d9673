"""Structures as the common tools write them."""

import bz2
import gzip
import lzma
import re

import pytest
from msgspec.structs import replace

from support.command import tallyproof, tallyproof_json
from support.models import anton
from support.structures import ATOMS, BOX, WATERS, cell, cif, gro, psf, records, sites
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.table.codec import digest


@pytest.fixture
def read(tmp_path):
    def build(content, name="système 1.pdb", topology=None, **parameters):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if topology:
            (tmp_path / "top.psf").write_text(topology)
            parameters["topology"] = tmp_path / "top.psf"
        return anton("small", structure=tmp_path / name, **{"torus": "2x1x1", **parameters})

    return build


def array(table, name):
    body = re.search(rf"{name}\[\].*? = {{(.*?)\n}};", table.kernel.files["system.c"], re.S)[1]
    return [int(number) for number in re.findall(r"-?\d+", body)]


def positions(table, box=BOX):
    return [x / 2**32 * box[k % 3] for k, x in enumerate(array(table, "md_first_positions"))]


def bonds(table):
    return [row[:2] for row in table.attachments["bond_program_0"].rows]


OUTSIDE = [(*atom[:3], (atom[3][0] - 40, atom[3][1] + 24, atom[3][2])) for atom in ATOMS]
ELSEWHERE = [(*atom[:3], (1.0, 2.0, 3.0)) for atom in ATOMS]
OTHER_ION = [("K", "K", 3, (1.0, 2.0, 3.0))]
PLAIN = cell() + records() + "END\n"
SAME = {
    "plain.pdb": PLAIN,
    "windows.PDB": b"\xef\xbb\xbf" + PLAIN.replace("\n", "\r\n").encode(),
    "latin.pdb": "REMARK 1 Å\n".encode("latin-1") + PLAIN.encode(),
    "models.pdb": f"{cell()}MODEL 1\n{records()}ENDMDL\nMODEL 2\n{records(ELSEWHERE)}ENDMDL\n",
    "frames.pdb": PLAIN + cell((9, 9, 9)) + records(ELSEWHERE) + "END\n",
    "outside.pdb": cell() + records(OUTSIDE),
    "locations.pdb": cell()
    + records(ATOMS[:6])
    + records(ATOMS[6:], location="A")
    + records(ELSEWHERE[6:], location="B"),
    "residues.pdb": cell()
    + records(ATOMS[:6])
    + records(ATOMS[6:], location="A")
    + records(OTHER_ION, location="B"),
    "stars.pdb": cell() + records(serial=lambda n: "ATOM  *****"),
    "six-digits.pdb": cell() + records(serial=lambda n: f"ATOM {99997 + n:6d}"),
    "hybrid-36.pdb": cell() + records(serial=lambda n: f"HETATMA000{n}"),
    "plain.gro": gro(),
    "precise.gro": gro(digits=5),
    "nine.gro": gro(box="2.0 2.4 3.0 0 0 0 0 0 0"),
    "frames.gro": gro() + gro(ELSEWHERE),
    "outside.gro": gro(OUTSIDE),
    "one-conect.pdb": cell() + records() + "CONECT    1    2\n",
    "plain.cif": cif(),
    "windows.mmCIF": cif().replace("\n", "\r\n").encode("utf-8-sig"),
    "capitals.cif": cif().upper(),
    "models.pdbx": cif(extra=sites(ELSEWHERE, model=2)),
    "locations.cif": cif(ATOMS[:6], extra=sites(ATOMS[6:], "A") + sites(ELSEWHERE[6:], "B")),
    "residues.cif": cif(ATOMS[:6], extra=sites(ATOMS[6:], "A") + sites(OTHER_ION, "B")),
    "errors.cif": cif().replace("19.6", "19.600(12)"),
    "blocks.cif": "data_first\n_entry.id x\n" + cif(),
    "one-link.cif": cif(links=["covale 1 OW 1_555 1 HW1 1_655"]),
    "1abc.ent.gz": gzip.compress(PLAIN.encode()),
    "plain.pdb.bz2": bz2.compress(PLAIN.encode()),
    "plain.gro.GZ": gzip.compress(gro().encode()),
    "plain.cif.xz": lzma.compress(cif().encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_each_way_of_saving_gives_the_same_system(read, name):
    table = read(SAME[name], name)
    assert positions(table) == pytest.approx([x for atom in ATOMS for x in atom[3]], abs=1e-4)
    assert bonds(table) == WATERS
    if "outside" not in name:  # whose coordinates round otherwise
        assert digest(replace(table, parameters={})) == digest(replace(read(PLAIN), parameters={}))


def test_a_term_goes_to_the_home_of_its_busier_atom(read):
    rows = read(PLAIN).attachments["bond_program_0"].rows
    assert rows == [(*bond, 1, 0, 0) for bond in WATERS]


def remarks(table):
    result = check(table, certify=False)
    return result.notes[-1], result.warnings


LINKS = [
    "metalc 2 OW 1_555 3 NA 1_555",
    "covale 2 OW ? 2 HW1 ?",
    "hydrog 1 OW 1_555 2 OW 1_555",
    "disulf 1 OW 1_555 2 OW 2_555",
]
STATED = {
    "a.pdb": cell() + records() + "CONECT    4    7    5\nCONECT    7    4\nEND\n",
    "a.cif": cif(links=LINKS),
}


@pytest.mark.parametrize("name", STATED)
def test_stated_bonds_add_to_those_by_distance_unless_told_otherwise(read, name):
    both = read(STATED[name], name)
    assert bonds(both) == [*WATERS, (3, 6)]
    note, warnings = remarks(both)
    assert re.search(r"5 bonds \(2 from \w+ records, 3 by distance\)", note) and not warnings
    assert bonds(read(STATED[name], name, bonds="distance")) == WATERS
    stated = read(STATED[name], name, bonds="conect")
    assert bonds(stated) == [(3, 4), (3, 6)]
    assert "most atoms have no bond in 1 residue, from atom 1 on" in remarks(stated)[1][0]


def with_elements(text, elements):
    lines = zip(text.splitlines(), elements, strict=True)
    return "".join(f"{line:76}{element:>2}\n" for line, element in lines)


@pytest.mark.parametrize(
    "elements",
    [["C", "H", "CL", "C", "Br", "Ca"], ["Ca", "Hg", "Cl", "Cd", "Br", "Ca"], [""] * 6],
    ids=["right", "by GROMACS", "none"],
)
def test_the_element_column_makes_no_difference(read, elements):
    molecule = {"CA": (5, 5, 5), "HG": (5, 6.1, 5), "CL1": (5, 5, 6.79), "CD": (6.5, 5, 5)}
    atoms = [(name, "LIG", 1, at) for name, at in (molecule | {"BR1": (8.45, 5, 5)}).items()]
    text = cell() + with_elements(records([*atoms, ("CA", "CA", 2, (5, 3.4, 5))]), elements)
    assert bonds(read(text, torus="1x1x1")) == [(0, 1), (0, 2), (0, 3), (3, 4)]


BEADS = [(name, "ALA", 9, (3.0 + 3.5 * k, 20.0, 9.0)) for k, name in enumerate(["BB", "SC1"])]


@pytest.mark.parametrize(
    ("atoms", "warning"),
    [
        (BEADS, "no atom has a bond; for a coarse-grained model, give a PSF"),
        (ATOMS + BEADS, "most atoms have no bond in 1 residue, from atom 8 on"),
        (ATOMS + ATOMS[:3], "3 pairs of atoms within"),
    ],
)
def test_doubtful_bonds_are_warned_of(read, atoms, warning):
    (found,) = remarks(read(gro(atoms), "a.gro"))[1]
    assert warning in found


def test_ions_and_virtual_sites_need_no_bonds(read):
    note, warnings = remarks(read(gro([("MW", "HOH", 1, (19.7, 5.1, 5.0)), *ATOMS]), "a.gro"))
    assert note.endswith("4 bonds by distance; 2 atoms with no bond") and not warnings


def test_the_commands_print_what_was_found(tmp_path):
    (tmp_path / "beads.gro").write_text(gro(BEADS))
    model = bundled("models") / "anton/small.toml"
    model = model, "--set", "torus=1x1x1", "--set", f"structure={tmp_path / 'beads.gro'}"
    code, result = tallyproof_json("check", *model)
    note = (
        "beads.gro: 2 atoms in a box of 20 × 24 × 30 Å; 0 bonds by distance; 2 atoms with no bond"
    )
    assert (code, result["notes"]) == (0, [note])
    warning = f"warning: {result['warnings'][0]}\n"
    assert "no atom has a bond" in warning
    assert tallyproof("check", *model).stdout.endswith(f"note: {note}\n{warning}")
    assert tallyproof("estimate", *model).stderr == warning
    table = tallyproof("table", *model)
    assert table.stderr == warning and "no bond" not in table.stdout


NO_BOX = {
    "none.pdb": records(),
    "ones.pdb": cell((1, 1, 1)) + records(),
    "zeros.pdb": cell((0, 0, 0)) + records(),
    "none.gro": gro(box=""),
    "zeros.gro": gro(box="   0.00000   0.00000   0.00000"),
    "none.cif": cif(box=()),
    "unknown.cif": cif(box="???"),
    "ones.cif": cif(box=(1, 1, 1)),
}


@pytest.mark.parametrize("name", NO_BOX)
def test_a_file_with_no_box_takes_the_one_that_is_given(read, name):
    table = read(NO_BOX[name], name, box=list(BOX))
    assert digest(replace(table, parameters={})) == digest(replace(read(PLAIN), parameters={}))
    assert "the given box of 20 × 24 × 30 Å" in remarks(table)[0]
    with pytest.raises(InputError, match=f"{name}: no periodic box; .*--set box="):
        read(NO_BOX[name], name)  # small.toml's is for its synthetic atoms


@pytest.mark.parametrize(
    ("keys", "settings"),
    [("box = 31", ["structure={}"]), ('atoms = 9\nbox = 31\nstructure = "a.pdb"', [])],
)
def test_a_toml_may_give_the_box(keys, settings, tmp_path):
    (tmp_path / "a.pdb").write_text(records())
    (tmp_path / "m.toml").write_text(f'extends = "bundled:anton/small.toml"\n[parameters]\n{keys}')
    table = load(tmp_path / "m.toml", [text.format(tmp_path / "a.pdb") for text in settings])
    assert "the given box of 31 × 31 × 31 Å" in remarks(table)[0]


def test_a_files_own_box_stands_and_the_given_one_is_warned_of(read):
    note, (warning,) = remarks(read(PLAIN, box=40))
    assert "20 × 24 × 30" in note and "40 × 40 × 40 Å is not used" in warning
    assert not remarks(read(PLAIN, box=list(BOX)))[1]


@pytest.mark.parametrize(
    ("name", "text", "source"),
    [
        ("do deca.gro", gro(box="3 3 2.12132 0 0 0 0 1.5 1.5"), "'.*do deca.gro'"),
        ("octa.gro", gro(box="3 2.82843 2.44949 0 0 1 0 -1 1.41421"), "/.*octa.gro"),
        ("slanted.cif", cif(gamma=60), "system.pdb"),
    ],
    ids=["dodecahedron", "octahedron", "mmCIF"],
)
def test_a_slanted_box_is_refused_with_the_commands_that_convert_it(read, name, text, source):
    with pytest.raises(InputError, match=f"gmx editconf -f {source} -o .*\n *gmx solvate"):
        read(text, name, box=30)


def test_a_psf_may_be_compressed(tmp_path):
    (tmp_path / "a.pdb").write_text(PLAIN)
    (tmp_path / "a.psf.gz").write_bytes(gzip.compress(psf().encode()))
    table = anton("small", structure=tmp_path / "a.pdb", topology=tmp_path / "a.psf.gz")
    assert bonds(table) == [(0, 6), (1, 2)] and "2 bonds from a.psf.gz" in remarks(table)[0]


def test_a_psf_gives_bonds_and_charges(read):
    table = read(PLAIN, topology=psf())
    assert bonds(table) == [(0, 6), (1, 2)]
    assert array(table, "charges") == [8, 16, 24, 32, 40, 48, 56]


def test_a_gro_file_gives_velocities(read):
    x, y, z = array(read(gro(velocity="  0.4000 -0.2000  0.0000"), "v.gro"), "velocities")[:3]
    assert (x > 0, y, z) == (True, pytest.approx(-x / 2, abs=1), 0)


BAD = {
    "slanted.pdb": (cell(gamma=60) + records(), "not rectangular.*60.00"),
    "slanted.gro": (gro(box="2.0 2.4 3.0 0 0 1.0 0 0 0"), "not rectangular"),
    "no-box.pdb": (records(), "no periodic box"),
    "unit-box.pdb": (cell((1, 1, 1)) + records(), "no periodic box"),
    "free-box.pdb": ("CRYST1 20 20 20 90 90 90\n" + records(), "free-box.pdb:1: expected sides"),
    "empty.pdb": ("", "no ATOM"),
    "cut.pdb": (PLAIN[:-30], "cut.pdb:8: expected x, y and z"),
    "shifted.pdb": (PLAIN.replace("HW1 ", "HW1  "), "shifted.pdb:3: expected x, y and z"),
    "garbled.pdb": (PLAIN.replace("ATOM", "?TOM", 1), "garbled.pdb:2: coordinates, but not"),
    "dangling.pdb": (cell() + records() + "CONECT    4    8\n", "dangling.pdb:9: this CONECT"),
    "wrapped.pdb": (
        cell() + records(serial=lambda n: f"ATOM  {n % 4:5d}") + "CONECT    1    2\n",
        "each occur once",
    ),
    "fewer.gro": (gro().replace("\n7\n", "\n6\n"), "fewer.gro:9: expected the box"),
    "more.gro": (gro().replace("\n7\n", "\n9999999999\n"), "expected the box"),
    "cut.pdb.gz": (gzip.compress(PLAIN.encode())[:-9], r"not a whole \.gz file"),
    "cut.pdb.bz2": (bz2.compress(PLAIN.encode())[:-9], r"not a whole \.bz2 file"),
    "text.pdb.xz": (PLAIN, r"not a whole \.xz file"),
    "packed.pdb": (gzip.compress(PLAIN.encode()), r"it is compressed; add \.gz"),
    "empty.cif": ("", "no _atom_site"),
    "pdb.cif": (PLAIN, "pdb.cif:1: not a valid mmCIF"),
    "cut.cif": (cif()[:-9], r"cut.cif:\d+: not a valid mmCIF file: Wrong number of values"),
    "twice.cif": (cif() + "_cell.length_a 9\n", "twice.cif:24: .*duplicate tag"),
    "comma.cif": (cif().replace("12.9", "12,9"), "Cartn_x, row 5: expected a number, not '12,9'"),
    "fractions.cif": (cif().replace("Cartn", "fract"), "Cartn_x is missing"),
    "half-cell.cif": (cif(box=(20, "?", 30)), "length_b, row 1: expected a number"),
    "dangling.cif": (cif(links=["covale 1 OW ? 9 OW ?"]), "row 1: partner 2 is not exactly one"),
    "system.xyz": ("", "must be a .pdb or .gro"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_structure_is_named_with_its_cause(read, name):
    with pytest.raises(InputError, match=BAD[name][1]) as error:
        read(BAD[name][0], name)
    assert name in str(error.value)


@pytest.mark.parametrize(
    ("topology", "message"),
    [
        (psf(count=6), "top.psf has 6 atoms, but .* has 7"),
        (psf("       1       9       2       3"), "top.psf: a bond names an atom outside"),
        (psf().rpartition("!NBOND")[0] + "!NBOND", "top.psf: .*NBOND"),
        (psf("       1       7"), "top.psf: .*NBOND"),
        ("ATOM", "top.psf: not a valid PSF"),
    ],
    ids=["count", "index", "cut", "short", "other"],
)
def test_a_bad_psf_is_named_with_its_cause(read, topology, message):
    with pytest.raises(InputError, match=message):
        read(PLAIN, topology=topology)


def test_too_little_padding_names_the_node_and_a_remedy_that_works(read):
    with pytest.raises(InputError, match=r"node 1,0,0 holds 6 atoms.*padding to at least 1\.72"):
        read(PLAIN, padding=1.2)
    assert read(PLAIN, padding=1.72).margins[0].used == 6


def test_a_cutoff_that_does_not_fit_names_the_node_and_the_remedy(read):
    with pytest.raises(InputError, match=r"along x.*node 0,0,0.*lower cutoff to under 10 Å"):
        read(PLAIN, cutoff=10)


def test_a_path_is_relative_to_the_toml_that_gives_it(tmp_path):
    (tmp_path / "a.pdb").write_text(PLAIN)
    (tmp_path / "mine.toml").write_text(
        'extends = "bundled:anton/small.toml"\n[parameters]\nstructure = "a.pdb"\n'
    )
    assert bonds(load(tmp_path / "mine.toml")) == WATERS


@pytest.mark.slow
@pytest.mark.parametrize("name", ["large.pdb", "large.gro"])
def test_numbers_may_wrap_past_99999_atoms(read, name):
    sites = [(3.0 * (k % 33), 3.0 * (k // 33 % 33), 3.0 * (k // 1089)) for k in range(33400)]
    atoms = [
        (atom, "HOH", k + 1, (x + dx, y + dy, z))
        for k, (x, y, z) in enumerate(sites)
        for atom, dx, dy in [("OW", 0, 0), ("HW1", 0.9, 0), ("HW2", 0, 0.9)]
    ]
    pdb = cell((99, 99, 99)) + records(atoms, lambda n: f"ATOM  {n % 100000:5d}")
    table = read(pdb if name.endswith("pdb") else gro(atoms, "9.9 9.9 9.9"), name)
    assert positions(table, (99,) * 3)[-3:] == pytest.approx(atoms[-1][3], abs=1e-4)
    assert bonds(table) == [(3 * k, 3 * k + arm) for k in range(33400) for arm in (1, 2)]
