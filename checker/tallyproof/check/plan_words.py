"""A result on a plan's table, told in the plan's words: launches, steps and chunks."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from tallyproof.plans.buffers import chunks_text
from tallyproof.plans.launch import CALLER, LEFTOVER, START, Draft, Saying
from tallyproof.result import Link, Result
from tallyproof.table.effects import Effects, all_effects, effects, overlap
from tallyproof.table.words import describe_op, part

MAX_WRITERS_SHOWN = 4
_BYTES = r"bytes \[(\d+), (\d+)\)"
_PHRASES = (
    (r", version \d+|, with a version up to \d+", ""),
    (r"; (packets )?\S+ is used twice in a step, .*", ""),
    (r" with a lag of 1, and so expects the initial contents", ""),
    (r"; for integers, state the result's type in `types`", ""),
    (r"FIFO (from GPU \d+ on channel \d+)\[[\d.]+\]", r"the message \1"),
    (r"\b(an earlier|this|the same|a later) step\b", r"\1 launch"),
    (r"\bstep (\d+)\b(?! \(| of block)", r"launch \1"),
    (r"launch \d+ is incomplete", "its data is not there yet"),
    (r"still in the network", "still on its way"),
    (r"^0 of 1 counts have arrived$", ""),
    (r"\] at (GPU \d+) (hold|lack)\b", r"] at \1 \2s"),
    (r"which do not belong there; they go", "which does not belong there; it goes"),
)


def in_plan_words(result: Result, draft: Draft) -> Result:
    """Whatever it is told, the result keeps its verdict, and its links their operations."""
    chain = _without_detour(result.chain, draft)
    message, notes = reworded(result.message, draft), result.notes
    if result.kind == "deadlock":  # the callers and the blocks that have ended only wait for these
        own = [it for it in chain if _saying(it, draft).site.label not in (CALLER.label, START)]
        chain = own if own and not any(it.after for it in chain) else chain
    if chain and result.kind != "wrong-result":
        last = chain[-1]
        label, text = _saying(last, draft).site.label, _described(last, draft)
        if result.kind == "deadlock":
            message = f"in launch {last.step}, {last.client} never gets past {label}: it {text}"
        elif any(_saying(link, draft).site == LEFTOVER for link in chain):
            message = f"{last.client} {text} at {label}, and nothing in the plan writes all of that"
            chain = [replace(last, after=())]
        else:
            notes += _rival_writers(_effects(last, draft), draft)
    retold = tuple(_retold(link, draft) for link in chain)
    return replace(result, message=message, chain=retold, notes=notes)


def _saying(link: Link, draft: Draft) -> Saying:
    return draft.sayings[link.client][link.step % draft.table.period][link.op]


def _effects(link: Link, draft: Draft) -> Effects:
    steps = draft.table.clients[link.client].steps
    return effects(steps[link.step % len(steps)][link.op], link.client)


def _described(link: Link, draft: Draft) -> str:
    own_gpu = f" at GPU {link.node and link.node[0]}"
    text = _saying(link, draft).text
    return text or reworded(describe_op(_effects(link, draft)), draft).removesuffix(own_gpu)


def _retold(link: Link, draft: Draft) -> Link:
    remark = reworded(link.text.partition(": ")[2], draft)
    text = _described(link, draft) + f": {remark}" * bool(remark)
    return replace(link, text=text, place=f"launch {link.step}, {_saying(link, draft).site.label}")


def _without_detour(chain: Sequence[Link], draft: Draft) -> Sequence[Link]:
    """Where nothing orders two events of a launch, the chain blames the caller for launching the
    kernel before it has ended."""
    labels = [_saying(link, draft).site.label for link in chain]
    for n, link in enumerate(chain):
        if link.role == "late" and labels[n : n + 3] == [CALLER.label, CALLER.label, START]:
            kept = [*chain[:n], *chain[n + 3 :]]
            kept[-1] = replace(kept[-1], text=f"{kept[-1].text}; no wait orders the two")
            return [
                replace(it, after=tuple(a - 3 * (a > n) for a in it.after if not n <= a < n + 3))
                for it in kept
            ]
    return chain


def _rival_writers(op: Effects, draft: Draft) -> tuple[str, ...]:
    """A note on the place that an operation uses, if several lines of the plan write there."""
    place, span = (op.read, op.read_range) if op.read else (next(iter(op.written), None), op.range)
    writers = {
        f"{it.client} ({it.op.line})": None
        for it in all_effects(draft.table)
        if it.op.line and place in it.written and overlap(it.range, span)
    }
    if place is None or len(writers) < 2:
        return ()
    names = [*writers][:MAX_WRITERS_SHOWN] + ["others"] * (len(writers) > MAX_WRITERS_SHOWN)
    where = reworded(f"{part(place[1], span)} at {place[0]}", draft)
    return (f"{where} is written by {', '.join(names[:-1])} and {names[-1]}",)


def reworded(text: str, draft: Draft) -> str:
    """A table's steps are launches, and its bytes are chunks."""

    def chunks(buffer: str, found: re.Match[str]) -> str:
        return chunks_text(buffer, int(found[1]), int(found[2]), draft.chunk_bytes)

    text = re.sub(r"\[(\d+):(\d+)\]", lambda it: chunks("", it), text)
    text = re.sub(rf"{_BYTES} of the contribution", lambda it: chunks("input", it), text)
    text = re.sub(rf"{_BYTES} of ([\w' ]+?)(?= at GPU)", lambda it: chunks(it[3], it), text)
    text = re.sub(_BYTES, lambda it: chunks("chunks ", it), text)
    for pattern, replacement in _PHRASES:
        text = re.sub(pattern, replacement, text)
    return text
