"""Verdicts as JUnit XML, which CI systems display."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tallyproof.base.text import printable
from tallyproof.check.files import Results
from tallyproof.counterexample.text import format_result
from tallyproof.result import Verdict

# An unknown is no skipped test, since CI would count that as a success.
TAGS: dict[Verdict, str] = {
    "proved": "system-out",
    "violated": "failure",
    "error": "error",
    "unknown": "error",
}


def junit_xml(results: Results) -> bytes:
    """A test case for each file."""
    tags = [TAGS[it.result.verdict] for it in results.files]
    totals = {
        "name": "tallyproof",
        "tests": str(len(tags)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "time": f"{sum(it.seconds for it in results.files):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped="0")
    for tag, checked in zip(tags, results.files, strict=True):
        result, name, seconds = checked.result, printable(checked.file), f"{checked.seconds:.3f}"
        case = SubElement(suite, "testcase", classname="tallyproof", name=name, time=seconds)
        detail = SubElement(case, tag)
        detail.text = format_result(result)
        if result.verdict != "proved":
            detail.attrib = {
                "type": result.kind or result.verdict,
                "message": printable(result.message),
            }
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"
