"""The words' layout as a SystemVerilog package, a C header and the manual's register table."""

from tallyproof.images.words import MEMORIES, Widths, depth, spans, word_bits
from tallyproof.table.kinds import OPERATIONS

PACKAGE, HEADER = "tallyproof_images_pkg.sv", "tallyproof_images.h"
_C_FIELD = """
/* A field of a word that is held in 32-bit parts, the lowest first. */
#define TP_IMAGE_GET(word, FIELD) \\
    tp_image_field(word, TP_IMAGE_##FIELD##_LOW, TP_IMAGE_##FIELD##_BITS, TP_IMAGE_##FIELD##_SIGNED)

static inline int64_t tp_image_field(const uint32_t *word, int low, int bits, int is_signed)
{
    int64_t value = 0;
    for (int bit = low + bits - 1; bit >= low; bit--)
        value = value * 2 + (word[bit / 32] >> bit % 32 & 1);
    return is_signed && value >> (bits - 1) ? value - (INT64_C(1) << bits) : value;
}
"""


def sources(widths: Widths) -> dict[str, str]:
    """By file name. They depend on the widths alone, and so not on any schedule."""
    return {PACKAGE: _package(widths), HEADER: _header(widths)}


def _package(widths: Widths) -> str:
    lines = ["package tallyproof_images_pkg;"]
    lines += [
        f"  localparam int {key.upper()}_BITS = {widths.bits(key)};"
        for key in Widths.__struct_fields__
    ]
    lines += [f"  localparam int KIND_{it.upper()} = {n};" for n, it in enumerate(OPERATIONS)]
    for name in MEMORIES:
        lines += [
            "",
            f"  localparam int {name.upper()}_WORD = {word_bits(name, widths)};",
            f"  localparam int {name.upper()}_DEPTH = {depth(name, widths)};",
            "  typedef struct packed {",
            *(
                f"    logic{' signed' * field.signed} [{bits - 1}:0] {_member(field.name)};"
                for field, _, bits in reversed(spans(name, widths))
            ),
            f"  }} {name}_t;",
        ]
    return "\n".join([*lines, "endpackage", ""])


def _member(name: str) -> str:
    return name + "_" * (name in ("priority", "end"))  # which are keywords


def _header(widths: Widths) -> str:
    lines = [
        "#ifndef TALLYPROOF_IMAGES_H",
        "#define TALLYPROOF_IMAGES_H",
        "#include <stdint.h>",
        "",
    ]
    lines += [f"#define TP_IMAGE_KIND_{it.upper()} {n}" for n, it in enumerate(OPERATIONS)]
    for name in MEMORIES:
        prefix = f"#define TP_IMAGE_{name.upper()}"
        lines += ["", f"{prefix}_WORD {word_bits(name, widths)}"]
        lines.append(f"{prefix}_DEPTH {depth(name, widths)}")
        for field, low, bits in spans(name, widths):
            facts = {"LOW": low, "BITS": bits, "SIGNED": int(field.signed)}
            lines += [f"{prefix}_{field.name.upper()}_{key} {it}" for key, it in facts.items()]
    return "\n".join([*lines, _C_FIELD, "#endif", ""])


def register_table(widths: Widths) -> str:
    """As Markdown."""
    lines = ["| memory | field | bits | width | meaning | used by |", "|---|---|---|---|---|---|"]
    for name, memory in MEMORIES.items():
        size = f"{depth(name, widths):,} × {word_bits(name, widths)}"
        lines.append(f"| **`{name}`** | | {size} | `{memory.depth}` | {memory.about} | |")
        for field, low, bits in spans(name, widths):
            place = f"{low + bits - 1}:{low}" if bits > 1 else str(low)
            key = f"`{field.width}`" if isinstance(field.width, str) else ""
            meaning = field.meaning + "; signed" * field.signed
            row = "", f"`{field.name}`", place, key, meaning, ", ".join(field.kinds)
            lines.append(f"| {' | '.join(row)} |".replace("|  |", "| |").replace("|  |", "| |"))
    return "\n".join(lines)
