"""A seeded model of a data, tensor and pipeline parallel job, and the evidence of its nodes.

Each rank has a clock, in seconds. The job's operations are played in an order that every rank
agrees with. An operation completes when its last member arrives. If one never does, the others
stay in it for good.
"""
import json
import math
import random
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone

JOB = "42"
PERIOD = 30
STEP = 0.1  # seconds of computing in a step
STACK_IN_LOADER = ("/home/ann/loader.py:31 in wait_for_tokenizer\n"
                   "/home/ann/train.py:88 in next_batch")
STACK_IN_BACKWARD = ("/usr/lib/python3/site-packages/torch/autograd/graph.py:829 in _engine_run\n"
                     "/home/ann/train.py:93 in step")
PEER_CLOSED = "RuntimeError: [gloo/transport/tcp/pair.cc:547] Connection closed by peer"
TIMED_OUT = "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 20000ms"

# What happens to one rank, and the cause.kind that is right for it.
TROUBLES = {
    "hang": "rank_stalled", "timeout": "rank_stalled", "stop": "rank_stalled",
    "raise": "rank_failed", "exit": "rank_failed", "kill": "rank_failed",
    "other_call": "collective_mismatch", "other_size": "collective_mismatch",
    "slow": "rank_slow",
    None: "none", "checkpoint": "none", "cancel": "none",
}


@dataclass
class Part:
    """One rank's record of one group."""
    id: str
    members: range
    calls: list = field(default_factory=list)  # (name, count, time)
    completed: int = 0
    peers: dict = field(default_factory=dict)


@dataclass
class Rank:
    number: int
    clock: float = 0
    beat: float = 0
    stuck: bool = False
    parts: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)
    waits: list = field(default_factory=list)  # (from, until)

    def wait_until(self, end):
        self.waits.append((self.clock, end))
        self.clock = self.beat = end

    def waiting_json(self):
        """As src/tracer/waiting.c keeps it, but exact where that is sampled."""
        window, rows, start, waited, paused = 0.1, [], 0, 0, 0
        for since, until in self.waits:
            waited += until - since
            paused += until - since if until - since >= 0.5 else 0
            if until - start < window:
                continue
            row = [int(100 * part / (until - start)) for part in (waited, paused)]
            for _ in range(min(round((until - start) / window), 8)):
                if len(rows) == 32 and window < 3:
                    rows = [[(a + b) // 2 for a, b in zip(*pair)]
                            for pair in zip(rows[::2], rows[1::2])]
                    window *= 2
                rows = [*rows[-31:], row]
            start, waited, paused = until, 0, 0
        return {"window_ms": round(window * 1000),
                "percent": " ".join(str(row[0]) for row in rows),
                "paused": " ".join(str(row[1]) for row in rows)}

    def part(self, name, members):
        if name not in self.parts:
            self.parts[name] = Part(f"{name}{members.start}", members)
        return self.parts[name]


class Job:
    """`noise` is how much of a step a busy machine may add to any rank's computing."""

    def __init__(self, seed, trouble=None, *, data=4, tensor=1, pipeline=1, per_node=8, steps=40,
                 noise=0.02, layers=2, buckets=1, culprit=None, trouble_at=None, skew=0,
                 stage_work=None):
        self.stage_work = stage_work or [1] * pipeline
        self.random = random.Random(seed)
        self.data, self.tensor, self.pipeline = data, tensor, pipeline
        self.trouble, self.noise, self.layers, self.buckets = trouble, noise, layers, buckets
        self.ranks = [Rank(number) for number in range(data * tensor * pipeline)]
        self.culprit = self.random.choice(self.ranks) if culprit is None else self.ranks[culprit]
        self.nodes = [self.ranks[i:i + per_node] for i in range(0, len(self.ranks), per_node)]
        self.skews = [self.random.uniform(-skew, skew) for _ in self.nodes]
        self.events = [[] for _ in self.nodes]
        self.odd_call = False
        runs_on = TROUBLES[trouble] in ("none", "rank_slow")
        last = steps if runs_on else trouble_at or self.random.randint(2, steps)
        for step in range(1, last + 1):
            self.play_step(step == last, step == last // 2)
        self.finish()

    def compute(self, ranks, seconds):
        for rank in ranks:
            slow = 1.3 if self.trouble == "slow" and rank is self.culprit else 1
            rank.clock += seconds * (slow + self.noise * self.random.random() ** 3)

    def collective(self, kind, members, name="all_reduce", count=1024, blocking=True):
        present = [self.ranks[number] for number in members if not self.ranks[number].stuck]
        completes = len(present) == len(members)
        for rank in present:
            call = (name, count or self.random.randrange(1, 99), rank.clock)
            if self.odd_call and rank is self.culprit and count:
                call = ("broadcast", count) if self.trouble == "other_call" else (name, count + 1)
                call, self.odd_call, completes = (*call, rank.clock), False, False
            rank.part(kind, members).calls.append(call)
            rank.beat = rank.clock
        end = max((rank.clock for rank in present), default=0) + 0.0002
        for rank in present:
            part = rank.parts[kind]
            part.completed += completes and part.completed + 1 == len(part.calls)
            if blocking and part.completed == len(part.calls):
                rank.wait_until(end)
            elif blocking:
                rank.stuck = True

    def message(self, sender, receiver):
        stride = self.data * self.tensor
        members = range(sender.number % stride, len(self.ranks), stride)
        completes = not sender.stuck and not receiver.stuck
        end = max(sender.clock, receiver.clock)
        for rank, peer, way in (sender, receiver, "sends"), (receiver, sender, "receives"):
            if not rank.stuck:
                counts = rank.part("pipeline", members).peers.setdefault(
                    peer.number // stride, {"sends": [0, 0], "receives": [0, 0]})[way]
                counts[0] += 1
                counts[1] += completes
                rank.wait_until(end if completes else rank.clock)
                rank.stuck = not completes

    def play_stage(self, stage):
        stride = self.data * self.tensor
        for first in range(stage * stride, (stage + 1) * stride, self.tensor):
            for _ in range(self.layers):
                self.compute(self.ranks[first:first + self.tensor],
                             self.stage_work[stage] * STEP / self.layers)
                if self.tensor > 1:
                    self.collective("tensor", range(first, first + self.tensor))
        if stage + 1 < self.pipeline:
            for number in range(stage * stride, (stage + 1) * stride):
                self.message(self.ranks[number], self.ranks[number + stride])

    def play_gradients(self, members):
        for bucket in range(self.buckets):
            self.compute([self.ranks[number] for number in members], bucket and STEP / 20)
            self.collective("data", members, count=1024 + bucket,
                            blocking=bucket + 1 == self.buckets)
        if self.tensor > 1:  # as between experts, each rank brings its own size
            self.collective("data", members, "all_to_all", count=None)

    def play_step(self, is_last, is_middle):
        stride = self.data * self.tensor
        if is_middle and self.trouble == "checkpoint":
            self.ranks[0].clock += 2 * PERIOD
        if is_last and TROUBLES[self.trouble] in ("rank_stalled", "rank_failed"):
            self.culprit.stuck = True
        self.odd_call = is_last and TROUBLES[self.trouble] == "collective_mismatch"
        for stage in range(self.pipeline):
            self.play_stage(stage)
        for first in range(0, len(self.ranks), stride):
            for lane in range(first, first + self.tensor):
                if self.data > 1:
                    self.play_gradients(range(lane, first + stride, self.tensor))
        if is_last and any(rank.stuck for rank in self.ranks):  # the rest go on until they wait
            for _ in range(self.pipeline + 1):
                self.play_step(False, False)

    def end(self, rank, at, exception=None, **how):
        rank.facts["end"] = {"time": at + 0.05 * bool(exception), "exit_status": None,
                             "signal": None, "by_launcher": False, **how}
        if exception:
            rank.facts["exception"] = {"time": at, "text": exception, "frames": 0}

    def end_others(self, at, exception):
        """Some of those that wait in a collective fail, and the launcher kills the rest."""
        for rank in self.ranks:
            waiting = [part for part in rank.parts.values() if part.completed < len(part.calls)]
            if "end" in rank.facts:
                continue
            if waiting and (exception == TIMED_OUT or self.random.random() < 0.5):
                for part in waiting:
                    part.completed = len(part.calls)  # as gloo does for one that failed
                self.end(rank, at + self.random.uniform(0, 0.02), exception, exit_status=1)
            else:
                self.end(rank, at + self.random.uniform(0.2, 0.4), signal=15, by_launcher=True)

    def finish(self):
        at = max(rank.beat for rank in self.ranks) + 0.01
        if self.trouble == "timeout":
            self.end_others(at + 20, TIMED_OUT)
        elif TROUBLES[self.trouble] == "rank_failed":
            # The peers of a rank can raise their errors before its own end is seen.
            self.end(self.culprit, at + 0.01, **{
                "raise": {"exception": "ValueError: bad batch", "exit_status": 1},
                "exit": {"exit_status": 3}, "kill": {"signal": 9}}[self.trouble])
            self.end_others(at, PEER_CLOSED)
        elif self.trouble == "other_size":
            innocent = next(rank for rank in self.ranks if rank is not self.culprit)
            self.end(innocent, at, signal=6)
            self.end_others(at, PEER_CLOSED)
        elif self.trouble == "cancel":
            for rank in self.ranks:
                self.end(rank, at + self.random.uniform(0, 0.3), signal=15, by_launcher=True)
        elif self.trouble in ("hang", "stop", "other_call"):
            for rank in self.ranks:
                rank.facts["stalled"] = rank.beat + PERIOD
        elif self.random.random() < 0.5:
            for rank in self.ranks:
                self.end(rank, at + self.random.uniform(0, 0.3), exit_status=0)
        self.age = at + PERIOD + 1 if any(rank.facts for rank in self.ranks) else at
        self.start = time.time() - self.age

    def stamp(self, node, seconds):
        moment = datetime.fromtimestamp(self.start + self.skews[node] + seconds, timezone.utc)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def group_json(self, node, rank, part):
        times = [round(call[2] * 1e6) for call in part.calls[-128:]]
        group = {
            "source": "torch", "id": part.id, "name": part.id, "size": len(part.members),
            "rank": part.members.index(rank.number), "enqueued": len(part.calls),
            "members": [[part.members.start, len(part.members), part.members.step]],
            "completed": part.completed,
            "calls": [[number, *call[:2], "float32"]
                      for number, call in enumerate(part.calls[-8:], max(1, len(part.calls) - 7))]}
        if times:
            group["times"] = {
                "first": len(part.calls) - len(times) + 1,
                "base_us": math.floor((self.start + self.skews[node]) * 1e6),
                "enqueued": " ".join(str(b - a) for a, b in zip([0, *times], times))}
        if part.peers:
            group["peers"] = [{"peer": peer, **counts} for peer, counts in part.peers.items()]
        return group

    def rank_json(self, node, rank):
        facts, is_culprit = rank.facts, rank is self.culprit
        status = "ended" if "end" in facts else "stalled" if facts else "running"
        result = {
            "rank": rank.number, "pid": 1000 + rank.number, "process": rank.number,
            "gpu": f"0000:{0x40 + rank.number % 8:x}:00.0", "started": self.stamp(node, 0),
            "status": "suspended" if is_culprit and self.trouble == "stop" else status,
            "last_beat": self.stamp(node, rank.beat), "period_ms": PERIOD * 1000,
            "stalled": self.stamp(node, facts["stalled"]) if "stalled" in facts else None,
            "waiting": rank.waiting_json(),
            "groups": [self.group_json(node, rank, part) for part in rank.parts.values()]}
        if is_culprit and self.trouble == "stop":
            result["stopped"] = True
        for key in {"end", "exception"} & set(facts):
            result[key] = {**facts[key], "time": self.stamp(node, facts[key]["time"])}
        if rank.stuck and result["status"] != "suspended":
            result["stacks"] = {"time": self.stamp(node, rank.beat + 1), "threads": [{
                "pid": result["pid"], "role": "rank", "thread": "MainThread",
                "frames": int(not is_culprit)}]}
        return result

    def watch_json(self, node, rank):
        return {"watch": "collectives", "job": JOB, "rank": rank.number, "uid": 1000, "slot": 0,
                "pid": 1000 + rank.number, "process": rank.number, "step": None, "drops": 0,
                "last_beat": self.stamp(node, rank.beat), "period_ms": PERIOD * 1000}

    def evidence(self, node):
        """All of a node's answer but "now", which `answer` adds."""
        ranks = self.nodes[node]
        ends = [rank.facts["end"]["time"] for rank in ranks if "end" in rank.facts]
        stalls = [{"id": rank.number, "kind": "watch_stalled", **self.watch_json(node, rank),
                   "time": self.stamp(node, rank.facts["stalled"]),
                   "message": f"job {JOB} rank {rank.number} watch collectives stalled"}
                  for rank in ranks if "stalled" in rank.facts]
        return {
            "version": 1, "node": f"gpu{node:04}", "job": JOB, "tick_ms": 4, "truncated": False,
            "watches": [{**self.watch_json(node, rank),
                         "status": "stalled" if rank.facts else "running"}
                        for rank in ranks if "end" not in rank.facts],
            "events": self.events[node] + stalls,
            "attempts": [{
                "uid": 1000, "world": len(self.ranks), "restarts": 0, "step": "",
                "rendezvous": "gpu0000:29500", "started": self.stamp(node, 0),
                "ended": self.stamp(node, max(ends)) if len(ends) == len(ranks) else None,
                "ranks": [self.rank_json(node, rank) for rank in ranks]}],
            "frames": [STACK_IN_LOADER, STACK_IN_BACKWARD]}

    def answer(self, node, body):
        """Puts the node's clock before `body`, which `encode` made."""
        return b'{"now":"%s",%s' % (self.stamp(node, time.time() - self.start).encode(), body[1:])


def encode(evidence):
    return json.dumps(evidence, separators=(",", ":")).encode()
