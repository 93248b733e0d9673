"""Writing TLA+: formulas as nested lists, and users' text as names and comments."""

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from itertools import count

from tallyproof.base.text import printable

TRUE, FALSE = "TRUE", "FALSE"
WIDTH = 100
_RESERVED = {
    # Of TLA+.
    *"""ACTION ASSUME ASSUMPTION AXIOM BOOLEAN BY CASE CHOOSE CONSTANT CONSTANTS COROLLARY DEF
    DEFINE DEFS DOMAIN ELSE ENABLED EXCEPT EXTENDS FALSE HAVE HIDE IF IN INSTANCE LAMBDA LEMMA LET
    LOCAL MODULE NEW OBVIOUS OMITTED ONLY OTHER PICK PROOF PROPOSITION PROVE QED RECURSIVE STATE
    STRING SUBSET SUFFICES TAKE TEMPORAL THEN THEOREM TRUE UNCHANGED UNION USE VARIABLE VARIABLES
    WITH WITNESS""".split(),  # noqa: SIM905
    *("Bool", "Int", "Real", "Seq", "Set", "Str", "Variant"),  # of Apalache's types
    *keyword.kwlist,  # a record in Apalache's trace is read as a named tuple
}


class Names:
    """Gives out identifiers that are as like the user's words as TLA+ allows, and never equal."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def new(self, *words: object) -> str:
        text = unicodedata.normalize("NFKD", " ".join(map(str, words)))
        text = "".join(c for c in text if not unicodedata.combining(c))
        stem = "_".join(re.findall("[A-Za-z0-9]+", text))
        # WF_ and SF_ start a fairness condition, and Apalache puts OVERRIDE_x in the place of x.
        if not re.match("(?!([WS]F|OVERRIDE)(_|$))[A-Za-z]", stem):
            stem = f"x{stem}"
        names = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def comment(text: str) -> str:
    """Lines of comment. A space keeps the text from opening or closing a comment, or from being
    one of Apalache's annotations."""
    text = re.sub(r"(?<=\()(?=\*)|(?<=\*)(?=\))|(?<=@)(?=[A-Za-z_])", " ", printable(text))
    lines = textwrap.wrap(text, WIDTH - 3, break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"\\* {line}" for line in lines)


def hang(prefix: str, text: str) -> str:
    """`text` after `prefix`, with its later lines kept in line with its first."""
    return prefix + text.replace("\n", "\n" + " " * len(prefix))


def all_of(parts: Iterable[str]) -> str:
    return _junction("/\\ ", parts, neutral=TRUE, absorbing=FALSE)


def any_of(parts: Iterable[str]) -> str:
    return _junction("\\/ ", parts, neutral=FALSE, absorbing=TRUE)


def _junction(bullet: str, parts: Iterable[str], neutral: str, absorbing: str) -> str:
    kept = [part for part in dict.fromkeys(parts) if part != neutral]
    if absorbing in kept:
        return absorbing
    if len(kept) <= 1:
        return kept[0] if kept else neutral
    return "\n".join(part if part.startswith(bullet) else hang(bullet, part) for part in kept)


def negated(formula: str) -> str:
    if formula in (TRUE, FALSE):
        return FALSE if formula == TRUE else TRUE
    outline = formula
    while (emptied := re.sub(r"\([^()]*\)", "", outline)) != outline:
        outline = emptied
    if re.fullmatch(r"~\w+", outline):
        return formula[1:]
    return f"~{formula}" if re.fullmatch(r"\w+", outline) else hang("~(", formula) + ")"


def listed(opening: str, items: Iterable[str], closing: str) -> str:
    """On one line if that is short, and otherwise an item a line."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= WIDTH - 24 and "\n" not in line:
        return line
    return hang(opening, ",\n".join(items)) + closing


def record(fields: Iterable[tuple[str, object]]) -> str:
    return listed("[", (hang(f"{name} |-> ", str(value)) for name, value in fields), "]")


def scoped(binder: str, body: str) -> str:
    """A quantifier or the head of a definition, and what follows it."""
    if "\n" in body or len(binder) + len(body) > WIDTH - 12:
        return f"{binder}\n{hang('    ', body)}"
    return f"{binder} {body}"


def definition(name: str, body: str, about: str = "", type_: str = "") -> str:
    """`type_` is for Apalache, where it cannot infer one."""
    lines = [comment(about), type_ and f"\\* @type: {type_};", scoped(f"{name} ==", body)]
    return "\n".join(filter(None, lines))


def annotation(head: str, fields: Iterable[tuple[str, str]]) -> str:
    """The type of a record, for Apalache."""
    type_ = listed("{ ", (f"{name}: {it}" for name, it in fields), " };")
    return "\n".join(f"\\* {line}" for line in hang(f"@{head} ", type_).split("\n"))


def section(title: str) -> str:
    return f"{'-' * WIDTH}\n{comment(title)}"


def module(name: str, about: Iterable[str], extends: Iterable[str], units: Iterable[str]) -> str:
    """`about` is its opening paragraphs."""
    opening = "\n\\*\n".join(map(comment, filter(None, about)))
    head = f"{f' MODULE {name} ':-^{WIDTH}}\n{opening}\nEXTENDS {', '.join(extends)}"
    return "\n\n".join([head, *units]) + f"\n{'=' * WIDTH}\n"
