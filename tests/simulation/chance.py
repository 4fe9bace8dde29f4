"""All that a seed decides, and the record of what came of it."""

import asyncio
import hashlib
import random
from collections import Counter

from tests.simulation.loop import PROCESS

# The chance at each opportunity, in a run that has the fault at its usual strength.
FAULTS = {
    "store: fail": 0.01,
    "store: apply, then time out": 0.02,
    "store: time out, then apply late": 0.02,
    "store: slow": 0.01,
    "store: down": 0.02,
    "bus: repeat an activation": 0.1,
    "bus: delay": 0.1,
    "bus: drop an activation": 0.2,
    "bus: drop a frame": 0.1,
    "bus: refuse": 0.04,
    "bus: down": 0.02,
    "bus: rewind offsets": 0.06,
    "bus: rebalance": 0.1,
    "bus: evict a member": 0.04,
    "node: die": 0.03,
    "node: die after a write": 0.003,
    "node: die before a commit's effects": 0.05,
    "node: die as it sends a request": 0.25,
    "node: die as the model replies": 0.03,
    "node: die in an erasure": 0.04,
    "node: pause": 0.08,
    "node: pause after a write": 0.003,
    "node: pause before a tool starts": 0.1,
    "node: pause in a fork or an erasure": 0.2,
    "node: drain": 0.06,
    "node: skew the clock": 0.08,
    "node: come back with another configuration": 0.4,
    "model: cut the stream": 0.08,
    "model: rate limit": 0.06,
    "model: hang": 0.03,
    "model: refuse the request": 0.02,
    "model: say that the prompt is too long": 0.03,
    "model: bad arguments": 0.1,
    "model: reach the output limit": 0.04,
    "tool: hang": 0.1,
    "tool: fail": 0.1,
    "tool: late result": 0.3,
    "tool: kill every worker that runs it": 0.1,
    "client: disconnect": 0.1,
    "client: stall": 0.05,
}


class Chance(random.Random):
    """`insist` has rates that hold whatever the seed, of faults or of parts of the workload."""

    def __init__(self, seed=0, echo=None, insist=()):
        super().__init__(seed)
        self.rates = {}  # of the faults that are on
        self.insist = dict(insist)
        self.tally = Counter()
        self.step = 0  # orders all that is noted, across processes
        self.echo = echo
        self._trace = hashlib.sha256()

    def swarm(self, usual):
        """Some of `usual`, at other strengths. What is always on hides what needs its absence."""
        share = self.choice((0.25, 0.5, 0.75))
        rates = {name: rate * self.choice((0.5, 1, 1, 2)) for name, rate in usual.items()}
        chosen = {name: rate for name, rate in rates.items() if self.random() < share}
        return chosen | {name: rate for name, rate in self.insist.items() if name in usual}

    def strikes(self, fault, about=""):
        if fault not in self.rates or self.random() >= self.rates[fault]:
            return False
        self.count(fault, about)
        return True

    def count(self, what, about=""):
        self.tally[what] += 1
        self.note(f"* {what} {about}")

    def note(self, text):
        self.step += 1
        line = f"{asyncio.get_running_loop().time():9.4f} {PROCESS.get().name:10} {text}"
        self._trace.update(line.encode())
        if self.echo is not None:
            self.echo(line)
        return self.step

    def span(self, least_s, most_s):
        """Each order of magnitude is as likely as the next."""
        return least_s * (most_s / least_s) ** self.random()

    def digest(self):
        return self._trace.hexdigest()[:16]
