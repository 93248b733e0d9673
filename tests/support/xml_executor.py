"""MSCCL's interpreter, simulated directly: passes, progress words, and FIFOs of slices."""

from collections import defaultdict
from functools import partial

from support.executors import Knowledge, Machine, Refused, add

RECEIVES = {"r", "rcs", "rrs", "rrc", "rrcs"}
SENDS = {"s", "rcs", "rrs", "rrcs"}
READS = {"s", "rrs", "rrc", "rrcs", "cpy", "re"}
WRITES = {"r", "rcs", "rrc", "rrcs", "cpy", "re"}


def simulate_xml(plan, words, payload, inplace, seed=0):
    """The kinds of fault, with `words` in a chunk and `payload` words in a message."""
    first = plan["gpus"][0]
    sizes = first["i_chunks"] * words, first["o_chunks"] * words
    machine = Machine(plan["coll"], plan["ngpus"], *sizes, inplace, seed)
    interpreter = _Interpreter(plan, machine, words, payload)
    faults = machine.run(interpreter.kernel)
    left_over = any(len(it) > interpreter.taken[key] for key, it in interpreter.fifos.items())
    return faults | {"mismatch"} if left_over and "deadlock" not in faults else faults


def _transfers(steps):
    """Each with its dependencies and its sources."""
    transfers, waiting = [], []
    for step in steps:
        waiting += [(step["depid"], step["deps"])] * (step["depid"] >= 0)
        if step["type"] == "nop":
            continue
        last = transfers[-1][0] if transfers else {"hasdep": 1}
        keys = "type", "dstbuf", "dstoff", "srcbuf"
        alike = not last["hasdep"] and all(last[key] == step[key] for key in keys)
        if step["type"] == "re" and alike and step["depid"] == -1:
            _, dependencies, sources = transfers.pop()
            transfers.append((step, dependencies, [*sources, step["srcoff"]]))
        elif waiting and step["depid"] < 0:
            raise Refused
        else:
            transfers.append((step, waiting, [step["srcoff"]]))
            waiting = []
    return transfers


class _Interpreter:
    def __init__(self, plan, machine, words, payload):
        self.plan, self.machine, self.words, self.payload = plan, machine, words, payload
        self.slices, self.room = (2, 4) if plan["proto"] == "Simple" else (1, 8)
        self.fifos, self.freed, self.taken = defaultdict(list), defaultdict(list), defaultdict(int)
        self.progress = defaultdict(list)  # all that a block has published, in order

    def kernel(self, gpu, launch):
        blocks = self.plan["gpus"][gpu]["blocks"]
        return [partial(self._block, gpu, launch, *it) for it in enumerate(blocks)]

    def _block(self, gpu, launch, number, block, thread):
        fit = max(1, self.payload // self.words)
        for start in range(0, self.words, self.payload):
            counted = 0
            for step, dependencies, sources in _transfers(block["steps"]):
                for other, goal in dependencies:
                    word, wanted = self.progress[gpu, other], (launch, start, goal)
                    yield lambda word=word, wanted=wanted: word and word[-1][0] >= wanted
                    thread.learn(next(known for at, known in word if at >= wanted))
                counted += max(len(dependencies), 1) + len(sources) - 2
                for chunk in range(0, step["cnt"], fit):
                    length = min(self.payload, self.words - start) * min(fit, step["cnt"] - chunk)
                    offsets = range(chunk * self.words + start, chunk * self.words + start + length)
                    half = -(-length // self.slices)
                    for part in range(self.slices):
                        its = offsets[part * half : (part + 1) * half]
                        yield from self._slice(gpu, block, step, sources, its, thread)
                if step["hasdep"]:
                    self.progress[gpu, number].append(((launch, start, counted), Knowledge(thread)))
                counted += 1

    def _slice(self, gpu, block, step, sources, offsets, thread):
        type_, machine, parts = step["type"], self.machine, []
        inward, outward = (block["recv"], gpu, block["chan"]), (gpu, block["send"], block["chan"])
        if type_ in RECEIVES:
            yield lambda: len(self.fifos[inward]) > self.taken[inward]
            values, known = self.fifos[inward][self.taken[inward]]
            self.taken[inward] += 1
            thread.learn(known)
            if len(values) != len(offsets):
                raise Refused
            parts.append(values)
        if type_ in SENDS and (behind := len(self.fifos[outward]) - self.room) >= 0:
            yield lambda: len(self.freed[outward]) > behind
            thread.learn(self.freed[outward][behind])
        operands = [(step["srcbuf"], it) for it in sources] * (type_ in READS)
        for operand in operands + [(step["dstbuf"], step["dstoff"])] * (type_ == "re"):
            parts.append([machine.load(thread, self._address(gpu, *operand, it)) for it in offsets])
        sums, before = [*map(add, zip(*parts, strict=True))], Knowledge(thread)
        for offset, value in zip(offsets, sums, strict=True) if type_ in WRITES else ():
            machine.store(thread, self._address(gpu, step["dstbuf"], step["dstoff"], offset), value)
        if type_ in SENDS:
            self.fifos[outward].append((sums, Knowledge(thread) if self.slices > 1 else before))
        if type_ in RECEIVES:
            self.freed[inward].append(Knowledge(thread))

    def _address(self, gpu, buffer, chunk, offset):
        word, size = chunk * self.words + offset, self.plan["gpus"][gpu][f"{buffer}_chunks"]
        if not 0 <= word < size * self.words:
            raise Refused
        name, first = self.machine.home(gpu, buffer)
        return gpu, name, first + word
