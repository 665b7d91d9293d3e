"""Finds libripstop, and declares the functions of include/ripstop.h."""
from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import c_char, c_char_p, c_int, c_int32, c_int64, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

SONAME = "libripstop.so.1"
NO_STEP = 2**64 - 1
MAX_ID = 127
MAX_UNSIGNED = 2**32 - 1


class RawAlert(ctypes.Structure):
    _fields_ = [("kind", c_uint32), ("own", c_uint32), ("uid", c_uint32), ("pid", c_int32),
                ("rank", c_int64), ("step", c_uint64), ("silent_ms", c_uint64),
                ("id", c_char * (MAX_ID + 1)), ("job", c_char * 128)]


class Library:
    def __init__(self, path: str) -> None:
        # A beat keeps the GIL: getting it back from a busy thread can take milliseconds.
        slow, quick = ctypes.CDLL(path, use_errno=True), ctypes.PyDLL(path)
        self.start = ctypes.CFUNCTYPE(c_void_p, c_char_p, c_uint, c_uint, c_int, use_errno=True)(
            ("ripstop_watch_start_range", slow))
        self.beat = ctypes.PYFUNCTYPE(None, c_void_p)(("ripstop_beat", quick))
        self.progress = ctypes.PYFUNCTYPE(None, c_void_p, c_uint64)(("ripstop_progress", quick))
        self.allow = ctypes.PYFUNCTYPE(None, c_void_p, c_uint)(("ripstop_allow", quick))
        self.stop = ctypes.CFUNCTYPE(None, c_void_p)(("ripstop_watch_stop", slow))
        self.stop_id = ctypes.CFUNCTYPE(c_int, c_char_p)(("ripstop_watch_stop_id", slow))
        self.stop_all = ctypes.CFUNCTYPE(c_int)(("ripstop_watch_stop_all", slow))
        self.alert_fd = ctypes.CFUNCTYPE(c_int)(("ripstop_alert_fd", slow))
        self.alert_read = ctypes.CFUNCTYPE(c_int, c_void_p)(("ripstop_alert_read", slow))
        self.strerror = ctypes.CFUNCTYPE(c_char_p, c_int)(("ripstop_strerror", slow))


def candidates() -> Iterator[str]:
    if os.environ.get("RIPSTOP_LIBRARY"):
        yield os.environ["RIPSTOP_LIBRARY"]
        return
    yield SONAME
    checkout = Path(__file__).resolve().parent.parent.parent
    if (checkout / "include/ripstop.h").exists():
        yield str(checkout / "build" / SONAME)


@functools.cache
def load() -> Library | None:
    for path in candidates():
        try:
            return Library(path)
        except (OSError, AttributeError):
            continue
    return None
