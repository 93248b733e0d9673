"""Why the streaming validator refuses an event, in words."""

from tallyproof.errors import InputError
from tallyproof.result import Kind
from tallyproof.table import Table
from tallyproof.table.effects import Label
from tallyproof.trace.verdict import describe
from tallyproof.verified.validator import Refusal, Validator

# By the words of verified/ocaml/trace_replies.ml.
_REFUSALS: dict[str, tuple[Kind | None, str]] = {
    "no-operation": (None, "the table has no such operation"),
    "no-action": (None, "that operation has no such action"),
    "out-of-turn": (None, "out of turn; next is {op}"),
    "jammed": (None, "the network is jammed until {client} pops its FIFO"),
    "at-most": (None, "its count can be at most {count:,}"),
    "not-chosen": (None, "the post has not yet chosen how many messages to send"),
    "chosen-twice": (None, "the post has chosen already"),
    "in-network": (None, "the network holds {count:,} such packets"),
    "not-fetched": (None, "the packet has not fetched its payload"),
    "to-fetch": (None, "{count:,} such packets have a payload to fetch"),
    "overtakes": (None, "it overtakes a packet that it must stay behind, from {op}"),
    "no-room": (None, "the FIFO has no room: it holds {count:,}"),
    "not-polling": (None, "the receiver is not at an operation that polls its FIFO"),
    "no-message": (None, "the FIFO is empty"),
    "not-oldest": (None, "the oldest message in the FIFO is one of {count:,} from {op}"),
    "too-few": (None, "too few counts have arrived: {count:,}"),
    "not-empty": (None, "the FIFO is not empty: it holds {count:,}"),
    "flag-holds": (None, "it holds {count}, and {wanted} is awaited"),
    "not-quiet": (None, "its packets have not all arrived: one is from {op}"),
    "not-landed": (
        "premature-read",
        "buffer {place} should hold {expected}, but {op} has not landed",
    ),
    "overwritten": ("overwrite", "buffer {place} should hold {expected}, but {found} has landed"),
    "stale": ("stale-write", "it lands in buffer {place} after {found}"),
    "unwaited": ("lost-count", "counter {place} holds {count:,} that nobody waited for"),
    "overflows": ("counter-overflow", "counter {place} holds {count:,}, too much for {room}"),
}


def explain(table: Table, validator: Validator, refusal: Refusal) -> tuple[Kind | None, str]:
    """The violation, if the refusal is one, and its cause."""
    if refusal.why == "ill-formed":
        raise InputError("the table is not well formed")
    kind, text = _REFUSALS[refusal.why]
    clients = validator.clients
    words: dict[str, object] = {"count": refusal.count, "wanted": refusal.wanted}
    if refusal.client is not None:
        words["client"] = repr(clients[refusal.client])
    if refusal.op:
        words["op"] = describe(table, clients[refusal.op[0]], *refusal.op[1:])
    if refusal.place:
        owner, name = clients[refusal.place[0]], validator.names[refusal.place[1]]
        limit = table.clients[owner].limits.get(name)
        words["place"] = f"{name!r} at {owner!r}"
        words["room"] = f"its limit of {limit:,}" if limit else f"{table.counter_bits} bits"
    if refusal.expected:
        words["expected"] = _contents(refusal.expected)
    if refusal.found:
        writer = "the clear" if refusal.found[1] % 2 else "a write"
        words["found"] = f"{writer} of {_contents(refusal.found)}"
    return kind, text.format(**words)


def _contents(label: Label) -> str:
    """A lag can reach back to before step 0."""
    step, version = label[0], label[1] // 2
    if step < 0:
        return "its initial contents"
    return f"step {step}, version {version}" if version else f"step {step}"
