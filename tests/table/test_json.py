"""Tables as people save them, and as nobody should."""

import json

import jsonschema
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.command import ROOT
from support.litmus import FOLDER, LITMUS
from tallyproof.base import jsontext
from tallyproof.check import check
from tallyproof.cli.formats import SCHEMAS
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.table.codec import digest, parse_table, table_json

TEXT = (FOLDER / "migration.json").read_text()
FUZZ = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace('"max"', '"m\\u0061x"').encode(),
        json.dumps(json.loads(TEXT), indent="\t", sort_keys=True).encode(),
    ],
)
def test_other_spellings_give_the_same_table(saved):
    assert digest(parse_table(saved)) == digest(parse_table(TEXT.encode()))


MANY = ",".join(f'"c{n}": {{}}' for n in range(2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace('"max": 2', '"max": 2, "max": 1', 1), "duplicate key 'max'"),
        (TEXT.replace('"max": 2', '"max": 2, "m\\u0061x": 1', 1), "duplicate key 'max'"),
        (f'{{"format": 1, "clients": {{{MANY}, "c7": {{}}}}}}', "duplicate key 'c7'"),
        (
            '{"format": 1, "parameters": {"x":' + "[" * 100 + "]" * 100 + '}, "clients": {}}',
            "nested more than",
        ),
        ("[" * 100_000, "nested more than"),
        (TEXT[:300], r"line \d+, column \d+: not JSON"),
        ("", "line 1, column 1: not JSON|truncated"),
        ("[]", "Expected `object`"),
        ('{"format": 3, "clients": {}, "new": 1}', "reads formats 1 and 2, not 3"),
        ('{"clients": {}}', "missing required field `format`"),
        ('{"format": 1}', "missing required field `clients`"),
        (TEXT.replace('"max": 2', '"max": 1' + "0" * 5000, 1), "max|too many digits"),
    ],
    ids=lambda value: value[:24],
)
def test_refused(text, message):
    with pytest.raises(InputError, match=f"^here.json: .*({message})"):
        parse_table(text.encode(), "here.json")


def test_another_encoding_is_named():
    with pytest.raises(InputError, match=r"line \d+: not UTF-8"):
        parse_table(TEXT.replace("atoms", "átomos").encode("latin-1"))


@FUZZ
@given(st.data())
def test_damaged_text_is_checked_or_refused(data):
    start = data.draw(st.integers(0, len(TEXT)))
    noise = st.sampled_from(
        [*'{}[]",:\\0-9e', "null", '"a"', '"\\ud800"', "NaN", "1e999", "\0", ""]
    )
    text = TEXT[:start] + data.draw(noise) + TEXT[start + data.draw(st.integers(0, 12)) :]
    try:
        table = parse_table(text.encode())
        result = check(table, "static", certify=False)
    except InputError as error:
        assert str(error)
    else:
        assert result.digest == digest(parse_table(b"".join(table_json(table))))


@FUZZ
@given(st.lists(st.sampled_from(['"a"', '"b"', '"\\u0061"', '"a\\""', '":"']), max_size=4))
def test_duplicates_are_found_however_they_are_spelt(keys):
    text = ('{"x": [{' + ",".join(f'{key}: {{"a": "}}"}}' for key in keys) + "}]}").encode()
    repeated = len({json.loads(key) for key in keys}) < len(keys)
    if repeated:
        with pytest.raises(InputError, match="duplicate key"):
            jsontext.check_json_text(text, "t")
    else:
        assert jsontext.check_json_text(text, "t") == text


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_schema_is_current(name):
    assert json.loads((ROOT / f"docs/schemas/{name}.json").read_text()) == json.loads(
        json.dumps(SCHEMAS[name]())
    )


def test_the_schemas_take_real_tables_and_results_and_no_others():
    tables, results = (jsonschema.Draft202012Validator(SCHEMAS[n]()) for n in ("table", "result"))
    for litmus in LITMUS:
        tables.validate(json.loads(litmus.path.read_text()))
        results.validate(json.loads(msgspec.json.encode(check(load(litmus.path), certify=False))))
    small = load(ROOT / "models/anton/small.toml", ["torus=1x1x2"])
    tables.validate(json.loads(b"".join(table_json(small))))
    assert not tables.is_valid(json.loads(TEXT.replace('"max"', '"most"')))
    assert not results.is_valid({"verdict": "proved", "message": "", "trace": [{"client": "a"}]})
