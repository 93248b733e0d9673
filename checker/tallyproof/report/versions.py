"""The versions of what made a review."""

import platform
import re
import shutil
from importlib.metadata import version

from tallyproof import __version__
from tallyproof.base.process import run_tool
from tallyproof.result import Evidence


def tool_versions(evidence: tuple[Evidence, ...]) -> dict[str, str]:
    """The verified checker and TLC are named by their files, which carry a digest or a version."""
    tools = {"tallyproof": __version__, "Python": platform.python_version()}
    tools |= {package: version(package) for package in ("numpy", "numba")}
    if "coq" in evidence:
        from tallyproof.verified.install import installed_checker

        if checker := installed_checker():
            tools["verified checker"] = checker.name.removeprefix("checker-")
    if "tlc" in evidence:
        from tallyproof.tools.tlc import installed_jar

        if jar := installed_jar():
            tools["TLC"] = jar.name
    dot = shutil.which("dot")
    if dot and (found := re.search(r"version (\S+)", run_tool([dot, "-V"]).stderr)):
        tools["Graphviz"] = found[1]
    return tools
