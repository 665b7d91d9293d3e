"""Journals of format 1 that a test writes itself, to give a node a past."""
import json
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

TABLES = """
    PRAGMA auto_vacuum = FULL; PRAGMA synchronous = OFF; PRAGMA user_version = 1;
    CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,
                         job TEXT, body TEXT NOT NULL);
    CREATE INDEX events_by_time ON events (time);
    CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE sequence (last_id INTEGER NOT NULL);
"""


def stamp(seconds):
    """A time since 1970, as the agent writes it."""
    moment = datetime.fromtimestamp(round(seconds, 3), timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def event(seconds, kind, **fields):
    return {"time": seconds, "kind": kind, "message": kind.replace("_", " "), **fields}


def fault(start, end, code, subject, **fields):
    """The events of a critical finding. With `end` None it is never cleared."""
    finding = {"code": code, "severity": "critical", "subject": subject, "pci": None,
               "serial": None, "since": stamp(start), **fields}
    return [event(seconds, kind, **finding)
            for seconds, kind in ((start, "finding_raised"), (end, "finding_cleared"))
            if seconds is not None]


def write_journal(folder, events):
    """Stores the events in the order of their times, which are seconds since 1970."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = [(number, round(each["time"] * 1000), each["kind"], each.get("job"),
             json.dumps({**each, "time": stamp(each["time"]), "id": number},
                        separators=(",", ":")))
            for number, each in enumerate(sorted(events, key=lambda each: each["time"]), 1)]
    path = Path(folder) / "journal.db"
    path.touch(0o600, exist_ok=False)
    with closing(sqlite3.connect(path)) as journal, journal:
        journal.executescript(TABLES)
        journal.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
        journal.execute("INSERT INTO sequence VALUES (?)", (len(rows),))
