"""Files of format 2 must open in every later release. Never rewrite them."""

from pathlib import Path

import pytest

from support.command import tallyproof_json

FOLDER = Path(__file__).parent / "format-2"


@pytest.mark.parametrize(
    ("command", "table", "stored", "verdict"),
    [
        ("recheck", "halo", "cert", "proved"),
        ("recheck", "allreduce", "cert", "proved"),
        ("validate", "halo", "trace.jsonl", "valid"),
        ("replay", "missed", "counterexample.json", "violated"),
    ],
)
def test_stored_file_opens(command, table, stored, verdict):
    files = FOLDER / f"{table}.table.json", FOLDER / f"{table}.{stored}"
    _, result = tallyproof_json(command, *files)
    assert result["verdict"] == verdict
    assert not any("different table" in note for note in result.get("notes", ()))
