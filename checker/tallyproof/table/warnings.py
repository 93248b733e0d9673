"""What a table may do, though it is probably a slip, and what its proof takes for granted."""

from operator import attrgetter

import numpy as np

from tallyproof.base.arrays import Array, number_keys, sort_order
from tallyproof.table.alike import family
from tallyproof.table.flat import ACCUMULATING, PLAIN, ZEROS, Flat


def find_warnings(flat: Flat) -> list[str]:
    """What is allowed but is probably a slip. Like names on many clients make one warning."""
    ops, (writer, buffer) = flat.ops, flat.writes()

    def among(numbers: Array) -> Array:
        return np.isin(np.arange(len(flat.buffer_keys)), numbers)

    def report(keys: Array, text: str) -> list[str]:
        clients, words = np.divmod(keys, len(flat.words))
        found = zip(*np.unique(words, return_index=True, return_counts=True), strict=True)
        return [
            text.format(f"{flat.words[word]!r} at {flat.names[clients[first]]!r}")
            + (f" (and at {times - 1} more)" if times > 1 else "")
            for word, first, times in found
        ]

    waited, sort = np.diff(flat.tallies.first) > 0, ops.sort[writer]
    grows = among(buffer[sort == ACCUMULATING]) & ~among(buffer[(sort == PLAIN) | (sort == ZEROS)])
    clients = flat.table.clients.items()
    stated = [(name, k, "start value") for name, client in clients for k in client.start]
    stated += [(name, k, "limit") for name, client in clients for k in client.limits]
    waited_names = set(map(flat.counter_name, np.flatnonzero(waited).tolist() if stated else ()))
    typed = [(name, buffer) for name, client in clients for buffer in client.types]
    used = set(map(flat.buffer_name, range(len(flat.buffer_keys)) if typed else ()))
    watched = np.isin(np.arange(len(flat.flag_keys)), ops.flag[ops.awaits])
    return [
        *report(flat.counter_keys[~waited], "nobody waits on counter {}"),
        *(
            f"nobody waits on counter {counter!r} at {name!r}, which has a {what}"
            for name, counter, what in stated
            if (name, counter) not in waited_names
        ),
        *(
            f"nothing uses buffer {b!r} at {c!r}, which has a type"
            for c, b in typed
            if (c, b) not in used
        ),
        *report(flat.flag_keys[~watched], "nobody awaits flag {}"),
        *report(flat.buffer_keys[~among(ops.read[ops.sort != ZEROS])], "nobody reads buffer {}"),
        *report(flat.buffer_keys[grows], "accumulator {} is never cleared or stored to"),
    ]


def shared_buffers(flat: Flat) -> list[str]:
    """The names, with numbers folded, of the buffers in which plain writers of one label are taken
    to have slots of their own."""
    ops, (writer, buffer) = flat.ops, flat.writes()
    plain = ops.sort[writer] == PLAIN
    if "range" in flat.extras:
        plain &= ~flat.effect_column(writer, lambda op: op.range is not None, np.bool_)
    version = flat.effect_column(writer[plain], attrgetter("version"), np.int64)
    key = buffer[plain].astype(np.int64) * flat.period + ops.step[writer[plain]]
    order = np.lexsort((version, key)) if version.any() else sort_order(key)
    shared = key[order][1:][(np.diff(key[order]) == 0) & (np.diff(version[order]) == 0)]
    words, _ = number_keys(flat.buffer_keys[shared // flat.period] % len(flat.words))
    return sorted({family(flat.words[word]) for word in words})
