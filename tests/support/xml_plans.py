"""Small MSCCL plans, as dictionaries of their attributes and as text."""

import re


def step(type_, src="i0", dst="i0", cnt=1, after=None, hasdep=0):
    """`src` and `dst` are a buffer and a chunk; `after` is a block and a step."""
    (srcbuf, srcoff), (dstbuf, dstoff) = (
        re.fullmatch(r"(\w)(\d+)", it).groups() for it in (src, dst)
    )
    depid, deps = after or (-1, -1)
    return {
        "type": type_, "srcbuf": srcbuf, "srcoff": int(srcoff), "dstbuf": dstbuf,
        "dstoff": int(dstoff), "cnt": cnt, "depid": depid, "deps": deps, "hasdep": hasdep,
    }  # fmt: skip


def nop(block, number):
    return step("nop", cnt=0, after=(block, number))


def block(*steps, send=-1, recv=-1, chan=0):
    return {"send": send, "recv": recv, "chan": chan, "steps": list(steps)}


def algo(coll, chunks, gpus, scratch=0, **attributes):
    """`gpus` has each GPU's blocks."""
    inputs = chunks // len(gpus) if coll == "allgather" else chunks
    outputs = chunks // len(gpus) if coll == "reducescatter" else chunks
    sizes = {"i_chunks": inputs, "o_chunks": outputs, "s_chunks": scratch}
    return {
        "name": "mine", "proto": "Simple", "nchannels": 2, "nchunksperloop": chunks,
        "ngpus": len(gpus), "coll": coll, "inplace": 1, "outofplace": 0, "minBytes": 0,
        "maxBytes": 2**20, **attributes, "gpus": [sizes | {"blocks": its} for its in gpus],
    }  # fmt: skip


def xml_text(plan):
    def attributes(record):
        return " ".join(f'{k}="{v}"' for k, v in record.items() if not isinstance(v, list))

    lines = [f"<algo {attributes(plan)}>"]
    for gpu_id, gpu in enumerate(plan["gpus"]):
        lines.append(f'  <gpu id="{gpu_id}" {attributes(gpu)}>')
        for block_id, its in enumerate(gpu["blocks"]):
            lines.append(f'    <tb id="{block_id}" {attributes(its)}>')
            lines += [
                f'      <step s="{n}" {attributes(it)}/>' for n, it in enumerate(its["steps"])
            ]
            lines.append("    </tb>")
        lines.append("  </gpu>")
    return "\n".join([*lines, "</algo>", ""])


def ring_all_reduce(n=3, **attributes):
    """Every fused step but rrc. It works in place and out of place."""

    def ring(rank):
        def at(hops, type_):
            return step(type_, f"i{(rank - hops) % n}", f"o{(rank - hops) % n}")

        types = ["s", *["rrs"] * (n - 2), "rrcs", *["rcs"] * (n - 2), "r"]
        steps = [at(hops, type_) for hops, type_ in enumerate(types)]
        return [block(*steps, send=(rank + 1) % n, recv=(rank - 1) % n)]

    return algo("allreduce", n, [ring(rank) for rank in range(n)], **{"outofplace": 1} | attributes)


def all_pairs(n=3, width=2, **attributes):
    """An all-reduce with a block for each peer, and a last one that adds with merged steps."""

    def blocks(rank):
        peers, own, last = [it for it in range(n) if it != rank], f"i{rank * width}", 2 * n - 4
        exchanges = [
            block(
                step("s", f"i{peer * width}", cnt=width),
                step("r", dst=f"s{k * width}", cnt=width, hasdep=1),
                step("s", own, cnt=width, after=(n - 1, last)),
                step("r", dst=f"i{peer * width}", cnt=width),
                send=peer,
                recv=peer,
            )
            for k, peer in enumerate(peers)
        ]
        sums = [step("re", f"s{k * width}", own, width) for k in range(n - 1)]
        sums[0].update(depid=n - 2, deps=1)
        sums[-1].update(hasdep=1)
        return [*exchanges, block(*(nop(k, 1) for k in range(n - 2)), *sums)]

    gpus = [blocks(rank) for rank in range(n)]
    return algo("allreduce", n * width, gpus, scratch=(n - 1) * width, **attributes)


def relay_all_gather(n=3, **attributes):
    """A ring whose sending and receiving blocks are tied by dependencies."""

    def blocks(rank):
        sends = [
            step("s", f"o{(rank - k) % n}", after=(1, k - 1) if k else (2, 0)) for k in range(n - 1)
        ]
        receives = [step("r", dst=f"o{(rank - k) % n}", hasdep=1) for k in range(1, n)]
        return [
            block(*sends, send=(rank + 1) % n),
            block(*receives, recv=(rank - 1) % n),
            block(step("cpy", "i0", f"o{rank}", hasdep=1)),
        ]

    return algo("allgather", n, [blocks(it) for it in range(n)], **{"outofplace": 1} | attributes)


def chain_reduce_scatter(n=3, **attributes):
    """Partial sums go round a ring, by way of scratch."""

    def blocks(rank):
        def chunk(hops):
            return f"i{(rank - 1 - hops) % n}"

        sends = [step("s", f"s{k - 1}", after=(1, k - 1)) for k in range(1, n - 1)]
        sums = [step("rrc", chunk(k), f"s{k - 1}", hasdep=1) for k in range(1, n - 1)]
        return [
            block(step("s", chunk(0)), *sends, send=(rank + 1) % n),
            block(*sums, step("rrc", f"i{rank}", "o0"), recv=(rank - 1) % n),
        ]

    gpus = [blocks(rank) for rank in range(n)]
    return algo("reducescatter", n, gpus, n - 2, **{"outofplace": 1} | attributes)


def direct_all_to_all(n=2, width=3, **attributes):
    def blocks(rank):
        own = block(step("cpy", f"i{rank * width}", f"o{rank * width}", width))
        return [own] + [
            block(
                step("s", f"i{peer * width}", cnt=width),
                step("r", dst=f"o{peer * width}", cnt=width),
                send=peer,
                recv=peer,
            )
            for peer in range(n)
            if peer != rank
        ]

    gpus = [blocks(rank) for rank in range(n)]
    return algo("alltoall", n * width, gpus, **{"outofplace": 1} | attributes)


XML_PLANS = {
    "ring": ring_all_reduce,
    "ring-ll": lambda: ring_all_reduce(4, proto="LL"),
    "all-pairs": all_pairs,
    "all-pairs-ll128": lambda: all_pairs(4, 1, proto="LL128"),
    "relay": relay_all_gather,
    "chain": chain_reduce_scatter,
    "all-to-all": lambda: direct_all_to_all(proto="LL"),
}
