"""Taking a certificate apart, and small changes to one and to its table."""

import json

import numpy as np

from tallyproof.prover.certificate import COLUMNS, Certificate, pack, read_frame
from tallyproof.prover.flags import NO_STORE
from tallyproof.table.codec import parse_table, table_json
from tallyproof.table.rules import check_rules


def unpack(data):
    frame = read_frame(data)
    return Certificate(frame.digest, *(section.astype("int64") for section in frame.sections))


def table_of(document):
    table = parse_table(json.dumps(document).encode())
    check_rules(table)
    return table


def choices_of_format_2(rng, document, op):
    """By key: the object that has it, and some values."""
    client = rng.choice(list(document["clients"].values()))
    choices = {"limits": (client, [{op.get("counter", "n"): 1}])}
    if op["op"] == "send":
        choices["fence"] = op, [not op.get("fence")]
    for name, prefix in ("buffer", ""), ("source", "source_"):
        if name in op:
            choices[f"{prefix}version"] = op, [0, 1, 2, 3]
            choices[f"{prefix}range"] = op, [None, [0, 8], [7, 9], [8, 16]]
    if "value" in op:
        choices["value"] = op, [0, op["value"] - 1, op["value"] + 1]
    if op["op"] == "await":
        choices["test"] = op, ["==", ">="]
    for flag in client.get("flags", {}).values():
        choices |= {"start": (flag, [-1, 1, 2]), "stride": (flag, [0, 1, 2])}
    return choices


def change_table(rng, table):
    """Mostly changes that keep the numbering, so that the certificate still nearly fits."""
    document = json.loads(b"".join(table_json(table)))
    client = rng.choice([c for c in document["clients"].values() if any(c.get("steps", ()))])
    step = rng.choice([step for step in client["steps"] if step])
    index = rng.randrange(len(step))
    op, others = step[index], [op for step in client["steps"] for op in step]
    choices = {
        "counter_bits": (document, [1, 2]),
        "backpressure": (document, ["network", "pair"]),
        "fifo": (client, [1, 2]),
        "start": (client, [{}, {op.get("counter", "n"): rng.randint(1, 2)}]),
        **{key: (op, [not op.get(key)]) for key in ("ordered", "accumulate", "drain")},
        **{key: (op, [1, 2, 3]) for key in ("count", "packets", "max")},
        **{key: (op, [o.get(key) for o in others]) for key in ("buffer", "counter", "source")},
        **{key: (op, list(document["clients"])) for key in ("to", "at")},
        "lag": (op, [0, 1, 2]),
        "op": (op, ["read", "write", "clear"]),
    }
    if table.format > 1 and rng.random() < 0.6:
        choices = choices_of_format_2(rng, document, op)
    if rng.random() < 0.05:
        step.insert(rng.randrange(len(step)), step.pop(index))
    else:
        key = rng.choice(list(choices))
        holder, values = choices[key]
        holder[key] = rng.choice(values)
    return table_of(document)


def change_certificate(rng, data):
    certificate = unpack(data)
    name = rng.choice([name for name in COLUMNS if np.size(getattr(certificate, name)) > 1])
    rows = getattr(certificate, name)
    row, column = rng.randrange(len(rows)), rng.randrange(COLUMNS[name])
    change = rng.choice(["nudge", "nudge", "nudge", "wild", "drop", "shuffle"])
    if change == "nudge":
        rows[row, column] += rng.choice([-4, -1, 1, 4])
    elif change == "wild":
        rows[row, column] = rng.choice([-1, 2**31, 2**61, NO_STORE, -(2**63), 2**63 - 1])
    elif change == "drop":
        rows = np.delete(rows, row, axis=0)
    else:
        rows = rows[rng.sample(range(len(rows)), len(rows))]
    return pack(certificate._replace(**{name: rows}))
