"""Finding the command, and turning errors into exit codes."""

import importlib
import os
import sys
from collections.abc import Sequence

import typer

from tallyproof.base.text import printable
from tallyproof.cli.interrupts import INTERRUPTED, Interrupts
from tallyproof.cli.options import print_json
from tallyproof.errors import TallyproofError
from tallyproof.result import EXIT_CODES, Result

SHARED_MODULES = {"recheck": "stored", "replay": "stored", "table": "formats", "schema": "formats"}
PIPE_CLOSED = 141


def run(commands: Sequence[str], arguments: list[str], interrupts: Interrupts) -> int | None:
    """Run the one of `commands` that `arguments` name, and give its exit code."""
    try:
        app = _build_app(commands, arguments)
        interrupts.unwinding = True
        exit_code: int | None = app(arguments or ["--help"], standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except SystemExit:  # typer's answer to a closed pipe is 1, which would read as "violated"
        return PIPE_CLOSED
    except Exception as error:  # so would Python's own exit code
        if interrupts.seen:  # a library has made an error of it
            return INTERRUPTED
        _print_error(_describe(error), as_json="--json" in arguments)
        return EXIT_CODES["error"]
    return exit_code


def _build_app(commands: Sequence[str], arguments: list[str]) -> typer.Typer:
    """The application. To start quickly it imports only the command that was asked for."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Prove counter-synchronised schedules safe, and generate their C.")(
        lambda: None
    )
    for name in [name for name in commands if [name] == arguments[:1]] or commands:
        module = importlib.import_module(f"tallyproof.cli.{SHARED_MODULES.get(name, name)}")
        app.command(name)(getattr(module, f"{name}_command"))
    return app


def _describe(error: Exception) -> str:
    if isinstance(error, TallyproofError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError):
        return f"{error.filename or 'output'}: {error.strerror or error}"
    if hasattr(error, "format_message"):  # a mistake in the arguments
        mistake: str = error.format_message().replace("\n\t", " ")  # a list of choices
        return f"{mistake}{'' if mistake.endswith(tuple('.?)')) else '.'} See --help."
    if os.environ.get("TALLYPROOF_DEBUG"):
        raise error
    return f"internal error: {error!r}; TALLYPROOF_DEBUG=1 shows where"


def _print_error(message: str, as_json: bool) -> None:
    try:
        if as_json:
            print_json(Result(verdict="error", message=printable(message)))
            return
        sys.stdout.flush()
    except OSError:  # standard output is the trouble; keep Python from trying it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print("error: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
