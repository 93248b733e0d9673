"""The machine's kinds as enumerations in C and SystemVerilog."""

from collections.abc import Sequence

from tallyproof.generator.sums import ELEMENTS
from tallyproof.table.kinds import ACTIONS, OPERATIONS, VIOLATIONS


def _c_enum(name: str, prefix: str, words: Sequence[str]) -> str:
    members = "".join(f"    {prefix}{word.upper().replace('-', '_')},\n" for word in words)
    spelt = ", ".join(f'"{word}"' for word in words)
    return f"typedef enum {{\n{members}}} {name};\n#define {name.upper()}_NAMES {spelt}\n\n"


def c_header() -> str:
    """tp_kinds.h, for the runtime."""
    return (
        "#ifndef TP_KINDS_H\n#define TP_KINDS_H\n\n"
        + _c_enum("tp_kind", "TP_", OPERATIONS)
        + _c_enum("tp_action", "TP_DO_", ACTIONS)
        + _c_enum("tp_violation_kind", "TP_", VIOLATIONS)
        + _c_enum("tp_element", "TP_", ELEMENTS)
        + "/* The action of an operation that injects nothing. */\n"
        + f"#define TP_ACTION_OF(kind) ((tp_action)((kind) + {len(ACTIONS) - len(OPERATIONS)}))\n"
        + "\n#endif\n"
    )


def with_verilog_enums(source: str) -> str:
    return source.replace("@ACTIONS@", ", ".join(ACTIONS).upper())
