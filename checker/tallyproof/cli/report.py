"""`tallyproof report`: a design review on one page."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.output import write_atomically
from tallyproof.cli.estimate import MachineOption
from tallyproof.cli.options import AsJson, File, Settings, Timeout, finish, progress
from tallyproof.errors import InputError
from tallyproof.result import EXIT_CODES


def report_command(
    file: File,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="PAGE.html", help="Where to write the page.")
    ] = None,
    settings: Settings = None,
    machine: MachineOption = None,
    full_size: Annotated[
        bool, typer.Option("--full-size", help="Check every flip on the full torus.")
    ] = False,
    savings: Annotated[
        bool, typer.Option("--savings", help="Also show what `shrink` can take out.")
    ] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Write a design review: verdict, requirements, reasons, sizes and timing."""
    if out is None and not as_json:
        raise InputError("give --out PAGE.html, --json, or both")
    if out is not None and (out.is_dir() or out.resolve() == file.resolve()):
        raise InputError(f"--out {out}: expected a file of its own, such as review.html")
    from tallyproof.base.dot import find_dot
    from tallyproof.report.review import Request, build_review

    words = ["tallyproof", "report", str(file)]
    words += [word for setting in settings or () for word in ("--set", setting)]
    words += ["--machine", machine] if machine else []
    words += ["--full-size"] if full_size else []
    words += ["--savings"] if savings else []
    words += [] if timeout is None else ["--timeout", f"{timeout:g}"]
    words += ["--out", out.name] if out else ["--json"]
    request = Request(
        path=file,
        settings=settings or (),
        machine=machine,
        full_size=full_size,
        savings=savings,
        timeout=timeout,
        command=shlex.join(words),
    )
    if out is not None:
        find_dot()  # before the minute of work, not after it
    with progress() as stage:
        review, timings = build_review(request, stage)
        if out is not None:
            from tallyproof.report.page import render_page

            stage("drawing")
            write_atomically(out, render_page(review, timings).encode(errors="backslashreplace"))
    warnings = (f"warning: {warning}" for warning in review.warnings)
    lines = [f"{review.verdict}: {review.message}", *warnings, f"wrote {out}"]
    finish(review, as_json, lines, EXIT_CODES[review.verdict])
