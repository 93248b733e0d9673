"""MSCCL++'s kernel, simulated directly: a few threads a block, and a word for each 8 bytes."""

from collections import Counter, defaultdict
from functools import partial

from support.executors import JUNK, Knowledge, Machine, Refused, add

THREADS = 4
WORD, VECTOR = 8, 16


def simulate_json(plan, elements, seed=0, ordered_stores=False):
    """The kinds of fault, with `elements` of 16 bytes in a chunk."""
    first, words = plan["gpus"][0], elements * VECTOR // WORD
    sizes = first["input_chunks"] * words, first["output_chunks"] * words
    machine = Machine(plan["collective"], len(plan["gpus"]), *sizes, plan["inplace"], seed)
    return machine.run(_Executor(plan, machine, elements, ordered_stores).kernel)


class _Executor:
    def __init__(self, plan, machine, elements, ordered_stores):
        self.plan, self.machine, self.elements = plan, machine, elements
        self.ordered_stores, self.flags = ordered_stores, {}
        self.signals, self.tickets = defaultdict(list), Counter()
        self.meetings, self.queues = defaultdict(list), defaultdict(Knowledge)
        for gpu in plan["gpus"]:
            for number, it in enumerate(gpu["semaphores"]):
                self.signals[gpu["id"], number] = [(Knowledge(), Knowledge())] * it["init_value"]

    def kernel(self, gpu, launch):
        return [
            partial(_Thread(self, gpu, block, launch, tid).run)
            for block in self.plan["gpus"][gpu]["threadblocks"]
            for tid in range(THREADS)
        ]


class _Thread:
    def __init__(self, executor, gpu, block, launch, tid):
        self.executor, self.machine, self.plan = executor, executor.machine, executor.plan
        self.gpu, self.block, self.launch, self.tid = gpu, block, launch, tid
        self.record, self.met = self.plan["gpus"][gpu], Counter()
        self.half = launch % 2 * self.plan.get("use_double_scratch_buffer", False)

    def run(self, known):
        self.known = known
        for op in self.block["ops"]:
            if op["name"] != "pipeline":
                yield from self._do(op, 0, 2**32)
                continue
            unit, chunks = op["iter_context"].values()
            for offset in range(0, chunks * self.executor.elements * VECTOR, unit):
                for inner in op["ops"]:
                    yield from self._do(inner, offset, unit)

    def _do(self, op, offset, unit):
        name, port = op["name"], op.get("channel_type") == "port"
        ids = op.get("channel_ids") or op.get("semaphore_ids") or []
        mine = ids[self.tid] if self.tid < len(ids) else None
        if name in ("nop", "barrier"):
            yield from self._sync()
            if name == "barrier":
                if self.tid == 0:
                    key, count = ("barrier", op["barrier_id"]), op["num_threadblocks"]
                    yield from self._meet(key, count, self.known.release().told())
                yield from self._sync()
        elif name in ("signal", "rlxsignal", "sem_release"):
            if mine is not None:
                self._signal(op, mine)
        elif name in ("wait", "rlxwait", "sem_acquire"):
            if mine is not None:
                key = self._semaphore(op, mine, self.gpu)
                signals, ticket = self.executor.signals[key], self.executor.tickets[key]
                self.executor.tickets[key] += 1
                yield lambda: len(signals) > ticket
                self.known.learn(*(it[name != "rlxwait"] for it in signals[: ticket + 1]))
        elif port:
            if name == "rppkt":
                yield from self._move(op, op["src_buff"][:1], [], 0, unit, [True], [])
                yield from self._sync()
            if mine is not None:
                self._proxy(op, mine, offset, unit)
        else:
            yield from self._data(op, offset, unit)

    def _sync(self):
        if self.executor.ordered_stores:
            self.known.release()
        yield from self._meet(("block", self.block["id"]), THREADS, Knowledge(self.known))

    def _meet(self, key, count, knowledge):
        arrived = self.executor.meetings[self.gpu, self.launch, key, self.met[key]]
        self.met[key] += 1
        arrived.append(knowledge)
        yield lambda: len(arrived) >= count
        self.known.learn(*arrived)

    def _own(self, key, type_key, type_, ids_key, number):
        entry = next(it for it in self.block[key] if it[type_key] == type_)
        return entry[ids_key][number]

    def _semaphore(self, op, number, waiter):
        """Its own GPU's, or with None the peer's."""
        if op["name"].startswith("sem"):
            return self.gpu, number
        type_ = op["channel_type"]
        index = self._own("channels", "channel_type", type_, "channel_ids", number)
        peers = next(it for it in self.record["channels"] if it["channel_type"] == type_)
        peer = peers["connected_to"][index]
        ends = (self.gpu, peer) if waiter is not None else (peer, self.gpu)
        return *ends, type_, peers["connected_to"][:index].count(peer)

    def _signal(self, op, number):
        key, weak = self._semaphore(op, number, None), self.known.told()
        strong = weak if op["name"] == "rlxsignal" else self.known.release().told()
        if op.get("channel_type") == "port":
            self.executor.queues[key].learn(strong)
            weak = strong = Knowledge(self.executor.queues[key])
        self.executor.signals[key].append((weak, strong))

    def _proxy(self, op, number, offset, unit):
        packets, queue = (
            "pkt" in op["name"],
            self.executor.queues[self._semaphore(op, number, None)],
        )
        source = op["src_buff"][0 if op["name"] == "rppkt" else self.tid]
        request = self.known.release().told()
        for byte in self._bytes(op, 0 if packets else offset, 2**32 if packets else unit, WORD):
            copier = Knowledge(request)
            (here,) = self._addresses(op, source, byte, packets, from_start=not packets)
            (there,) = self._addresses(op, op["dst_buff"][self.tid], byte, packets)
            bit = self.machine.store(copier, there, self.machine.load(copier, here))
            if packets:
                flag = self.executor.flags.get(here, (None,))[0]
                self.executor.flags[there] = flag, bit, copier.release().told()
            queue.learn(copier.release())
        if op["name"].startswith("pws"):
            self._signal(op, number)
        if op["name"] == "pwsf":
            self.known.learn(queue)

    def _data(self, op, offset, unit):
        name, sources, targets = op["name"], op["src_buff"], op["dst_buff"]
        move = partial(self._move, op)
        if name in ("put", "ppkt", "get"):
            for source, target in zip(sources, targets, strict=True):
                if name == "get":
                    source, target = (
                        source | {"index": target["index"]},
                        target | {"index": source["index"]},
                    )
                yield from move([source], [target], offset, unit, [False], [name == "ppkt"])
            return
        flagged = {
            "cpkt": ([False], [True]),
            "upkt": ([True], [False]),
            "rppkt": ([True], [True] * 9),
            "gstorepkt": ([True], [True]),
        }.get(name, ([False] + ["pkt" in name] * 9,) * 2)
        yield from move(sources, targets, offset, unit, *flagged)

    def _move(self, op, sources, targets, offset, unit, waited, flagged):
        machine, flags, packets = self.machine, self.executor.flags, "pkt" in op["name"]
        width = WORD if packets else VECTOR
        elements = self._bytes(op, 0 if packets else offset, 2**32 if packets else unit, width)
        for first in elements[self.tid :: THREADS]:
            for byte in range(first, first + width, WORD):
                values = []
                for operand, waits in zip(sources, waited, strict=False):
                    for address in self._addresses(op, operand, byte, waits):
                        if waits:
                            yield lambda at=address: flags.get(at, (None,))[0] == self.launch
                            _, bit, told = flags[address]
                            self.known.learn(told)
                            self.known.stores |= bit
                            self.known.landed |= bit
                        values.append(machine.load(self.known, address))
                for operand, is_packet in zip(targets, flagged, strict=False):
                    for address in self._addresses(op, operand, byte, is_packet):
                        bit = machine.store(self.known, address, add(values) or JUNK)
                        if is_packet and bit:
                            flags[address] = self.launch, bit, self.known.told()

    def _bytes(self, op, offset, unit, width):
        """Of this block's part, from the beginning of the operands."""
        part, parts = op.get("tbg_info", {"tb_id": 0, "tbg_size": 1}).values()
        each, odd = divmod(op["src_buff"][0]["size"] * self.executor.elements, parts)
        first, end = (VECTOR * (n * each + min(n, odd)) for n in (part, part + 1))
        return range(
            first + offset, first + offset + min((end - first - offset) % 2**32, unit), width
        )

    def _addresses(self, op, operand, byte, packets, from_start=False):
        if "type" in operand:
            owners, buffer = [self.gpu], operand["type"]
        elif "buffer_id" in operand:
            keys = "remote_buffer_refs", "access_channel_type", op["channel_type"]
            number = self._own(*keys, "remote_buffer_ids", operand["buffer_id"])
            remote = self.record["remote_buffers"][number]
            owners, buffer = [remote["rank"]], remote["type"]
        else:
            keys = "channels", "channel_type", "switch", "channel_ids"
            switches = [it for it in self.record["channels"] if it["channel_type"] == "switch"]
            switch = switches[self._own(*keys, operand["switch_channel_id"])]
            owners, buffer = switch["rank_groups"][0]["ranks"], switch["buffer_type"]
        chunk, key = self.executor.elements * VECTOR, {"i": "input", "o": "output", "s": "scratch"}
        at = operand["index"] * chunk + byte
        if not 0 <= at < self.record[f"{key[buffer]}_chunks"] * chunk:
            raise Refused
        name, first = self.machine.home(self.gpu, buffer)
        if buffer == "s":
            name = packets, self.half if packets or ("type" in operand and not from_start) else 0
        return [(owner, name, at // WORD + first * (not from_start)) for owner in owners]
