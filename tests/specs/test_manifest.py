"""The manifest is complete, and its failures mean what they say. These tests run no tool."""

import re

import pytest

from support.manifest import SPECS, parse_config, read_manifest

MANIFEST = read_manifest()
each_spec = pytest.mark.parametrize("spec", MANIFEST.specs, ids=lambda spec: spec.name)


def on_disk(pattern):
    return sorted(path.relative_to(SPECS).as_posix() for path in SPECS.glob(pattern))


def test_every_configuration_is_listed_once():
    listed = sorted(run.config for _, run in MANIFEST.runs)
    assert listed == on_disk("**/*.cfg")


def test_every_wrapper_and_inductive_invariant_is_listed():
    assert sorted(spec.module for spec in MANIFEST.specs) == on_disk("protocols/*/MC*.tla")
    inductions = sorted(spec.induction for spec in MANIFEST.specs if spec.induction)
    assert inductions == on_disk("protocols/*/Ind*.tla")


@each_spec
def test_every_property_has_a_variant_that_violates_it(spec):
    violated = {run.violates for run in spec.runs if run.role == "broken"}
    for config in spec.configs("correct"):
        assert config.checks == violated | {"TypeOK"}


def text_of(spec):
    return (spec.folder / f"{spec.name}.tla").read_text(encoding="utf-8")


@each_spec
def test_every_stated_property_is_a_theorem_and_is_checked(spec):
    """A module states its properties after its last rule of dashes, and then its theorems."""
    ending = re.sub(r"\\\*.*", "", re.split(r"^-+$", text_of(spec), flags=re.MULTILINE)[-1])
    properties, *theorems = ending.split("THEOREM Correct /\\ Spec =>")
    defined = re.findall(r"^(\w+) ==", properties, re.MULTILINE)
    unused = {name for name in defined if len(re.findall(rf"\b{name}\b", properties)) == 1}
    claimed = set(re.findall(r"\w+", "".join(theorems)))
    assert unused - {"Correct"} <= claimed <= spec.configs("correct")[0].checks
    assert "TypeOK" in claimed


@each_spec
def test_a_spec_opens_with_its_source_and_what_it_omits(spec):
    opening = text_of(spec).split("EXTENDS")[0]
    assert ("Source:" in opening, "Omits" in opening) == (True, True)


@pytest.mark.parametrize("path", on_disk("mechanisms/*.tla"))
def test_a_mechanism_is_defined_once_for_the_machine_and_the_protocols(path):
    mechanism = SPECS / path
    for folder in SPECS / "machine", SPECS / "protocols" / "anton":
        assert (folder / mechanism.name).resolve() == mechanism.resolve()
        texts = (it.read_text(encoding="utf-8") for it in folder.glob("*.tla"))
        assert any(re.search(rf"(?m)^EXTENDS .*\b{mechanism.stem}\b", text) for text in texts)


@each_spec
def test_safety_liveness_refinement_and_reachability_are_covered(spec):
    kinds = {run.expect for run in spec.runs if run.role == "broken"}
    assert kinds >= {"invariant", "liveness", "action"}
    assert spec.configs("witness")


@each_spec
def test_a_failing_run_checks_only_what_it_is_to_violate(spec):
    """TLC names neither a liveness property nor a refinement, so nothing else may be at fault."""
    for run in spec.runs:
        if run.role == "correct":
            assert (run.expect, run.violates) == ("passed", None), run.name
            assert run.states is not None, run.name
        else:
            assert run.expect != "passed", run.name
            assert parse_config(run.text).checks == {run.violates}, run.name


@each_spec
def test_variants_are_chosen_by_constants(spec):
    correct = [config.constants for config in spec.configs("correct")]
    assert {parse_config(run.text).specification for run in spec.runs} == {"Spec"}
    assert all(config.constants not in correct for config in spec.configs("broken"))
    assert all(config.constants in correct for config in spec.configs("witness"))


@each_spec
def test_every_bug_that_a_module_offers_is_run(spec):
    offered = re.search(r"Bug \\in \{(.*)\}", text_of(spec))
    run = {parse_config(run.text).constants.get("Bug") for run in spec.runs}
    assert run == (set(offered[1].split(", ")) if offered else {None})


def test_a_configuration_is_read_as_tlc_reads_it():
    config = parse_config("\\* INVARIANT Old\nCONSTANTS\n  N = 2\n  S <- T\nINVARIANTS A\n  B\n")
    assert config.constants == {"N": "2", "S": "T"}
    assert config.checks == {"A", "B", "deadlock"}


def test_a_configuration_may_not_prune_the_search():
    with pytest.raises(ValueError, match="CONSTRAINT"):
        parse_config("SPECIFICATION Spec\nCONSTRAINT Small\n")
