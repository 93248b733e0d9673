"""The SystemVerilog assertions of the review's requirements."""

import re
from collections import defaultdict
from pathlib import Path
from textwrap import dedent

ASSERTIONS = Path(__file__).with_name("tallyproof_requirements.sv")


def assertions() -> dict[str, list[str]]:
    """Their source text, by the number of their requirement."""
    found = defaultdict(list)
    for match in re.finditer(r"(?m)^ *(R\d+)_\w+: assert\b[^;]*;", ASSERTIONS.read_text("utf-8")):
        found[match[1]].append(dedent(match[0]))
    return dict(found)
