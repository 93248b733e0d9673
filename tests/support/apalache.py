"""Apalache for tests: the real tool where there is one, and everywhere its last real outputs.

A recording holds a digest of all that the tool was given, so it is refused once a spec has changed.
It is refused too if it is not of the pinned version.
To run the tool again and keep its outputs: RECORD_APALACHE=1 pytest -k real_tool
"""

import hashlib
import json
import os
import re
from pathlib import Path

import pytest

from support.tools import needs_apalache
from tallyproof.tools import apalache

RECORDINGS = Path(__file__).parents[1] / "apalache"
_IN_CODE = re.compile(r'\(\*|\\\*.*|"(?:\\.|[^"\\\n])*"')
_IN_COMMENT = re.compile(r"\(\*|\*\)")
_USES = re.compile(r"\b(?:EXTENDS|INSTANCE)\s+(\w+(?:\s*,\s*\w+)*)")


def _code(text):
    """A module without its strings and comments, which may nest."""
    kept, depth, at = [], 0, 0
    while found := (_IN_COMMENT if depth else _IN_CODE).search(text, at):
        kept += [text[at : found.start()]] * (depth == 0)
        depth += {"(*": 1, "*)": -1}.get(found[0], 0)
        at = found.end()
    return " ".join([*kept, text[at:]])


def digest(modules, root, arguments, config):
    """Of the options, the module `root` and the modules that it uses."""
    used, names = {}, [root]
    for name in names:
        if name in modules and name not in used:
            used[name] = modules[name]
            for listed in _USES.findall(_code(used[name])):
                names += re.findall(r"\w+", listed)
    given = json.dumps([used, root, list(arguments), config], sort_keys=True)
    return hashlib.sha256(given.encode()).hexdigest()


def replay(name, modules, root, arguments, config=None, timeout=None):
    recording = json.loads((RECORDINGS / f"{name}.json").read_text())
    assert recording["digest"] == digest(modules, root, arguments, config), (
        f"the specs of {name} have changed since Apalache ran on them.\n{__doc__}"
    )
    (version,) = re.findall(r"# APALACHE version: (\S+)", "\n".join(recording["output"]))
    assert version == apalache.VERSION, (
        f"{name} was recorded with Apalache {version}, not {apalache.VERSION}.\n{__doc__}"
    )
    itf = recording["itf"] and json.dumps(recording["itf"])
    return apalache.parse_outcome(recording["exit_code"], "\n".join(recording["output"]), itf)


def run(name, modules, root, arguments, config=None, timeout=None):
    parse = apalache.parse_outcome

    def record(exit_code, output, itf):
        """Keeps the lines that give the version, the time and the outcome."""
        kept = [re.sub(r"\s+[EIW]@[\d:.]+$", "", line) for line in output.splitlines()]
        kept = [
            it for it in kept if re.match("# APALACHE|State .* violated|The outcome|Total|EXIT", it)
        ]
        trace = itf and {key: value for key, value in json.loads(itf).items() if key != "#meta"}
        fields = {"digest": digest(modules, root, arguments, config), "exit_code": exit_code}
        lines = (
            f"{json.dumps(key)}: {json.dumps(value, separators=',:')}"
            for key, value in (fields | {"output": kept, "itf": trace}).items()
        )
        (RECORDINGS / f"{name}.json").write_text("{" + ",\n ".join(lines) + "}\n")
        return parse(exit_code, output, itf)

    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("RECORD_APALACHE"):
            patch.setattr(apalache, "parse_outcome", record)
        return apalache.run_apalache(modules, root, arguments, config=config, timeout=timeout)


# Gives a test `apalache_run`, which takes a recording's name and the arguments of `run_apalache`.
real_and_recorded = pytest.mark.parametrize(
    "apalache_run",
    [
        pytest.param(run, id="real_tool", marks=[needs_apalache, pytest.mark.slow]),
        pytest.param(replay, id="recorded"),
    ],
)
