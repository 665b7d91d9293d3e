"""What every store must do. Here it is SQLite; lab/test_lease_etcd.py runs the same on etcd."""
import json
import shutil
import subprocess
from datetime import datetime, timezone

import pytest
from harness import PROJECT, eventually
from harness.leases import Pool, check_history, churn

COOKIES = {"kind": "cookie", "range": "1-100"}


@pytest.fixture
def new_pool(work):
    return lambda name="lease", **settings: Pool(work, None, name, **settings)


@pytest.fixture
def pool(new_pool):
    return new_pool()


@pytest.fixture
def upset():
    """What befalls the store halfway through the long history, besides the killing of its users."""
    return lambda: None


def test_acquire_is_idempotent_and_release_is_harmless(pool):
    first = json.loads(pool("acquire", "a", "--json").stdout)
    left = datetime.fromisoformat(first["expires"][:-1] + "+00:00") - datetime.now(timezone.utc)
    assert (first["owner"], first["keys"], round(left.total_seconds() / 3600)) == ("a", [256], 168)
    assert json.loads(pool("acquire", "a", "--json").stdout) == first
    again = pool("acquire", "a", "--count", "2")
    assert again.stdout == "0x0100\n" and "keeps the lease that it has" in again.stderr
    assert pool.leases() == {"a": first}
    assert pool("release", "a").stderr == ""
    assert "a holds no lease" in pool("release", "a").stderr
    assert "a holds no lease" in pool("renew", "a", status=1).stderr
    assert pool.held() == {}


def test_several_keys_are_all_or_none(pool):
    assert pool.acquire("a", "--count", "3") == [256, 257, 258]
    refused = pool("acquire", "b", "--count", "2", status=1)
    assert refused.stdout == "" and "asks for 2 of its 4 keys, and 1 is free" in refused.stderr
    assert pool.acquire("c") == [259]
    assert "the pool is empty" in pool("acquire", "d", status=1).stderr
    assert pool.held() == {"a": [256, 257, 258], "c": [259]}


def test_the_largest_lease(new_pool):
    pool = new_pool(pool={"kind": "vni", "range": "1024-2047"})
    for owner in "ab":
        assert pool.acquire(owner, "--count", "1024") == list(range(1024, 2048))
        pool("release", owner)
    assert "1 to 1024 keys" in pool("acquire", "c", "--count", "1025", status=3).stderr


def test_keys_rest_and_the_longest_rested_goes_first(pool):
    for owner in "abc":
        pool.acquire(owner)
    for owner in "cab":
        pool("release", owner)
    pool.set(quarantine="1h")
    assert pool.acquire("d") == [259]
    assert "leaves quarantine in" in pool("acquire", "e", status=1).stderr
    assert pool("list").stdout.endswith("keys: 1 leased, 3 in quarantine, 0 free\n")
    pool.set(quarantine="1ms")
    assert pool.acquire("e", "--count", "3") == [258, 256, 257]


def test_reserved_keys_never_go_out(new_pool):
    pool = new_pool(pool={"kind": "pkey", "range": ["0x100-0x104", "0x200"],
                          "reserved": ["0x101-0x102", "0x8104"]})
    assert pool.acquire("a", "--count", "3") == [0x100, 0x103, 0x200]
    pool("acquire", "b", status=1)


def test_shrinking_the_pool_keeps_the_leases_that_are_out(pool):
    pool.acquire("a")
    pool.acquire("b", "--count", "2")
    pool.set(pool={"kind": "pkey", "range": "0x100"})
    pool("renew", "b")
    assert pool.acquire("b") == [257, 258]
    pool("release", "b")
    pool("acquire", "c", status=1)
    pool("release", "a")
    assert pool.acquire("c") == [256]
    pool.set(pool={"kind": "pkey", "range": "0xff-0x102"})
    assert pool.acquire("d", "--count", "3") == [255, 257, 258]
    assert pool.held() == {"c": [256], "d": [255, 257, 258]}


def test_a_store_holds_one_kind(pool):
    pool.acquire("a")
    pool.set(pool=COOKIES)
    assert "holds keys of the kind pkey" in pool("acquire", "b", status=3).stderr


def test_expiry_only_marks_a_lease(new_pool):
    pool = new_pool(lease="10ms", pool={"kind": "vni", "range": "1024"})
    pool.acquire("a")
    eventually(lambda: pool.leases()["a"]["expired"])
    pool("acquire", "b", status=1)
    pool.set(lease="1h")
    assert json.loads(pool("renew", "a", "--json").stdout)["expired"] is False


def test_serve_frees_an_abandoned_lease_and_stops(pool):
    pool.acquire("kept")
    pool.set(lease="200ms")
    pool.acquire("abandoned")
    with pool.serve() as server:
        eventually(lambda: server.metrics()['ripstop_lease_reclaimed_total{reason="abandoned"}'])
        assert server.metrics()['ripstop_lease_keys{state="free"}'] == 3
        assert server.stop() == 0
    assert pool.held() == {"kept": [256]} and "took back the lease of abandoned" in server.log


def test_a_secret_goes_only_to_its_owner(new_pool):
    pool = new_pool(pool=COOKIES)
    granted = pool("acquire", "a", "--count", "8", "--json")
    secrets = json.loads(granted.stdout)["secrets"]
    assert len(set(secrets)) == 8 and 1 << 24 < max(secrets) < 1 << 32
    assert pool("acquire", "a").stdout.split()[1::2] == [str(secret) for secret in secrets]
    shown = [pool("list"), pool("list", "--json"), pool("renew", "a", "--json"),
             pool("release", "a")]
    text = granted.stderr + "".join(done.stdout + done.stderr for done in shown)
    assert not any(word in text for word in ("secret", str(max(secrets)), f"{max(secrets):x}"))


def test_export_and_import_move_everything(new_pool, work):
    pool, other = new_pool(pool=COOKIES), Pool(work, name="sqlite", pool=COOKIES)
    granted = pool("acquire", "a", "--count", "2", "--nodes", "n2,n1").stdout
    pool.acquire("b")
    pool("release", "b")
    pool("export", work / "export")
    text = (work / "export").read_text()
    assert (work / "export").stat().st_mode & 0o777 == 0o600
    assert [key["key"] for key in json.loads(text)["resting"]] == [3]
    other("import", work / "export")
    back = new_pool("back", pool=COOKIES)
    back("import", input=other("export").stdout)
    assert back("export").stdout == text
    assert back("acquire", "a").stdout == granted and back.acquire("c") == [4]
    assert "add --clean" in back("import", work / "export", status=3).stderr
    back("--clean", "import", input=text.replace('"a"', '"a b"'), status=3)
    assert back.held() == {"a": [1, 2], "c": [4]}


def test_many_leases_are_imported_and_renewed(new_pool, work):
    pool = new_pool(pool={"kind": "pkey", "range": "1-9000"}, scheduler="slurm")
    past = "2020-01-01T00:00:00.000Z"
    pool("import", input=json.dumps({"version": 1, "kind": "pkey", "resting": [], "leases": [
        {"owner": str(n), "keys": [n], "granted": past, "expires": past} for n in range(1, 2501)]}))
    (work / "squeue").symlink_to(shutil.which("false"))
    with pool.serve(env={"PATH": str(work)}) as server:
        metrics = eventually(lambda: (seen := server.metrics()).get("ripstop_leases") and seen)
    assert (metrics["ripstop_leases"], metrics["ripstop_leases_expired"]) == (2500, 0)
    assert pool.acquire("next") == [2501]


def test_clean_starts_empty_and_keeps_the_old_state(pool):
    pool.acquire("a")
    assert "the old state is kept as" in pool("--clean", "acquire", "b").stderr
    assert pool.held() == {"b": [256]}


def test_the_first_versions_export_still_imports(new_pool):
    pool, export = new_pool(pool=COOKIES), PROJECT / "tests/data/v1/leases.json"
    pool("import", export)
    assert pool.held() == {"41.r0": [1, 2], "nightly": [4]}
    assert json.loads(pool("export").stdout) == json.loads(export.read_text())


def test_many_clients_on_a_new_store_get_each_key_once(pool):
    clients = [subprocess.Popen(pool.argv("acquire", f"o{n}"), stdout=subprocess.PIPE, text=True)
               for n in range(8)]
    keys = sorted(process.communicate()[0] for process in clients)
    assert keys == [""] * 4 + [f"0x010{n}\n" for n in range(4)]
    assert sorted(process.returncode for process in clients) == [0] * 4 + [1] * 4


def test_ten_thousand_operations_under_kill_9(new_pool, upset):
    pool = new_pool(pool={"kind": "pkey", "range": "1-26"})
    history, kills = churn(pool, 10_000, upset)
    counts = check_history(history, pool.held())
    assert kills >= 20 and counts["acquire", "none"] > 50, counts
    assert counts["acquire", "ok"] > 3000 and counts["release", "ok"] > 1000, counts
    assert not [outcome for _, outcome in counts if outcome == "failed"]
    for owner in pool.held():
        pool("release", owner)
    assert sorted(pool.acquire("all", "--count", "26")) == list(range(1, 27))
