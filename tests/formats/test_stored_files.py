"""Files written in each format version must open in every later release. Never rewrite them."""

from pathlib import Path

import pytest

from support.command import tallyproof_json
from support.litmus import FOLDER

FIRST = Path(__file__).parent / "format-1"


@pytest.mark.parametrize(
    ("command", "table", "stored", "verdict"),
    [
        ("recheck", FOLDER / "migration.json", "migration.cert", "proved"),
        ("recheck", FIRST / "angara.table.json", "angara.cert", "proved"),
        ("validate", FOLDER / "migration.json", "migration.trace.jsonl", "valid"),
        (
            "replay",
            FOLDER / "migration-no-polling.json",
            "migration-no-polling.counterexample.json",
            "violated",
        ),
    ],
)
def test_format_1(command, table, stored, verdict):
    _, result = tallyproof_json(command, table, FIRST / stored)
    assert result["verdict"] == verdict
    assert not any("different table" in note for note in result.get("notes", ()))


@pytest.mark.parametrize(("format", "name"), [(3, "paces"), (4, "laps"), (4, "borrowing")])
def test_later_certificates(format, name):
    folder = FIRST.with_name(f"format-{format}")
    _, result = tallyproof_json("recheck", folder / f"{name}.table.json", folder / f"{name}.cert")
    assert (result["verdict"], result["evidence"]) == ("proved", ["coq"])
