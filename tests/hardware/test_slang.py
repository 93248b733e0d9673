"""The SystemVerilog under a second front end, which keeps closer to the standard than Verilator."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from support.litmus import FOLDER, FOLDER_2
from support.models import anton
from support.slang import slang_passes
from tallyproof.generator.hardware.export import export_tables
from tallyproof.load import load
from tallyproof.table import Client, Compute, Send, Table, Wait
from tallyproof.table.schema import Attachment

ODD = Attachment(description="`define */ é\n\\", columns=("end", "End", "1"), rows=[(-1, 2**62, 0)])
WIDE = {
    "a": Client(steps=[[Send(to="b", counter="n", packets=2**40)]]),
    "b": Client(steps=[[Wait(counter="n", count=2**40)]]),
}
TABLES = {
    "anton": lambda: anton("small", torus="2x1x1"),
    "fifos": lambda: load(FOLDER / "migration.json"),
    "flags": lambda: load(FOLDER_2 / "sentinel.json"),
    "ranges": lambda: load(FOLDER_2 / "halves.json"),
    "empty sheets": lambda: Table(format=1, clients={"a": Client(steps=[[Compute()]])}),
    "wide": lambda: Table(format=1, clients=WIDE, counter_bits=64),
    "users' text": lambda: replace(load(FOLDER / "gather.json"), attachments={"module": ODD}),
}


def compiles(table, folder, edit=lambda text: text):
    for name, content in export_tables(table, notice="`include \\").items():
        if name.endswith(".sv"):
            (folder / Path(name).name).write_bytes(edit(content))
    sources = sorted(folder.glob("*.sv"), key=lambda path: "_pkg" not in path.name)
    assert len(sources) >= 4
    return slang_passes([*sources, Path(__file__).with_name("landing.sv")])


@pytest.mark.parametrize("name", TABLES)
def test_all_that_is_emitted_compiles_without_a_warning(name, tmp_path):
    assert compiles(TABLES[name](), tmp_path)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(b"_replay;\n", b"_replay\n"), (b"static int", b"int")],
    ids=["error", "warning"],
)
def test_a_planted_slip_is_found(right, wrong, tmp_path):
    assert not compiles(TABLES["fifos"](), tmp_path, lambda text: text.replace(right, wrong))
