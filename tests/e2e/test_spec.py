"""A spec's files: their layers, their spellings and their mistakes."""
import json
import os

import pytest
from harness import check, faults, ripstop
from harness.nodes import HEALTHY_SPEC

EXAMPLE = """\
version: 1
match: {product: "PowerEdge XE9680*"}
groups:
  compute:
    ports: ["mlx5_[0,3-6,9-11]"]
    count: 8
    link_layer: ethernet
    rate: 400
    mtu: 9000
    firmware: ">=28.41.1000"
    pcie: {speed: 32, width: 16, max_read_request: 4096, ats: false}
  storage: {ports: [mlx5_1, mlx5_7], rate: 100, severity: warning}
ignore: [mlx5_2, mlx5_8]
gpus: {count: 8, pcie: {width: 16}}
acs: false
modules: {nvidia_peermem: loaded, mlx5_core: ">=24.10"}
boot_grace: 15m
flap: {count: 3, within: 10m, clear_after: 30m}
counters: {symbol_error: {warning: 10/h, critical: 120/h}}
severity: {firmware_mismatch: info}
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def shown(*argv):
    return json.loads(ripstop("spec", "show", "--json", *argv).stdout)


def test_the_real_node_fits_the_full_example(roce, work):
    report = check(roce, write(work / "spec.yaml", EXAMPLE))
    assert (report["verdict"], report["findings"]) == ("fit", [])


def test_layers_merge_in_order_and_show_names_each_file(node):
    base = node.install_spec("groups:\n  g:\n    rate: 100\n    mtu: 1500\n    count: 1\n")
    write(node / "etc/ripstop/spec.d/10-a.yaml", "groups: {g: {rate: 200, mtu: 4000}}")
    last = write(node / "etc/ripstop/spec.d/20-b.yaml", "groups: {g: {rate: 300, mtu: 9000}}")
    for leftover in ("30-c.yaml.rpmsave", "30-c.yaml~", ".30-c.yaml"):
        write(node / "etc/ripstop/spec.d" / leftover, "not: a spec")
    pushed = write(node / "var/lib/ripstop/pushed.yaml", '{"groups": {"g": {"rate": 400}}}')
    lines = [" ".join(line.split())
             for line in ripstop("spec", "show", "--root", node).stdout.splitlines()]
    assert lines == ["version: 1", "groups:", "g:", f"rate: 400 # {pushed}:1",
                     f"mtu: 9000 # {last}:1", f"count: 1 # {base}:5"]
    assert ripstop("spec", "validate", "--root", node).stdout.count(": valid") == 4


def test_a_given_file_and_state_folder_replace_the_defaults(node, work):
    node.install_spec("acs: true")
    write(node / "var/lib/ripstop/pushed.yaml", "acs: true")
    write(work / "other/spec.d/a.yaml", "boot_grace: 1m")
    write(work / "state/pushed.yaml", "gpus: {count: 4}")
    assert shown("--root", node, "--spec", write(work / "other/mine.yaml", ""), "--state-dir",
                 work / "state") == {"version": 1, "boot_grace": "1m", "gpus": {"count": 4}}


def test_a_link_does_not_lead_out_of_the_root(node, work):
    outside = write(work / "outside.yaml", "acs: true")
    write(node / str(outside).lstrip("/"), "acs: false")
    (node / "etc/ripstop").mkdir(parents=True)
    (node / "etc/ripstop/spec.yaml").symlink_to(outside)
    assert shown("--root", node)["acs"] is False


def test_one_file_serves_a_mixed_fleet(node):
    other = "match: {product: DGX*}\ngpus: {count: 16}\n"
    node.install_spec(other + "---\nmatch: {host: 'gpu[001-009]'}\n" + HEALTHY_SPEC)
    assert check(node)["verdict"] == "fit"
    node.install_spec(other)
    assert check(node)["verdict"] == "unknown"
    assert "no document matches" in ripstop("spec", "show", "--root", node, status=3).stderr
    ripstop("spec", "validate", "--root", node)


def test_no_spec_is_not_a_missing_file(node, work):
    assert shown("--root", node) == {}
    assert "no spec" in ripstop("spec", "validate", "--root", node, status=3).stderr
    assert check(node, work / "absent.yaml")["verdict"] == "unknown"


@pytest.mark.parametrize("edit", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: text.replace("ethernet", "Ethernet").replace("false", "FALSE"),
    lambda text: text.replace("400", "400G").replace("32", "Gen5").replace(": 16", ": x16"),
    lambda text: text.replace("400", "400 Gb/s"),
    lambda text: text.replace("false", "no").replace("true", "yes"),
    lambda text: text.replace("400", '"400"').replace("9000", "'9000'"),
    lambda text: text.replace('["mlx5_[0-7]"]', "mlx5_[0-7]").replace("[3]", "3"),
], ids=["crlf", "bom", "case", "400G", "Gb/s", "yes", "quoted", "single"])
def test_spelling_changes_nothing(node, work, edit):
    node.inject("slow-cable", "mlx5_1")
    node.inject("ats", "mlx5_2")
    path = write(work / "spec.yaml", HEALTHY_SPEC)
    clean = check(node, path)
    assert faults(clean) == [("rate_low", "mlx5_1:1"), ("pcie_ats", node.adapter("mlx5_2").pci)]
    assert edit(HEALTHY_SPEC) != HEALTHY_SPEC
    assert check(node, write(path, edit(HEALTHY_SPEC)))["findings"] == clean["findings"]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}, *a{i - 1}]\n" for i in range(1, 30))
MISTAKES = {
    "typo": (HEALTHY_SPEC.replace("rate:", "rat:"), ":6: unknown key 'rat'; did you mean 'rate'?"),
    "type": (HEALTHY_SPEC.replace("9000", "jumbo"), ":7: mtu: expected a whole number"),
    "repeat": (HEALTHY_SPEC + "acs: true\n", ":14: repeated key 'acs' (first on line 12)"),
    "syntax": ("ignore: [mlx5_[0-3]]\n", ":1: not valid YAML"),
    "latin-1": (b"acs: no\n# caf\xe9\n", ":2: "),
    "utf-16": ("acs: no\n".encode("utf-16"), ":1: this is UTF-16"),
    "size": ("#" * (1 << 20) + "\n", ": larger than the limit"),
    "depth": ("acs: " + "[" * 100000, ":1: nested deeper than the limit of 32"),
    "aliases": (ALIAS_BOMB, "expands past the limit"),
    "ranges": ("ignore: a[0-99999][0-99999]\n", ":1: ignore: "),
    "documents": ("---\nacs: no\n" * 257, ":514: more documents than the limit of 256"),
    "hosts": ("---\nmatch: {host: 'n[1-99999]'}\n" * 200, ":4: host: more hosts"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_exits_3_with_its_place(node, work, name):
    text, message = MISTAKES[name]
    path = write(work / "bad.yaml", text)
    for argv in (["spec", "validate", path], ["check", "--root", node, "--spec", path]):
        done = ripstop(*argv, status=3)
        assert str(path) in done.stderr + done.stdout and message in done.stderr + done.stdout


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path.name)],
                         ids=["fifo", "folder", "loop"])
def test_a_layer_that_is_no_file_is_an_error(node, make):
    node.install_spec()
    (node / "etc/ripstop/spec.d").mkdir()
    make(node / "etc/ripstop/spec.d/a.yaml")
    assert check(node)["verdict"] == "unknown"


def test_a_link_to_nothing_is_not_the_lack_of_a_spec(node):
    (node / "etc/ripstop").mkdir(parents=True)
    (node / "etc/ripstop/spec.yaml").symlink_to("/unmounted/spec.yaml")
    assert check(node)["verdict"] == "unknown"
    assert "link to nothing" in ripstop("spec", "validate", "--root", node, status=3).stderr


def test_validate_checks_every_file(spec_file, work):
    done = ripstop("spec", "validate", write(work / "bad.yaml", "acs: 7"), spec_file, "-",
                   input="acs: no", status=3)
    assert done.stdout == f"{spec_file}: valid\nstandard input: valid\n"
    assert "bad.yaml:1: acs: expected true or false" in done.stderr
    assert "valid, but empty" in ripstop("spec", "validate", "-", input="").stdout


@pytest.mark.parametrize("argv, text, message", [
    (["push", "-"], "acss: no", "standard input:1: unknown key 'acss'"),
    (["push"], "\n", "use --drop"),
    (["push", "--drop", "file"], "", "expected one FILE"),
    (["push", "-"], "acs: no", "/nonexistent/socket"),
    (["lern"], "", "expected learn, show, validate or push"),
])
def test_a_wrong_call_exits_3(argv, text, message):
    assert message in ripstop("spec", *argv, input=text, status=3).stderr


def test_push_try_show_and_drop(agents, small, work):
    agent = agents(small, small.spec)
    faster = write(work / "faster.yaml", "groups: {compute: {rate: XDR}}")
    trial = agent.cli("spec", "push", "--dry-run", faster, status=2).stdout
    assert "nothing changed; the node would be unfit" in trial and "mlx5_1:1" in trial
    assert agent.verdict()["verdict"] == "fit"
    assert "pushed; the node is unfit" in agent.cli("spec", "push", faster).stdout
    [rate] = [line for line in agent.cli("spec", "show").stdout.splitlines() if "rate" in line]
    assert rate.split() == ["rate:", "XDR", "#", f"{agent.state}/pushed.yaml:1"]
    assert "would be fit" in agent.cli("spec", "push", "--drop", "--dry-run").stdout
    assert agent.verdict()["verdict"] == "unfit"
    assert "the node is fit" in agent.cli("spec", "push", "--drop").stdout
    merged = json.loads(agent.cli("spec", "show", "--json").stdout)
    assert merged["groups"]["compute"]["rate"] == 400


@pytest.mark.parametrize("text, warning", [
    ("counters: {symbol_errors: off}", "symbol_errors: is watched only"),
    ("counters: {port_rvc_errors: off}", "did you mean 'port_rcv_errors'?"),
    ("counters: {Symbol_Error: off}", "did you mean 'symbol_error'?"),
    ("counters: {symbol_error: {warning: 120/h, critical: 10/h}}", "swap the two rates"),
    ("groups: {g: {ports: 'mlx5_*', rate: 400}}", "g: only selects ports"),
    ("groups: {g: {link_layer: infiniband}}", "add 'count'"),
])
def test_validate_warns_once_of_what_is_valid_but_suspicious(text, warning):
    fleet = f"{text}\n---\nmatch: {{host: a}}\n---\nmatch: {{host: b}}\n"
    [line] = ripstop("spec", "validate", "-", input=fleet).stderr.splitlines()
    assert "warning: standard input:1: " in line and warning in line


@pytest.mark.parametrize("text", [
    EXAMPLE,
    "counters: {rx_prio3_pause_duration: off, rx_discards_phy: off, resp_cqe_error: off}",
    "counters: {symbol_error: {warning: 5/s, critical: 120/h}}",
    "groups: {g: {ports: 'mlx5_*', count: 8}}",
])
def test_validate_does_not_warn_of_a_good_spec(text):
    assert ripstop("spec", "validate", "-", input=text).stderr == ""


@pytest.mark.parametrize("text", ["", "# to do\n"])
def test_an_empty_spec_is_pointed_out(node, work, text):
    report = check(node, write(work / "empty.yaml", text))
    assert report["verdict"] == "fit" and "the spec is empty" in report["reason"]


def test_a_netdev_named_as_a_port_is_blamed_on_the_spec(node, work):
    [finding] = check(node, write(work / "spec.yaml", "groups: {g: {ports: eth4}}"))["findings"]
    assert finding["code"] == "port_missing"
    assert finding["action"] == "eth4 is a netdev: write its RDMA port, mlx5_4:1, in the spec."
