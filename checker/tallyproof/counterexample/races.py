"""Explains each violation that is two events in the wrong order: all but a deadlock."""

from typing import assert_never

from tallyproof.base.text import plural
from tallyproof.counterexample.chain import After, Chain, Explanation
from tallyproof.counterexample.relay import Relay, find_relay
from tallyproof.counterexample.replay import Replay
from tallyproof.machine.interpreter import Copy, Instance, Violation
from tallyproof.table import Table
from tallyproof.table.effects import Effects, Place, overlap
from tallyproof.table.words import moment, part

USED_TWICE = (
    "{} is used twice in a step, so declare it reused in a model, "
    "or give each use a `version` in a table of format 2"
)


def explain_violation(replay: Replay, violation: Violation) -> Explanation:
    """One sentence on the violation at which `replay` stopped, and the chain behind it."""
    chain, acting, where, other = Chain(replay), replay.acting, violation.where, violation.other
    assert acting is not None
    match violation.kind:
        case "lost-count":
            message = _lost_count(chain, where, acting[:3])
        case "counter-overflow":
            assert other is not None
            message = _overflow(chain, where, acting, other)
        case "premature-read":
            message = _premature_read(chain, where, acting, _write(replay, other, where))
        case "overwrite":
            message = _overwrite(chain, where, acting, _write(replay, other, where))
        case "stale-write":
            message = _stale_write(chain, where, acting, _write(replay, other, where))
        case "deadlock" | "wrong-result":
            raise AssertionError("no single action is such a violation")
        case _:
            assert_never(violation.kind)
    return message, tuple(chain.links)


def _write(replay: Replay, writer: Instance | None, buffer: Place) -> Instance | Copy:
    """The store, or the packets for that buffer."""
    assert writer is not None
    return (*writer, buffer[0]) if replay.op_at(*writer).injects else writer


def _lost_count(chain: Chain, counter: Place, reset: Instance) -> str:
    """The last count to come was meant for a wait before the reset, or else should follow it."""
    replay, history, client = chain.replay, chain.history, reset[0]
    pending = plural(replay.pending[client, counter], "count")
    packet = next(reversed(replay.landings[counter]), None)
    sent_in = packet[1] if packet else 0
    wait, due = history.last_wait(counter, reset), history.next_wait(counter, reset)
    due = due if due and sent_in <= due[1] == reset[1] else None
    short = wait if wait and not due and sent_in <= wait[1] else None
    cause: After = ()
    if packet:
        if not short and packet[0] != client:
            relay = find_relay(history, reset, packet[:3])
            cause = chain.add_relay(relay, reset, "the reset", "the send")
        cause = chain.add(packet, "is counted", after=cause)
    if short:
        cause += chain.add(short, f"leaves {pending}")
    if due:
        chain.add(due, "comes after the reset", "late")
    chain.add(reset, f"wipes {pending}" + " of the start value" * (not packet), "violation", cause)
    return f"{client} resets {counter[1]} at {counter[0]} with {pending} not waited for"


def _overflow(chain: Chain, counter: Place, packet: Instance | Copy, waiter: Instance) -> str:
    replay = chain.replay
    pending = plural(replay.pending[waiter[0], counter], "count")
    wait = chain.history.next_wait(counter, waiter) or waiter
    chain.add(wait, "still to come", "late")
    relay = find_relay(chain.history, wait, packet[:3]) if packet[0] != wait[0] else None
    cause = chain.add_relay(relay, wait, "the late wait", "the send")
    unguarded = "" if relay else ", and no wait holds it back until the late one has passed"
    chain.add(packet, f"{pending} are now pending{unguarded}", "violation", cause)
    return (
        f"counter {counter[1]} at {counter[0]} holds {pending} that {waiter[0]} has not waited "
        f"for, more than {capacity(replay.table, counter)}"
    )


def capacity(table: Table, counter: Place) -> str:
    limit = table.clients[counter[0]].limits.get(counter[1])
    return f"its limit of {limit:,}" if limit else f"{plural(table.counter_bits, 'bit')} can hold"


def _premature_read(
    chain: Chain, buffer: Place, reader: Instance | Copy, late: Instance | Copy
) -> str:
    replay, state = chain.replay, chain.whereabouts(late)
    op, write = replay.op_at(*reader[:3]), replay.op_at(*late[:3])
    versioned = bool(op.read_version or write.version)
    message = (
        f"{_use(op, reader[1], buffer, versioned)} while {late[0]}'s {_write_noun(write)} "
        f"of {moment(late[1], write.version, versioned)} is {state}"
    )
    incomplete = f"{moment(reader[1] - op.lag, op.read_version, versioned)} is incomplete"
    name = _use_noun(op)
    follows = state == "not yet issued" and _follows(chain, reader, late)
    chain.add(late, f"{state}" + f", as it follows {name}" * follows, "late")
    if follows and (earlier := _earlier_write(replay, buffer, late, reader[1] - op.lag)):
        cause = chain.add(earlier, "is an earlier write of the same step")
        chain.add(reader, incomplete, "violation", cause)
        return f"{message}; {USED_TWICE.format(buffer[1])}"
    relay = find_relay(chain.history, late, reader[:3])
    flag = buffer[0], write.flag or ""
    awaits = (
        chain.history.next_wait(flag, (it, late[1], 0))
        for it in replay.wiring.watchers.get(flag, ())
    )
    unheeded = write.flag and not any(it and it[1] <= reader[1] for it in awaits)
    if unheeded and (relay is None or relay.swap is not None):
        chain.add(reader, f"{incomplete}, and nobody awaits {flag[1]} by this step", "violation")
        return message
    cause = chain.add_relay(relay, late, "the late one", name)
    if relay is None and not follows:
        incomplete += f", and no wait puts {name} after the late one"
    chain.add(reader, incomplete, "violation", cause)
    return message


def _follows(chain: Chain, reader: Instance | Copy, write: Instance | Copy) -> bool:
    """Whether the protocol itself puts the write after the read."""
    if reader[0] == write[0]:
        return reader[:3] < write[:3]
    history = chain.history
    if history.has_a_free_run_to(write[:3]):
        return False
    relay = find_relay(history, reader, write[:3])
    if relay is None or relay.swap is not None:
        return False
    return not any(
        history.start_value(counter) or history.could_pass(wait) for _, counter, wait in relay.hops
    )


def _earlier_write(
    replay: Replay, buffer: Place, late: Instance | Copy, step: int
) -> Instance | Copy | None:
    """One of its version that has been issued in `step`, if the late one is of that step too."""
    write = replay.op_at(*late[:3])
    if late[1] != step or write.sort == "zeros":
        return None
    for phases, index, op in replay.wiring.writers[buffer]:
        issued = replay.position[op.client] > (step, index)
        alike = op.label(0) == write.label(0) and overlap(op.range, write.range)
        if issued and step % replay.wiring.period in phases and alike:
            return _write(replay, (op.client, step, index), buffer)
    return None


def _overwrite(chain: Chain, buffer: Place, reader: Instance | Copy, early: Instance | Copy) -> str:
    op, write = chain.replay.op_at(*reader[:3]), chain.replay.op_at(*early[:3])
    step, versioned = reader[1] - op.lag, bool(op.read_version or write.version)
    expected = moment(step, op.read_version, versioned) if step >= 0 else "the initial contents"
    remark = f"comes too late for {expected}"
    done = "cleared" if write.sort == "zeros" else "overwritten"
    message = (
        f"{_use(op, reader[1], buffer, versioned)}, but {early[0]} has already {done} it in "
        f"{moment(early[1], write.version, versioned)}"
    )
    if op.injects:
        remark = f"its fetch is delayed, and {remark}"
        message += "; a send fetches its source after it is issued, and this fetch was delayed"
    _add_overtaking(chain, reader, _use_noun(op), remark, early)
    return message


def _stale_write(chain: Chain, buffer: Place, old: Instance | Copy, new: Instance | Copy) -> str:
    _add_overtaking(chain, old, "the older write", "lands on newer data", new)
    older, newer = chain.replay.op_at(*old[:3]), chain.replay.op_at(*new[:3])
    versioned = bool(older.version or newer.version)
    return (
        f"{old[0]}'s write of {moment(old[1], older.version, versioned)} lands in "
        f"{part(buffer[1], older.range)} at {buffer[0]} after "
        f"{new[0]}'s {_write_noun(newer)} of {moment(new[1], newer.version, versioned)}"
    )


def _add_overtaking(
    chain: Chain, victim: Instance | Copy, name: str, remark: str, early: Instance | Copy
) -> None:
    """A write that lands before the `victim`, which it should follow."""
    in_one_program = victim[0] == early[0] and len(victim) == 3
    relay = None if in_one_program else find_relay(chain.history, victim, early[:3])
    if relay and _awaits_an_answer(chain, relay, early):
        relay = None
    unguarded = "" if relay or in_one_program else f", as no wait puts it after {name}"
    cause = chain.add_relay(relay, victim, name, "the write that lands first")
    cause = chain.add(early, f"lands first{unguarded}", after=cause)
    chain.add(victim, remark, "violation", cause)


def _awaits_an_answer(chain: Chain, relay: Relay, second: Instance | Copy) -> bool:
    """Whether the relay's wait is rightly after the second event, as its signal answers that."""
    signal = relay.hops[-1].signal
    if relay.swap != len(relay.hops) or signal[0] == second[0]:
        return False
    back = find_relay(chain.history, second, signal[:3])
    return back is not None and back.swap is None and back.hops[0].signal[1] <= signal[1]


def _use(op: Effects, step: int, buffer: Place, versioned: bool) -> str:
    """A read, clear or fetch, with what it expects."""
    verb = "'s send fetches" if op.injects else " clears" if op.sort == "zeros" else " reads"
    use = f"{op.client}{verb} {part(buffer[1], op.read_range)} at {buffer[0]}"
    if step < op.lag:
        return f"{use} in step {step} with a lag of {op.lag}, and so expects the initial contents"
    return f"{use} for {moment(step - op.lag, op.read_version, versioned)}"


def _use_noun(op: Effects) -> str:
    return "the fetch" if op.injects else "the clear" if op.sort == "zeros" else "the read"


def _write_noun(op: Effects) -> str:
    return "clear" if op.sort == "zeros" else "write"
