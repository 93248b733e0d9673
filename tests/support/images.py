"""Images in memory, and edits to their words."""

import json
from functools import cache

from support.models import anton
from tallyproof.check.generate import widths_for
from tallyproof.generator.hardware.images import export_images
from tallyproof.generator.lowering import Lowering
from tallyproof.images.decode import decode
from tallyproof.images.folder import INDEX, Images, file_name
from tallyproof.images.words import Widths, spans
from tallyproof.table.codec import digest

# Of the Anton model, with the violations that each may end in.
FAULTS = {
    "short-count": {"premature-read"},
    "early-forces": {"overwrite"},
    "late-clear": {"overwrite", "stale-write"},
    "shared-fft-counter": {"premature-read"},
    "unordered-flag": {"premature-read"},
    "no-polling": {"deadlock"},
}


@cache
def small(**parameters):
    return anton("small", **parameters)


def images_of(table, widths=None):
    return export_images(Lowering(table), widths or widths_for(table), digest(table))


def decoded(files):
    return decode(Images(files.get))


def saved(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def _lines(files, memory, node):
    index = json.loads(files[INDEX])
    name = file_name(memory, index["nodes"][node]["files"][memory])
    return name, files[name].decode().splitlines(), spans(memory, Widths(**index["widths"]))


def words(files, memory, node=0):
    """Each word's fields as they stand, read without the decoder."""
    _, lines, fields = _lines(files, memory, node)
    values = [int(line, 16) for line in lines[1:]]
    return [{f.name: it >> low & (1 << bits) - 1 for f, low, bits in fields} for it in values]


def edited(files, memory, at, node=0, /, **changes):
    """With some fields of the word in row `at` changed."""
    name, lines, fields = _lines(files, memory, node)
    word = words(files, memory, node)[at] | changes
    value = sum(word.pop(field.name) << low for field, low, _ in fields)
    assert not word
    lines[1 + at] = f"{value:0{len(lines[1 + at])}x}"
    return files | {name: "\n".join([*lines, ""]).encode()}
