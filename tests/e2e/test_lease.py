"""The lease command's input, its SQLite file, its fabrics, and `serve` with a mock scheduler."""
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import threading

import pytest
from harness import BUILD, PROJECT, eventually, ripstop, run, script
from harness.leases import DEFAULT_RULE, Pool, Server, check_history, members, opensm_files
from harness.web import Recorder


@pytest.fixture
def pool(work):
    return Pool(work)


@pytest.fixture
def fabric(work):
    """A pool whose OpenSM is a script that counts its reloads."""
    reload = script(work / "reload", f"test ! -e {work}/broken && echo >>{work}/reloads")
    return Pool(work, opensm={**opensm_files(work), "reload": reload})


def sql(pool, statement):
    database = sqlite3.connect(pool.path, isolation_level=None)
    database.execute(statement)
    database.close()


def test_the_documented_file_works_through_ripstop(work):
    (work / "lease.yaml").write_text(
        f"version: 1\nstore: {work}/new/leases.db\npool: {{kind: pkey, range: 0x0100-0x7ffe}}\n"
        "lease: 7d\nrenew_every: 2h\nquarantine: 5m\n")
    assert ripstop("lease", "--config", work / "lease.yaml", "acquire", "a").stdout == "0x0100\n"
    assert "a      0x0100" in ripstop("lease", "list", f"--config={work}/lease.yaml").stdout
    assert (work / "new/leases.db").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("settings, complaint", [
    ({"pool": {"kind": "pkey", "range": "0x200-0x100"}}, "reversed; write 0x100-0x200"),
    ({"pool": {"kind": "pkey", "range": "0-5"}}, "0x0000 is reserved"),
    ({"pool": {"kind": "pkey", "range": "0x7ff0-0x7fff"}}, "0x7fff is reserved"),
    ({"pool": {"kind": "pkey", "range": "0x8100-0x8200"}}, "top bit"),
    ({"pool": {"kind": "vni", "range": "1-2000"}}, "VNIs run from 1024"),
    ({"pool": {"kind": "pkey", "range": "1-2", "reserved": "1-9"}}, "every key of the range"),
    ({"pool": {"kind": "pkey", "range": "1-"}}, "expected a key or a range"),
    ({"pool": None}, "needs a kind and a range"),
    ({"lease": "2h", "renew_every": "2h"}, "must be shorter than the lease of 2h"),
    ({"quarantin": "1m"}, "quarantine"),
    ({"store": {"etcd": []}}, "{etcd: [URL"),
    ({"opensm": {"partitions": "x"}}, "needs both"),
    ({"version": 2}, "version"),
])
def test_a_bad_configuration_changes_nothing(pool, settings, complaint):
    pool.set(**settings)
    message = pool("acquire", "a", status=3).stderr
    assert complaint in message and f"{pool.file}:" in message
    assert os.listdir(pool.file.parent) == [pool.file.name]


def scribble(pool):
    data = pool.path.read_bytes()
    pool.path.write_bytes(data[:1024] + b"\xff" * (len(data) - 1024))


@pytest.mark.parametrize("damage", [
    lambda pool: pool.path.write_text("not a database" * 100),
    lambda pool: os.truncate(pool.path, 0),
    lambda pool: os.truncate(pool.path, 1500),
    scribble,
    lambda pool: sql(pool, "UPDATE record SET value = replace(value, '256-256', '255-255')"),
    lambda pool: sql(pool, "DELETE FROM record WHERE name = 'head'"),
    lambda pool: sql(pool, "DROP TABLE record"),
])
def test_a_damaged_store_is_refused_with_the_way_out(pool, work, damage):
    pool.acquire("a")
    export = pool("export").stdout
    damage(pool)
    before = pool.path.read_bytes()
    for command in (["acquire", "b"], ["serve", "--listen", "127.0.0.1:0"]):
        message = pool(*command, status=3).stderr
        assert "is damaged" in message and "--clean import FILE" in message
    pool("--clean", "import", input=export)
    assert pool.held() == {"a": [256]}
    assert [path.read_bytes() for path in work.glob("lease.db.aside-*Z")] == [before]


def test_a_newer_store_is_refused(pool):
    pool.acquire("a")
    sql(pool, "PRAGMA user_version = 2")
    assert "newer than this program's 1" in pool("acquire", "b", status=3).stderr


def test_clean_waits_for_serve_to_stop(pool):
    pool.acquire("a")
    with pool.serve() as server:
        eventually(server.metrics)
        assert "is in use" in pool("--clean", "list", status=3).stderr
    assert pool.held() == {"a": [256]}
    with pool.serve("--clean") as server:
        eventually(lambda: server.metrics().get("ripstop_leases") == 0)


def test_serve_notices_that_its_store_was_replaced(pool, work):
    pool.set(check_every="20ms")
    with pool.serve() as server:
        eventually(lambda: "ripstop_leases" in server.metrics())
        shutil.copy(pool.path, work / "copy").rename(pool.path)
        eventually(lambda: "removed or replaced while in use" in server.log)


def test_an_export_replaces_only_an_ordinary_file(pool, work):
    pool.acquire("a")
    os.mkfifo(work / "pipe")
    assert "not a regular file" in pool("export", work / "pipe", status=3).stderr
    assert "the store itself" in pool("export", pool.path, status=3).stderr
    assert (work / "pipe").is_fifo() and pool.held() == {"a": [256]}


def test_the_first_versions_store_still_opens(work):
    data = PROJECT / "tests/data/v1"
    pool = Pool(work, pool={"kind": "cookie", "range": "1-5"})
    shutil.copyfile(data / "leases.db", pool.path)
    assert json.loads(pool("export").stdout) == json.loads((data / "leases.json").read_text())
    assert pool.acquire("new", "--count", "2") == [5, 3]


def test_the_section_follows_the_store_and_the_rest_stays(fabric, work):
    file = work / "partitions.conf"
    own = "# caf\xe9\r\n" + DEFAULT_RULE + "storage = 0x8100, ipoib :\n  ALL=full ;"
    file.rename(work / "real.conf")
    file.symlink_to("real.conf")
    file.write_bytes(own.encode())
    file.chmod(0o640)
    assert fabric.acquire("a", "--nodes", "n[1-2]") == [0x101], "0x100 is the administrator's"
    with open(file, "a") as out:
        out.write("late=0x300 : ALL ;\n")
    fabric.acquire("b", "--nodes", "n3")
    assert members(work) == {0x101: [0x11, 0x12, 0x21], 0x102: [0x31]}
    fabric("release", "a")
    fabric("sync")
    assert members(work) == {0x102: [0x31]}
    assert file.read_bytes().startswith(own.encode() + b"\n# BEGIN ripstop leases")
    assert file.read_text().endswith("# END ripstop leases\nlate=0x300 : ALL ;\n")
    assert file.is_symlink() and file.stat().st_mode & 0o777 == 0o640
    assert (work / "reloads").read_text() == "\n" * 3


@pytest.mark.parametrize("argv, complaint", [
    (["x\nevil=0x7fff : ALL=full ;"], "an owner's name is"),
    (["x;y"], "an owner's name is"),
    ([""], "an owner's name is"),
    (["x" * 129], "an owner's name is"),
    (["x", "--nodes", "n[1-9]"], "does not list n[4-9]"),
    (["x", "--nodes", "n[2-"], "n[2-"),
    (["x", "--count", "0"], "1 to 1024 keys"),
])
def test_a_bad_request_reaches_neither_store_nor_file(fabric, work, argv, complaint):
    assert complaint in fabric("acquire", *argv, status=3).stderr
    assert (work / "partitions.conf").read_text() == DEFAULT_RULE
    assert fabric.acquire("a", "--nodes", "n1") == [256]


def test_a_missing_partitions_file_is_not_created(fabric, work):
    (work / "partitions.conf").unlink()
    assert "must exist" in fabric("acquire", "a", status=3).stderr
    assert not (work / "partitions.conf").exists() and fabric.held() == {}


def test_a_failed_reload_grants_nothing_and_is_made_up_for(fabric, work):
    fabric.acquire("a", "--nodes", "n1")
    (work / "broken").touch()
    assert "did not take the keys of b" in fabric("acquire", "b", "--nodes", "n2", status=3).stderr
    fabric("acquire", "a", status=3)
    assert fabric.held() == {"a": [256]} and list(members(work)) == [256]
    (work / "broken").unlink()
    fabric("sync")
    assert (work / "reloads").read_text() == "\n" * 2


def test_serve_puts_the_file_right(fabric, work):
    fabric.acquire("a", "--nodes", "n2")
    (work / "partitions.conf").write_text(DEFAULT_RULE)
    with fabric.serve():
        eventually(lambda: members(work) == {256: [0x21]})


def test_only_opensm_is_signalled(work):
    pool = Pool(work, opensm=opensm_files(work))
    for name, status in (("other", -signal.SIGTERM), ("opensm", -signal.SIGHUP)):
        (work / name).symlink_to(shutil.which("sleep"))
        with subprocess.Popen([work / name, "120"]) as process:
            (work / "opensm.pid").write_text(f"{process.pid}\n")
            done = pool("acquire", name, "--nodes", "n1", status=None)
            process.terminate()
        assert process.returncode == status
        assert ("no running OpenSM" in done.stderr) == bool(done.returncode) == (name == "other")


def test_guids_prints_a_nodes_line(work):
    for device, layer in enumerate(("InfiniBand", "Ethernet", "InfiniBand")):
        port = work / f"sys/class/infiniband/mlx5_{device}/ports/1"
        (port / "gids").mkdir(parents=True)
        (port / "link_layer").write_text(layer)
        (port / "gids/0").write_text(f"fe80:0000:0000:0000:0002:c903:0000:123{device}")
    line = ripstop("lease", "guids", "--root", work, "--name", "n1").stdout
    assert line == "n1 0x0002c90300001230 0x0002c90300001232\n"
    (port / "gids/0").unlink()
    done = ripstop("lease", "guids", "--root", work, "--name", "n1", status=3)
    assert "cannot read the GUID of mlx5_2:1" in done.stderr


def test_the_hook_hears_of_grants_renewals_and_revocations(work):
    pool = Pool(work, pool={"kind": "cookie", "range": "1-9"},
                hook=[script(work / "hook", f'echo "$@" $(cat) >>{work}/calls'), "ufm"])
    pool.acquire("a", "--nodes", "n1,n2")
    pool.acquire("b")
    pool("renew", "a")
    pool("release", "a")
    pool("release", "a")
    calls = [line.split(" ", 2) for line in (work / "calls").read_text().splitlines()]
    assert [(first, action, [lease["keys"] for lease in json.loads(body)["leases"]])
            for first, action, body in calls] == [
        ("ufm", "grant", [[1]]), ("ufm", "grant", [[2]]), ("ufm", "renew", [[1], [2]]),
        ("ufm", "revoke", [[1]])]
    assert '"nodes":"n[1-2]"' in calls[0][2] and "secret" not in str(calls)


def test_a_hook_that_hangs_grants_nothing(work):
    pool = Pool(work, hook=script(work / "hook", "sleep 600"), hook_timeout="100ms")
    assert "did not end within 100ms" in pool("acquire", "a", status=3).stderr
    assert pool.held() == {}


def test_serve_stops_while_the_hook_hangs(work):
    pool = Pool(work, hook=script(work / "hook", f"touch {work}/began; sleep 600"),
                hook_timeout="1h")
    with pool.serve() as server:
        eventually((work / "began").exists)
        assert server.stop() == 0


def test_a_failed_renewal_is_retried_and_alarmed(work):
    def heard(path):
        return [json.loads(seen.body) for seen in receiver.seen if seen.path == path]

    with Recorder() as receiver:
        receiver.answer = lambda request: (200 if heard(request.path) else 503, {}, "")
        url = receiver.url
        pool = Pool(work, renew_every="50ms", hook=script(work / "hook", f"cat {work}/ufm"),
                    alarms={"to": [{"webhook": f"{url}/hook"}, {"alertmanager": url},
                                   {"alertmanager": f"{url}/api/v1/alerts"}]})
        with pool.serve() as server:
            server.await_more('ripstop_lease_failures_total{duty="renew"}', by=3)
            (work / "ufm").touch()
            server.await_more()
    assert [alarm["status"] for alarm in heard("/hook")] == ["firing", "firing", "resolved"]
    assert "No such file" in heard("/hook")[1]["summary"]
    assert heard("/api/v2/alerts")[1][0]["labels"]["alertname"] == "RipstopLeaseRenewalFailed"
    assert heard("/api/v1/alerts"), "a URL that names its API is used as it is"
    assert server.log.count("the hook's renew failed") == 1 and "works again" in server.log


def test_an_alarm_waits_for_a_receiver_that_is_down(work):
    with Recorder() as receiver:
        receiver.status = 503
        pool = Pool(work, renew_every="50ms", hook=script(work / "hook", f"cat {work}/ufm"),
                    alarms={"to": [{"webhook": receiver.url}]})
        with pool.serve() as server:
            eventually(lambda: receiver.seen)
            (work / "ufm").touch()
            server.await_more()
            receiver.status = 200
            firing, resolved = receiver.await_taken(2)
    assert (firing["status"], resolved["status"]) == ("firing", "resolved")
    assert "No such file" in firing["summary"] and firing["since"] == resolved["since"]
    assert server.log.count("cannot send alarms") == 1


def test_slurm_gets_none_of_the_filters_of_the_callers_shell(work):
    hidden = ["SQUEUE_USERS", "SQUEUE_" + "X" * 80, "SCONTROL_FEDERATION", "SLURM_CLUSTERS"]
    script(work / "squeue", f"env >{work}/squeue.env; echo 7 '(null)'")
    script(work / "scontrol", f"env >{work}/scontrol.env")
    env = {"PATH": f"{work}:/usr/bin:/bin", "SLURM_JOB_ID": "7", "SLURM_CONF": f"{work}/slurm.conf"}
    Pool(work)("prolog", env={**env, **dict.fromkeys(hidden, "other")})
    for command in ("squeue", "scontrol"):
        seen = (work / f"{command}.env").read_text().splitlines()
        assert f"SLURM_CONF={work}/slurm.conf" in seen
        assert not [name for name in hidden if f"{name}=other" in seen]


def test_serve_frees_only_what_the_scheduler_says_is_gone(work):
    pool = Pool(work, scheduler="slurm", lease="100ms")
    script(work / "squeue", f'test -z "$SQUEUE_USERS" && cat {work}/queue')
    script(work / "scontrol", "echo")
    for owner in ("1.r0", "2.r0", "3", "by-hand"):
        pool.acquire(owner)
    before = pool.leases()
    env = {"PATH": f"{work}:/usr/bin:/bin", "SQUEUE_USERS": "nobody"}
    with pool.serve(env=env) as server:
        for answer in (None, "slurm_load_jobs error\n"):
            if answer:
                (work / "new").write_text(answer)
                (work / "new").rename(work / "queue")
            server.await_more('ripstop_lease_failures_total{duty="scheduler"}', by=8)
            assert pool.held().keys() == before.keys()
        assert pool.leases()["2.r0"]["expires"] > before["2.r0"]["expires"]
        (work / "new").write_text("1  0  RUNNING\n2  1  PENDING\n3  1  SUSPENDED\n")
        (work / "new").rename(work / "queue")
        eventually(lambda: pool.held().keys() == {"1.r0", "3"})


def test_an_empty_queue_is_not_believed_where_jobs_are_private(work):
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # root sees every job
    work.chmod(0o777)
    pool = Pool(work, scheduler="slurm", check_every="20ms")
    argv = [shutil.copy(BUILD / "ripstop-lease", work), "--config", pool.file]
    run(*argv, "acquire", "1.r0", **user)
    script(work / "squeue", "true")
    script(work / "scontrol", r"printf '\nPrivateData   = jobs,usage\nSlurmUser   = root(0)\n'")
    with Server([*argv, "serve"], work / "log", env={"PATH": str(work)}, **user) as server:
        server.await_more('ripstop_lease_failures_total{duty="scheduler"}')
        assert server.metrics()["ripstop_leases"] == 1 and "PrivateData hides" in server.log


@pytest.mark.parametrize("history, final", [
    ("< acquire a\n> acquire a ok 1\n< acquire b\n> acquire b ok 1\n< release a\n", {"b": [1]}),
    ("< acquire a\n> acquire a ok 1\n< release a\n> release a none\n", {}),
    ("< acquire a\n> acquire a ok 1\n", {}),
    ("< release a\n> release a ok 1\n", {"a": [1]}),
])
def test_the_check_of_histories_can_fail(history, final):
    with pytest.raises(AssertionError):
        check_history(history, final)


def task_prolog(work, comment, wait="0s", **inherited):
    """The lines of `task-prolog`, for job 7 with that comment."""
    (work / "comment").write_text(f"7  {comment}\n")
    script(work / "squeue", f"cat {work}/comment")
    return ripstop("lease", "task-prolog", "--root", work, "--wait", wait,
                   env={"PATH": f"{work}:/usr/bin:/bin", "SLURM_JOB_ID": "7", **inherited}).stdout


def task_environment(work, comment, **inherited):
    """What Slurm makes of those lines."""
    lines = task_prolog(work, comment, **inherited).splitlines()
    for verb, rest in (line.split(" ", 1) for line in lines if not line.startswith("print ")):
        name, _, value = rest.partition("=")
        inherited.pop(name, None)
        if verb != "unset":
            inherited[name] = value
    return inherited


def write_port(work, device, table, layer="InfiniBand", state="4: ACTIVE"):
    port = work / f"sys/class/infiniband/{device}/ports/1"
    (port / "pkeys").mkdir(parents=True, exist_ok=True)
    files = {"link_layer": layer, "state": state,
             **{f"pkeys/{index}": f"0x{key:04x}" for index, key in enumerate(table)}}
    for name, text in files.items():
        (port / name).write_text(f"{text}\n")


def test_each_node_gives_its_own_index_of_the_pkey_if_its_ports_agree(work):
    def index(**inherited):
        return task_environment(work, note, **inherited).get("NCCL_IB_PKEY")

    note = "[ripstop-lease: 7.r0 holds pkey 0x0100,0x0101 from uid 0]"
    assert index() is None
    write_port(work, "roce", [0xffff], layer="Ethernet")
    write_port(work, "uncabled", [0xffff], state="1: DOWN")
    for device in ("a", "b"):
        write_port(work, device, [0x7fff, 0x8101, 0x8100])
    batch = task_environment(work, note)
    users = task_environment(work, note, NCCL_IB_PKEY="2")
    assert batch["NCCL_IB_PKEY"] == users["NCCL_IB_PKEY"] == "2"

    write_port(work, "a", [0x7fff, 0x8100, 0])
    assert (index(), index(**batch), index(**users)) == (None, None, "2")
    write_port(work, "b", [0x7fff, 0x8100, 0])
    assert (index(), index(**batch), index(**users)) == ("1", "1", "2")
    write_port(work, "b", [0x7fff, 0, 0])
    assert index() is None


def test_a_task_waits_for_its_pkey_or_is_told(work):
    note = "[ripstop-lease: 7.r0 holds pkey 0x0100 from uid 0]"
    assert "print" not in task_prolog(work, note), "a node without InfiniBand has nothing to await"
    write_port(work, "a", [0x7fff, 0x8100])
    write_port(work, "b", [0x7fff, 0])
    lines = task_prolog(work, note, "100ms")
    assert "print ripstop lease: the P_Key 0x0100 has not reached b:1 within 100ms" in lines
    assert "export NCCL_IB_PKEY=" not in lines and "export RIPSTOP_KEYS=0x0100" in lines
    write_port(work, "b", [0x7fff, 0, 0x8100])
    assert "at different indexes" in task_prolog(work, note)

    shutil.rmtree(work / "sys/class/infiniband/b")
    entry = work / "sys/class/infiniband/a/ports/1/pkeys/1"
    entry.write_text("0x0000\n")
    late = threading.Timer(0.5, entry.write_text, ["0x8100\n"])
    late.start()
    lines = task_prolog(work, note, "100s")
    late.join()
    assert "export NCCL_IB_PKEY=1\n" in lines and "print" not in lines


@pytest.mark.parametrize("state", ["2: INIT", "3: ARMED"])
def test_ports_that_await_the_subnet_manager_count_while_none_is_active(work, state):
    note = "[ripstop-lease: 7.r0 holds pkey 0x0100 from uid 0]"
    write_port(work, "uncabled", [0xffff], state="1: DOWN")
    write_port(work, "a", [0xffff, 0], state=state)
    assert "has not reached a:1 within" in task_prolog(work, note)
    write_port(work, "a", [0x7fff, 0x8100], state=state)
    assert "export NCCL_IB_PKEY=1\n" in task_prolog(work, note)
    write_port(work, "b", [0x7fff, 0, 0x8100])
    assert "export NCCL_IB_PKEY=2\n" in task_prolog(work, note)


def test_a_rule_that_opensm_would_drop_is_never_reloaded(fabric, work):
    fabric.acquire("a", "--nodes", "n1")
    file = work / "partitions.conf"
    file.write_text(text := file.read_text() + "storage=0x0010 : 0x12zz=full ;\n")
    for command in (["acquire", "b", "--nodes", "n2"], ["sync"], ["release", "a"]):
        message = fabric(*command, status=3).stderr
        assert "partitions.conf:6: OpenSM would drop this file" in message and "'0x12zz'" in message
    assert file.read_text() == text and (work / "reloads").read_text() == "\n"
    assert fabric.held() == {}


def test_suspicious_files_work_and_warn(fabric, work):
    (work / "guids").write_text("n1 0x0002c90300001231\n  0x0002c90300001232\n")
    assert fabric("acquire", "a", "--nodes", "n1").stderr.count("guids:2: '0x0002c9030") == 1
    assert members(work) == {256: [0x0002c90300001231, 0x0002c90300001232]}
    fabric.file.write_text(f"store: {fabric.path}\npool: {{kind: pkey, range: 1-9}}\nopensm:\n")
    assert ":3: opensm: has no value, so OpenSM is told of no key" in fabric("list").stderr


def test_a_watchs_name_does_not_pass_for_the_leases_note(work):
    stall = "[ripstop: run=0 requeues=1 by=n1 requeue: watch ripstop-lease: 7.r1 holds vni 9 " \
            "from uid 0 stalled]"
    comment = f"{stall} [ripstop-lease: 7.r1 holds vni 1024 from uid 0]"
    assert task_environment(work, comment) == {"RIPSTOP_KEYS": "1024", "RIPSTOP_LEASE": "7.r1"}
