"""What the Helm chart renders, and the image's files. No cluster is needed."""
import json
import os
import shutil

import pytest
import yaml
from harness import BUILD, PROJECT, RELEASE, eventually, free_port, ripstop, run, tool
from harness.admit import AWKWARD
from harness.chart import command, find, mount_config
from harness.kube import CHART, helm_template, of_kind
from harness.nodes import HEALTHY_SPEC

SPEC = yaml.safe_load(HEALTHY_SPEC)
ALL_ON = {"spec": SPEC, "podMonitor": {"enabled": True},
          "agent": {"condition": True, "taint": True, "tokenSecret": "t", "tlsSecret": "s"}}


def helm(*argv, values=None, **options):
    return run(tool("helm"), *argv, CHART, "--values", "-", input=json.dumps(values or {}),
               **options)


@pytest.mark.parametrize("values", [{}, ALL_ON], ids=["defaults", "all"])
def test_it_lints_and_renders_the_same_bytes_each_time(values):
    helm("lint", "--strict", values=values)
    assert helm("template", values=values).stdout == helm("template", values=values).stdout


def test_the_chart_has_the_programs_version():
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert run(BUILD / "ripstop-admit", "--version").stdout.split() == ["ripstop-admit", version]


def test_by_default_the_agent_has_no_rights():
    objects = helm_template({"webhook": {"enabled": False}})
    assert sorted(item["kind"] for item in objects) == [
        "ConfigMap", "DaemonSet", "ResourceQuota", "ServiceAccount"]
    assert find(objects, "ConfigMap", "ripstop-agent")["data"] == {"agent.yaml": "version: 1\n"}


def test_the_documented_values_let_the_gpu_operator_stop_the_agent():
    section = (PROJECT / "docs/kubernetes.md").read_text().split("### Driver upgrades and MIG")[1]
    values = yaml.safe_load(section.split("```")[1].removeprefix("yaml"))
    objects = helm_template({"spec": SPEC, "agent": {**values["agent"], "taint": True}})
    pod = find(objects, "DaemonSet", "ripstop-agent")["spec"]["template"]["spec"]
    assert pod["nodeSelector"]["nvidia.com/gpu.deploy.client"] == "true"
    config = yaml.safe_load(find(objects, "ConfigMap", "ripstop-agent")["data"]["agent.yaml"])
    assert config["kubernetes"] == {
        "condition": False, "taint": True, "node_selector": "nvidia.com/gpu.present=true"}


@pytest.mark.parametrize("flag, level", [
    ("--set=libCudaLogLevel=0", 0), ("--set-string=libCudaLogLevel=0", 0),
    ("--set=libCudaLogLevel=4", 4), ("--set=libCudaLogLevel=null", None),
    ("--set=libCudaLogLevel=1", 1), ("--set=libCudaLogLevel=2", 2), ("--set=agent.port=1", None)])
def test_a_log_level_of_0_stays_0(flag, level):
    objects = list(yaml.safe_load_all(helm("template", "ripstop", flag).stdout))
    policy = yaml.safe_load(find(objects, "ConfigMap", "ripstop-admit")["data"]["jobs.yaml"])
    assert policy.get("libcuda_log_level") == level


@pytest.mark.parametrize("values, classes", [
    ({}, [["system-node-critical"]]), ({"resourceQuota": False}, []),
    ({"agent": {"priorityClassName": "mine"}}, []), ({"agent": {"enabled": False}}, []),
    ({"webhook": {"priorityClassName": "system-cluster-critical"}},
     [["system-node-critical", "system-cluster-critical"]])])
def test_the_quota_covers_the_system_classes_in_use(values, classes):
    assert [quota["spec"]["scopeSelector"]["matchExpressions"][0]["values"]
            for quota in of_kind(helm_template(values), "ResourceQuota")] == classes


def test_values_reach_the_policy_as_the_same_text(work):
    variables = {"TEXT": AWKWARD, "BIG": 4194304000, "WORD": "no", "NULL": "null", "END": "a\n\n"}
    mount_config(helm_template({"policy": {"env": [{"set": variables}]}}), "ripstop-admit", work)
    assert json.loads(ripstop("env", "--policy", work / "jobs.yaml", "--json").stdout)["env"] == {
        name: str(value) for name, value in variables.items()}


@pytest.mark.parametrize("values, message", [
    ({"libCudaLogLevel": 5}, "libCudaLogLevel"), ({"agent": {"tiant": True}}, "tiant"),
    ({"policy": {"env": [{"set": {"A": True}}]}}, "env"),
    ({"agent": {"taint": True}}, "need a spec"),
    ({"agent": {"config": {"kubernetes": {"taint": True}}}}, "set agent.taint"),
    ({"webhook": {"certificate": {"source": "secret"}}}, "secretName")])
def test_wrong_values_are_refused(values, message):
    assert message in helm("template", values=values, status=1).stderr


def test_cert_manager_is_asked_for_the_services_name():
    objects = helm_template({"webhook": {"certificate": {"source": "certManager"}}})
    wanted = find(objects, "Certificate", "ripstop-admit")["spec"]
    pod = find(objects, "Deployment", "ripstop-admit")["spec"]["template"]["spec"]
    assert wanted["dnsNames"] == ["ripstop-admit.ripstop.svc"]
    assert find(objects, "Issuer", wanted["issuerRef"]["name"])
    assert {"name": "tls", "secret": {"secretName": wanted["secretName"]}} in pod["volumes"]
    assert find(objects, "MutatingWebhookConfiguration", "ripstop-admit")["metadata"][
        "annotations"] == {"cert-manager.io/inject-ca-from": "ripstop/ripstop-admit"}
    assert not of_kind(objects, "ClusterRole") and not of_kind(objects, "Secret")


def test_each_pod_monitor_finds_its_port():
    objects = helm_template(ALL_ON)
    for kind, name in ("DaemonSet", "ripstop-agent"), ("Deployment", "ripstop-admit"):
        monitor = find(objects, "PodMonitor", name)["spec"]
        pod = find(objects, kind, name)["spec"]["template"]
        container, = pod["spec"]["containers"]
        assert monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        assert monitor["podMetricsEndpoints"][0]["port"] == container["ports"][0]["name"]
        assert not any("127.0.0.1" in arg for arg in container["args"])


def test_the_agent_runs_as_rendered(work, node, background):
    objects = helm_template({"agent": {"port": free_port(), "dryRun": True}, "specs": [
        {"match": {"host": "other"}}, {**SPEC, "match": {"host": "gpu001"}}]})
    node.inject("slow-cable", "mlx5_4")
    (work / "host").symlink_to(node)
    agent = background(*command(objects, "DaemonSet", "ripstop-agent", work))
    socket = {"RIPSTOP_SOCKET": str(work / "run/ripstop/socket")}
    eventually(lambda: "rate_low" in ripstop("status", "--json", env=socket, status=None).stdout)
    assert (work / "run/ripstop/watch/socket").is_socket()
    ripstop("watches", env=socket)
    assert agent.stop() == 0


def test_the_images_programs_run_with_nothing_but_its_files(work):
    run(PROJECT / "tools/image-root", RELEASE, work)
    enter = ["chroot", work] if os.geteuid() == 0 else ["unshare", "-r", f"--root={work}"]
    for program in "ripstop", "ripstopd", "ripstop-admit":
        assert run(*enter, f"/usr/bin/{program}", "--version").stdout.startswith(program)
    assert (work / "usr/share/doc/libc6/copyright").exists()


@pytest.mark.parametrize("folder", ["lib/ARCH", "lib64", "driver/usr/lib/ARCH"])
def test_the_image_loads_nvml_from_the_host_and_nothing_else(work, folder):
    image = work / "image"
    run(PROJECT / "tools/image-root", RELEASE, image)
    daemons = find(helm_template({}), "DaemonSet", "ripstop-agent")
    container = daemons["spec"]["template"]["spec"]["containers"][0]
    env = {item["name"]: item["value"] for item in container["env"] if "value" in item}
    mount, = [item["mountPath"] for item in container["volumeMounts"] if item["name"] == "nvidia"]
    host = image / mount[1:] / folder.replace("ARCH", run("cc", "-print-multiarch").stdout.strip())
    host.mkdir(parents=True)
    shutil.copy(RELEASE / "tests/nvml.so", host / "libnvidia-ml.so.1")
    # These are what NVIDIA's library needs. The host's own copies must not be loaded.
    for name in ("libpthread.so.0", "libm.so.6", "libdl.so.2", "librt.so.1", "libc.so.6"):
        run("patchelf", "--add-needed", name, host / "libnvidia-ml.so.1")
        (host / name).write_text("the host's glibc")
    done = run("chroot", image, "/usr/bin/ripstop", "--version",
               env={**env, "LD_PRELOAD": "libnvidia-ml.so.1", "LD_DEBUG": "files"})
    assert f"calling init: /{host.relative_to(image)}/libnvidia-ml.so.1" in done.stderr
