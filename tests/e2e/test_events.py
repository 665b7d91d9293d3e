"""Asking the journal about the past, through the agent and without it."""
import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from harness import BUILD, PROJECT, ripstop
from harness.journals import event, fault, stamp, write_journal

ZONE = {"TZ": "Asia/Tokyo"}
TODAY = datetime.now(ZoneInfo(ZONE["TZ"])).replace(hour=0, minute=0, second=0, microsecond=0)
DAY = TODAY - timedelta(days=3)


def at(hour, minute=0):
    return DAY.replace(hour=hour, minute=minute).timestamp()


PAST = [
    *fault(at(13), at(14, 10), "link_down", "mlx5_1:1", device="mlx5_1", serial="MT1"),
    *fault(at(14, 20), at(14, 30), "pcie_width", "0000:4d:00.0", device="mlx5_1", serial="MT1"),
    *fault(at(14, 40), at(16), "link_down", "mlx5_10:1", device="mlx5_10", serial="MT10"),
    *fault(at(17), at(18), "port_count", "compute", affects=["mlx5_0", "mlx5_1"]),
]


@pytest.fixture(params=["agent", "state-dir"])
def ask(request, agents, small):
    """ask(*flags) runs `ripstop events` on PAST."""
    agent = agents(small, small.spec, start=False)
    write_journal(agent.state, PAST)
    where = ["--state-dir", agent.state]
    if request.param == "agent":
        where = ["--socket", agent.start().socket]
    return lambda *flags, **options: ripstop("events", *where, *flags, env=ZONE, **options)


def ids(done):
    return [each["id"] for each in json.loads(done.stdout)["events"]]


def test_a_window_and_filters_select_events(ask):
    for since, until in [(f"last {DAY:%A} 14:00", "15:00"), (f"{DAY:%a} 2pm", "3pm"),
                         (f"{DAY:%F} 14:10", f"{DAY:%F}T14:40:00"),
                         (f"{DAY:%F} 05:00 UTC", stamp(at(15)))]:
        done = ask("--json", "--since", since, "--until", until)
        assert (ids(done), done.stderr) == ([2, 3, 4, 5], ""), since
    assert ids(ask("--json", "--until", f"{DAY:%F} 13:30")) == [1]
    assert ids(ask("--json", "--code", "link_down", "--kind", "finding_raised")) == [1, 5]
    assert ids(ask("--json", "--subject", "mlx5_1:1")) == [1, 2, 3, 4, 7, 8]
    assert ids(ask("--json", "--subject", "MT1")) == [1, 2, 3, 4]
    assert ids(ask("--json", "--subject", "0000:4d:00.0")) == [3, 4]
    assert ids(ask("--json", "--subject", "%' OR 1 --\"")) == []
    assert len(ask("--follow", "--until", "yesterday").stdout.splitlines()) == len(PAST)


def test_it_says_when_the_journal_starts_later(ask):
    assert f"the journal starts at {DAY:%F} 13:00:00 JST" in ask("--since", f"{DAY:%F}").stderr


@pytest.mark.parametrize("flags, message", [
    (["--kind", "finding_rased"], "did you mean 'finding_raised'?"),
    (["--kind", "reboot"], "did you mean 'node_rebooted'?"),
    (["--kind", "link_down"], "use --code"),
    (["--code", "link-dwn"], "did you mean 'link_down'?"),
    (["--since", "03/04"], "--since: '03/04' could be month 3 or month 4"),
    (["--since", "2026-12-22", "--until", "2026-12-22"], "means its start"),
    (["--state-dir", "/nonexistent"], "holds no journal.db"),
    ([], "--state-dir reads the journal without one"),
])
def test_mistakes_are_errors(flags, message):
    assert message in ripstop("events", *flags, status=3).stderr


def test_every_kind_of_event_can_be_asked_for():
    code = "".join(path.read_text() for path in (PROJECT / "src").rglob("*.[ch]"))
    recorded = set(re.findall(r'(?:#define EVENT_\w+ |event_create\()"(\w+)"', code))
    listed = (PROJECT / "src/model/event_filter.c").read_text().split("event_kinds[] =")[1]
    listed = set(re.findall(r'"(\w+)"', listed.split(";")[0]))
    assert recorded <= listed
    manual = (PROJECT / "man/ripstop-status.1").read_text()
    assert [kind for kind in listed if kind not in manual] == []


def test_a_window_is_whole_across_pages_and_a_clock_that_went_back(work):
    start = time.time() - 7200
    write_journal(work, [event(start + n, "oom_kill") for n in range(3000)])
    with closing(sqlite3.connect(work / "journal.db")) as journal, journal:
        journal.execute("UPDATE events SET time = (SELECT time FROM events WHERE id = 500)"
                        " WHERE id IN (3, 2990)")
    done = ripstop("events", "--json", "--state-dir", work, "--since", stamp(start + 100),
                   "--until", stamp(start + 2500))
    assert ids(done) == [3, *range(101, 2502), 2990]


def test_rows_that_are_odd_or_damaged_hide_no_others(work):
    odd = ["plain", 'a "quote" \\ \x1b[2J\n', "\U0001f600"]
    write_journal(work, [*(event(n + 1, "oom_kill", message=text) for n, text in enumerate(odd)),
                         event(4, "oom_kill", big=1e30), event(5, "oom_kill")])
    with closing(sqlite3.connect(work / "journal.db")) as journal, journal:
        journal.execute("UPDATE events SET body = substr(body, 1, 40) WHERE id = 5")
    found = json.loads(ripstop("events", "--json", "--state-dir", work).stdout)["events"]
    assert [each["message"] for each in found[:3]] == odd
    assert (found[3]["big"], found[4]["kind"]) == (1e30, "events_lost")
    lines = ripstop("events", "--state-dir", work).stdout.splitlines()
    assert [line.split("  ")[2] for line in lines[:3]] == ["plain", 'a "quote" \\ ?[2J?', odd[2]]


def test_a_state_folder_is_only_read(work):
    state = shutil.copytree(PROJECT / "tests/data/v1/agent", work / "state")
    before = {path: path.read_bytes() for path in state.iterdir()}
    assert "link_flap mlx5_1:1" in ripstop("events", "--state-dir", state).stdout
    assert {path: path.read_bytes() for path in state.iterdir()} == before

    with closing(sqlite3.connect(state / "journal.db")) as journal:
        journal.execute("PRAGMA user_version = 2")
    assert "has format 2" in ripstop("events", "--state-dir", state, status=3).stderr
    (state / "journal.db").write_bytes(b"junk" * 1000)
    assert ripstop("events", "--state-dir", state, status=3).stderr == (
        f"ripstop: error: {state}/journal.db: file is not a database\n")


def test_a_journal_that_was_restored_from_a_dump_is_not_taken_for_empty(work):
    write_journal(work / "live", [event(1, "oom_kill")])
    with closing(sqlite3.connect(work / "live/journal.db")) as journal:
        with closing(sqlite3.connect(work / "journal.db")) as copy:
            copy.executescript("\n".join(journal.iterdump()))
    assert "oom_kill" in ripstop("events", "--state-dir", work).stdout


@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_that_a_crash_left_within_a_commit(work, linked):
    write_journal(work / "live", [event(n + 1, "oom_kill") for n in range(3000)])
    with closing(sqlite3.connect(work / "live/journal.db")) as journal:
        journal.execute("PRAGMA cache_size = 1")  # so that the change reaches the file at once
        journal.execute("UPDATE events SET body = 'uncommitted'")
        state = shutil.copytree(work / "live", work / "state")
    before = {path: path.read_bytes() for path in state.iterdir()}
    assert b"uncommitted" in before[state / "journal.db"]
    (work / "tmp").mkdir()
    (work / "journal.db").symlink_to(state / "journal.db")
    done = ripstop("events", "--state-dir", work if linked else state,
                   env={"TMPDIR": str(work / "tmp")})
    assert done.stdout.count("oom_kill") == 3000 and not list((work / "tmp").iterdir())
    assert {path: path.read_bytes() for path in state.iterdir()} == before
    assert "a commit was cut short" in ripstop(
        "events", "--state-dir", state, env={"TMPDIR": str(work / "none")}, status=3).stderr


def test_ripstop_itself_does_not_load_sqlite():
    assert b"libsqlite3" not in (BUILD / "ripstop").read_bytes()
