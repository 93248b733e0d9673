"""XML as the executors read it: elements and attributes, with no entities."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from tallyproof.plans.plan import refusal

# C's strtol with base 0, which the executors call.
_NUMBER = re.compile(r"\s*([-+]?)(?:0[xX]([0-9a-fA-F]{1,16})|0([0-7]{0,22})|([1-9][0-9]{0,19}))\s*")


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def text(self, name: str) -> str:
        if name not in self.attributes:
            raise refusal(self.line, f"<{self.tag}> has no attribute {name}")
        return self.attributes[name]

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        if (text := self.text(name)) not in choices:
            raise refusal(self.line, f'{name}="{text:.40}" is none of {", ".join(choices)}')
        return text

    def number(self, name: str, least: int, most: int, default: int | None = None) -> int:
        if default is not None and name not in self.attributes:
            return default
        text = self.text(name)
        if not (found := _NUMBER.fullmatch(text)):
            raise refusal(self.line, f'{name}="{text:.40}" is not a whole number')
        sign, hexadecimal, octal, decimal = found.groups()
        value = int(decimal) if decimal else int(hexadecimal, 16) if hexadecimal else 0
        value = (int(octal, 8) if octal else value) * (-1 if sign == "-" else 1)
        if not least <= value <= most:
            raise refusal(self.line, f'{name}="{text}" is out of range, {least} to {most}')
        return value


def parse_elements(text: str) -> Element:
    """The root. An ampersand stays what it is."""
    parser, stack = expat.ParserCreate(), [Element("", {}, 0)]

    def open_element(tag: str, attributes: dict[str, str]) -> None:
        stack[-1].children.append(element := Element(tag, attributes, parser.CurrentLineNumber))
        stack.append(element)

    def refuse_doctype(*_: object) -> None:
        raise refusal(parser.CurrentLineNumber, "a plan has no DOCTYPE: entities are not expanded")

    def refuse_text(data: str) -> None:
        if data.strip():
            raise refusal(parser.CurrentLineNumber, f"stray text {data.strip()[:40]!r}")

    parser.StartElementHandler, parser.EndElementHandler = open_element, lambda _: stack.pop()
    parser.StartDoctypeDeclHandler, parser.CharacterDataHandler = refuse_doctype, refuse_text
    try:
        parser.Parse(text.replace("&", "&amp;"), True)
    except expat.ExpatError as error:
        raise refusal(error.lineno, f"not XML: {expat.ErrorString(error.code)}") from None
    return stack[0].children[0]
