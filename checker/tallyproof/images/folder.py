"""A folder of images: its index, and each memory's words over the whole machine."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, offsets
from tallyproof.base.jsontext import check_json_text, naming_lines
from tallyproof.base.text import decode
from tallyproof.errors import InputError, blaming
from tallyproof.images.hex import digits_of, pack, unpack, words_in
from tallyproof.images.sources import sources
from tallyproof.images.words import FORMAT, MEMORIES, Widths
from tallyproof.table.ops import Natural, Positive
from tallyproof.table.torus import checked_torus

INDEX = "images.json"
Reader = Callable[[str], bytes | None]  # a file's contents by its name; None if it is absent
Columns = Mapping[str, Array]
_HEADING = "// tallyproof images of table "
_TABLE = re.compile(re.escape(_HEADING).encode() + rb"(\S*)(?: \((\w{1,20}) words\))?")


class NodeFiles(msgspec.Struct, forbid_unknown_fields=True):
    clients: list[str]  # their names, by row
    files: dict[str, Natural]  # by memory: the N of MEMORY_N.hex


class Index(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal[1]
    table: str  # the digest of the table that they were made from
    table_format: Literal[1, 2]
    notice: str
    widths: dict[str, int]
    torus: tuple[Positive, ...]
    backpressure: Literal["network", "pair"]
    counter_bits: Positive
    hooks: list[str]
    nodes: list[NodeFiles]  # by rank


class _Versioned(msgspec.Struct):
    format: object = None


def file_name(memory: str, number: int) -> str:
    return f"{memory}_{number}.hex"


def images_folder(path: Path) -> Path | None:
    """The folder, if `path` is one of images, or is their index and has them beside it."""
    folder = path.parent if path.name == INDEX else path
    pattern = "*.hex" if os.path.exists(folder / INDEX) else "program_*.hex"
    return folder if os.path.isdir(folder) and any(folder.glob(pattern)) else None


def write_images(index: Index, memories: Mapping[str, tuple[Array, Columns]]) -> dict[str, bytes]:
    """The files by name, given each memory's rows and their nodes. Fills in the index's `files`."""
    widths = msgspec.convert(index.widths, Widths)
    heading, notice = _HEADING + index.table, f"// {index.notice}\n" * bool(index.notice)
    files = {name: f"{heading}\n{notice}{text}".encode() for name, text in sources(widths).items()}
    for memory, (node, columns) in memories.items():
        text, numbers = pack(memory, widths, columns), dict[bytes, int]()
        ends = pairwise(group_starts(node, len(index.nodes)).tolist())
        for entry, (first, end) in zip(index.nodes, ends, strict=True):
            entry.files[memory] = numbers.setdefault(text[first:end].tobytes(), len(numbers))
        for words, number in numbers.items():
            opening = f"{heading} ({len(words) // text.shape[1]} words)\n{notice}"
            files[file_name(memory, number)] = opening.encode() + words
    files[INDEX] = msgspec.json.encode(index).replace(b'{"clients":', b'\n{"clients":') + b"\n"
    return files


class Rows:
    """Some words of one memory, each with its node and its row there."""

    def __init__(self, images: "Images", memory: str, node: Array, row: Array, fields: Columns):
        self.images, self.memory = images, memory
        self.node, self.row, self.fields = node, row, fields

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, field: str) -> Array:
        return self.fields[field]

    def take(self, which: Array) -> "Rows":
        fields = {name: column[which] for name, column in self.fields.items()}
        return Rows(self.images, self.memory, self.node[which], self.row[which], fields)

    def refuse(self, wrong: Array, cause: str | Callable[[int], str]) -> None:
        """Fail at the first word that is `wrong`, if there is one."""
        for at in np.flatnonzero(wrong)[:1].tolist():
            text = cause if isinstance(cause, str) else cause(at)
            raise InputError(f"{self.describe(at)}: {text}")

    def describe(self, at: int) -> str:
        node = int(self.node[at])
        file = file_name(self.memory, self.images.index.nodes[node].files[self.memory])
        return f"{file}, row {self.row[at]}, on node {self.images.coordinates[node]}"

    def follow(self, memory: str, row: Array, node: Array | None = None) -> Array:
        """The places in `images[memory]` of a row for each word: by default, on its own node."""
        first, on = self.images.first[memory], self.node if node is None else node
        self.refuse(
            row >= first[on + 1] - first[on],
            lambda at: f"node {self.images.coordinates[on[at]]} has no row {row[at]} of {memory}",
        )
        return np.asarray(first[on] + row)


class Images:
    """All that the files say. The `digest` covers the index and every word."""

    def __init__(self, read: Reader) -> None:
        with blaming(INDEX):
            self.index = index = _parse_index(_required(read, INDEX))
            with blaming("widths", msgspec.ValidationError):
                self.widths = msgspec.convert(index.widths, Widths)
            self.torus = checked_torus(index.torus)
            self.coordinates = list(self.torus)
            self._check_index()
        self._hash = hashlib.sha256(msgspec.json.encode(index, order="sorted"))
        self.first: dict[str, Array] = {}  # by memory: where each node's words start
        self._rows = {memory: self._load(memory, read) for memory in MEMORIES}
        self.digest = self._hash.hexdigest()
        for name, expected in sources(self.widths).items():
            with blaming(name):
                self._check_source(read(name), expected)

    def __getitem__(self, memory: str) -> Rows:
        return self._rows[memory]

    def _check_index(self) -> None:
        index = self.index
        if missing := [key for key in Widths.__struct_fields__ if key not in index.widths]:
            raise InputError(f"widths: {missing[0]!r} is missing")
        if len(index.nodes) != self.torus.size:
            raise InputError(f"nodes: {len(index.nodes):,} are listed for a {self.torus} torus")
        if index.counter_bits > self.widths.value:
            raise InputError(f"counter_bits: a counter has only {self.widths.value} bits")
        for rank, node in enumerate(index.nodes):
            if node.files.keys() != MEMORIES.keys():
                raise InputError(f"nodes[{rank}].files: expected {', '.join(MEMORIES)}")

    def _load(self, memory: str, read: Reader) -> Rows:
        numbers, file = np.unique(
            [it.files[memory] for it in self.index.nodes], return_inverse=True
        )
        words = []
        for name in (file_name(memory, number) for number in numbers):
            with blaming(name):
                self._check_heading(text := _required(read, name))
                words.append(words_in(text, memory, self.widths))
                _check_length(text, len(words[-1]) // digits_of(memory, self.widths))
            self._hash.update(words[-1] + b"\n")
        starts = offsets(np.array([*map(len, words)]) // digits_of(memory, self.widths))
        node, word = expand(starts, file)
        self.first[memory] = group_starts(node, len(file))
        fields = unpack(memory, self.widths, b"".join(words))
        row = word - starts[file[node]]
        return Rows(self, memory, node, row, {name: it[word] for name, it in fields.items()})

    def _check_heading(self, text: bytes) -> None:
        if (named := _TABLE.match(text)) and named[1] != self.index.table.encode():
            raise InputError(f"its first line names another table than {INDEX} does")

    def _check_source(self, text: bytes | None, expected: str) -> None:
        """Hardware that is built from another layout would read other instructions."""
        if text is not None:
            found = decode(text, "it", "replace")
            self._check_heading(found.encode())
            if re.sub("//.*", "", found).split() != expected.split():
                raise InputError(f"it is not what the widths in {INDEX} give")


def _check_length(text: bytes, words: int) -> None:
    """A file that is cut at the end of a line could otherwise mean another table."""
    if (named := _TABLE.match(text)) and named[2] not in (None, b"%d" % words):
        raise InputError(f"it has {words} words, and its first line says {named[2].decode()}")


def _required(read: Reader, name: str) -> bytes:
    if (text := read(name)) is None:
        raise InputError("this file is missing")
    return text


def _parse_index(text: bytes) -> Index:
    text = check_json_text(text, "its text")
    with naming_lines(text, "its text"), blaming("not an index of images", msgspec.DecodeError):
        if (found := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
            raise InputError(f"format: this release reads format {FORMAT}, not {found!r:.40}")
        return msgspec.json.decode(text, type=Index)
