"""What was released stays: digests, and the places that names are imported from."""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import ROOT
from tallyproof.load import load_unchecked
from tallyproof.table.codec import digest

DIGESTS = dict(map(str.split, Path(__file__).with_name("digests.tsv").read_text().splitlines()))
LARGE = {
    "anton/dhfr-4096.toml",
    "anton/dhfr.toml",
    "anton/handover.toml",
    "namd/stmv.toml",
    "namd/apoa1.toml",
}
NAMES = {
    "load": "load",
    "table": "Table Client Hardware Assumption Op Send Wait Read "
    "Write Clear Reset Post Drain Compute op_name polls",
    "table.codec": "parse_table table_json digest",
    "table.edit": "edit_steps",
    "table.ops": "Natural Positive",
    "table.schema": "Margin Attachment Kernel",
    "check": "check check_with_certificate",
    "result": "Result Link Kind",
    "verified": "recheck Outcome",
    "counterexample": "confirm",
    "counterexample.diagram": "write_diagram",
    "counterexample.text": "format_result",
    "machine.events": "Event Run Repeat",
    "changes.diff": "diff Difference",
    "changes.mutate": "mutate Mutated",
    "trace.validate": "validate",
    "routing.dependencies": "check_routing",
    "routing.scheme": "Scheme Routing",
    "testing": "assert_proved assert_violated",
    "errors": "InputError ToolError TallyproofError",
    "resources": "bundled",
    "model": "Client Model ModelError Node Ref Torus check_size rewrite",
    "model.torus": "Torus parse_sizes",
    "model.transfers": "Channel Protocol",
    "model.collectives": "banks barrier broadcast butterfly_all_reduce dimension_all_reduce "
    "direct_all_to_all halo_exchange k_prefix_broadcast mesh_all_to_all staged_halo_exchange "
    "staged_halo_return tree_all_reduce",
}


@pytest.mark.parametrize("module", NAMES)
def test_names_import_from_where_they_did(module):
    assert set(NAMES[module].split()) <= set(dir(importlib.import_module(f"tallyproof.{module}")))


@pytest.mark.parametrize(
    "model", [pytest.param(name, marks=[pytest.mark.slow] * (name in LARGE)) for name in DIGESTS]
)
def test_a_bundled_model_keeps_its_digest(model):
    assert digest(load_unchecked(ROOT / "models" / model, ())) == DIGESTS[model]


@pytest.mark.parametrize("pinned", [True, False])
def test_digests_survive_when_every_line_of_the_library_and_the_models_moves(pinned, tmp_path):
    for folder in ("checker", "models"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    library = tmp_path / "checker/tallyproof/model"
    for file in (
        library / "collectives.py",
        library / "transfers.py",
        *tmp_path.glob("models/*/*.py"),
    ):
        file.write_text("# moved\n" + re.sub(r"(?m)^(?=def )", "# moved\n", file.read_text()))
    if not pinned:
        (library / "released_lines.toml").write_text("")
    models = ["anton/small.toml", "namd/small.toml", "qsnet/stencil.toml", "angara/desmos.toml"]
    script = (
        "import sys; from tallyproof import load, table\n"
        "for model in sys.argv[1:]: print(table.codec.digest(load.load(model)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *models],
        cwd=tmp_path / "models",
        env=os.environ | {"PYTHONPATH": str(tmp_path / "checker")},
        capture_output=True,
        check=True,
        text=True,
    )
    same = [
        found == DIGESTS[model] for found, model in zip(done.stdout.split(), models, strict=True)
    ]
    assert same == [pinned] * len(models)
