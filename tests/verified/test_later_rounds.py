"""Certificates of tables whose first round needs counts that a later round sends."""

import random
from collections import Counter

import numpy as np
import pytest

from support.certificates import unpack
from support.tables import op, read, send, table, wait
from tallyproof.check import check, check_with_certificate
from tallyproof.errors import InputError
from tallyproof.machine.explore import explore
from tallyproof.prover.certificate import pack
from tallyproof.verified import recheck


def borrowing(ahead=1, credits=2):
    """The sink waits for the echo's counts before it asks for them, so it takes the source's."""
    return {
        "source": {"start": {"go": credits}, "steps": [[wait("go"), send("sink", "n")]]},
        "sink": {"steps": [[wait("n", 1 + ahead), send("echo", "go"), send("source", "go")]]},
        "echo": {"steps": [[wait("go"), send("sink", "n", packets=ahead)]]},
    }


def with_buffers(rng):
    ahead, banks = rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2, 3, 4, 6])
    clients = borrowing(ahead, ahead + rng.choice([1, 1, 2]))
    for client in clients.values():
        client["steps"] = [[*client["steps"][0]] for _ in range(banks)]
    for buffer in "xy"[: rng.choice([1, 2])]:
        writer, reader = (rng.choice([*clients.values()])["steps"] for _ in range(2))
        at, lag = rng.choice([*clients]), rng.choice([0, 0, 0, 1, 2, 3])
        first, second = rng.randint(0, len(writer[0])), rng.randint(0, len(reader[0]))
        for step in range(banks):
            writer[step].insert(first, op("write", buffer=f"{buffer}{step}", at=at))
            reader[step].insert(second, read(f"{buffer}{(step - lag) % banks}", at=at, lag=lag))
    return table(clients, counter_bits=rng.choice([3, 4, 32]))
