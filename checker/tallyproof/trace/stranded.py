"""Clients that wait for ever at the end of a trace, although others can run on."""

from collections import defaultdict

import numpy as np

from tallyproof.table.flat import ABSENT, Flat


def first_stranded(flat: Flat, awaited: dict[int, int]) -> str | None:
    """A client whose counter only other stranded clients raise, if there is one.

    `awaited` gives the counter of each client that is held at a wait. The network must be empty.
    """
    if not awaited:
        return None
    ops, copies, clients = flat.ops, flat.copies, len(flat.names)
    counter, sender = flat.increments().astype(np.int64), np.repeat(ops.client[copies.op], 2)
    wanted = (counter != ABSENT) & np.isin(counter, list(awaited.values()))
    raises, waiters = defaultdict(list), defaultdict(list)
    for pair in np.unique(counter[wanted] * clients + sender[wanted]).tolist():
        raises[pair % clients].append(pair // clients)
    for client, its_counter in awaited.items():
        waiters[its_counter].append(client)

    movers = [client for client in raises if client not in awaited]
    while movers:
        for raised in raises.pop(movers.pop(), ()):
            movers += waiters.pop(raised, ())
    return flat.names[min(map(min, waiters.values()))] if waiters else None
