"""Files of format 2 must open in every later release. Never rewrite them."""

import pickle
from pathlib import Path

import pytest

from support.command import ROOT, tallyproof_json
from tallyproof.load import load
from tallyproof.table.codec import digest, parse_table, table_json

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


def test_a_model_has_the_digest_of_its_json_and_of_its_pickle():
    table = load(ROOT / "models/gromacs/halo.toml", ["torus=2"])
    copies = parse_table(b"".join(table_json(table))), pickle.loads(pickle.dumps(table))
    assert [digest(copy) for copy in copies] == [digest(table)] * 2
