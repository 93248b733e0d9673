"""Small MSCCL++ plans, as the dictionaries of their JSON.

An operand is "i2" or "i2+3" for local chunks, "1:s0" for a peer's, and "*:s0" for a switch group's.
"""

import re

NOP = {"name": "nop"}


def op(name, src="", dst="", *, via="memory", to=(), part=None, **keys):
    """`to` has peers, or pairs of a peer and which of the channels to it."""
    operation = {
        "name": name,
        "channel_type": via,
        "src_buff": src.split(),
        "dst_buff": dst.split(),
    }
    share = {"tbg_info": {"tb_id": part[0], "tbg_size": part[1]}} if part else {}
    channels = [it if isinstance(it, tuple) else (it, 0) for it in to]
    return operation | {"channel_ids": channels} | share | keys


def sem(name, *ids):
    return {"name": f"sem_{name}", "semaphore_ids": list(ids)}


def barrier(blocks, number=0):
    return {"name": "barrier", "barrier_id": number, "num_threadblocks": blocks}


def pipeline(unit, *ops, chunks=1):
    context = {"unit_size": unit, "num_chunks": chunks}
    return {"name": "pipeline", "iter_context": context, "ops": list(ops)}


def handshake(peers, relaxed=False, via="memory"):
    prefix = "rlx" * relaxed
    return [op(f"{prefix}signal", to=peers, via=via), op(f"{prefix}wait", to=peers, via=via), NOP]


def document(collective, chunks, gpus, scratch=0, semaphores=(), **keys):
    """`gpus` has each GPU's blocks, and a block its operations. Each block numbers the channels and
    buffers of its GPU backwards."""
    n = len(gpus)
    sizes = {
        "input_chunks": chunks // n if collective == "allgather" else chunks,
        "output_chunks": chunks // n if collective == "reducescatter" else chunks,
        "scratch_chunks": scratch,
        "semaphores": [{"init_value": it} for it in semaphores],
    }
    records = [{"id": rank, **sizes, **_wired(rank, n, blocks)} for rank, blocks in enumerate(gpus)]
    top = {"name": "mine", "collective": collective, "protocol": "Simple", "inplace": True}
    return top | keys | {"gpus": records}


def _wired(rank, n, blocks):
    peers = [it for it in range(n) if it != rank]
    channels = [(peer, k) for k in range(2) for peer in peers]
    remotes = [(peer, buffer) for peer in peers for buffer in "ios"]

    def operand(text):
        owner, buffer, index, size = re.fullmatch(r"(?:(.):)?(\w)(\d+)(?:\+(\d+))?", text).groups()
        if owner is None:
            place = {"type": buffer}
        elif owner == "*":
            place = {"switch_channel_id": "ios"[::-1].index(buffer)}
        else:
            place = {"buffer_id": remotes[::-1].index((int(owner), buffer))}
        return place | {"index": int(index), "size": int(size or 1)}

    def resolved(operation):
        converters = {
            "src_buff": operand, "dst_buff": operand, "ops": resolved,
            "channel_ids": channels[::-1].index,
        }  # fmt: skip
        return {k: [*map(converters[k], v)] if k in converters else v for k, v in operation.items()}

    def backwards(items):
        return [*range(len(items))][::-1]

    types, group = ("memory", "port"), [{"size": 1, "ranks": [*range(n)]}]
    own = {
        "channels": [{"channel_type": it, "channel_ids": backwards(channels)} for it in types]
        + [{"channel_type": "switch", "channel_ids": backwards("ios")}],
        "remote_buffer_refs": [
            {"access_channel_type": it, "remote_buffer_ids": backwards(remotes)} for it in types
        ],
    }
    return {
        "threadblocks": [
            {"id": number, "ops": [*map(resolved, ops)], **own} for number, ops in enumerate(blocks)
        ],
        "channels": [{"channel_type": it, "connected_to": peers * 2} for it in types]
        + [{"channel_type": "switch", "buffer_type": it, "rank_groups": group} for it in "ios"],
        "remote_buffers": [
            {"rank": peer, "type": buffer, "access_channel_types": [*types]}
            for peer, buffer in remotes
        ],
    }


def each_gpu(n, blocks):
    return [blocks(rank, [it for it in range(n) if it != rank]) for rank in range(n)]


def at_peers(peers, operand):
    return " ".join(f"{peer}:{operand}" for peer in peers)


def read_all_reduce(n=3, **keys):
    """Each GPU sums its chunk from the others' inputs, and stores it back in them."""

    def blocks(rank, peers):
        chunks = f"i{rank} {at_peers(peers, f'i{rank}')}"
        return [
            [*handshake(peers, relaxed=True), op("rres", chunks, chunks), NOP, *handshake(peers)]
        ]

    return document("allreduce", n, each_gpu(n, blocks), **keys)


def shared_all_reduce(**keys):
    """Two blocks share each range, and meet at barriers."""

    def blocks(rank, peers):
        (peer,), own = peers, f"i{2 * rank}+2"

        def work(k):
            def meet():
                return [barrier(2), *(handshake(peers) if k == 0 else []), barrier(2)]

            fetch = op("get", f"{peer}:{own}", f"s{2 * rank}+2", part=(k, 2))
            sums = [
                op("res", f"i{c} s{c}", f"i{c} {peer}:i{c}", part=(k, 2))
                for c in (2 * rank, 2 * rank + 1)
            ]
            return [*meet(), fetch, barrier(2), *sums, *meet()]

        return [work(0), work(1)]

    return document("allreduce", 4, each_gpu(2, blocks), scratch=4, **keys)


def put_reduce_scatter(**keys):
    def blocks(rank, peers):
        (peer,) = peers
        give = [op("put", f"i{peer}", f"{peer}:s0"), NOP, op("signal", to=[(peer, 1)])]
        take = [op("wait", to=[(peer, 1)]), NOP, op("re", f"i{rank} s0", "o0")]
        return [[*handshake(peers, relaxed=True), *give], take]

    return document("reducescatter", 2, each_gpu(2, blocks), scratch=1, **{"inplace": False} | keys)


def packet_all_reduce(n=2, **keys):
    def blocks(rank, peers):
        scatter = [op("ppkt", f"i{peer}", f"{peer}:s{rank}") for peer in peers]
        sources = " ".join([f"i{rank}", *(f"s{peer}" for peer in peers)])
        gather = [op("upkt", f"s{n + peer}", f"i{peer}") for peer in peers]
        reduce = op("respkt", sources, f"i{rank} {at_peers(peers, f's{n + rank}')}")
        return [[*scatter, reduce], gather]

    keys = {"protocol": "LL", "use_double_scratch_buffer": True} | keys
    return document("allreduce", n, each_gpu(n, blocks), scratch=2 * n, **keys)


def relayed_all_reduce(**keys):
    """Packets by every other way: made locally, and forwarded by threads, proxy and switch."""

    def blocks(rank, peers):
        (peer,) = peers
        first = [
            op("cpkt", f"i{peer}", "s0"),
            op("rppkt", "s0", f"{peer}:s1", via="port", to=peers),
            op("recpkt", f"i{rank} s1", f"o{rank} s2"),
            op("rppkt", "s2", f"{peer}:s3"),
            op("upkt", "s3", f"o{peer}"),
        ]
        second = [
            op("ppkt", f"i{2 + peer}", f"{peer}:s4"),
            op("recspkt", f"i{2 + rank} s4", f"o{2 + rank} s5 {peer}:s6"),
            op("gstorepkt", "s5", f"*:s{7 + rank}", via="switch"),
            op("upkt", f"s{7 + peer}", f"o{2 + peer}"),
        ]
        third = [
            op("cpkt", "i4", "s9"),
            NOP,
            op("ppkt", "s9", f"{peer}:s10", via="port", to=[(peer, 1)]),
            op("repkt", "i4 s10", "o4"),
        ]
        return [first, second, third]

    keys = {"protocol": "LL", "use_double_scratch_buffer": True, "inplace": False} | keys
    return document("allreduce", 5, each_gpu(2, blocks), scratch=11, **keys)


def port_all_gather(n=2, put="pwsf", **keys):
    def blocks(rank, peers):
        sources = " ".join([f"o{rank}"] * len(peers))
        send = op(put, sources, at_peers(peers, f"o{rank}"), via="port", to=peers)
        return [[*handshake(peers, via="port"), send, op("wait", to=peers, via="port")]]

    return document("allgather", n, each_gpu(n, blocks), **keys)


def port_all_to_all(**keys):
    """A put that a later signal covers, and an answer that frees its source."""

    def blocks(rank, peers):
        (peer,) = peers
        put = op("put", f"i{peer}", f"{peer}:o{rank}", via="port", to=peers)
        shake = handshake(peers, via="port")
        return [[*shake, put, *shake, *shake], [op("copy", f"i{rank}", f"o{rank}")]]

    return document("alltoall", 2, each_gpu(2, blocks), **{"inplace": False} | keys)


def switch_all_gather(n=3, **keys):
    def blocks(rank, peers):
        store = op("gstore", "i0", f"*:o{rank}", via="switch")
        return [[*handshake(peers, relaxed=True), store, NOP, *handshake(peers)]]

    return document("allgather", n, each_gpu(n, blocks), **keys)


def staged_all_reduce(unit=32, credits=2, **keys):
    """Three stages of a pipeline pass units on by semaphores."""

    def blocks(rank, peers):
        def stage(number, *ops):
            before, after = sem("acquire", number), sem("release", (number + 1) % 3)
            return [pipeline(unit, before, NOP, *ops, after)]

        add = op("glres", f"*:s{rank}", f"*:s{rank}", via="switch")
        return [
            stage(0, op("copy", "i0", "s0"), op("copy", "i1", "s1"), NOP, *handshake(peers)),
            stage(1, add, NOP, *handshake([(peers[0], 1)])),
            stage(2, op("copy", "s0", "i0"), op("copy", "s1", "i1"), NOP),
        ]

    return document("allreduce", 2, each_gpu(2, blocks), 2, (credits, 0, 0), **keys)


JSON_PLANS = {
    "read": read_all_reduce,
    "shared": shared_all_reduce,
    "put": put_reduce_scatter,
    "packets": packet_all_reduce,
    "relayed": relayed_all_reduce,
    "port": lambda: port_all_gather(3),
    "port-put": port_all_to_all,
    "switch": switch_all_gather,
    "staged": staged_all_reduce,
}
