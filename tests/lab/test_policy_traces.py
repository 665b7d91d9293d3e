"""A real PyTorch job that only the job policy traces: under Slurm, and as a pod would run it."""
import json
import shlex

import pytest
import yaml
from harness import PROJECT, RELEASE, Process, eventually, free_port, run, tool
from harness.admit import Admit, env_of, pod, review
from harness.kube import CHART
from harness.training import ENV, NEWEST, explain, is_named, program, train

RULE = {"trace": True, "trace_period": "3s"}
SLURM_FILES = {"plugstack.conf": f"required @SPANK@ policy=@DIR@/jobs.yaml trace_dir={RELEASE}",
               "jobs.yaml": json.dumps({"env": [RULE]})}


@pytest.fixture
def agent(agents, small):
    return agents(small)


def torchrun():
    return [str(program(NEWEST, "torchrun")), "--nproc-per-node", "2", "--master-addr", "127.0.0.1",
            "--master-port", str(free_port()), *train("deadlock", 1)]


def await_answer(agent, job):
    eventually(lambda: agent.events(kind="watch_stalled"), 180, every=0.2)
    eventually(lambda: is_named(explain(agent, job), "deadlock", 1), every=0.2)


def test_under_slurm(slurm, agent):
    job = slurm.submit(f"srun sh -c 'echo path $PYTHONPATH'; srun {shlex.join(torchrun())}",
                       env={**ENV, "RIPSTOP_SOCKET": str(agent.socket), "PYTHONPATH": "/mine"})
    try:
        await_answer(agent, str(job))
        assert f"path {RELEASE}:/mine\n" in slurm.output(job)
    finally:
        slurm.reset()


def test_in_the_mounts_and_variables_of_a_pod(agent, work, pki):
    """No kubelet: the chart's command runs in the image's tree, and the job in namespaces."""
    chart = run(tool("helm"), "template", CHART, "--values=-",
                input=json.dumps({"policy": {"env": [RULE]}})).stdout
    daemons, = [item for item in yaml.safe_load_all(chart) if item and item["kind"] == "DaemonSet"]
    copier, = daemons["spec"]["template"]["spec"]["initContainers"]
    run(PROJECT / "tools/image-root", RELEASE, work / "image")
    tracer = work / "image" / copier["volumeMounts"][0]["mountPath"][1:]
    tracer.mkdir()
    run("chroot", work / "image", *copier["command"])

    (work / "jobs.yaml").write_text(SLURM_FILES["jobs.yaml"])
    with Admit(["--policy", work / "jobs.yaml", "--listen", "127.0.0.1:0", "--trace-dir", tracer,
                "--watch-dir", agent.socket.parent / "watch", "--tls-cert", pki.server.cert,
                "--tls-key", pki.server.key], work / "admit.log") as admit:
        spec = admit.wait().answer(review(pod()))[0]["spec"]
    paths = {volume["name"]: volume["hostPath"]["path"] for volume in spec["volumes"]}
    mounts = "".join(f"mkdir -p {m['mountPath']}; mount -o bind,ro {paths[m['name']]} "
                     f"{m['mountPath']}; " for m in spec["containers"][0]["volumeMounts"])
    with Process(["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-ec",
                  f'mount -t tmpfs none /run; mount -t tmpfs none /opt; {mounts}exec "$@"', "sh",
                  *torchrun()], work / "job.log",
                 {**ENV, **env_of(spec["containers"][0]), "RIPSTOP_JOB": "pod",
                  "RIPSTOP_SOCKET": "/run/ripstop/socket"}) as job:
        try:
            await_answer(agent, "pod")
        finally:
            print(job.log)
            job.popen.kill()
