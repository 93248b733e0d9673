"""`tallyproof schema`."""

import json
from typing import Annotated

import typer

from tallyproof.cli.schemas import SCHEMAS
from tallyproof.errors import InputError


def command(name: Annotated[str, typer.Argument(metavar="table|result")]) -> None:
    """Print the JSON Schema of a table, or of the result of `check --json`."""
    if name not in SCHEMAS:
        raise InputError(f"there is no schema {name!r}; there are {' and '.join(SCHEMAS)}")
    print(json.dumps(SCHEMAS[name](), indent=1))
