"""Doing what a page of the manual says."""

import os
import re

from support.command import PROGRAM
from tallyproof.base.process import run_tool


def blocks(page):
    """The language and the text of each block of code."""
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S)


def shell(command, folder):
    """The exit code, and the lines printed."""
    path = f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
    done = run_tool(["env", f"PATH={path}", "sh", "-c", command], cwd=folder, timeout=600)
    return done.returncode, (done.stdout + done.stderr).splitlines()


def type_in(console, folder):
    """Run each `$` line, and find the lines below it among its output. Gives the exit codes."""
    codes = []
    for session in re.split(r"(?m)^\$ ", console)[1:]:
        command, *shown = session.splitlines()
        code, printed = shell(command, folder)
        remaining = iter(printed)
        assert all(line in remaining for line in shown), "\n".join(printed)
        codes.append(code)
    return codes
