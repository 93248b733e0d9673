"""The exported tables: what they hold, what is refused, and what reading them back catches."""

import copy
import csv
import io
import json
import random
import subprocess

import pytest
from msgspec.structs import replace

from support.litmus import LITMUS
from support.random_tables import random_table
from tallyproof.errors import InputError
from tallyproof.generator.hardware.audit import audit
from tallyproof.generator.hardware.export import check_files, export_tables
from tallyproof.generator.hardware.sheets import build_sheets
from tallyproof.generator.lowering import Lowering
from tallyproof.layout.memory import Layout
from tallyproof.load import load
from tallyproof.resources import bundled
from tallyproof.table import Client, Hardware, Read, Send, Table, Wait
from tallyproof.table.schema import Attachment

AWKWARD = [
    "=1+1",
    "+a",
    "-a",
    "@a",
    " =a",
    "\t=",
    "'q",
    'a"b',
    "é,\r\n",
    "*/??/\\",
    "row",
    "",
    "%s",
]


def ring(slot=None, **limits):
    """Each of five nodes multicasts to those two hops away, so that trees have transit entries."""
    clients = {}
    for x in range(5):
        to = (f"n{(x + 2) % 5}", f"n{(x - 2) % 5}")
        send = Send(to=to, buffer="halo", counter="in", packets=2, bytes=8, slot=slot)
        ops = [send, Wait(counter="in", count=4), Read(buffer="halo"), Wait(counter="more")]
        clients[f"n{x}"] = Client(node=(x,), unit="core", steps=[ops])
    return Table(format=1, hardware=Hardware(torus=(5,), **limits), clients=clients)


def awkward():
    step = [Send(to=tuple(AWKWARD), buffer=name, counter=name, bytes=4) for name in AWKWARD]
    clients = {name: Client(node=(0,), unit=name, steps=[step]) for name in AWKWARD}
    rows = [(-(2**63), 2**63 - 1, -129)]
    attachments = {
        name: Attachment(description=name, columns=("int", "INT", name), rows=rows)
        for name in AWKWARD
    }
    return Table(format=1, clients=clients, attachments=attachments)


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


def test_the_tables_of_a_ring():
    tables = json.loads(export_tables(ring())["tables/tables.json"])["tables"]
    assert tables["buffers"]["rows"][0] == [0, 0, 32]
    assert tables["expected"]["rows"][:2] == [[0, 0, 0, 4, 4], [1, 0, 0, 0, 1]]
    at_node_0 = [row for row in tables["multicast"]["rows"] if row[0] == 0]
    assert sorted((ports, local) for _, _, ports, _, local in at_node_0) == [
        (0, 1), (0, 1), (1, 0), (2, 0), (3, 0)
    ]  # fmt: skip


def test_any_table_exports():
    for table in [*(load(case.path) for case in LITMUS), *map(random_table, range(60))]:
        exported = json.loads(export_tables(table)["tables/tables.json"])
        assert exported["tables"]["clients"]["text"]["name"] == list(table.clients)


def test_the_bond_program_is_exported_and_the_bytes_never_change():
    path = bundled("models") / "anton" / "small.toml"
    table = load(path)
    files = export_tables(table)
    assert any("bond" in name for name in table.attachments)
    for name, attached in table.attachments.items():
        header, *rows = csv_rows(files[f"tables/csv/attached_{name}.csv"])
        assert header[1:] == list(attached.columns)
        assert [tuple(map(int, row[1:])) for row in rows] == attached.rows != []
    assert export_tables(load(path)) == files


@pytest.mark.parametrize(
    ("limit", "enough", "message"),
    [
        ("max_patterns", 5, r"node \(\d,\): 5 multicast trees cross it.* holds 4"),
        ("max_payload", 8, r"node \(0,\), client 'n0': a packet carries 8 bytes"),
        ("max_memory", 32, r"node \(0,\), unit 'core': needs 32 bytes of memory, but has 31"),
        ("max_counters", 2, r"node \(0,\), unit 'core': needs 2 counters, but has 1"),
    ],
)
def test_what_does_not_fit_names_the_node(limit, enough, message):
    export_tables(ring(**{limit: enough}))
    with pytest.raises(InputError, match=message):
        export_tables(ring(**{limit: enough - 1}))


def test_stated_slots_that_overlap_are_refused():
    with pytest.raises(InputError, match=r"node \(\d,\).*slots of 'n\d' and 'n\d' overlap"):
        export_tables(ring(slot=0))


def test_sizes_past_64_bits_are_refused():
    send = Send(to="a", buffer="b", packets=2**53, bytes=2**53)
    with pytest.raises(InputError, match="64 bits"):
        export_tables(Table(format=1, clients={"a": Client(steps=[[send]])}))


def test_the_audit_notices_a_change_to_any_cell_that_matters():
    table = ring()
    sheets = build_sheets(Lowering(table))
    missed = set()
    for name, sheet in sheets.items():
        for index in range(sheet.values.size):
            changed = copy.deepcopy(sheets)
            changed[name].values.flat[index] += 1
            try:
                audit(table, changed)
            except InputError:
                continue
            row, column = divmod(index, len(sheet.columns))
            if sheet.values[row, column] != -1:  # the start of an empty range
                missed.add((name, sheet.columns[column]))
    # Harmless: more than is needed, and the next delivery where it is to the same client.
    assert missed == {("units", "memory"), ("units", "counters"), ("multicast", "first_delivery")}


def test_a_tree_that_arrives_twice_is_noticed():
    table = ring()
    sheets = build_sheets(Lowering(table))
    leaf = next(row for row in sheets["multicast"].values if row[2] == 0)
    leaf[2] = 3
    with pytest.raises(InputError, match="arrives twice"):
        audit(table, sheets)


@pytest.mark.parametrize(
    "name", ["tables.json", "csv/targets.csv", "tallyproof_tables.h", "rtl/ops.hex"]
)
def test_a_wrong_digit_in_any_format_is_noticed(name):
    table = ring()
    files = {path.removeprefix("tables/"): text for path, text in export_tables(table).items()}
    like = build_sheets(Lowering(table))
    check_files(table, files, like)
    before, _, after = files[name].rpartition(b"2")
    with pytest.raises(InputError):
        check_files(table, {**files, name: before + b"3" + after}, like)


def test_no_csv_cell_is_a_formula_and_the_notice_is_everywhere():
    files = export_tables(awkward(), notice="UNCHECKED")
    assert all(b"UNCHECKED" in content for content in files.values())
    cells = {
        c for p, text in files.items() if p.endswith(".csv") for r in csv_rows(text) for c in r
    }
    assert {"'=1+1", "''q", "é,\r\n"} <= cells
    for cell in cells:
        assert cell[1:].isdigit() or not cell.lstrip().startswith(("=", "+", "-", "@"))


@pytest.mark.parametrize("with_nodes", [True, False])
def test_the_header_compiles_and_names_stay_text(with_nodes, tmp_path):
    table = awkward()
    if not with_nodes:  # some arrays are then empty
        clients = {name: replace(client, node=None) for name, client in table.clients.items()}
        table = replace(table, clients=clients)
    header = export_tables(table, notice="*/ \\")["tables/tallyproof_tables.h"]
    (tmp_path / "tallyproof_tables.h").write_bytes(header)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "tallyproof_tables.h"\nint main(void) {\n'
        'for (int i = 0; i < TP_HW_CLIENTS_ROWS; i++) printf("%s|", tp_hw_clients_name[i]);\n'
        'printf("%lld", (long long)tp_hw_attached_row_table[0].col_int); }\n'
    )
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run(["cc", *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True, timeout=60)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, timeout=60).stdout
    assert printed.decode() == "|".join([*AWKWARD, str(-(2**63))])


@pytest.mark.parametrize("shape", [(1,), (2, 2), (6, 1, 3), (4, 2, 2, 2)])
def test_random_multicasts_pass_the_audit(shape):
    rng = random.Random(len(shape))
    names = [f"c{i}" for i in range(30)]
    clients = {
        name: Client(
            node=tuple(map(rng.randrange, shape)),
            unit=rng.choice(["u", "v", None]),
            steps=[
                [Send(to=tuple(rng.sample(names, rng.randint(1, 6))), buffer="b", bytes=size)]
                for size in (3, 16)
            ],
        )
        for name in names
    }
    files = export_tables(Table(format=1, hardware=Hardware(torus=shape), clients=clients))
    steps = [ops for client in clients.values() for ops in client.steps]
    assert len(csv_rows(files["tables/csv/targets.csv"])) - 1 == sum(len(s[0].to) for s in steps)


@pytest.mark.slow
def test_dhfr_fits_anton():
    table = load(bundled("models") / "anton" / "dhfr.toml")
    rows = csv_rows(export_tables(table)["tables/csv/multicast.csv"])[1:]
    assert len({row[1] for row in rows}) == 512
    assert max(int(row[2]) for row in rows) < table.hardware.max_patterns == 256


def headers(table):
    """For each multicast, the different addresses and counter numbers of its destinations."""
    layout = Layout(table)
    for it in (it for steps in layout.steps.values() for step, _ in steps for it in step):
        op, slots = it.op, it.slots
        yield {
            (
                slots[i].offset + layout.buffers[to][op.writes].address if slots else None,
                op.counts and layout.counters[to][op.counts].number,
            )
            for i, to in enumerate(op.to)
        } or {None}


@pytest.mark.parametrize("seed", range(12))
def test_one_address_gives_every_receiver_the_same_header(seed):
    rng, names = random.Random(seed), [f"c{i}" for i in range(9)]

    def send():
        buffer = rng.choice([None, "sum", *"abcdefg"])
        return Send(
            to=tuple(rng.sample(names, rng.randint(1, 4))),
            buffer=buffer,
            counter=rng.choice([None, *"klmnopq"]),
            bytes=rng.choice([0, 3, 4, 24]),
            accumulate=buffer == "sum",
        )

    clients = {}
    for x, name in enumerate(names):
        always = send()
        clients[name] = Client(node=(x,), steps=[[send(), always], [always, always, send()]])
    table = Table(format=1, clients=clients)
    assert any(len(different) > 1 for different in headers(table))
    strict = replace(table, hardware=Hardware(one_address=True))
    assert all(len(different) == 1 for different in headers(strict))
    export_tables(strict)
    with pytest.raises(InputError, match="one address"):
        export_tables(strict, Lowering(table))


def test_one_address_cannot_reach_two_clients_of_a_unit():
    send = Send(to=("a", "b"), counter="n")
    clients = {name: Client(node=(0,), unit="u", steps=[[send]]) for name in "ab"}
    with pytest.raises(InputError, match=r"node \(0,\), client 'a': .*one address"):
        export_tables(Table(format=1, hardware=Hardware(one_address=True), clients=clients))


def test_an_attachment_without_columns_is_named():
    table = replace(ring(), attachments={"bare": Attachment(columns=(), rows=[()])})
    with pytest.raises(InputError, match=r"attachments\.bare: has no columns"):
        export_tables(table)
