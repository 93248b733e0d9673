"""A mistake in JSON is reported with its line."""

import pytest

from tallyproof.check.stored import replay_file
from tallyproof.errors import InputError
from tallyproof.table.codec import parse_table

TABLE = """{"format": 1,
 "parameters": {"x": 1},
 "clients": {
  "a": {},
  "a.b": {"start": {"n": 1}, "steps": [[
    {"op": "compute"},
    {"op": "wait", "counter": "n",
     "count": 1}]]}}}"""
COUNTEREXAMPLE = """{"format": 1, "verdict": "violated",
 "trace": [
  {"client": "a.b", "ops": 1},
  {"times": 2, "body": [
    {"event": "compute", "client": "a.b", "op": 0,
     "step": 0}]}]}"""
BAD_VALUES = {
    "NaN": "NaN is not a number",
    "[1, -Infinity]": "-Infinity is not a number",
    "1e999": "out of range",
    "1" * 5000: "too many digits",
    '"\\ud800"': "lone surrogate",
    '"\\\\\\uDC00\\uD800"': "lone surrogate",
    '"1"': "Expected `int`, got `str`",
    "1.5": "Expected `int`, got `float`",
    '{"k": 1, "k": 2}': "duplicate key 'k'",
    "[" * 5000: "nested more than",
    "1,": "not JSON",
}


def refusal(read, *arguments):
    with pytest.raises(InputError) as error:
        read(*arguments)
    assert "byte" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("value", BAD_VALUES, ids=lambda value: value[:16])
def test_a_bad_value_in_a_table(value):
    message = refusal(parse_table, TABLE.replace('"count": 1', f'"count": {value}').encode())
    assert "line 8" in message and BAD_VALUES[value] in message


@pytest.mark.parametrize("value", BAD_VALUES, ids=lambda value: value[:16])
def test_a_bad_value_in_a_counterexample(value, tmp_path):
    (tmp_path / "c.json").write_text(COUNTEREXAMPLE.replace('"step": 0', f'"step": {value}'))
    message = refusal(replay_file, parse_table(TABLE.encode()), tmp_path / "c.json")
    assert ("line 6" if value != "1e999" else "line 4") in message and BAD_VALUES[value] in message


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('"x": 1', '"x": 1e999', 2),
        ('"a": {}', '"a": 3', 4),
        ('"a": {}', '"\\ud800": {}', 4),
        ('"a.b"', '"a"', 5),
        ('"n": 1', '"n": -1', 5),
        ('"compute"', '"think"', 6),
        ('"counter"', '"conter"', 7),
    ],
)
def test_a_mistake_elsewhere(old, new, line):
    assert f"line {line}" in refusal(parse_table, TABLE.replace(old, new).encode())


@pytest.mark.parametrize(("spelt", "text"), [("\\ud83d\\ude00", "😀"), ("\\\\ud800", "\\ud800")])
def test_what_only_looks_like_a_lone_surrogate_is_text(spelt, text):
    assert parse_table(TABLE.replace('"x": 1', f'"x": "{spelt}"').encode()).parameters["x"] == text


@pytest.mark.parametrize("place", ['"x": 1', '"count": 1'])
def test_nesting_near_the_limit_of_the_stack_is_bad_input(place):
    for depth in (100, 600, *range(900, 1000, 2)):
        assert refusal(
            parse_table, TABLE.replace(place, place[:-1] + "[" * depth + "]" * depth).encode()
        )
