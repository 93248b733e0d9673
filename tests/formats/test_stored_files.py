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


def test_a_certificate_of_format_3():
    folder = FIRST.with_name("format-3")
    _, result = tallyproof_json("recheck", folder / "paces.table.json", folder / "paces.cert")
    assert (result["verdict"], result["evidence"]) == ("proved", ["coq"])
