"""`tallyproof table`, and `tallyproof schema`, whose schemas are derived from the types."""

import json
import sys
from typing import Any, Literal

import msgspec

from tallyproof.cli.options import File, Settings, warn_of_model
from tallyproof.errors import blaming
from tallyproof.load import load
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.codec import digest, table_json
from tallyproof.table.events import Event, Repeat, Run

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def table_schema() -> dict[str, Any]:
    return DIALECT | msgspec.json.schema(Table)


def result_schema() -> dict[str, Any]:
    """msgspec derives no schema for an untagged union, so the lists of moves are filled in."""

    def without_moves(record: type[msgspec.Struct], key: str) -> type[msgspec.Struct]:
        fields: list[Any] = []
        for field in msgspec.structs.fields(record):
            default = {} if field.default_factory is dict else field.default
            annotation = list[Any] if field.name == key else field.type
            fields.append((field.name, annotation, *([] if field.required else [default])))
        namespace = {"__doc__": record.__doc__}
        return msgspec.defstruct(record.__name__, fields, kw_only=True, namespace=namespace)

    records = without_moves(Result, "trace"), Event, Run, without_moves(Repeat, "body")
    (root, *moves), definitions = msgspec.json.schema_components(records)
    definitions["Result"]["properties"]["trace"]["items"] = {"oneOf": moves}
    definitions["Repeat"]["properties"]["body"]["items"] = {"oneOf": moves}
    return DIALECT | root | {"$defs": definitions}


SCHEMAS = {"table": table_schema, "result": result_schema}


def schema_command(name: Literal["table", "result"]) -> None:
    """Print the JSON Schema of a table, or of the result of `check --json`."""
    print(json.dumps(SCHEMAS[name](), indent=1))


def table_command(file: File, settings: Settings = None) -> None:
    """Print a model's table as JSON."""
    table = load(file, settings or ())
    with blaming(file):
        digest(table)  # so that a table that cannot be written fails before any output
    warn_of_model(table)
    sys.stdout.buffer.writelines(table_json(table))
