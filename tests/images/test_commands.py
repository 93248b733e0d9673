"""`generate` and `check` with images, and what follows from the words' one description."""

import json
import re
import shutil
import subprocess

import pytest

from support.command import ROOT
from support.images import images_of, saved, small, words
from support.in_process import tallyproof
from support.litmus import FOLDER
from support.tables import document, op, send, table, wait
from tallyproof.check import generate
from tallyproof.errors import InputError
from tallyproof.images.sources import register_table
from tallyproof.images.words import MEMORIES, Widths
from tallyproof.load import load

MACHINE = 'format = 1\nname = "m"\n[costs]\nlink_gbit_s = { value = 1, source = "assumed" }\n'


def test_the_images_are_proved_alone_with_the_digest_that_generate_gave(tmp_path, capsys):
    code, said = tallyproof(
        capsys, "generate", FOLDER / "migration.json", "--out", tmp_path / "out"
    )
    assert code == 0
    alone = shutil.move(tmp_path / "out/images", tmp_path / "alone")
    shutil.rmtree(tmp_path / "out")
    for path in alone, alone / "images.json":
        code, result = tallyproof(capsys, "check", path, "--json")
        assert (code, result["evidence"]) == (0, ["static", "coq"])
        assert f"images proved (static, coq), with digest {result['digest']}" in said
    assert [it["file"] for it in tallyproof(capsys, "check", tmp_path, "--json")[1]["files"]] == [
        str(alone)
    ]
    (alone / "images.json").unlink()
    code, said = tallyproof(capsys, "check", alone)
    assert code == 2 and f"{alone}: images.json: this file is missing" in said


def test_unchecked_images_show_their_violation(tmp_path, capsys):
    source = FOLDER / "flag-unordered.json"
    assert tallyproof(capsys, "generate", source, "--out", tmp_path, "--unchecked")[0] == 0
    code, result = tallyproof(capsys, "check", tmp_path / "images", "--json")
    assert (code, result["kind"]) == (1, "premature-read")


def test_either_folder_can_be_left_out(tmp_path, capsys):
    for gone, kept in ("tables", "images"), ("images", "tables"):
        arguments = "--out", tmp_path / gone, "--unchecked", f"--no-{gone}"
        assert tallyproof(capsys, "generate", FOLDER / "gather.json", *arguments)[0] == 0
        assert [(tmp_path / gone / it).exists() for it in (gone, kept)] == [False, True]


def pair(packets):
    return {
        "a": [send("b", "n", packets=packets), wait("back")],
        "b": [wait("n", packets), send("a", "back")],
    }


def test_the_machine_s_limits_hold_without_the_tables(tmp_path, capsys):
    clients = {"a": [op("write", buffer="x", bytes=64)]}
    (tmp_path / "t.json").write_text(json.dumps(document(clients, hardware={"max_memory": 32})))
    code, said = tallyproof(
        capsys, "generate", tmp_path / "t.json", "--out", tmp_path / "out", "--no-tables"
    )
    assert code == 2 and "needs 64 bytes" in said


def test_what_does_not_fit_is_a_warning_and_with_the_flag_an_error(tmp_path, capsys):
    source, out, machine = tmp_path / "table.json", tmp_path / "out", tmp_path / "m.toml"
    source.write_text(json.dumps(document(pair(2**24), hardware={"name": "has no file"})))
    cause = "node (0,): 16,777,216 in field `count` of `program` needs 25 bits, and `count` is 24"
    code, said = tallyproof(capsys, "generate", source, "--out", out, "--images")
    assert (code, cause in said, out.exists()) == (2, True, False)
    code, said = tallyproof(capsys, "generate", source, "--out", out)
    assert (code, cause in said, (out / "images").exists()) == (0, True, False)
    assert (out / "schedule.c").exists()
    machine.write_text(MACHINE + "[images]\ncount = 25\n")
    assert (
        tallyproof(capsys, "generate", source, "--out", out, "--images", "--machine", machine)[0]
        == 0
    )
    machine.write_text(MACHINE + "[images]\ncont = 25\n")
    code, said = tallyproof(capsys, "generate", source, "--out", out, "--machine", machine)
    assert code == 2 and "unknown field `cont`" in said


@pytest.mark.parametrize(
    "source",
    [
        document(pair(2)),
        document(pair(2**24)),  # the images are left out
        document({"a": [wait("n")]}),  # violated
        document({"a": [send("nobody", "n")]}),  # ill formed
        document({"a": [op("write", buffer="x", bytes=64)]}, hardware={"max_memory": 32}),
    ],
)
def test_other_processes_change_no_file_and_no_message(source, tmp_path, capsys, monkeypatch):
    (tmp_path / "t.json").write_text(json.dumps(source))
    out, outcomes = tmp_path / "out", []
    for least in generate.PARALLEL_FROM, 0:
        monkeypatch.setattr(generate, "PARALLEL_FROM", least)
        answer = tallyproof(capsys, "generate", tmp_path / "t.json", "--out", out)
        outcomes.append((answer, {it: it.read_bytes() for it in out.rglob("*") if it.is_file()}))
        assert out.exists() == (answer[0] == 0)
        shutil.rmtree(out, ignore_errors=True)
    assert outcomes[0] == outcomes[1]


def test_images_that_an_encoder_got_wrong_are_not_written(tmp_path, capsys, monkeypatch):
    wrong = images_of(load(FOLDER / "flag-unordered.json"))
    monkeypatch.setattr(generate, "export_images", lambda *_: wrong)
    code, said = tallyproof(capsys, "generate", FOLDER / "flag-ordered.json", "--out", tmp_path)
    assert (code, (tmp_path / "images").exists()) == (0, False)
    assert "the images are left out: their check says violated" in said


@pytest.mark.parametrize("key", Widths.__struct_fields__)
def test_the_width_that_a_message_asks_for_is_the_least_that_fits(key):
    source = small(torus="2x2x1")
    for _ in range(2):
        try:
            images_of(source, Widths(**{key: 1}))
        except InputError as error:
            bits = int(str(error).split(" bits, ")[0].split()[-1])
            assert f"`{key}` is 1" in str(error)
            images_of(source, Widths(**{key: bits}))
            with pytest.raises(InputError, match=f"{bits} bits, and `{key}` is {bits - 1}"):
                images_of(source, Widths(**{key: bits - 1}))
            return
        source = WIDE
    pytest.fail(f"nothing needs two bits of {key}")


WIDE = table(
    {
        "a": {
            "flags": {name: {"start": -5} for name in "fgh"},
            "limits": {"n": 9},
            "priority": -7,
            "steps": [
                [
                    *(op("store", flag=name, value=1) for name in "fgh"),
                    op("write", buffer="x", version=6, hook="h", args=[-2]),
                    send("a", "n"),
                    wait("n"),
                ]
            ],
        }
    },
    format=2,
)


def test_a_multicast_to_flags_of_different_strides_is_refused():
    clients = {name: {"flags": {"f": {"stride": n}}} for n, name in enumerate("bc")}
    with pytest.raises(InputError, match="strides differ"):
        images_of(table({"a": [send(["b", "c"], flag="f", value=1)], **clients}, format=2))


def test_the_c_header_reads_the_words(tmp_path):
    files, checks = images_of(WIDE), []
    for memory, about in MEMORIES.items():
        lines = files[f"{memory}_0.hex"].splitlines()[1:]
        for line, word in zip(lines, words(files, memory), strict=True):
            parts = ", ".join(
                f"{int(line, 16) >> low & 2**32 - 1}u" for low in range(0, 4 * len(line), 32)
            )
            for field in about.fields:
                value, bits = word[field.name], Widths().bits(field.width)
                value -= (field.signed and value >> bits - 1) << bits
                name = f"{memory}_{field.name}".upper()
                checks.append(
                    f"assert(TP_IMAGE_GET(((uint32_t[]){{{parts}}}), {name}) == {value});"
                )
    assert any("== -7" in line for line in checks)
    source = '#include <assert.h>\n#include "tallyproof_images.h"\nint main(void) {\n%s\n}\n'
    (saved(files, tmp_path) / "main.c").write_text(source % "\n".join(checks))
    subprocess.run(
        ["cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "main.c"], cwd=tmp_path, check=True
    )
    subprocess.run([tmp_path / "a.out"], check=True)


def test_the_manual_has_the_register_table():
    expected = register_table(Widths())
    assert expected in (ROOT / "docs/hardware-tables.md").read_text("utf-8"), expected


def test_the_instruction_that_the_manual_decodes(tmp_path, capsys):
    page = (ROOT / "docs/hardware-tables.md").read_text("utf-8")
    section = page.partition("### One instruction, by hand")[2].partition("###")[0]
    tallyproof(capsys, "init", tmp_path / "ring", "--model", "minimal")
    model = tmp_path / "ring/model.toml", "--set", "torus=3"
    tallyproof(capsys, "generate", *model, "--unchecked", "--out", tmp_path / "out")
    text = (tmp_path / "out/images/program_0.hex").read_text()
    word = re.search("(?m)^[0-9a-f]+$", text)[0]
    assert f"`{word}`" in section
    fields = re.findall(r"\| `(\w+)` \| ([\d:]+) \| (\d+) \|", section)
    assert len(fields) == 9
    for name, bits, value in fields:
        assert f"| `{name}` | {bits} |" in register_table(Widths())
        high, low = int(bits.split(":")[0]), int(bits.split(":")[-1])
        assert int(word, 16) % (2 << high) >> low == int(value)
