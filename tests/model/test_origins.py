"""Messages about a model name its lines as they are now, and the caller of a helper."""

import gc
import linecache
import re
from pathlib import Path

import pytest

from support.command import ROOT
from support.models import write_model
from tallyproof.base.memory import without_cycle_collection
from tallyproof.changes.mutations import mutations
from tallyproof.check import check
from tallyproof.counterexample.text import format_result
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.model import collectives, source
from tallyproof.model.program import Program
from tallyproof.table.codec import digest, parse_table, table_json
from tallyproof.table.effects import all_effects
from tallyproof.table.origins import origin_of

RING = "[parameters]\ntorus = 3"
IMPORT = "from tallyproof.model.collectives import *"


def test_a_chain_gives_the_caller_of_a_library_helper(tmp_path):
    body = 'a.write("v")\na.read(broadcast(a, "b", "v", 4))'
    result = check(load(write_model(tmp_path, body, RING, IMPORT)))
    inside = [link for link in result.chain if link.line.startswith("collectives.py:")]
    assert {link.caller for link in inside} == {"proto.py:4"}
    assert all(link.caller is None for link in result.chain if link not in inside)
    assert f"{inside[0].line}, called from proto.py:4]" in format_result(result)


def test_two_calls_of_a_helper_are_told_apart_but_not_in_the_table(tmp_path):
    (tmp_path / "helper.py").write_text("def work(a):\n    a.compute('f')\n")
    table = load(write_model(tmp_path, "work(a)\nwork(a)", RING, "from helper import work"))
    first, second = table.clients["a@0"].steps[0]
    assert [str(origin_of(op.line)) for op in (first, second)] == [
        "helper.py:2, called from proto.py:3",
        "helper.py:2, called from proto.py:4",
    ]
    text = b"".join(table_json(table))
    assert first == second and b"proto.py" not in text
    assert digest(parse_table(text)) == digest(table)


def test_a_script_beside_the_model_is_no_caller(tmp_path):
    model = write_model(tmp_path, "a.compute('f')", RING)
    scope = {"load": load, "model": model}
    exec(compile("table = load(model)", tmp_path / "script.py", "exec"), scope)
    assert origin_of(scope["table"].clients["a@0"].steps[0][0].line) == ("proto.py:3", None)


def test_a_pinned_line_is_shown_where_it_is_now(tmp_path, monkeypatch):
    library = Path(collectives.__file__)
    moved = {number: number + 1000 for number in range(1000)}
    monkeypatch.setattr(source, "_released_numbers", lambda file: moved if file == library else {})
    table = load(write_model(tmp_path, 'barrier(a, "b")', RING, IMPORT))
    (wait,) = {op.op.line for op in all_effects(table) if op.awaited}
    now = int(origin_of(wait).line.removeprefix("collectives.py:"))
    assert wait == f"collectives.py:{now + 1000}"
    assert ".wait(" in linecache.getline(str(library), now)
    assert f"collectives.py:{now}" in {mutation.where for mutation in mutations(table)}


def test_a_bundled_model_has_callers_too():
    table = load(ROOT / "models/anton/small.toml")
    origins = {origin_of(op.op.line) for op in all_effects(table)}
    callers = {it.caller.partition(":")[0] for it in origins if it.line.startswith("reduce.py")}
    assert callers == {"step.py"}


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ('a.read("x")', r"proto.py:3 \(read by a@0 in step 0\): nothing writes"),
        ("a.drain()", r"proto.py:3 \(drain by a@0 in step 0\): drains, but"),
        ('a.write("x")\na.write("x", accumulate=True)', r"proto.py:3 .* the other is proto.py:4 "),
        ('broadcast(a, "b", "v", 4)', r"collectives.py:\d+, called from proto.py:3 \(read by"),
        ('node.rank or barrier(a, "b")', r"collectives.py:\d+, called from proto.py:3: nothing is"),
        (
            'a.write("x")\na.takes_part("c", input="x")',
            r"proto.py:4 \(a@0 in collective c\): needs",
        ),
    ],
)
def test_an_error_leads_with_the_source_line(body, start, tmp_path):
    model = write_model(tmp_path, body, RING, IMPORT)
    with pytest.raises(InputError) as caught:
        check(load(model))
    assert re.match(start, str(caught.value).removeprefix(f"{model}: "))
    assert "clients." not in str(caught.value)


def test_an_error_in_json_keeps_its_path_although_it_has_a_line():
    read = b'{"op": "read", "buffer": "x", "line": "proto.py:3"}'
    with pytest.raises(InputError, match=r"^clients.a.steps\[0\]\[0\] \(read, proto.py:3\)"):
        check(parse_table(b'{"format": 1, "clients": {"a": {"steps": [[%s]]}}}' % read))


def test_a_generator_is_called_from_where_it_is_resumed(tmp_path):
    (tmp_path / "helper.py").write_text("def work(a):\n    while True: yield a.compute('f')\n")
    body = "each = work(a)\nnext(each)\nnext(each)"
    table = load(write_model(tmp_path, body, RING, "from helper import work"))
    callers = [origin_of(op.line).caller for op in table.clients["a@0"].steps[0]]
    assert callers == ["proto.py:4", "proto.py:5"]


def test_what_built_a_table_is_freed_without_the_cycle_collector():
    gc.collect()
    with without_cycle_collection():
        load(ROOT / "models/anton/small.toml")
        assert not any(isinstance(it, Program) for it in gc.get_objects())
