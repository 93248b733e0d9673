"""`tallyproof init`."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from tallyproof.errors import InputError
from tallyproof.model.config import read_config
from tallyproof.resources import bundled

TEMPLATE = "minimal"
TEST = '''"""Run with pytest, to keep the schedule proved as it changes."""

from pathlib import Path

from tallyproof.testing import assert_proved


def test_schedule_is_proved():
    assert_proved(Path(__file__).parent / "model.toml")
'''
MODEL = """# Your configuration. `tallyproof check model.toml` proves it.
format = 1
extends = "{model}.toml"

# Parameters set here override those of that file.
[parameters]
"""


def init_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    model: Annotated[
        str, typer.Option(help=f"The bundled model to copy, or {TEMPLATE} for a short template.")
    ] = "anton/small",
) -> None:
    """Start a project from a bundled model."""
    models = bundled("models")
    choices = sorted(
        f"{path.parent.name}/{path.stem}"
        for path in models.glob("*/*.toml")
        if path.parent.name not in ("machines", TEMPLATE) and read_config(path).protocol
    )
    choices.insert(0, TEMPLATE)
    model = model.removesuffix(".toml")
    if model not in choices:
        raise InputError(f"--model: there is no {model!r}; there are {', '.join(choices)}")
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory}: is not an empty folder, so nothing was written")
    directory.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".tallyproof-", dir=directory.resolve().parent) as scratch:
        staged = Path(scratch, "project")
        if model == TEMPLATE:
            _copy(models / TEMPLATE, staged)
        else:
            for system in _with_dependencies(models, model.partition("/")[0]):
                _copy(models / system, staged / system)
            (staged / "model.toml").write_text(MODEL.format(model=model))
        (staged / "test_model.py").write_text(TEST)
        if directory.exists():
            for entry in staged.iterdir():
                entry.rename(directory / entry.name)
        else:
            staged.rename(directory)
    print(f"Copied {model} to {directory}. Next: tallyproof check {directory / 'model.toml'}")


def _copy(folder: Path, to: Path) -> None:
    shutil.copytree(folder, to, ignore=shutil.ignore_patterns("__pycache__"))


def _with_dependencies(models: Path, system: str) -> list[str]:
    """The system's folder, and the others that its files refer to by a relative name."""
    systems = [system]
    for name in systems:
        for path in (*(models / name).glob("*.py"), *(models / name).glob("*.toml")):
            for other in re.findall(r'(?:from \.\.|"\.\./)(\w+)', path.read_text(encoding="utf-8")):
                if other not in systems and (models / other).is_dir():
                    systems.append(other)
    return systems
