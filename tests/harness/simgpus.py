"""The jobs of simjob.py on GPUs, as NCCL's plugin would record them. No GPU has checked this model.

A host enqueues kernels and runs ahead, until it reads the loss at the end of a step. A rank's
`clock` is that of its default stream, on which it computes. A blocking collective runs there too.
Any other starts when that stream reaches it and the communicator's last kernel has ended, and holds
up only the work that waits for it. Every member's kernel runs until the last has started, and then
for the time of the transfer.
"""
from collections import defaultdict
from dataclasses import dataclass

from harness.simjob import Job

LAUNCH = 0.00002  # seconds of a host's time for a kernel
GOLDEN = 0x9E3779B97F4A7C15


@dataclass
class Kernel:
    name: str
    start_us: int
    stop_us: int
    ends_pure_stretch: bool


def is_drawn(number, us):
    """As in src/plugins/nccl/events.c."""
    draw = number * GOLDEN % 2**64
    return us * 1000 > (draw ^ draw >> 32) * GOLDEN % 2**64 >> 36


def stretches_json(kernels):
    samples = [(number, now.start_us // 1000, now.start_us - before.stop_us, now.ends_pure_stretch)
               for number, (before, now) in enumerate(zip(kernels, kernels[1:]), 2)
               if is_drawn(number, now.start_us - before.stop_us)][-120:]
    if not samples:
        return {}
    numbers, ends, lengths, pure = zip(*samples)
    latest = [kernel.name for kernel in kernels[-256:]]
    sharded = 4 * (latest.count("all_gather") + latest.count("reduce_scatter")) > len(latest)
    return {**({"sharded": True} if sharded else {}), "stretches": {
        "numbers": " ".join(str(b - a) for a, b in zip([0, *numbers], numbers)),
        "ms": " ".join(str(b - a) for a, b in zip([ends[0], *ends], ends)),
        "us": " ".join(map(str, lengths)), "pure": "".join("01"[flag] for flag in pure)}}


class GpuJob(Job):
    """Each layer has a bucket of gradients, or with `sharded` is one unit of FSDP.

    `step` is the seconds of computing in one, and `transfer` the share of that which the gradients'
    transfers take. `speeds` gives some ranks a factor on their work. `on_host(step, rank)` is the
    seconds that a host spends after a step, and `on_link(rank)` a factor on its data group's
    transfers.
    """

    def __init__(self, seed, trouble=None, *, step=0.5, layers=40, sharded=False, transfer=0.2,
                 microbatches=1, speeds=None, on_host=lambda step, rank: 0,
                 on_link=lambda rank: 1, **options):
        self.step, self.sharded, self.transfer = step, sharded, transfer
        self.microbatches, self.speeds = microbatches, speeds or {}
        self.on_host, self.on_link = on_host, on_link
        self.steps_done = 0
        self.hosts, self.kernels, self.last_blocking = defaultdict(float), defaultdict(list), {}
        super().__init__(seed, trouble, layers=layers, **options)

    def enqueue(self, rank):
        """No kernel starts before its host has launched it."""
        self.hosts[rank.number] += LAUNCH
        rank.clock = max(rank.clock, self.hosts[rank.number])
        rank.beat = rank.clock

    def compute(self, ranks, seconds):
        for rank in ranks:
            self.enqueue(rank)
            super().compute([rank], seconds * self.speeds.get(rank.number, 1))

    def launch(self, kind, members, name, seconds, blocks=False):
        """Returns when the collective ends."""
        starts = {}
        for number in members:
            rank, kernels = self.ranks[number], self.kernels[number, kind]
            self.enqueue(rank)
            starts[number] = max(rank.clock, kernels[-1].stop_us / 1e6 + 5e-6 if kernels else 0)
        end = max(starts.values()) + seconds
        for number, start in starts.items():
            rank = self.ranks[number]
            part = rank.part(kind, members)
            part.calls.append((name, 1024, self.hosts[number]))
            part.completed += 1
            self.kernels[number, kind].append(Kernel(
                name, round(start * 1e6), round(end * 1e6), self.last_blocking.get(number) == kind))
            self.last_blocking[number] = kind if blocks else None
            rank.clock = end if blocks else rank.clock
        return end

    def lanes(self, stage):
        stride = self.data * self.tensor
        return [range(stage * stride + lane, (stage + 1) * stride, self.tensor)
                for lane in range(self.tensor)] if self.data > 1 else []

    def overlap(self, stage, name):
        """Launches a layer's collective in each data group, and returns when each rank's ends."""
        ends = {}
        for members in self.lanes(stage):
            seconds = self.transfer * self.step / self.layers * max(map(self.on_link, members))
            ends.update(dict.fromkeys(members, self.launch("data", members, name, seconds)))
        return ends

    def wait_for(self, ends):
        for number, end in ends.items():
            self.ranks[number].clock = max(self.ranks[number].clock, end)

    def play_layer(self, stage, share):
        """Attention, and then the larger rest. Tensor parallelism reduces after each."""
        stride = self.data * self.tensor
        seconds = self.stage_work[stage] * share * self.step / self.layers / self.microbatches
        for first in range(stage * stride, (stage + 1) * stride, self.tensor):
            for part in 0.4, 0.6:
                self.compute(self.ranks[first:first + self.tensor], part * seconds)
                if self.tensor > 1:
                    self.launch("tensor", range(first, first + self.tensor), "all_reduce",
                                seconds / 20, blocks=True)

    def play_pass(self, stage, share, reduces):
        """FSDP gathers the next layer while it computes one. Returns when the gradients are in."""
        reduced = {}
        gathered = self.overlap(stage, "all_gather") if self.sharded else {}
        for layer in range(self.layers):
            self.wait_for(gathered)
            if self.sharded and layer + 1 < self.layers:
                gathered = self.overlap(stage, "all_gather")
            self.play_layer(stage, share)
            if reduces:
                reduced = self.overlap(stage, "reduce_scatter" if self.sharded else "all_reduce")
        return reduced

    def pass_on(self, stage, to):
        """A send does not hold up its GPU, and a receive does."""
        stride = self.data * self.tensor
        for lane in range(stride) if 0 <= to < self.pipeline else ():
            sender, receiver = self.ranks[stage * stride + lane], self.ranks[to * stride + lane]
            clock = sender.clock
            self.message(sender, receiver)
            sender.clock = clock
            self.last_blocking[sender.number] = self.last_blocking[receiver.number] = None

    def play_step(self, is_last, is_middle):
        stages, reduced = range(self.pipeline), {}
        for _ in range(self.microbatches):
            for stage in stages:
                self.play_pass(stage, 0.32, False)
                self.pass_on(stage, stage + 1)
        for batch in range(self.microbatches):
            for stage in reversed(stages):
                reduced.update(self.play_pass(stage, 0.64, batch + 1 == self.microbatches))
                self.pass_on(stage, stage - 1)
        self.wait_for(reduced)
        self.compute(self.ranks, 0.04 * self.step)  # the optimizer
        self.steps_done += 1
        for rank in self.ranks:
            self.hosts[rank.number] = rank.clock + self.on_host(self.steps_done, rank.number)

    def group_json(self, node, rank, part):
        group = super().group_json(node, rank, part)
        group.pop("times", None)
        [kind] = [kind for kind, own in rank.parts.items() if own is part]
        return {**group, "source": "nccl", **stretches_json(self.kernels[rank.number, kind])}

    def rank_json(self, node, rank):
        result = super().rank_json(node, rank)
        del result["waiting"]
        return result
