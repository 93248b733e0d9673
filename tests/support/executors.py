"""The part of a direct simulation that both executors share: threads, memory and callers.

It has nothing in common with the tables. Each access gets a bit, and each thread keeps the set of
those that it knows to have happened, so one run shows the races of all the runs that match the same
signals with the same waits.
"""

import itertools
import random
from collections import defaultdict

JUNK = (("junk",),)
LAUNCHES = 3


class Refused(Exception):
    """The plan leaves its buffers, or its executor would not load it."""


class Knowledge:
    """Sets of accesses: the loads that are done, the stores that this thread sees, and those that
    all threads see."""

    def __init__(self, *others):
        self.loads = self.stores = self.landed = 0
        self.learn(*others)

    def learn(self, *others):
        for other in others:
            self.loads |= other.loads
            self.stores |= other.stores
            self.landed |= other.landed

    def release(self):
        self.landed = self.stores
        return self

    def told(self):
        """What another block learns from a signal."""
        message = Knowledge(self)
        message.stores = self.landed
        return message


class Machine:
    """Threads are generators, which yield the condition on which they go on."""

    def __init__(self, collective, gpus, inputs, outputs, inplace, seed):
        self.collective, self.gpus, self.inplace = collective, gpus, inplace
        self.sizes = {"i": inputs, "o": outputs}  # in words
        self.random, self.bits = random.Random(seed), (1 << n for n in itertools.count())
        self.values, self.writers, self.readers = {}, defaultdict(int), defaultdict(int)
        self.faults, self.threads = set(), []

    def home(self, gpu, buffer):
        """The allocation that holds a buffer, and where in it."""
        inputs, outputs = self.sizes.values()
        if buffer == "s" or not self.inplace:
            return buffer, 0
        if inputs == outputs:
            return "i", 0
        larger = "i" if inputs > outputs else "o"
        return larger, 0 if buffer == larger else gpu * min(inputs, outputs)

    def load(self, thread, address):
        if self.writers[address] & ~thread.stores:
            self.faults.add("race")
        thread.loads |= (bit := next(self.bits))
        self.readers[address] |= bit
        return self.values.get(address, JUNK)

    def store(self, thread, address, value):
        """Storing what a word holds already races only with other writers."""
        same = self.values.get(address) == value and thread.loads & self.readers[address]
        if self.writers[address] & ~thread.stores:
            self.faults.add("race")
        if same:
            return 0
        if self.readers[address] & ~thread.loads:
            self.faults.add("race")
        thread.stores |= (bit := next(self.bits))
        self.values[address], self.writers[address], self.readers[address] = value, bit, 0
        return bit

    def spawn(self, generator):
        self.threads.append([generator, lambda: True])

    def run(self, kernel):
        """The kinds of fault. `kernel` gives a launch's threads, as functions of a `Knowledge`."""
        for gpu in range(self.gpus):
            self.spawn(self._call(gpu, kernel))
        try:
            while self.threads:
                self.random.shuffle(self.threads)
                ready = [it for it in self.threads if it[1]()]
                if not ready:
                    return self.faults | {"deadlock"}
                for entry in ready[: self.random.randint(1, len(ready))]:
                    while entry[1] and entry[1]():
                        entry[1] = next(entry[0], None)
                self.threads = [it for it in self.threads if it[1]]
        except Refused:
            return {"refused"}
        return self.faults

    def _words(self, gpu, buffer):
        name, first = self.home(gpu, buffer)
        return [(gpu, name, first + word) for word in range(self.sizes[buffer])]

    def _call(self, gpu, kernel):
        caller = Knowledge()
        for launch in range(LAUNCHES):
            for address in self._words(gpu, "o"):
                self.store(caller, address, (("old", launch),))
            for word, address in enumerate(self._words(gpu, "i")):
                self.store(caller, address, ((launch, gpu, word),))
            running = {Knowledge(caller.release()): it for it in kernel(gpu, launch)}
            for thread, function in list(running.items()):
                self.spawn(self._joined(function(thread), thread, running, caller))
            yield lambda running=running: not running
            for word, address in enumerate(self._words(gpu, "o")):
                if self.load(caller, address) != self._wanted(launch, gpu, word):
                    self.faults.add("wrong")

    def _joined(self, generator, thread, running, caller):
        yield from generator
        caller.learn(thread)
        del running[thread]

    def _wanted(self, launch, gpu, word):
        inputs, outputs = self.sizes.values()
        share, everyone = inputs // self.gpus, range(self.gpus)
        match self.collective:
            case "allreduce":
                return tuple((launch, other, word) for other in everyone)
            case "reducescatter":
                return tuple((launch, other, gpu * outputs + word) for other in everyone)
            case "allgather":
                return ((launch, *divmod(word, inputs)),)
            case "alltoall":
                return ((launch, word // share, gpu * share + word % share),)
        raise ValueError(self.collective)


def add(values):
    return tuple(sorted((term for value in values for term in value), key=str))
