"""Reading what `tlc2.TLC -tool` prints. Output that is not understood is an error, never a pass."""

import re
from typing import Literal

import msgspec

Status = Literal[
    "passed", "assumption", "deadlock", "invariant", "action", "liveness", "error", "timeout"
]

# An outcome counts only when the exit code and a message's code agree on it.
_STATUS: dict[tuple[int, int], Status] = {
    (0, 2193): "passed",
    (10, 2104): "assumption",
    (11, 2114): "deadlock",
    (12, 2107): "invariant",  # in an initial state
    (12, 2110): "invariant",
    (13, 2108): "action",  # a property, in an initial state
    (13, 2112): "action",
    (13, 2116): "liveness",
}
_STATE, _TOTALS, _BACK_TO_STATE, _STUTTERING = 2217, 2199, 2122, 2218
_ERROR_CLASS = 1
_MESSAGE = re.compile(
    r"@!@!@STARTMSG (\d+):(\d+) @!@!@\n(.*?)\n?@!@!@ENDMSG \1 @!@!@\n?", re.DOTALL
)
_VIOLATED = re.compile(r"(?:Invariant|[Pp]roperty) (.+?) is violated")
_COUNTS = re.compile(r"([\d,]+) states generated, ([\d,]+) distinct")
_CONJUNCT = re.compile(r"^(?:/\\ )?(\w+) = ", re.MULTILINE)


class TlcOutcome(msgspec.Struct, frozen=True, kw_only=True):
    """How a run of TLC ended."""

    status: Status
    message: str = ""  # TLC's own words, unless it passed
    violated: str | None = None  # the invariant or action property; TLC names no liveness property
    generated: int = 0
    distinct: int = 0
    trace: tuple[dict[str, str], ...] = ()  # each state's variables, as TLA+ text
    loops_to: int | None = None  # the state in `trace` that follows its last, for ever
    printed: str = ""  # what is outside TLC's messages, such as the output of PrintT

    @property
    def overflowed(self) -> bool:
        """Whether it stopped at a number that 32 bits do not hold."""
        return self.status == "error" and "Overflow when computing" in self.message


def parse_outcome(exit_code: int, output: str) -> TlcOutcome:
    output = output.replace("\r\n", "\n")
    messages = [(int(m[1]), int(m[2]), m[3]) for m in _MESSAGE.finditer(output)]
    texts = {code: text for code, _, text in messages}
    errors = [text for _, severity, text in messages if severity == _ERROR_CLASS]
    printed = _MESSAGE.sub("", output)
    counts = _COUNTS.search(texts.get(_TOTALS, ""))
    generated, distinct = (int(n.replace(",", "")) for n in counts.groups()) if counts else (0, 0)

    code = next((code for code in texts if (exit_code, code) in _STATUS), None)
    if code is None:
        lines = [line for line in printed.splitlines() if not _is_parser_chatter(line)]
        words = "\n".join([*errors, *lines]).strip()
        return TlcOutcome(status="error", message=f"TLC exited with {exit_code}: {words[:2000]}")
    status = _STATUS[exit_code, code]
    if status == "passed" and (errors or distinct == 0):  # an empty Init exits 0
        return TlcOutcome(status="error", message="\n".join(errors) or "TLC found no initial state")

    states = [text for code, _, text in messages if code == _STATE]
    if code in (2107, 2108):
        states = [texts[code]]
    loops_to = None
    if _STUTTERING in texts:
        loops_to = len(states) - 1
    elif back := re.match(r"\d+", texts.get(_BACK_TO_STATE, "")):
        loops_to = int(back[0]) - 1
    violated = _VIOLATED.search(texts[code])
    return TlcOutcome(
        status=status,
        message="" if status == "passed" else texts[code].partition("\n")[0],
        violated=violated[1] if violated else None,
        generated=generated,
        distinct=distinct,
        trace=tuple(map(_variables, states)),
        loops_to=loops_to,
        printed=printed,
    )


def _variables(state: str) -> dict[str, str]:
    pieces = _CONJUNCT.split(state)
    return {name: text.strip() for name, text in zip(pieces[1::2], pieces[2::2], strict=True)}


def _is_parser_chatter(line: str) -> bool:
    return not line or line.startswith(("Parsing file ", "Semantic processing of module "))
