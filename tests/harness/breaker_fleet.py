"""Many agents on small nodes, for the breaker. They are the optimised build, to spare the CPU."""
import time

from simnode import Node

from harness import RELEASE, eventually
from harness.agent import Agent
from harness.first_release import first_release

UNMEETABLE = "version: 1\ngroups: {compute: {rate: 3200}}\n"


class BreakerFleet:
    """`settings(name)` gives each agent's own config and environment. The last node has a GPU."""

    def __init__(self, folder, names, settings):
        self.nodes, self.agents = {}, {}
        for name in names:
            config, env = settings(name)
            gpus = int(name == names[-1])
            node = self.nodes[name] = Node.create(folder / name / "root", adapters=1, gpus=gpus,
                                                  hostname=name, small=not gpus)
            config = {"intervals": {"state": "500ms"}, "enforce": {"hold_down": "1s"}, **config}
            self.agents[name] = Agent(folder / name, node, node.spec, config, env, build=RELEASE,
                                      args=["--listen", "none"])

    def __enter__(self):
        try:
            for agent in self.agents.values():
                agent.start(wait=False)
            for agent in self.agents.values():
                agent.await_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for agent in self.agents.values():
            if agent.process:
                agent.process.popen.terminate()
        for agent in self.agents.values():
            agent.stop()

    def those(self, flag):
        """The names of the agents that are "out" or "blocked", by their own account."""
        return {name for name, agent in self.agents.items() if agent.status()["enforce"][0][flag]}

    def survives_a_bad_spec(self, out, allowed):
        """`out()` gives the names that the scheduler has out."""
        def settled():
            names = out()
            assert len(names) == allowed and self.those("out") == names
            assert self.those("blocked") == set(self.agents) - names
            return names

        *others, last = self.agents
        for name in others:
            self.agents[name].push(UNMEETABLE)
        eventually(lambda: len(out()) >= allowed, 180, every=0.5)
        self.agents[last].push(UNMEETABLE)
        kept = eventually(settled, 180, every=0.5)
        time.sleep(3)  # those that are out count again meanwhile
        assert out() == kept
        for name in set(self.agents) - kept:
            assert self.agents[name].events("breaker_tripped")[-1]["alarm"]["firing"]

        assert last not in kept
        self.nodes[last].inject("xid", "gpu0", 79)
        eventually(lambda: last in settled(), 180, every=0.5)
        assert len(kept - out()) == 1
        assert "(Xid 79) (1 more)" in self.agents[last].status()["enforce"][0]["reason"]
        self.agents[last].cli("clear", "gpu_xid")

        for agent in self.agents.values():
            agent.call("DELETE", "/v1/spec")
        eventually(lambda: not out() and not self.those("blocked"), 180, every=0.5)

    def survives_a_switch_reboot(self, out):
        rail = set(list(self.nodes)[-8:])
        for name in rail:
            self.nodes[name].inject("link-down", "mlx5_0")
        eventually(lambda: out() == rail, 180, every=0.3)
        for name in rail:
            self.nodes[name].repair("link-down", "mlx5_0")
        eventually(lambda: not out(), 180, every=0.3)

    def upgrade(self, name, build):
        self.agents[name].stop()
        self.agents[name].build = build
        return self.agents[name].start()

    def survives_an_upgrade(self, out):
        """For four nodes, of which two may be out. The first two run the first release."""
        def settles(kept, blocked):
            eventually(lambda: out() == kept and self.those("blocked") == blocked, 180, every=0.3)

        old, upgraded, new, broken = self.agents
        for name in (old, upgraded):
            self.upgrade(name, first_release())
        self.agents[upgraded].cli("report", "drill", "--severity", "critical", "--message", "test")
        self.nodes[broken].inject("xid", "gpu0", 79)
        settles({upgraded, broken}, set())
        self.nodes[old].inject("link-down", "mlx5_0")
        settles({upgraded, broken}, {old})
        self.agents[broken].cli("clear", "gpu_xid")
        settles({upgraded, old}, set())
        self.nodes[new].inject("link-down", "mlx5_0")
        settles({upgraded, old}, {new})
        self.nodes[old].repair("link-down", "mlx5_0")
        settles({upgraded, new}, set())

        agent = self.upgrade(upgraded, RELEASE)
        self.nodes[broken].inject("xid", "gpu0", 79)
        settles({upgraded, broken}, {new})
        assert agent.status()["enforce"][0]["since"] and len(agent.events("node_taken_out")) == 1
        agent.cli("report", "drill", "--ok")
        settles({new, broken}, set())
        self.nodes[new].repair("link-down", "mlx5_0")
        self.agents[broken].cli("clear", "gpu_xid")
        settles(set(), set())
