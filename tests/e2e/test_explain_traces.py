"""fleet explain on the traces of simulated jobs. RIPSTOP_SEEDS=N plays more of them."""
import os
import random
import time

import pytest
from harness import simjob
from harness.fake_agents import FakeAgents
from harness.fleets import fleet, fleet_json
from harness.simgpus import GpuJob
from harness.simjob import JOB, TROUBLES, Job, encode

SEEDS = int(os.environ.get("RIPSTOP_SEEDS", "6"))


class Cluster:
    def __init__(self):
        self.job, self.bodies = None, []
        self.fakes = FakeAgents(16, lambda node: self.job.answer(node, self.bodies[node]))

    def load(self, job, evidence=None, nodes=None):
        self.job = job
        evidence = evidence or [job.evidence(node) for node in range(len(job.nodes))]
        self.bodies = [encode(one) for one in evidence]
        asked = range(len(job.nodes)) if nodes is None else nodes
        return "explain", JOB, "--nodes", ",".join(self.fakes.addresses[node] for node in asked)

    def explain(self, *args, **kwargs):
        return fleet_json(*self.load(*args, **kwargs))

    def text(self, *args, **kwargs):
        text = fleet(*self.load(*args, **kwargs)).stdout
        for node, address in enumerate(self.fakes.addresses):
            text = text.replace(address, f"gpu{node}")
        return text


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster()
    with cluster.fakes:
        yield cluster


def named(report):
    return report["cause"]["kind"], report["cause"]["rank"]


def ranks_of(evidence):
    return evidence[0]["attempts"][-1]["ranks"]


def finding(job, at, code="gpu_missing", subject="0000:42:00.0", kind="finding_raised"):
    job.events[0].append({"kind": kind, "time": job.stamp(0, at), "code": code, "subject": subject,
                          "severity": "critical", "message": "is gone", "action": "Replace it."})


def draw_job(seed, trouble):
    draw = random.Random(f"{seed} {trouble}")
    shape = {"data": draw.choice([3, 4]), "tensor": draw.choice([1, 1, 2, 4]),
             "pipeline": draw.choice([1, 1, 2, 3]), "buckets": draw.choice([1, 1, 2, 3])}
    world = shape["data"] * shape["tensor"] * shape["pipeline"]
    shape["stage_work"] = [draw.choice([1, 1, 1.2, 1.5]) for _ in range(shape["pipeline"])]
    busy = TROUBLES[trouble] != "rank_slow"
    return draw, Job(draw.random(), trouble, **shape, skew=100, steps=40,
                     per_node=draw.choice([n for n in (1, 2, 4, 8, 48) if world <= 16 * n]),
                     noise=draw.choice([0.02, 0.3, 2] if busy else [0.02, 0.1]))


def can_be_named(job):
    """Of two ranks that differ either may be wrong."""
    return TROUBLES[job.trouble] != "collective_mismatch" or job.tensor != 2


@pytest.mark.parametrize("trouble", TROUBLES)
def test_no_wrong_rank_is_named_whichever_nodes_answer(cluster, trouble):
    for seed in range(SEEDS):
        draw, job = draw_job(seed, trouble)
        right = TROUBLES[trouble], None if TROUBLES[trouble] == "none" else job.culprit.number
        report = cluster.explain(job)
        if can_be_named(job):
            assert named(report) == right, (seed, report["summary"])
        assert named(report) == right or named(report)[1] is None, (seed, report["summary"])

        some = draw.sample(range(len(job.nodes)), draw.randint(1, len(job.nodes)))
        report = cluster.explain(job, nodes=some)
        assert named(report) == right or named(report)[1] is None, (seed, some, report["summary"])


def test_the_answer_opens_the_text_and_the_odd_stack_comes_first(cluster):
    job = Job(1, "hang", data=128, culprit=5, steps=2)
    lines = cluster.text(job).splitlines()
    assert lines[:4] == [
        "Rank 5 on gpu0 never reached all_reduce 2; the other 127 wait for it there.",
        "  train.py:88 in next_batch, loader.py:31 in wait_for_tokenizer",
        "  No finding on its node: this is the job's own.",
        "  Its GPU is 0000:45:00.0."]
    assert [line.split()[:3] for line in lines[6:8]] == [
        ["1", "5", "train.py:88"], ["127", "0-4,6-127", "train.py:93"]]
    assert len(lines) < 35


@pytest.mark.parametrize("buckets", [1, 3, 7])
def test_a_slow_rank_is_measured_and_a_finding_on_its_gpu_explains_it(cluster, buckets):
    job = Job(1, "slow", culprit=2, buckets=buckets)
    cause = cluster.explain(job)["cause"]
    assert (cause["rank"], cause["finding"]) == (2, None) and 0.25 < cause["slower_by"] < 0.35
    finding(job, -3600, subject="0000:43:00.0")
    assert "may be unrelated: 0000:43:00.0" in cluster.text(job)
    finding(job, -3600)
    cause = cluster.explain(job)["cause"]
    assert (cause["kind"], cause["finding"]["subject"]) == ("rank_slow", cause["gpu"])
    finding(job, -1800, kind="finding_cleared")
    assert cluster.explain(job)["cause"]["finding"] is None


@pytest.mark.parametrize("shape", [
    {"data": 2, "tensor": 4, "layers": 200},
    {"data": 2, "pipeline": 4, "stage_work": [1.2, 1, 1, 1.4]},
    {"data": 1, "tensor": 2, "pipeline": 3, "layers": 60, "stage_work": [1, 1.3, 1]},
], ids=["many collectives", "pipeline", "both"])
def test_a_slow_rank_is_told_from_an_unbalanced_job(cluster, shape):
    assert named(cluster.explain(Job(1, **shape, per_node=2, skew=100))) == ("none", None)
    for culprit in 0, 3, 5:
        job = Job(1, "slow", **shape, per_node=2, skew=100, culprit=culprit)
        cause = cluster.explain(job)["cause"]
        assert cause["rank"] == culprit and 0.2 < cause["slower_by"] < 0.4, cause


@pytest.mark.parametrize("delay", [0.008, 0.016])
def test_a_node_that_answers_late_does_not_change_how_slow_its_rank_is(cluster, delay):
    """The delay makes its clock uncertain."""
    class Distant(Job):
        def answer(self, node, body):
            time.sleep(delay * (node == 0))
            return super().answer(node, body)

    cause = cluster.explain(Distant(1, "slow", data=2, per_node=1, culprit=0))["cause"]
    assert cause["rank"] == 0 and 0.24 < cause["slower_by"] < 0.36, cause


class ExtraWork(Job):
    """After every few steps all ranks work for `shared` seconds, and rank 0 for `own` more."""

    def __init__(self, *args, every, own, shared=0, barrier=False, **options):
        self.every, self.own, self.shared, self.barrier = every, own, shared, barrier
        self.steps_done = 0
        super().__init__(*args, steps=100, **options)

    def play_step(self, *flags):
        super().play_step(*flags)
        self.steps_done += 1
        if self.steps_done % self.every == 0:
            self.compute(self.ranks, self.shared)
            self.ranks[0].clock += self.own
            if self.barrier:
                self.collective("saving", range(len(self.ranks)), "barrier")


EXTRA_WORK = {
    "checkpoints": {"every": 5, "own": 1},
    "rare checkpoints": {"every": 25, "own": 5},
    "long checkpoints": {"every": 10, "own": 30},
    "checkpoints in a group of their own": {"every": 5, "own": 1, "barrier": True},
    "evaluations": {"every": 5, "own": 0.3},
    "logging": {"every": 3, "own": 0.08},
    "a little logging in each step": {"every": 1, "own": 0.005},
}


@pytest.mark.parametrize("work", EXTRA_WORK)
@pytest.mark.parametrize("shape", [
    {}, {"buckets": 3}, {"buckets": 7}, {"data": 2, "tensor": 2, "layers": 40},
    {"data": 2, "pipeline": 2},
], ids=["plain", "3 buckets", "7 buckets", "tensor", "pipeline"])
def test_extra_work_on_one_rank_does_not_make_it_slow(cluster, shape, work):
    report = cluster.explain(ExtraWork(1, **EXTRA_WORK[work], **shape))
    assert named(report) == ("none", None), report["summary"]


@pytest.mark.parametrize("buckets", [1, 3, 7])
def test_nor_does_a_checkpoint_after_an_evaluation_by_all(cluster, buckets):
    job = ExtraWork(1, every=5, shared=1, own=0.45, buckets=buckets)
    assert named(cluster.explain(job)) == ("none", None)


def test_a_slow_rank_is_named_though_it_also_has_extra_work(cluster):
    job = ExtraWork(1, "slow", culprit=0, **EXTRA_WORK["evaluations"])
    assert named(cluster.explain(job)) == ("rank_slow", 0)


def test_a_stage_without_a_twin_is_never_named(cluster):
    """Not even if it comes last in two groups, such as those for the loss and the embedding."""
    class Tied(Job):
        def play_step(self, *flags):
            super().play_step(*flags)
            self.ranks[3].clock += simjob.STEP
            self.collective("embedding", range(0, 4, 3), blocking=False)
            self.collective("all", range(4))

    for nodes in None, [1, 2]:
        job = Tied(1, data=1, pipeline=4, per_node=1 if nodes else 4, stage_work=[1, 1.3, 1, 1])
        assert named(cluster.explain(job, nodes=nodes)) == ("none", None)


def test_a_host_that_is_late_to_enqueue_for_its_gpu_is_not_named(cluster):
    job = Job(1, "slow")
    for source, prefix in ("torch", "nccl:"), ("nccl", ""):
        evidence = [job.evidence(0)]
        for rank in ranks_of(evidence):
            del rank["waiting"]
            rank["groups"][0].update(source=source, id=prefix + "0")
        report = cluster.explain(job, evidence)
        assert named(report) == ("none", None) and "cannot show whether" in report["summary"]
    assert "none is seen to be" in cluster.explain(Job(1))["summary"]


GPU_JOBS = {
    "one bucket": {"layers": 1, "step": 0.1, "steps": 100},
    "5 buckets": {"layers": 5},
    "100 buckets": {"layers": 100, "step": 1, "steps": 25},
    "accumulation": {"microbatches": 4, "step": 4, "layers": 30, "steps": 16},
    "tensor": {"data": 2, "tensor": 2, "layers": 12, "transfer": 0.5},
    "tensor and FSDP": {"data": 2, "tensor": 2, "sharded": True, "steps": 25},
    "tensor and pipeline": {"data": 1, "tensor": 2, "pipeline": 2, "stage_work": [1, 1.3],
                            "microbatches": 4, "layers": 10, "steps": 20},
}
# What makes rank 0 come last in a job that is healthy, or whose fault is not that GPU's.
HARMLESS = {
    "3% slower": {"speeds": {0: 1.03}},
    "checkpoints": {"on_host": lambda step, rank: 1.0 * (rank == 0 and step % 5 == 0)},
    "checkpoints by all": {"on_host": lambda step, rank: (1 + (rank == 0)) * (step % 5 == 0)},
    "logging": {"on_host": lambda step, rank: 0.004 * (rank == 0)},
    "a slow link": {"on_link": lambda rank: 8 if rank == 0 else 1},
    "uneven batches": {"noise": 2},
}


@pytest.mark.parametrize("shape", GPU_JOBS)
def test_a_slow_gpu_is_named_however_many_collectives_a_step_has(cluster, shape):
    for culprit in 0, 3:
        job = GpuJob(1, "slow", **GPU_JOBS[shape], culprit=culprit, per_node=1, skew=100)
        report = cluster.explain(job)
        assert named(report) == ("rank_slow", culprit), report["summary"]
        assert 0.25 < report["cause"]["slower_by"] < 0.35
        assert "its GPU took longer between collectives" in report["summary"]
        others = [node for node in range(4) if node != culprit]
        assert named(cluster.explain(job, nodes=others)) == ("none", None)
    assert "none is seen to be" in cluster.explain(GpuJob(1, **GPU_JOBS[shape]))["summary"]


@pytest.mark.parametrize("shape", [*GPU_JOBS, "FSDP"])
def test_a_gpu_that_only_comes_last_is_not_named(cluster, shape):
    for why, options in HARMLESS.items():
        report = cluster.explain(GpuJob(1, **GPU_JOBS.get(shape, {"sharded": True}), **options))
        assert named(report) == ("none", None), (why, report["summary"])


@pytest.mark.parametrize("forward_us, ms, rank", [
    (390_000, 300, 1), (303_000, 300, None), (390_000, 3000, None),
], ids=["slow", "behind only in the buckets", "a small part of the time"])
def test_late_samples_must_include_the_longest_and_matter(cluster, forward_us, ms, rank):
    job = GpuJob(1, data=2)
    evidence = [job.evidence(0)]
    for trace, lengths in zip(ranks_of(evidence), ([7000] * 9 + [300_000],
                                                   [10_000] * 9 + [forward_us])):
        trace["groups"][0]["stretches"] = {"numbers": "40 " * 30, "ms": f"{ms} " * 30,
                                           "us": " ".join(map(str, lengths * 3)), "pure": "0" * 30}
    assert cluster.explain(job, evidence)["cause"]["rank"] == rank


def test_fsdp_alone_is_not_judged(cluster):
    """Its peers are inside a collective nearly all the time, even if it is only 5% slower."""
    for speed in 1.05, 1.3:
        job = GpuJob(1, sharded=True, speeds={2: speed})
        inside = sum(kernel.stop_us - kernel.start_us for kernel in job.kernels[0, "data"])
        assert inside / 1e6 > 0.8 * job.ranks[0].clock
        report = cluster.explain(job)
        assert named(report) == ("none", None) and "cannot show whether" in report["summary"]


def test_two_slow_gpus_are_both_suspects(cluster):
    report = cluster.explain(GpuJob(1, **GPU_JOBS["tensor"], speeds={0: 1.3, 3: 1.3}))
    assert named(report) == ("none", None) and "ranks 0 and 3" in report["summary"]


@pytest.mark.parametrize("trouble", ["stop", "timeout"])
def test_a_rank_that_was_stopped_inside_a_collective_is_named_after_its_kill(cluster, trouble):
    job = Job(1, trouble, culprit=2)
    job.culprit.parts["data"].calls.append(job.ranks[0].parts["data"].calls[-1])
    job.end(job.culprit, job.age, signal=9, by_launcher=True)
    evidence = [job.evidence(0)]
    ranks_of(evidence)[2].update(status="ended", stopped=True)
    assert named(cluster.explain(job, evidence)) == ("rank_stalled", 2)


def test_a_debugger_on_a_rank_that_only_waits_does_not_shift_the_blame(cluster):
    for trouble, right in ("hang", ("rank_stalled", 1)), (None, ("none", None)):
        job = Job(1, trouble, culprit=1)
        evidence = [job.evidence(0)]
        ranks_of(evidence)[3]["stopped"] = True
        assert named(cluster.explain(job, evidence)) == right


def test_a_rank_that_nccls_watchdog_aborts_had_only_waited(cluster):
    job = Job(1, "hang", culprit=1)
    for rank in job.ranks:
        rank.facts.clear()
        job.end(rank, job.age + 1, signal=15, by_launcher=True)
    job.end(job.ranks[3], job.age - 1, signal=6)
    assert named(cluster.explain(job)) == ("rank_stalled", 1)


def test_two_ranks_that_disagree_are_both_shown(cluster):
    job = Job(1, "other_call", data=2, culprit=1, trouble_at=3)
    assert cluster.text(job).splitlines()[:3] == [
        "The ranks disagree, and the evidence names no rank: rank 1 on gpu0 called broadcast as "
        "collective 3; rank 0 on gpu0 called all_reduce.",
        "  Rank 0 called all_reduce 3 (1,024 float32).",
        "  Rank 1 called broadcast 3 (1,024 float32)."]


def test_a_cycle_of_waits_shows_what_each_rank_called(cluster):
    job = Job(1, "hang", data=2, tensor=2, culprit=0, trouble_at=3)
    job.culprit.parts["data"].calls.append(job.culprit.parts["data"].calls[-2])
    job.ranks[2].parts["data"].calls.pop()
    job.ranks[2].parts["tensor"].calls.append(("barrier", None, job.ranks[2].beat))
    report = cluster.explain(job)
    assert named(report) == ("rank_stalled", None)
    assert report["evidence"] == [
        "Rank 0 called all_reduce 5 (1,024 float32) of group data0, waiting for rank 2.",
        "Rank 1 called all_reduce 5 (1,024 float32) of group tensor0, waiting for rank 0.",
        "Rank 2 called barrier 7 of group tensor2, waiting for rank 3.",
        "Rank 3 called all_reduce 5 (1,024 float32) of group data1, waiting for rank 1."]


def test_two_ranks_that_both_receive_first(cluster):
    job = Job(1, "hang", data=1, pipeline=2, culprit=0)
    job.culprit.parts["pipeline"].peers[1]["receives"][0] += 1
    assert cluster.explain(job)["evidence"] == ["Rank 0 called a receive, waiting for rank 1.",
                                                "Rank 1 called a receive, waiting for rank 0."]


def test_a_rank_that_never_reached_the_start_is_listed_and_not_named(cluster):
    job = Job(1, "hang", culprit=2, steps=1, trouble_at=1)
    evidence = [job.evidence(0)]
    del ranks_of(evidence)[2]
    for rank in ranks_of(evidence):
        rank["groups"][0]["id"] = "init"
    report = cluster.explain(job, evidence)
    assert named(report) == ("rank_stalled", None)
    assert "3 ranks waited in init_process_group, which rank 2 was not seen" in report["summary"]


@pytest.mark.parametrize("per_node, unseen, nodes, name", [
    (2, [2], [0, 1], 2), (4, [0], [0], 0), (2, [2], [1], None), (2, [0, 2], [0, 1], None),
    (1, [2], [0, 1, 3], None), (3, [3], [0], None),
])
def test_a_rank_without_a_trace_is_named_only_if_its_node_answered(cluster, per_node, unseen, nodes,
                                                                   name):
    job = Job(1, "hang", culprit=unseen[0], steps=1, trouble_at=1, per_node=per_node)
    evidence = [job.evidence(node) for node in range(len(job.nodes))]
    for node in evidence:
        ranks = ranks_of([node])
        started, ranks[:] = len(ranks), [rank for rank in ranks if rank["rank"] not in unseen]
        for rank in ranks:
            rank["local_world"], rank["groups"][0]["id"] = started, "init"
    report = cluster.explain(job, evidence, nodes)
    assert named(report) == ("rank_stalled", name)
    assert name is None or report["cause"]["node"] == cluster.fakes.addresses[name // per_node]


def test_a_call_of_sys_exit_is_not_named_if_a_missing_rank_may_have_caused_it(cluster):
    job = Job(1, "raise", culprit=0, per_node=1)
    evidence = [job.evidence(node) for node in range(len(job.nodes))]
    ranks_of(evidence)[0]["exception"]["text"] = "SystemExit: 1"
    assert named(cluster.explain(job, evidence)) == ("rank_failed", 0)
    assert named(cluster.explain(job, evidence, [0])) == ("rank_failed", None)


def test_a_hung_mount_explains_a_stall_only_on_the_ranks_own_node(cluster):
    for culprit, code in (0, "mount_unresponsive"), (3, None):
        job = Job(1, "hang", culprit=culprit, per_node=2)
        finding(job, job.culprit.beat + 5, "mount_unresponsive", "/scratch")
        cause = cluster.explain(job)["cause"]
        assert (cause["rank"], (cause["finding"] or {}).get("kind")) == (culprit, code)


def test_a_kill_for_lack_of_memory_is_part_of_the_answer(cluster):
    job = Job(1, "kill")
    assert "SIGKILL comes from outside" in cluster.text(job)
    finding(job, job.culprit.beat, kind="oom_kill")
    assert cluster.explain(job)["evidence"][1].startswith("Memory ran out on its node")


def test_ranks_that_are_all_inside_a_collective_leave_the_finding_as_the_cause(cluster):
    job = Job(1, "other_call", culprit=2)
    finding(job, job.culprit.beat)
    evidence = [job.evidence(0)]
    ranks_of(evidence)[2]["groups"][0]["calls"][-1][1] = "all_reduce"
    report = cluster.explain(job, evidence)
    assert named(report) == ("gpu_missing", None) and "names no rank" in report["summary"]


def test_a_rank_that_waits_in_a_call_without_a_record_is_not_named(cluster):
    job = Job(1, "hang")
    evidence = [job.evidence(0)]
    evidence[0]["frames"][0] = "/lib/python3/torch/distributed/distributed_c10d.py:9 in recv"
    assert named(cluster.explain(job, evidence)) == ("rank_stalled", None)


def test_an_exception_that_every_rank_raises_names_none_and_is_shown(cluster):
    job = Job(1)
    for rank in job.ranks:
        job.end(rank, job.age + rank.number / 10, "KeyError: 'lr'", exit_status=1)
    report = cluster.explain(job)
    assert named(report) == ("rank_failed", None) and "KeyError" in report["cause"]["where"]


@pytest.mark.parametrize("how", [{"signal": 9}, {}], ids=["killed", "unknown"])
def test_ranks_that_are_killed_together_are_no_suspects(cluster, how):
    job = Job(1)
    for rank in job.ranks:
        job.end(rank, job.age + rank.number / 100, **how, by_launcher=bool(how and rank.number))
    assert cluster.explain(job)["cause"]["rank"] is None


@pytest.mark.parametrize("closed", [True, False])
def test_a_rank_that_the_launcher_killed_is_named_only_if_it_had_left(cluster, closed):
    job = Job(1, "exit", culprit=1)
    job.end(job.ranks[0], job.culprit.beat + 1, simjob.PEER_CLOSED, exit_status=1)
    job.end(job.culprit, job.culprit.beat + 3, signal=15, by_launcher=True)
    evidence = [job.evidence(0)]
    ranks_of(evidence)[1]["groups"][0]["closed"] = closed
    assert named(cluster.explain(job, evidence)) == ("rank_failed", 1 if closed else None)


def test_an_exit_is_named_though_its_last_completion_was_not_recorded(cluster):
    job = Job(1, "exit", culprit=1)
    job.culprit.parts["data"].completed -= 1
    assert named(cluster.explain(job)) == ("rank_failed", 1)


def test_a_last_checkpoint_past_the_period_is_no_stall_once_it_ends(cluster):
    job = Job(1)
    for rank in job.ranks:
        job.end(rank, job.age, exit_status=0)
    job.ranks[0].facts["stalled"] = job.age - 1
    assert named(cluster.explain(job)) == ("none", None)


def test_the_stuck_worker_is_shown_and_the_idle_one_is_not(cluster):
    job = Job(1, "hang", culprit=1)
    evidence = [job.evidence(0)]
    forked = "\n/lib/python3/multiprocessing/process.py:108 in run\n" + simjob.STACK_IN_LOADER
    evidence[0]["frames"] += ["/lib/python3/selectors.py:415 in select" + forked,
                              "/home/ann/data.py:12 in __getitem__" + forked]
    ranks_of(evidence)[1]["stacks"]["threads"] += [
        {"pid": 70 + frames, "role": "child", "frames": frames} for frames in (2, 3)]
    assert cluster.explain(job, evidence)["cause"]["where"].splitlines()[1:] == [
        "worker 73: data.py:12 in __getitem__"]


def test_a_restart_is_explained_apart_from_the_attempt_before(cluster):
    before, job = Job(1, "raise", culprit=1, per_node=2), Job(2, "hang", culprit=2, per_node=2)
    before.start -= 1000
    evidence = [job.evidence(node) for node in range(2)]
    for node in range(2):
        evidence[node]["attempts"][:0] = before.evidence(node)["attempts"]
    report = cluster.explain(job, evidence)
    assert named(report) == ("rank_stalled", 2)
    assert report["evidence"][-1].startswith("In the attempt before: Rank 1 ")


def test_a_node_that_is_asked_twice_counts_once_but_two_jobs_name_no_rank(cluster):
    job = Job(1, "hang", culprit=1, per_node=2)
    evidence = [job.evidence(0), job.evidence(0)]
    assert named(cluster.explain(job, evidence)) == ("rank_stalled", 1)
    ranks_of(evidence)[0]["pid"] = 7
    assert named(cluster.explain(job, evidence)) == ("rank_stalled", None)


def test_a_node_with_malformed_traces_counts_as_silent(cluster):
    argv = cluster.load(Job(1, "hang", data=16, culprit=1, per_node=2))
    cluster.bodies[5] = cluster.bodies[5].replace(b'"world":16', b'"world":x')
    report = fleet_json(*argv)
    assert named(report) == ("rank_stalled", 1)
    assert [node["node"] for node in report["unreachable"]] == [cluster.fakes.addresses[5]]


def test_exceptions_and_stacks_stay_text(cluster, work):
    job = Job(1, "raise", culprit=1)
    evidence = [job.evidence(0)]
    ranks_of(evidence)[1]["exception"]["text"] = "Error: \x1b[2J</script><b>" + "x" * 5000
    evidence[0]["frames"][0] = "a\x07.py:1 in <b>\r"
    text = fleet(*cluster.load(job, evidence), "--html", work / "page.html").stdout
    assert "Error: ?[2J</script><b>xxx" in text and "a?.py:1 in <b>?" in text and len(text) < 3000
    assert "<b>" not in (work / "page.html").read_text()
