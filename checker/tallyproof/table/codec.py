"""Tables to and from JSON."""

import hashlib
import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from tallyproof.base.jsontext import TOO_DEEP, check_json_text, naming_lines, nesting
from tallyproof.base.limits import MAX_NESTING
from tallyproof.errors import InputError
from tallyproof.table.ops import Op
from tallyproof.table.schema import Client, Table

_LINE = re.compile(rb',"line":"[^"\\]*(?:\\.[^"\\]*)*"')
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_STEP = msgspec.json.Decoder(list[Op])


class _Clients(msgspec.Struct):
    """A first look at a table that leaves each client as text."""

    clients: dict[str, msgspec.Raw]


def parse_table(text: bytes, origin: str = "table") -> Table:
    """Decode a table's JSON, sharing equal steps and operations. `origin` names it in errors."""
    text = check_json_text(text, origin)
    with naming_lines(text, origin):
        return _parse_table(text, origin)


def _parse_table(text: bytes, origin: str) -> Table:
    try:
        document = _FIELDS.decode(text)
        _check_format(document, origin)
        clients = msgspec.json.decode(text, type=_Clients).clients
        outline = msgspec.json.encode({**document, "clients": {}})
        table = msgspec.json.decode(outline, type=Table)
    except msgspec.DecodeError as error:
        raise InputError(f"{origin}: {_explain(error, '')}") from None
    if (
        nesting([table.parameters, *((a.value, a.alternatives) for a in table.assumptions)])
        > MAX_NESTING
    ):
        raise InputError(f"{origin}: {TOO_DEEP}")
    ops: dict[Op, Op] = {}
    parsed = {name: _parse_client(raw, name, origin, ops) for name, raw in clients.items()}
    return replace(table, clients=parsed)


def _check_format(document: dict[str, msgspec.Raw], origin: str) -> None:
    if "format" in document and (found := bytes(document["format"])) not in (b"1", b"2"):
        raise InputError(
            f"{origin}: format: this release reads formats 1 and 2, not {found.decode():.40}"
        )


def _parse_client(text: msgspec.Raw, name: str, origin: str, ops: dict[Op, Op]) -> Client:
    path = f"clients.{name}"
    try:
        fields = _FIELDS.decode(text)
        steps_text = fields.pop("steps", b"[]")
        client = msgspec.json.decode(msgspec.json.encode(fields), type=Client)
        path = f"clients.{name}.steps"
        texts = list(map(bytes, _ITEMS.decode(steps_text)))
        steps: dict[bytes, list[Op]] = {}
        for number, step in enumerate(texts):
            if step not in steps:
                path = f"clients.{name}.steps[{number}]"
                decoded = _STEP.decode(step)
                steps[step] = list(map(ops.setdefault, decoded, decoded))
    except msgspec.DecodeError as error:
        raise InputError(f"{origin}: {_explain(error, path)}") from None
    return replace(client, steps=[steps[step] for step in texts])


def _explain(error: msgspec.DecodeError, path: str) -> str:
    """Turn msgspec's "cause - at `$.place`" into "place: cause"."""
    cause, _, inner = str(error).partition(" - at `$")
    place = (path + inner.removesuffix("`")).removeprefix(".")
    return f"{place}: {cause}" if place else cause


def table_json(table: Table, lines: bool = True) -> Iterator[bytes]:
    """The table's canonical JSON, in pieces: a line for each client and for each of its steps."""
    encode = msgspec.json.Encoder(order=None).encode
    yield encode(replace(table, clients={})).removesuffix(b'"clients":{}}') + b'"clients":{'
    separator = b"\n"
    for name, client in table.clients.items():
        rest = encode(replace(client, steps=[]))
        yield separator + encode(name) + b":"
        separator = b",\n"
        if not client.steps:
            yield rest
            continue
        encoded = {key: encode(step) for key, step in client.shared_steps().items()}
        if not lines:
            encoded = {key: _LINE.sub(b"", step) for key, step in encoded.items()}
        yield rest[:-1] + (b'"steps":[\n' if rest == b"{}" else b',"steps":[\n')
        yield b",\n".join([encoded[id(step)] for step in client.steps]) + b"]}"
    yield b"}}\n"


def _without_remarks(table: Table) -> Table:
    """But for the operations' lines, which are quicker to cut from their JSON."""
    attachments = {name: replace(it, description="") for name, it in table.attachments.items()}
    clients = {
        name: replace(
            client, collectives=tuple(replace(it, line=None) for it in client.collectives)
        )
        for name, client in table.clients.items()
    }
    return replace(table, description="", attachments=attachments, clients=clients)


def digest(table: Table) -> str:
    """The SHA-256 of the table's canonical JSON: from format 2, without lines and descriptions."""
    state = hashlib.sha256()
    try:
        for piece in (
            table_json(table) if table.format == 1 else table_json(_without_remarks(table), False)
        ):
            state.update(piece)
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object[:80]!a} is not text: it has a lone surrogate") from None
    return state.hexdigest()
