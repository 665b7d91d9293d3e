"""
Heartbeats for training jobs, watched by the node's Ripstop agent.

    with ripstop.watch("train", period=30) as w:
        for step in range(steps):
            train_one_step()
            w.progress(step)

Without an agent, or without libripstop, every call does nothing and the job runs the same.
Times are in seconds.
"""
from __future__ import annotations

import ctypes
import errno
import math
import operator
import select
import time
import warnings
from dataclasses import dataclass
from types import TracebackType
from typing import Literal, SupportsIndex

from . import _library

__all__ = ["Alert", "Watch", "alert_fd", "alerts", "stop", "stop_all", "watch"]

Range = Literal["job", "process", "node"]
Kind = Literal["stalled", "resumed", "died", "suspended"]
_RANGES: tuple[Range, ...] = ("job", "process", "node")
_KINDS: dict[int, Kind] = {1: "stalled", 2: "resumed", 3: "died", 4: "suspended"}


def _milliseconds(name: str, seconds: float) -> int:
    if not 0 <= seconds * 1000 <= _library.MAX_UNSIGNED:
        raise ValueError(f"{name} must be from 0 to 49 days, in seconds, and is {seconds!r}")
    return math.ceil(round(seconds * 1000, 6))


def _encode(id: str) -> bytes:
    encoded = id.encode()
    if len(encoded) > _library.MAX_ID or b"\0" in encoded:
        raise ValueError(f"an id has at most {_library.MAX_ID} bytes and no NUL, unlike {id!r}")
    return encoded


class Watch:
    """Made by watch(). If it could not start, `error` says why, and its methods do nothing."""

    def __init__(self, id: str, period: float, drops: int = 0, range: Range = "job") -> None:
        name, period_ms = _encode(id), _milliseconds("period", period)
        if not period_ms:
            raise ValueError("period must be above zero")
        if not 0 <= operator.index(drops) <= _library.MAX_UNSIGNED:
            raise ValueError(f"drops must be a count, and is {drops!r}")
        if range not in _RANGES:
            raise ValueError(f"range must be one of {_RANGES}, and is {range!r}")
        self.id = id
        self.error: OSError | None = None
        self._handle: int | None = None
        self._library = _library.load()
        if not self._library:
            self.error = OSError(errno.ELIBACC, f"cannot load {_library.SONAME}; install Ripstop, "
                                                "or set RIPSTOP_LIBRARY to its path")
            return
        self._handle = self._library.start(name, period_ms, drops, _RANGES.index(range))
        if not self._handle:
            code = ctypes.get_errno()
            self.error = OSError(code, self._library.strerror(code).decode())

    @property
    def active(self) -> bool:
        """Whether it started, and stop() has not been called on it."""
        return self._handle is not None

    def beat(self) -> None:
        if self._library:
            self._library.beat(self._handle)

    def progress(self, step: SupportsIndex) -> None:
        """A beat that says how far the job has come. A negative step counts as none."""
        number = operator.index(step)
        if self._library:
            self._library.progress(self._handle, max(number, -1))

    def allow(self, seconds: float) -> None:
        """A beat before a long step, such as a checkpoint: the next may take this long."""
        ms = _milliseconds("an allowance", seconds)
        if self._library:
            self._library.allow(self._handle, ms)

    def stop(self) -> None:
        handle, self._handle = self._handle, None
        if self._library:
            self._library.stop(handle)

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        self.stop()


def watch(id: str, period: float, drops: int = 0, *, range: Range = "job",
          startup: float = 0) -> Watch:
    """
    Starts a watch, which stalls period * (drops + 1) after its last beat. `range` says who gets
    its alerts, and `startup` is how long the first beat may take.
    """
    _milliseconds("startup", startup)
    started = Watch(id, period, drops, range)
    started.allow(startup)
    # A missing agent is normal, so only a refusal gives a warning.
    if started.error and started.error.errno in (errno.EDQUOT, errno.EPROTO, errno.ETIMEDOUT):
        warnings.warn(f"ripstop does not watch {id!r}: {started.error.strerror}", RuntimeWarning,
                      stacklevel=2)
    return started


def stop(id: str) -> int:
    """Stops this process's watches with that id, and returns how many there were."""
    library = _library.load()
    return int(library.stop_id(_encode(id))) if library else 0


def stop_all() -> int:
    library = _library.load()
    return int(library.stop_all()) if library else 0


@dataclass(frozen=True)
class Alert:
    kind: Kind
    id: str
    job: str
    rank: int | None
    pid: int
    uid: int
    step: int | None
    silent: float  # since the last beat
    own: bool  # the watch is this process's


def alert_fd() -> int | None:
    """Asks for alerts. The descriptor is readable while one waits; do not close it."""
    library = _library.load()
    fd = int(library.alert_fd()) if library else -1
    return fd if fd >= 0 else None


def alerts(timeout: float = 0) -> list[Alert]:
    """Returns the new alerts, waiting up to `timeout` for one. The first call asks for them."""
    library, fd, raw = _library.load(), alert_fd(), _library.RawAlert()
    if not library or fd is None:
        time.sleep(timeout)
        return []
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    poller.poll(_milliseconds("timeout", timeout))
    found = []
    while library.alert_read(ctypes.byref(raw)):
        if raw.kind in _KINDS:
            found.append(Alert(
                _KINDS[raw.kind], raw.id.decode(), raw.job.decode(),
                raw.rank if raw.rank >= 0 else None, raw.pid, raw.uid,
                raw.step if raw.step != _library.NO_STEP else None, raw.silent_ms / 1000,
                bool(raw.own)))
    return found
