"""Accumulating writes add elements of their buffer's type."""

import json

import pytest

from support.command import tallyproof
from support.programs import EVERY_TRANSPORT, build, kernel_of, modes, outcome, run, table_of
from support.tables import document, op, read, send, wait
from tallyproof.errors import InputError
from tallyproof.generator.hardware.audit import audit
from tallyproof.generator.hardware.sheets import build_sheets
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, c_files

SOURCES, PACKETS = 3, 500
# By type: its C, and a term whose sums come out wrong in any other type.
TERMS = {
    "int32": ("int32_t", -70_001),
    "int64": ("int64_t", 2**40 + 2**31 + 1),
    "float32": ("float", 1.25),
    "float64": ("double", 2**40 + 0.25),
}
HOOKS = """
void tp_hook_fill_{0}(tp_call *call)
{{
    for (size_t packet = 0; packet < call->packets; packet++) {{
        call->offsets[packet] = 0;
        (({1} *)call->payload)[2 * packet] = {2};
        (({1} *)call->payload)[2 * packet + 1] = 1;
    }}
}}

void tp_hook_show_{0}(tp_call *call)
{{
    const {1} *sums = call->inputs[0].data;
    printf("%.2f %.2f\\n", (double)sums[0], (double)sums[1]);
}}
"""


def contended_sums():
    """Several nodes, and the owner itself, add to the same two elements of each type."""
    sources = [f"source{index}" for index in range(SOURCES)]
    adds = {
        name: {"bytes": int(name[-2:]) // 4, "accumulate": True, "hook": f"fill_{name}"}
        for name in TERMS
    }
    sends = [send("sink", "n", name, packets=PACKETS, **keys) for name, keys in adds.items()]
    sink = [op("write", buffer=name, **keys) for name, keys in adds.items()]
    sink.append(wait("n", SOURCES * PACKETS * len(TERMS)))
    for name in TERMS:
        sink += [read(name), op("compute", hook=f"show_{name}", inputs=[name])]
        sink.append(op("clear", buffer=name))
    clients = {name: {"steps": [[*sends, wait("free")]]} for name in sources}
    clients["sink"] = {
        "types": {name: name for name in TERMS},
        "steps": [[*sink, send(sources, "free")]],
    }
    hooks = "".join(HOOKS.format(name, *term) for name, term in TERMS.items())
    return table_of(clients, kernel=kernel_of(hooks))


@pytest.mark.parametrize("transport", EVERY_TRANSPORT)
def test_each_type_adds_as_itself(transport, tmp_path):
    program = build(contended_sums(), tmp_path, transport, proved=True)
    terms = SOURCES * PACKETS + 1
    sums = "".join(f"{terms * term:.2f} {terms:.2f}\n" for _, term in TERMS.values())
    for mode in modes(transport):
        done = run(program, "--steps", 20, *mode, ranks=2 if transport == "mpi" else None)
        assert (outcome(done), done.stdout) == ("ok", sums * 20)


def adding(types, **keys):
    add = send(list(types), buffer="x", accumulate=True, line="sum.py:7", **keys)
    typed = {name: {"types": {"x": it} if it else {}} for name, it in types.items()}
    return {"a": {"steps": [[add]]}, **typed}


@pytest.mark.parametrize(
    ("types", "keys", "cause"),
    [
        ({"b": "float64"}, {"bytes": 12}, "'x' at 'b' holds float64, .* of 8; `bytes` is 12"),
        ({"b": "int64"}, {"bytes": 8, "slot": 4}, "holds int64, .* of 8; `slot` is 4"),
        ({"b": "float32"}, {"bytes": 2}, "holds float32, .* of 4; `bytes` is 2"),
        ({"b": "float32", "c": None}, {"bytes": 4}, "holds float32, but .* 'c' holds int32"),
    ],
)
def test_what_is_not_whole_elements_is_an_error(types, keys, cause):
    with pytest.raises(InputError, match=rf"client 'a', step 0, op 0 \(sum.py:7\): .*{cause}"):
        c_files(Lowering(table_of(adding(types, **keys))), Origin("", True))


def test_a_hook_cannot_add_within_an_element(tmp_path):
    kernel = kernel_of("void tp_hook_move(tp_call *call) { call->offsets[0] = 4; }")
    table = table_of(adding({"b": "float64"}, bytes=8, slot=8, hook="move"), kernel=kernel)
    assert "16 bytes in 8-byte units" in run(build(table, tmp_path)).stderr


@pytest.mark.parametrize(
    ("element", "options"), [(None, []), (None, ["--unchecked"]), ("int32", [])]
)
def test_sums_of_no_stated_type_get_one_warning(element, options, tmp_path):
    source = tmp_path / "table.json"
    source.write_text(json.dumps(document(adding({"b": element, "c": element}, bytes=4))))
    done = tallyproof("generate", source, "--out", tmp_path / "out", *options)
    assert done.returncode == 0, done.stderr
    warning = "warning: sums in 'x' at 'b' and 1 other buffer are of 32-bit integers; "
    assert done.stderr.count("32-bit") == done.stderr.count(warning) == (element is None)


def test_the_hardware_tables_have_the_stated_types():
    table = table_of(adding({"b": None, "c": "float32"}))
    sheets = build_sheets(Lowering(table))
    assert sheets["types"].values.tolist() == [[1, 2]]
    sheets["types"].values[0, 1] = 0
    with pytest.raises(InputError, match="'c': buffer 'x' has the wrong type"):
        audit(table, sheets)
