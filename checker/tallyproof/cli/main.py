"""The `tallyproof` program: finds the command, and turns errors into exit codes."""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

import typer

from tallyproof import __version__
from tallyproof.base.text import printable
from tallyproof.cli.options import print_json
from tallyproof.errors import TallyproofError
from tallyproof.result import EXIT_CODES, Result

COMMANDS = (
    *("check", "recheck", "replay", "table", "generate", "validate", "diff", "mutate"),
    *("report", "estimate", "routing", "init", "schema", "doctor"),
)
SHARED_MODULES = {"recheck": "stored", "replay": "stored", "table": "formats", "schema": "formats"}
INTERRUPTED, PIPE_CLOSED = 130, 141


def build_app(arguments: list[str]) -> typer.Typer:
    """The application. To start quickly it imports only the command that was asked for."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Prove counter-synchronised schedules safe, and generate their C.")(
        lambda: None
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        module = importlib.import_module(f"tallyproof.cli.{SHARED_MODULES.get(name, name)}")
        app.command(name)(getattr(module, f"{name}_command"))
    return app


def fail(message: str, arguments: list[str]) -> NoReturn:
    try:
        if "--json" in arguments:
            print_json(Result(verdict="error", message=printable(message)))
            sys.exit(EXIT_CODES["error"])
        sys.stdout.flush()
    except OSError:  # standard output is the trouble; keep Python from trying it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print("error: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(EXIT_CODES["error"])


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"tallyproof {__version__}")
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads only slow the start
    gc.set_threshold(2_000_000)  # tables are millions of objects, with no cycles to collect
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that children end too
    try:
        exit_code = build_app(arguments)(arguments or ["--help"], standalone_mode=False)
        sys.stdout.flush()
    except TallyproofError as error:
        fail(str(error), arguments)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED)
    except SystemExit:  # typer's answer to a closed pipe is 1, which would read as "violated"
        sys.exit(PIPE_CLOSED)
    except MemoryError:
        fail("out of memory", arguments)
    except OSError as error:
        fail(f"{error.filename or 'output'}: {error.strerror or error}", arguments)
    except Exception as error:  # Python's own exit code, 1, would read as "violated"
        if hasattr(error, "format_message"):  # a mistake in the arguments
            fail(f"{error.format_message()} See --help.", arguments)
        if os.environ.get("TALLYPROOF_DEBUG"):
            raise
        fail(f"internal error: {error!r}; TALLYPROOF_DEBUG=1 shows where", arguments)
    gc.freeze()  # or the interpreter walks every object on its way out
    sys.exit(exit_code)
