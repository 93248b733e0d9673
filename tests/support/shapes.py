"""Tables unlike a neighbour exchange, of about so many operations. `faulty` plants one mistake."""

from math import isqrt

from support.tables import op, read, send, wait


def everyone(operations, faulty):
    """All to all, in two banks. The fault is a bank whose count is one short."""
    ranks = [f"rank{k}" for k in range(isqrt(operations // 4) + 2)]

    def bank(me, name):
        others = [rank for rank in ranks if rank != me]
        short = faulty and (me, name) == (ranks[-1], "odd")
        reads = [read(f"{name}.{rank}") for rank in others]
        waits = [wait(name, len(others) - 1), reads.pop(), wait(name)] if short else []
        sends = [send(rank, name, f"{name}.{me}") for rank in others]
        return sends + (waits or [wait(name, len(others))]) + reads

    return {me: {"steps": [bank(me, "even"), bank(me, "odd")]} for me in ranks}


def line(operations, faulty):
    """Stages in a row, with a credit for each of three buffers. The fault is a fourth credit."""
    last, clients = max(operations // 15, 2), {}
    for k in range(last + 1):
        steps = [[], [], []]
        for name, step in zip("xyz", steps, strict=True):
            if k:
                step += wait("full"), read(name), send(f"stage{k - 1}", "room")
            if k < last:
                step += wait("room"), send(f"stage{k + 1}", "full", name, ordered=True)
        credits = {"room": 4 if faulty and k == last - 1 else 3} if k < last else {}
        clients[f"stage{k}"] = {"start": credits, "steps": steps}
    return clients


def farm(operations, faulty):
    """A master takes its workers' counts one by one. The fault is a read before the last count."""
    names = [f"worker{k}" for k in range(max(operations // 6, 2))]
    work = {it: [wait("job"), read("job"), send("master", "back", it)] for it in names}
    ends = [wait("back"), read(names[-1])]
    master = [send(it, "job", "job") for it in names] + [wait("back")] * (len(names) - 1)
    return {"master": master + (ends[::-1] if faulty else ends) + [*map(read, names[:-1])], **work}


def long_round(operations, faulty):
    """Three clients, whose counts change from step to step. The fault is one early answer."""
    sizes = [1 + step % 5 for step in range(max(operations // 100, 2))]
    feed = [
        [
            op("write", buffer="out"),
            send(["u", "v"], "in", "in", source="out", packets=n),
            wait("ok", 2),
        ]
        for n in sizes
    ]
    u, v = ([[wait("in", n), read("in"), send("feed", "ok")] for n in sizes] for _ in "uv")
    if faulty:
        v[-1].append(v[-1].pop(1))
    return {"feed": {"steps": feed}, "u": {"steps": u}, "v": {"steps": v}}


def funnel(operations, faulty):
    """Many post to one short FIFO, and then signal in order. The fault is a signal out of order."""
    names = [f"source{k}" for k in range(max(operations // 3, 2))]
    post = op("post", to="sink", buffer="mail", max=2, ordered=True)
    sink = [wait("sent", len(names), drain=True), op("drain"), read("mail"), send(names, "next")]
    sources = {
        it: [post, send("sink", "sent", ordered=not faulty or it != names[-1]), wait("next")]
        for it in names
    }
    return {"sink": {"fifo": 2, "steps": [sink]}, **sources}


def broadcast(operations, faulty):
    """One multicast, a quiet, and one flag for all. The fault is a flag before the quiet."""
    names = [f"hearer{k}" for k in range(max(operations // 3, 2))]
    ends = [op("quiet"), send(names, flag="ready", value=1)]
    root = [send(names, buffer="news"), *(ends[::-1] if faulty else ends), wait("seen", len(names))]
    hearer = {
        "flags": {"ready": {"stride": 1}},
        "steps": [[op("await", flag="ready", value=1), read("news"), send("root", "seen")]],
    }
    return {"root": root, **dict.fromkeys(names, hearer)}


SHAPES = everyone, line, farm, long_round, funnel, broadcast
