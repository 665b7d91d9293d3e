"""`trace` in the job policy, as ripstop env and the webhook apply it."""
import json
import shutil
import sys

import pytest
from harness import RELEASE, ripstop, run
from harness.admit import Admit, container, env_of, pod, review

POLICY = """\
env:
  - {when: {gpu: true}, trace: true}
  - {when: {partition: long}, trace_period: 1h}
  - {when: {partition: quiet}, trace: false}
  - {when: {account: forced}, trace: true, force: true}
"""
ON = {"RIPSTOP_TRACE": "1", "RIPSTOP_TRACE_PERIOD_MS": "600000", "RIPSTOP_TRACE_REPORT_ONLY": "1"}
MOUNT = "/opt/ripstop-trace"


def switches(env):
    return {name: value for name, value in env.items() if name in ON}


@pytest.mark.parametrize("flags, own, expected", [
    ("--gpu", {}, ON), ("", {}, {}), ("--gpu --partition quiet", {}, {}),
    ("--gpu --partition long", {}, {**ON, "RIPSTOP_TRACE_PERIOD_MS": "3600000"}),
    ("--gpu", {"RIPSTOP_TRACE": "0"}, {}), ("--account forced", {"RIPSTOP_TRACE": "0"}, ON),
    ("--gpu", {**ON, "RIPSTOP_TRACE_REPORT_ONLY": "0"}, {**ON, "RIPSTOP_TRACE_REPORT_ONLY": "0"}),
])
def test_which_jobs_are_traced(work, flags, own, expected):
    (work / "jobs.yaml").write_text(POLICY)
    env = json.loads(ripstop("env", "--policy", work / "jobs.yaml", "--json", *flags.split(),
                             env={"PYTHONPATH": "/mine", **own}).stdout)["env"]
    assert switches(env) == expected
    assert env.get("PYTHONPATH", "").endswith("/ripstop:/mine") == bool(expected)


@pytest.mark.parametrize("rule, why", [
    ("trace: often", "trace"), ("trace: true, trace_period: 10ms", "trace_period"),
    ("trace: true, trace_period: 30d", "at most 24d"), ("traces: true", "did you mean 'trace'")])
def test_a_wrong_rule_is_refused(work, rule, why):
    (work / "jobs.yaml").write_text(f"env: [{{{rule}}}]")
    assert why in ripstop("env", "--policy", work / "jobs.yaml", status=3).stderr


@pytest.fixture(scope="module")
def admit(tmp_path_factory, pki):
    folder = tmp_path_factory.mktemp("admit")
    (folder / "jobs.yaml").write_text(POLICY)
    with Admit(["--policy", folder / "jobs.yaml", "--listen", "127.0.0.1:0", "--trace-dir", "/x",
                "--tls-cert", pki.server.cert, "--tls-key", pki.server.key],
               folder / "log") as server:
        yield server.wait(pki.context())


def test_a_pod_gets_the_tracer_once(admit):
    data = {"name": "data", "mountPath": "/data"}
    before = pod(container(), container("second", volumeMounts=[data]), container("cpu", {}),
                 initContainers=[container("init")], volumes=[{"name": "data", "emptyDir": {}}])
    after, _ = admit.answer(review(before))
    first, second, cpu = after["spec"]["containers"]
    assert switches(env_of(first)) == ON and "LD_PRELOAD" not in env_of(first)
    assert [(m["mountPath"], m["readOnly"]) for m in first["volumeMounts"]] == [
        ("/run/ripstop/watch", True), (MOUNT, True)]
    assert second["volumeMounts"] == [data, *first["volumeMounts"]]
    assert [v.get("hostPath", {}).get("path") for v in after["spec"]["volumes"]] == [
        None, "/run/ripstop/watch", "/x"]
    assert (cpu, after["spec"]["initContainers"]) == (container("cpu", {}), [container("init")])
    assert "patch" not in admit.answer(review(after))[1]


REFERENCE = {"configMapKeyRef": {"name": "c", "key": "k"}}


@pytest.mark.parametrize("fields, path, base", [
    ({}, None, MOUNT), ({"envFrom": [{"secretRef": {"name": "s"}}]}, None, MOUNT),
    ({"env": [{"name": "PYTHONPATH", "value": "$(HOME)/lib"}]}, f"{MOUNT}:expanded/lib", None),
    ({"env": [{"name": "PYTHONPATH"}]}, MOUNT, None),
    ({"env": [{"name": "PYTHONPATH", "valueFrom": REFERENCE}]}, REFERENCE, MOUNT),
    ({"env": [{"name": "PYTHONUSERBASE", "value": "/mine"}]}, None, "/mine"),
])
def test_a_pythonpath_that_the_webhook_cannot_see_is_not_replaced(admit, fields, path, base):
    env = admit.env(container(**fields))
    assert (env.get("PYTHONPATH"), env.get("PYTHONUSERBASE"), switches(env)) == (path, base, ON)


def test_a_pod_that_opts_out_or_has_the_mount_is_left_so(admit):
    out = pod(container(env=[{"name": "RIPSTOP_TRACE", "value": "0"}]))
    assert "patch" not in admit.answer(review(out))[1]
    own = {"name": "own", "mountPath": "/run/ripstop/watch/"}
    after, _ = admit.answer(review(pod(container(volumeMounts=[own]))))
    assert [m["name"] for m in after["spec"]["containers"][0]["volumeMounts"]] == [
        "own", "ripstop-trace"]


def test_entering_python_by_the_user_base_changes_nothing_for_the_job(work):
    site = "lib/python{}.{}/site-packages".format(*sys.version_info)
    for folder in work / "tracer" / site, work / ".local" / site, work / "image":
        folder.mkdir(parents=True)
    shutil.copy(RELEASE / "usercustomize.py", work / "tracer" / site)
    shutil.copy(RELEASE / "sitecustomize.py", work / "tracer")
    (work / ".local" / site / "usercustomize.py").write_text("print('user')")
    (work / "image/sitecustomize.py").write_text("print('site')")
    show = ("import site, sys; print(sys.path, site.getuserbase(), flush=True); "
            "print(sum('Torch' in repr(f) for f in sys.meta_path), file=sys.stderr)")
    twice = f"{show}; import subprocess; subprocess.run([sys.executable, '-c', {show!r}])"
    env = {"HOME": str(work), "PYTHONPATH": str(work / "image"), "RIPSTOP_TRACE": "1"}
    alone = run(sys.executable, "-c", twice, env=env)
    traced = run(sys.executable, "-c", twice, env={**env, "PYTHONUSERBASE": str(work / "tracer")})
    assert traced.stdout == alone.stdout and alone.stdout.count("site\nuser\n") == 2
    assert (alone.stderr, traced.stderr) == ("0\n0\n", "1\n1\n")
