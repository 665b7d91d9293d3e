"""Helper processes, through copies of the programs that hold tests/programs/helper_source.c."""
import json
import os
import re
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from harness import BUILD, eventually, run, script
from harness.agent import preload

LONG, SHORT = 60_000, 300
UNKILLABLE = preload("unkillable")


class Rig:
    def __init__(self, work, node, agents):
        self.node, self.agents, self.started = node, agents, []
        self.bin, self.log, self.root = work / "bin", work / "answers", Path(node)
        self.bin.mkdir()
        for name in ("ripstop", "ripstopd"):
            shutil.copy(BUILD / f"tests/{name}_with_helpers", self.bin / name)
        self.env = {"ANSWERS": str(self.log), "RIPSTOP_SOCKET": str(work / "socket")}

    def plan(self, timeout, calls):
        draft = self.root / "calls.new"
        draft.write_text(f"{timeout}\n" + "".join(f"{k}\t{v}\n" for k, v in calls.items()))
        draft.rename(self.root / "calls")

    def history(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]

    def answers(self):
        """The latest for each key."""
        return {answer.pop("key"): answer for answer in self.history()}

    def await_hangs(self, count):
        """On a busy machine a helper can miss its deadline before it hangs, and then it exits."""
        eventually(lambda: len({answer["key"] for answer in self.history()
                                if answer["end"] == "timed-out" and answer["parts"]}) == count)

    def ends(self):
        return {key: answer["end"] for key, answer in self.answers().items()}

    def ripstop(self, *argv, root=None, env=None, timeout="2m", **options):
        self.log.unlink(missing_ok=True)
        run(self.bin / "ripstop", *argv, "--root", root or self.root, "--timeout", timeout,
            env={**self.env, **(env or {})}, status=None, **options)
        return self.answers()

    def agent(self, env=None):
        self.started.append(self.agents(self.node, config={"read_timeout": "2m"}, build=self.bin,
                                        env={**self.env, **(env or {})}))
        return self.started[-1]

    def helpers(self, key=None):
        """The process ids of this test's helpers that have not ended."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                argv = (process / "cmdline").read_text(errors="replace").split("\0")
                if (argv[0] == "ripstop-helper" and argv[3:4] == [str(self.root)] and
                        key in (None, argv[2])):
                    found.append(int(process.name))
        return found

    def release(self):
        for pid in self.helpers():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@pytest.fixture
def rig(work, node, agents):
    made = Rig(work, node, agents)
    yield made
    try:
        for agent in made.started:  # first, or a sweep replaces the helpers as they are killed
            agent.stop()
    finally:
        made.release()


def test_each_way_to_end_is_told_apart_and_keeps_the_earlier_parts(rig):
    actions = ("answer", "fail", "crash", "truncate", "garbage", "flood")
    rig.plan(LONG, {action: action for action in actions})
    answers = rig.ripstop("check")
    assert [answers[action]["parts"][0] for action in actions] == list(actions)
    assert answers["truncate"]["parts"] == ["truncate"]
    assert [(answers[action]["end"], answers[action]["why"]) for action in actions] == [
        ("done", ""), ("failed", "no driver"), ("crashed", "the process was killed by signal 6"),
        ("exited", "the process exited with status 7 before its answer was complete"),
        ("invalid", "the answer is malformed after 1 parts"),
        ("invalid", "the answer is longer than the limit of 262144 bytes")]
    assert not rig.helpers()


def test_helpers_run_at_the_same_time(rig):
    rig.plan(LONG, {"a": "meet b", "b": "meet a"})
    rig.ripstop("topo")
    assert rig.ends() == {"a": "done", "b": "done"}


def test_a_hang_costs_only_its_own_answer(rig):
    rig.plan(SHORT, {"sick": "hang", "well": "answer"})
    expected = {"sick": {"end": "timed-out", "why": "no answer within 300ms", "parts": ["sick"]},
                "well": {"end": "done", "why": "", "parts": ["well"]}}
    eventually(lambda: rig.ripstop("check") == expected)
    eventually(lambda: not rig.helpers())


def test_the_timeout_of_check_shortens_a_helpers(rig):
    rig.plan(LONG, {"sick": "hang"})
    eventually(lambda: rig.ripstop("check", timeout="1s").get("sick", {}).get("end") == "timed-out")
    assert int(re.findall(r"no answer within (\d+)ms", rig.answers()["sick"]["why"])[0]) <= 600


def test_a_helper_inherits_no_descriptor(rig, work):
    rig.plan(LONG, {"a": "descriptors"})
    with open(work / "inherited", "w") as file:
        parts = rig.ripstop("check", pass_fds=[file.fileno()])["a"]["parts"]
    assert [part.split(":")[0] for part in parts[1:]] == [
        *["/dev/null"] * 3, "pipe", str(work / "helpers.lock")]


def test_stuck_helpers_of_check_hold_no_output_and_do_not_pile_up(rig):
    rig.plan(SHORT, {"sick": "hang"})
    eventually(lambda: rig.ripstop("check", env=UNKILLABLE)["sick"]["parts"])
    stuck = rig.helpers()
    assert rig.ripstop("check", env=UNKILLABLE)["sick"]["end"] == "stuck"
    assert set() < set(rig.helpers()) <= set(stuck)


def test_a_stuck_helper_is_counted_not_repeated_and_reaped(rig):
    rig.plan(SHORT, {"sick": "hang"})
    agent = rig.agent(UNKILLABLE)
    rig.await_hangs(1)
    rig.plan(LONG, {"sick": "answer", "well": "answer"})
    eventually(lambda: rig.ends() == {"sick": "stuck", "well": "done"})
    [pid] = rig.helpers("sick")
    assert agent.metric("ripstop_abandoned_helpers") == agent.status()["abandoned_helpers"] == 1
    assert any("1 helper process is stuck" in note for note in agent.status()["notes"])
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: rig.ends()["sick"] == "done" and not Path(f"/proc/{pid}").exists())
    assert agent.metric("ripstop_abandoned_helpers") == 0


def test_the_agent_restarts_beside_a_stuck_helper_and_knows_of_it(rig):
    rig.plan(SHORT, {"sick": "hang"})
    agent = rig.agent(UNKILLABLE)
    rig.await_hangs(1)
    stuck = rig.helpers()
    rig.plan(LONG, {})
    agent.restart()
    eventually(lambda: agent.metric("ripstop_abandoned_helpers") == 1)
    rig.log.unlink()
    rig.plan(LONG, {"sick": "answer"})
    assert eventually(rig.ends) == {"sick": "stuck"} and rig.helpers() == stuck
    rig.release()
    eventually(lambda: rig.ends() == {"sick": "done"})


def test_no_more_than_64_helpers_exist(rig):
    rig.plan(10 * SHORT, {key: "hang" for key in range(66)})
    agent = rig.agent(UNKILLABLE)
    rig.await_hangs(64)
    eventually(lambda: sorted(rig.ends().values()) == ["not-run"] * 2 + ["stuck"] * 64)
    assert sum("the limit of 64" in answer["why"] for answer in rig.answers().values()) == 2
    assert len(rig.helpers()) == agent.metric("ripstop_abandoned_helpers") == 64


def test_a_running_helper_delays_neither_a_verdict_nor_a_stop(rig):
    rig.node.install_spec()
    rig.plan(LONG, {})
    agent = rig.agent()
    eventually(lambda: agent.status()["sweeps"]["config"])  # the first waits for every source
    rig.plan(10 * LONG, {"sick": "hang"})
    eventually(rig.helpers)
    rig.node.inject("link-down", "mlx5_6")
    eventually(lambda: "link_down" in dict(agent.faults()))
    assert "sick" not in rig.ends()
    agent.stop()
    eventually(lambda: not rig.helpers())


@pytest.mark.parametrize("beside", [True, False])
def test_helpers_start_after_an_upgrade_replaced_the_programs(rig, beside):
    if not beside:
        (rig.bin / "ripstop").unlink()
    rig.plan(LONG, {})
    rig.agent()
    for name in ("ripstop", "ripstopd"):
        script(rig.bin / "new", "exit 1")
        (rig.bin / "new").rename(rig.bin / name)
    rig.plan(LONG, {"a": "answer"})
    assert eventually(rig.ends) == {"a": "done"}


def test_a_capture_replays_the_answers(rig, work):
    keys = ("/scratch/a b", "..", "x" * 300 + "1", "x" * 300 + "2")
    rig.plan(LONG, dict(zip(keys, ("answer", "crash", "flood", "fail"))))
    captured = rig.ripstop("capture", work / "capture")
    assert len({answer["end"] for answer in captured.values()}) == 4
    replay = {"root": work / "capture", "env": {"ONLY_LIVE": "1"}}
    assert rig.ripstop("check", **replay) == captured
    stored = work / "capture/ripstop/helpers/report/%2Fscratch%2Fa%20b.answer"
    stored.write_bytes(stored.read_bytes()[:-1])
    assert rig.ripstop("check", **replay)[keys[0]]["end"] == "invalid"
    stored.unlink()
    assert rig.ripstop("check", **replay)[keys[0]]["end"] == "not-run"
