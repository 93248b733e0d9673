"""A model's TOML and its `--set` overrides."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.models import write_model
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.load import load, load_unchecked
from tallyproof.table.codec import digest, parse_table, table_json

TOML = """
    description = "café"
    [parameters]
    torus = "2x2"
    size = 4
    ratio = 1.5
    name = "x"
    flag = false
    [assumptions]
    size = { reason = "unpublished", alternatives = [8] }
"""
BODY = "a.write(p.name, bytes=p.size)"


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path, BODY, TOML)


@pytest.mark.parametrize("text", ["3x2x1", "3X2X1", "3×2×1", "[3, 2, 1]", "3,2,1", " 3 x 2 x 1 "])
def test_every_spelling_of_a_torus_gives_one_table(model, text):
    table = load_unchecked(model, [f"torus={text}"])
    assert table.hardware.torus == (3, 2, 1)
    assert digest(table) == digest(load_unchecked(model, ["torus=3x2x1"]))


def test_settings_take_the_type_of_the_parameter(model):
    table = load_unchecked(model, ["size=9", "ratio=2", "name=12", "flag=True", "counter_bits=5"])
    assert table.parameters == {
        **{"size": 9, "ratio": 2.0, "name": "12", "flag": True},
        **{"torus": "2x2", "counter_bits": 5},
    }
    assert table.counter_bits == 5
    assert [(a.name, a.value, a.alternatives) for a in table.assumptions] == [("size", 9, (8,))]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sise=1", "--set sise=1: no parameter 'sise'; did you mean 'size'"),
        ("size", "expected KEY=VALUE"),
        ("size=many", "parameter 'size': Expected `int`"),
        ("size=1.5", "parameter 'size': Expected `int`"),
        ("ratio=nan", "finite"),
        ("backpressure=none", "expected one of network, pair"),
        ("counter_bits=0", "counter_bits"),
        ("torus=0x8", "sizes of at least 1"),
        ("torus=8x-1", "sizes of at least 1"),
        ("torus=", "sizes of at least 1"),
        ("torus=999x999x999", "997,002,999 nodes, over the limit"),
    ],
)
def test_a_bad_setting_is_named(model, setting, message):
    with pytest.raises(InputError, match=message):
        load_unchecked(model, [setting])


def test_the_table_does_not_depend_on_folder_or_line_ends(model, tmp_path):
    other = tmp_path / "mes modèles"
    other.mkdir()
    for name in "model.toml", "proto.py":
        (other / name).write_bytes(
            b"\xef\xbb\xbf" + (tmp_path / name).read_bytes().replace(b"\n", b"\r\n")
        )
    assert digest(load_unchecked(other / "model.toml")) == digest(load_unchecked(model))


def test_a_file_lays_its_values_over_the_one_it_extends(model, tmp_path):
    (tmp_path / "sub").mkdir()
    child = tmp_path / "sub" / "child.toml"
    child.write_text('extends = "../model.toml"\n[parameters]\nsize = 7\n')
    table = load_unchecked(child)
    assert (table.description, table.parameters["size"], len(table.clients)) == ("café", 7, 4)
    child.write_text('extends = "bundled:anton/ping.toml"\n[parameters]\npackets = 3\n')
    assert load_unchecked(child).clients["slice0@0,0,0"].steps[0][0].packets == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "child.toml"', "goes in a circle"),
        ('extends = "gone.toml"', "child.toml: extends .*gone.toml: No such file"),
        ('protocol = "gone.py"', "child.toml: protocol .*gone.py: No such file"),
        ('protocol = "model.toml"', "model.toml:"),
        ("", "child.toml: no protocol"),
        ("a = = 1", "child.toml: .*line 1"),
        ("format = 2", "child.toml: .*format"),
        ('torus = "2x2"', "child.toml: unknown key 'torus'.*under .parameters"),
        ("x = " + "[" * 5000, "child.toml: .*nested"),
        ('extends = "model.toml"\n[parameters]\nsise = 1', "child.toml: no parameter 'sise'"),
        ('extends = "model.toml"\n[parameters]\nsize = "4"', "child.toml: parameter 'size'"),
        ('extends = "model.toml"\n[parameters]\nsize = 1\nsize = 2\n', "child.toml: .*line 4"),
        ('extends = "model.toml"\n[assumptions]\nsise = "why"', "assumptions.: no parameter"),
        ('extends = "model.toml"\n[hardware]\nlinks = 6', "hardware.*links"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named(model, tmp_path, text, message):
    (tmp_path / "child.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_unchecked(tmp_path / "child.toml")


def test_a_parameters_class_gives_types_and_defaults(tmp_path):
    declaration = """
        from dataclasses import dataclass
        from typing import Literal
        @dataclass
        class Parameters:
            size: int
            name: Literal["x", "y"] = "y"
    """
    model = write_model(tmp_path, BODY, after=declaration)
    assert load_unchecked(model, ["size=2"]).parameters == {"name": "y", "size": 2, "torus": "1"}
    with pytest.raises(InputError, match="missing required field `size`"):
        load_unchecked(model)
    with pytest.raises(InputError, match="expected one of x, y"):
        load_unchecked(model, ["size=2", "name=z"])


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(["torus", "size", "ratio", "name", "flag", "counter_bits"]),
    st.text("012xX×,[]{}=-+.e\"'\\ \n\0é\udc80", max_size=4),
)
def test_any_setting_gives_a_table_or_a_message(model, key, text):
    try:
        table = load_unchecked(model, [f"{key}={text}"])
    except InputError as error:
        assert key in str(error) or "proto.py:3" in str(error)
    else:
        assert parse_table(b"".join(table_json(table))) == table


def test_a_models_notes_and_warnings_reach_the_result_but_not_the_digest(tmp_path):
    def checked(statements):
        prepare = f"def prepare(model):\n    {statements}\n"
        return check(load(write_model(tmp_path, "a.compute('f')", after=prepare)), certify=False)

    quiet = checked("pass")
    loud = checked("model.notes.append(3); model.warnings.append('mind\\x1b')")
    assert (loud.notes, loud.warnings) == ((*quiet.notes, "3"), ("mind\\x1b",))
    assert loud.digest == quiet.digest
