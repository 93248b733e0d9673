"""Anton's round as one step, in which each operation has its old step as its version.

The two tables mean the same. This one tries the prover on versions, at full size.
"""

from msgspec.structs import replace

from tallyproof.table import Client, Op, Table
from tallyproof.table.edit import edit_clients, read_keys
from tallyproof.table.effects import Effects, effects

from . import step
from .plan import Plan
from .step import Parameters, prepare, protocol

__all__ = ["Parameters", "amend", "prepare", "protocol"]


def amend(table: Table, plan: Plan) -> Table:
    table, period = step.amend(table, plan), table.period

    def versioned(it: Effects, old_step: int) -> Op:
        if it.reads is None:
            return it.op if it.writes is None else replace(it.op, version=old_step)
        rounds, version = divmod(old_step - it.lag, period)
        keys = {} if it.writes is None else {"version": old_step}
        return replace(it.op, **keys | read_keys(it.op, version=version, lag=-rounds))

    def joined(name: str, client: Client) -> Client:
        steps = client.map_steps(lambda old: [effects(op, name) for op in old])
        ops = [versioned(it, old_step) for old_step, old in enumerate(steps) for it in old]
        return replace(client, steps=[ops] if ops else [])

    # The kernel goes by the step's number, so it does not suit this table.
    return replace(edit_clients(table, joined), format=2, kernel=None)
