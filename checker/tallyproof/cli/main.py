"""The `tallyproof` program. It imports next to nothing until it can take an interrupt quietly."""

import gc
import os
import sys

from tallyproof import __version__
from tallyproof.cli.interrupts import Interrupts

COMMANDS = (
    *("check", "recheck", "replay", "table", "generate", "validate", "diff", "mutate"),
    *("fix", "shrink", "spec", "report", "estimate", "routing", "init", "schema", "doctor"),
    "simulate",
)


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"tallyproof {__version__}")
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads only slow the start
    gc.set_threshold(2_000_000)  # tables are millions of objects, with no cycles to collect
    with Interrupts() as interrupts:
        from tallyproof.cli.app import run

        exit_code = run(COMMANDS, arguments, interrupts)
        gc.freeze()  # or the interpreter walks every object on its way out
    sys.exit(exit_code)
