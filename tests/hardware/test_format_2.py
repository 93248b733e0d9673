"""The layout and the exported tables, with versions, ranges, constants, flags and limits."""

import copy
import json

import pytest

from support.litmus import FOLDER, LITMUS_2
from support.random_tables import random_table
from support.tables import op, read, send, table, wait
from tallyproof.changes.diff import diff
from tallyproof.errors import InputError
from tallyproof.generator.hardware.audit import audit
from tallyproof.generator.hardware.export import export_tables
from tallyproof.generator.hardware.sheets import build_sheets
from tallyproof.generator.lowering import Lowering
from tallyproof.layout.memory import Layout
from tallyproof.load import load

PUT = {"bytes": 4, "range": [8, 16], "version": 3, "source": "k", "source_range": [4, 8]}
SIGNAL = table(
    {
        "a": {
            "constants": ["k"],
            "limits": {"free": 2},
            "steps": [
                [
                    send("b", None, "x", flag="f", value=5, fence=True, **PUT),
                    op("quiet"),
                    wait("free"),
                ]
            ],
        },
        "b": {
            "flags": {"f": {"start": -1, "stride": 2}},
            "steps": [
                [
                    op("await", flag="f", value=4, test=">="),
                    read("x", version=4),
                    op("store", flag="f", value=0),
                    send("a", "free"),
                ]
            ],
        },
    },
    format=2,
)


def exported(schedule):
    """tables.json, with each row as a dict."""
    document = json.loads(export_tables(schedule)["tables/tables.json"])
    for name, it in document["tables"].items():
        document[name] = [dict(zip(it["columns"], row, strict=True)) for row in it["rows"]]
    return document


def offsets(ops):
    buffer = Layout(table({"a": {"fifo": 1, "steps": [ops]}}, format=2)).buffers["a"]["x"]
    return [slot.offset for slot in buffer.slots], buffer.size


def test_slots_go_by_label():
    ops = [op("write", buffer="x", bytes=8, version=version) for version in (0, 0, 1, 2, 2)]
    assert offsets(ops) == ([0, 8, 0, 0, 8], 16)


def test_a_range_is_the_address_and_sizes_its_buffer():
    write, post = op("write", buffer="x", bytes=4), op("post", to="a", buffer="x", bytes=4, max=2)
    ops = [write | {"range": [4, 12]}, write | {"range": [12, 20], "slot": 16}]
    ops += [write | {"range": [20, 24], "accumulate": True}, *[post | {"range": [26, 50]}] * 2]
    assert offsets(ops) == ([4, 16, 20, 26, 34], 50)
    assert offsets([*ops, read("x", range=[0, 99])])[1] == 99


def test_the_rows_of_a_put_with_signal():
    tables = exported(SIGNAL)
    assert (tables["format"], tables["kinds"][9:]) == (2, ["store", "await", "quiet"])
    assert [(it["size"], it["constant"]) for it in tables["buffers"]] == [(8, 1), (16, 0)]
    assert tables["flags"] == [{"client": 1, "address": 16, "start": -1, "stride": 2}]
    assert [it["memory"] for it in tables["units"]] == [8, 24]
    assert [it["limit"] for it in tables["counters"]] == [2]
    assert [list(it.values())[12:] for it in tables["ops"]] == [
        [3, 8, 16, 0, 4, 8, 1, -1, 5, 0],
        *[[0, -1, -1, 0, -1, -1, 0, -1, 0, 0]] * 2,
        [0, -1, -1, 0, -1, -1, 0, 0, 4, 1],
        [0, -1, -1, 4, -1, -1, 0, -1, 0, 0],
        [0, -1, -1, 0, -1, -1, 0, 0, 0, 0],
        [0, -1, -1, 0, -1, -1, 0, -1, 0, 0],
    ]
    assert tables["targets"][0] == {
        "client": 1,
        "buffer": 1,
        "address": 8,
        "counter": -1,
        "flag": 0,
    }


def test_format_1_has_nothing_new():
    tables = exported(schedule := load(FOLDER / "migration.json"))
    assert (tables["format"], len(tables["kinds"]), len(tables["tables"])) == (1, 9, 12)
    widths = [len(tables[name][0]) for name in ("buffers", "counters", "ops", "targets")]
    assert widths == [3, 3, 12, 4]
    assert b"KIND_STORE" not in export_tables(schedule)["tables/tallyproof_tables.h"]


def test_any_table_exports():
    litmus = [load(case.path) for case in LITMUS_2]
    for schedule in litmus + [random_table(seed, format=2) for seed in range(40)]:
        assert len(exported(schedule)["flags"]) == sum(
            len(client.flags) for client in schedule.clients.values()
        )


def test_the_audit_notices_a_change_to_any_cell_that_matters():
    sheets, missed = build_sheets(Lowering(SIGNAL)), set()
    for name, sheet in sheets.items():
        for index, value in enumerate(sheet.values.flat):
            changed = copy.deepcopy(sheets)
            changed[name].values.flat[index] += 8 if name == "targets" and value == 8 else 1
            try:
                audit(SIGNAL, changed)
                missed.add((name, sheet.columns[index % len(sheet.columns)], value))
            except InputError:
                pass
    # Harmless: more than is needed, and what an operation has no use for.
    assert {name for name, _, value in missed if value != -1} == {"units"}
    assert {column for _, column, value in missed if value == -1} == {"first_target", "address"}


def test_the_audit_notices_a_flag_in_a_buffer_and_a_slot_off_its_range():
    for sheet, column, value, cause in [
        ("flags", 1, 8, "the flag at address 8 overlaps"),
        ("targets", 2, 4, r"writes outside its range \[8, 16\) of buffer 'x'"),
    ]:
        sheets = build_sheets(Lowering(SIGNAL))
        sheets[sheet].values[0, column] = value
        with pytest.raises(InputError, match=cause):
            audit(SIGNAL, sheets)


def test_one_address_covers_flags_and_lets_versions_share_a_slot():
    puts = [send(["b", "c"], None, "x", bytes=8, version=n, flag="f", value=n) for n in (0, 1)]
    clients = {"a": puts, "b": {"flags": {"e": {}, "f": {}}}, "c": {"flags": {"f": {}}}}
    strict = table(clients, format=2, hardware={"one_address": True})
    tables = exported(strict)
    assert [it["address"] for it in tables["flags"]] == [16, 8, 8]
    assert [it["address"] for it in tables["targets"]] == [0] * 4
    with pytest.raises(InputError, match="one address"):
        export_tables(strict, Lowering(table(clients, format=2)))


def test_diff_counts_the_memory_of_a_constant():
    old, new = (
        table({"a": {"constants": ["k"], "steps": [[read("k", range=[0, end])]]}}, format=2)
        for end in (8, 24)
    )
    assert "24" in str(diff(old, new))
