"""The tables that the Coq theorems speak of are tables that users could write.

Coq prints small ones. Each must load, and get the verdict of its theorem or counterexample.
"""

import ast
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tallyproof.check import check
from tallyproof.load import load

PROOFS = Path(__file__).parents[2] / "proofs"
CYCLE = "(fun x y => y =? (x + 1) mod 3)"
VERDICTS = {
    "gather 4 (fun c => c + 1) 10 15": "proved",
    "gather 2 (fun _ => 2) 3 255": "premature-read",
    "migration 3 others 3 true true 1 Network 3": "proved",
    f"migration 3 {CYCLE} 2 true true 1 Pair 3": "proved",
    "migration 2 others 2 false true 1 Network 255": "premature-read",
    "migration 2 others 2 false true 1 Pair 255": "premature-read",
    "migration 2 others 2 true false 1 Network 255": "deadlock",
    "forces 3 (fun y x => x <=? y) (fun x => x + 1) true 15": "proved",
    "forces 2 others (fun _ => 1) false 255": "overwrite",
    "all_reduce [3; 1; 2] 2 3": "proved",
    "all_reduce [2; 2] 3 3": "proved",
    "all_reduce [2; 2] 1 255": "overwrite premature-read",  # either can come first
}
PRINTER = """
From Tallyproof Require Import Machine.
From Tallyproof Require Theorems.Protocols.
Import Protocols(gather, migration, forces, all_reduce, others).
Set Printing Width 100000.
Set Printing Depth 100000.
Definition name_of {A} (x : option (access * A)) := option_map (fun x => buffer (fst x)) x.
Definition keys o :=
  (does o, polls o, holder o, targets o, is_ordered o, name_of (reads o), name_of (writes o),
   option_map is_plain (writes o), counts o).
Definition show T :=
  (period T, depth T 0, capacity T (0, 0), pressure T,
   flat_map (fun c => map (fun i => (c, step_at T c i, keys (program T c i))) (range (size T c)))
            (range (clients T))).
"""

pytestmark = pytest.mark.skipif(shutil.which("coqc") is None, reason="Coq is absent")


def parsed(printed):
    """What `show` printed, with a constructor as its name, or a tuple that starts with it."""
    text = printed.replace(";", ",").replace("Some ", "").replace("Local ", "")
    text = re.sub(r"\(Waits (\(.*?\)) (\d+)\)", r"('Waits', \1, \2)", text)
    text = re.sub(r"(Packets|Messages) (\d+)", r"('\1', \2)", text)
    text = re.sub(r"AtOnce|Drains|Network|Pair", r"'\g<0>'", text)
    return ast.literal_eval(text.replace("true", "True").replace("false", "False"))


def operation(does, polls, holder, targets, ordered, read, written, plain, counter):
    def named(**keys):
        return {key: str(number) for key, number in keys.items() if number is not None}

    traffic = {"ordered": ordered, "drain": polls, **named(buffer=written, counter=counter)}
    match does:
        case "Packets", packets:
            keys = {"packets": packets, "accumulate": plain is False, **traffic}
            return {"op": "send", "to": [str(client) for client in targets], **keys}
        case "Messages", most:
            return {"op": "post", "to": str(*targets), "max": most, **traffic}
        case "Waits", (at, name), count:
            return {"op": "wait", "count": count, "drain": polls, **named(at=at, counter=name)}
        case "Drains":
            return {"op": "drain"}
    assert does == "AtOnce"
    if read is None:
        return {"op": "compute"}
    return {"op": "read" if written is None else "clear", **named(at=holder, buffer=read)}


def table(printed):
    period, depth, capacity, pressure, rows = parsed(printed)
    clients = {}
    for client, step, keys in rows:
        fresh = {"steps": [[] for _ in range(period)], **({"fifo": depth} if depth else {})}
        clients.setdefault(str(client), fresh)["steps"][step].append(operation(*keys))
    return {
        "format": 1,
        "backpressure": pressure.lower(),
        "counter_bits": capacity.bit_length(),
        "clients": clients,
    }


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coq")
    (folder / "Theorems").mkdir()
    sources = ["Machine.v", "Theorems/Protocols.v"]
    for source in sources:
        shutil.copy(PROOFS / source, folder / source)
    commands = "".join(f"Compute show ({term}).\n" for term in VERDICTS)
    (folder / "Show.v").write_text(PRINTER + commands)
    for source in [*sources, "Show.v"]:
        command = ["coqc", "-q", "-Q", ".", "Tallyproof", source]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        assert run.returncode == 0, run.stderr
    return dict(zip(VERDICTS, re.findall(r"^ *= (.*)", run.stdout, re.MULTILINE), strict=True))


@pytest.mark.parametrize("term", VERDICTS)
def test_the_checker_agrees(term, printed, tmp_path):
    path = tmp_path / "table.json"
    path.write_text(json.dumps(table(printed[term])))
    result = check(load(path, {}), "static", certify=False)
    assert (result.kind or result.verdict) in VERDICTS[term].split()
