"""Models with more synchronisation than they need."""

import shutil

from support.command import ROOT
from support.models import write_model

ACKNOWLEDGED = '''

def amend(table: Table, plan: Plan) -> Table:
    """Whoever waits for data then tells its senders, who wait for that before they send again."""
    from msgspec.structs import replace

    from tallyproof.table import Send, Wait
    from tallyproof.table.effects import effects

    clients, senders = dict(table.clients), {}
    for name, client in table.clients.items():
        for phase, step in enumerate(client.steps):
            for op in (effects(op, name) for op in step):
                # Messages are not counted, but the flag behind them is.
                for counter in op.counted if op.writes or op.ordered else ():
                    senders.setdefault((counter, phase), {})[name] = None

    def acknowledge(name, phase, step, credits):
        ops, before, new = [effects(op, name) for op in step], {}, []
        for counter in dict.fromkeys(it for op in ops for it in op.counted):
            if name in senders.get((counter, phase), ()):
                before[counter[1]] = before.get(counter[1], 0) + 1
        polls = table.clients[name].fifo is not None
        for op in ops:
            if count := before.pop(op.counts, 0):
                credits[f"ack.{op.counts}"] = count
                at = len(new)
                while at and new[at - 1].line == op.op.line:
                    at -= 1
                new.insert(at, Wait(f"ack.{op.counts}", count, drain=polls, line="acks.py:1"))
            new.append(op.op)
            if to := senders.get((op.awaited, phase)):
                new.append(Send(tuple(to), None, f"ack.{op.tally}", drain=polls, line="acks.py:2"))
        return new

    for name, client in table.clients.items():
        credits, shared = {}, {}
        steps = [acknowledge(name, phase, step, credits) for phase, step in enumerate(client.steps)]
        steps = [shared.setdefault(tuple(step), step) for step in steps]
        clients[name] = replace(client, steps=steps, start=client.start | credits)
    return replace(table, clients=clients)
'''


def anton_with_acknowledgements(folder):
    """A copy of the Anton models, in which every transfer is acknowledged."""
    anton = shutil.copytree(ROOT / "models/anton", folder / "anton")
    with (anton / "step.py").open("a") as source:
        source.write(ACKNOWLEDGED)
    return anton


def stencil_with_barrier(folder, copies, torus="4"):
    """A halo exchange with so many `copies` of its buffer, and a barrier in every step."""
    body = f"""
        for bank in banks(node, {copies}):
            a.send([it["a"] for it in node.neighbours()], f"halo{{bank}}", bytes=64)
            a.wait(f"halo{{bank}}")
            a.compute("relax", uses=f"halo{{bank}}")
        for bank in banks(node, 2):
            barrier(a, f"step{{bank}}")
    """
    imports = "from tallyproof.model.collectives import banks, barrier"
    return write_model(folder, body, f'[parameters]\ntorus = "{torus}"', imports)
