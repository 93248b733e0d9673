"""Why the streaming validator refuses an event, in words."""

from collections.abc import Sequence

from tallyproof.result import Kind
from tallyproof.table.flat import ABSENT, Flat
from tallyproof.trace.verdict import describe

FINE, NO_MEMORY, TOO_LARGE = range(3)

# The rest of `Reason` in native/machine.h, in its order.
_REFUSALS: tuple[tuple[Kind | None, str], ...] = (
    (None, "out of turn; next is {op}"),
    (None, "that operation has no such action"),
    (None, "the network is jammed until {client} pops its FIFO"),
    (None, "its count can be at most {amount:,}"),
    (None, "the post has not yet chosen how many messages to send"),
    (None, "the post has chosen already"),
    (None, "the network holds {amount:,} such packets"),
    (None, "the packet has not fetched its payload"),
    (None, "{amount:,} such packets have a payload to fetch"),
    (None, "it overtakes an ordered packet from {op}"),
    (None, "the FIFO has no room: it holds {amount:,}"),
    (None, "the receiver is not at an operation that polls its FIFO"),
    (None, "the oldest message in the FIFO is {oldest}"),
    (None, "too few counts have arrived: {amount:,}"),
    (None, "the FIFO is not empty: it holds {amount:,}"),
    ("premature-read", "{buffer} should hold step {amount}, but {op} has not landed"),
    ("premature-read", "{buffer} should hold step {amount}, but {op} is yet to be issued"),
    ("overwrite", "{buffer} should hold {contents}, but {label} has landed"),
    ("stale-write", "it lands in {buffer} after {label}"),
    ("lost-count", "{counter} holds {amount:,} that nobody waited for"),
    ("counter-overflow", "{counter} holds {amount:,}, too much for {bits} bits"),
)


def explain(flat: Flat, reason: int, detail: Sequence[int]) -> tuple[Kind | None, str]:
    """The violation, if the refusal is one, and its cause."""
    kind, text = _REFUSALS[reason - TOO_LARGE - 1]
    subject, client, step, index, amount = detail
    table, name = flat.table, flat.names[client]
    words = {"amount": amount, "client": repr(name), "bits": table.counter_bits}
    if "{op}" in text and not table.clients[name].active:
        return kind, "that client has no operations"
    if "{op}" in text:
        words["op"] = describe(table, name, step, index)
    if "{oldest}" in text:
        if client == ABSENT:
            return kind, "the FIFO is empty"
        words["oldest"] = f"one of {amount:,} from {describe(table, name, step, index)}"
    words["contents"] = _contents(amount)
    words["label"] = f"{'the clear' if step % 2 else 'a write'} of {_contents(step // 2)}"
    for word, name_of in ("buffer", flat.buffer_name), ("counter", flat.counter_name):
        if f"{{{word}}}" in text:
            owner, item = name_of(subject)
            words[word] = f"{word} {item!r} at {owner!r}"
    return kind, text.format(**words)


def _contents(step: int) -> str:
    """A lag can reach back to before step 0."""
    return f"step {step}" if step >= 0 else "its initial contents"
