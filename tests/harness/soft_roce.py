"""Soft-RoCE ports on a bridge, with real faults. Only for the guest of tools/lab/vm-run.

    switch = Switch(4)                  # roce0:1 to roce3:1, in place of the guest's own two
    with switch.loss(2, 15):
        ...

Port N has the netdev portN, whose other end, switchN, is on the bridge. Faults are made there.
All are in one namespace: in namespaces of their own, the ports are active and pass nothing.
"""
import json
import os
from contextlib import contextmanager
from pathlib import Path

from harness import eventually, run


def sh(line):
    return run("sh", "-ec", line, env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}).stdout


@contextmanager
def changed(do, undo):
    sh(do)
    try:
        yield
    finally:
        sh(undo)


def sysctl(name, value):
    Path("/proc/sys/net", name).write_text(f"{value}\n")


def address(number):
    return f"198.51.100.{number + 1}"


class Switch:
    def __init__(self, count):
        assert os.environ.get("RIPSTOP_GUEST"), "this changes the kernel's devices"
        self.devices = [f"roce{number}" for number in range(count)]
        self.ports = [f"{device}:1" for device in self.devices]
        sysctl("ipv4/conf/all/arp_ignore", 1)
        sh("rdma link delete rxe0; rdma link delete rxe1; ip link add switch up type bridge")
        for number in range(count):
            sh(f"""ip link add port{number} up type veth peer name switch{number}
                   ip link set switch{number} master switch up
                   ip address add {address(number)}/24 dev port{number}
                   rdma link add roce{number} type rxe netdev port{number}""")
        eventually(lambda: sh("rdma link").count("state ACTIVE") == count)

    def loss(self, number, percent):
        """Of the packets to the port."""
        return changed(f"tc qdisc add dev switch{number} root netem loss {percent}%",
                       f"tc qdisc del dev switch{number} root")

    def cap(self, number, megabits):
        """On the traffic to the port. The queue holds all that soft-RoCE has in flight."""
        return changed(f"tc qdisc add dev switch{number} root tbf rate {megabits}mbit "
                       "burst 16kb limit 1mb", f"tc qdisc del dev switch{number} root")

    def mtu(self, number, size):
        return changed(f"ip link set switch{number} mtu {size}",
                       f"ip link set switch{number} mtu 1500")

    def drop(self, match):
        """Drops the RoCE packets that nftables matches, and lets ARP pass."""
        return changed(f"""nft 'add table bridge cut
            add chain bridge cut roce {{ type filter hook forward priority 0; }}
            add rule bridge cut roce udp dport 4791 {match} drop'""", "nft delete table bridge cut")

    def block(self, a, b):
        ends = f"{{ {address(a)}, {address(b)} }}"
        return self.drop(f"ip saddr {ends} ip daddr {ends}")

    def queue_pairs(self):
        """Those of processes, and not the kernel's own."""
        return [qp for qp in json.loads(sh("rdma -j resource show qp")) if qp["type"] != "GSI"]

    def spec(self, *numbers, more=""):
        """For an agent that owns those ports, or all."""
        own = [self.devices[number] for number in numbers] or self.devices
        others = [device for device in self.devices if device not in own]
        return (f"version: 1\nboot_grace: 0s\ngroups: {{compute: {{ports: {json.dumps(own)}}}}}\n"
                + (f"ignore: {json.dumps(others)}\n" if others else "") + more)
