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
    published: Annotated[
        bool, typer.Option("--published", help="Estimate all of the machine's published figures.")
    ] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD", help="Put what changed since this design first.")
    ] = None,
    set_old: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Like --set, for OLD alone.")
    ] = None,
    set_new: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Like --set, for FILE alone.")
    ] = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Write a design review: verdict, protocol, requirements, reasons, sizes and timing."""
    if out is None and not as_json:
        raise InputError("give --out PAGE.html, --json, or both")
    if against is None and (set_old or set_new):
        raise InputError("--set-old and --set-new need --against OLD")
    inputs = file.resolve(), (against or file).resolve()
    if out is not None and (out.is_dir() or out.resolve() in inputs):
        raise InputError(f"--out {out}: expected a file of its own, such as review.html")
    from tallyproof.base.dot import find_dot
    from tallyproof.report.review import Request, build_review

    words = ["tallyproof", "report", str(file)]
    words += ["--against", str(against)] if against else []
    for flag, values in (("--set", settings), ("--set-old", set_old), ("--set-new", set_new)):
        words += [word for value in values or () for word in (flag, value)]
    words += ["--machine", machine] if machine else []
    words += ["--full-size"] if full_size else []
    words += ["--savings"] if savings else []
    words += ["--published"] if published else []
    words += [] if timeout is None else ["--timeout", f"{timeout:g}"]
    words += ["--out", out.name] if out else ["--json"]
    request = Request(
        path=file,
        settings=[*(settings or ()), *(set_new or ())],
        machine=machine,
        full_size=full_size,
        savings=savings,
        published=published,
        against=against,
        old_settings=[*(settings or ()), *(set_old or ())],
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
