"""Tells libripstop-trace-torch.so what only Python knows about a rank.

That is its process groups, the sends and receives of gloo, and the exception that ends it. The
library reads the collectives and the stacks by itself.

A process becomes a rank when it calls init_process_group, so torchrun and the workers of a data
loader never do. Each wrapper calls what it wraps, and does its own work under `guarded`.
"""

from __future__ import annotations

import atexit
import collections
import ctypes
import functools
import importlib.machinery
import opcode
import os
import re
import sys
import traceback
import weakref
from _sitebuiltins import Quitter
from types import FrameType, TracebackType
from typing import Any, Callable, Iterable

OLDEST_TORCH = (2, 8)
BACKENDS = {"ProcessGroupGloo": "gloo", "ProcessGroupNCCL": "nccl"}
NCCL_PLUGIN = "libripstop-trace-nccl.so"
MOST_FRAMES = 32
LONGEST_MESSAGE = 400
STARTUP_MS = 300_000  # RUN_TIME_TO_JOIN, for a job that the policy traces


class Unsupported(Exception):
    """Why this job cannot be traced, in words for its owner."""


def encode(text: str) -> bytes:
    return text.encode(errors="replace")


def torch_version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", sys.modules["torch.version"].__version__)[:2]))


def describe(headline: str, frames: Iterable[tuple[FrameType, int]]) -> bytes:
    """The text for tracer_set_exception. The frames come innermost first."""
    lines = [headline]
    for frame, line in frames:
        if frame.f_code.co_filename != __file__ and len(lines) <= MOST_FRAMES:
            lines.append(f" {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}")
    return encode("\n".join(line.replace("\n", " ") for line in lines) + "\n")


def describe_exception(error: BaseException) -> bytes:
    try:
        lines = str(error).strip().splitlines()
    except Exception:
        lines = []
    # An exception from a loader's worker quotes a traceback, which ends with the real message.
    message = " ... ".join(line[:LONGEST_MESSAGE] for line in lines[:1] + lines[1:][-1:])
    headline = type(error).__name__ + (f": {message}" if message else "")
    return describe(headline, reversed(list(traceback.walk_tb(error.__traceback__))))


def backends_of(group: Any) -> set[str]:
    """The group's backends. A rank that waited in one that we cannot follow would seem idle."""
    backends = (group._get_backend(device) for device in group._device_types)
    classes = {type(getattr(backend, "wrapped_pg", backend)).__name__ for backend in backends}
    if unknown := classes - {*BACKENDS, "FakeProcessGroup"}:
        raise Unsupported(f"Ripstop follows gloo and NCCL, and a group uses {min(unknown)}")
    names = {BACKENDS[name] for name in classes if name in BACKENDS}
    blocking = os.environ.get("TORCH_NCCL_BLOCKING_WAIT", os.environ.get("NCCL_BLOCKING_WAIT", ""))
    if "nccl" in names and blocking.lower() in ("1", "y", "yes", "t", "true"):
        raise Unsupported("with TORCH_NCCL_BLOCKING_WAIT, PyTorch records no collective's end")
    return names


def members_of(group: Any, caller: FrameType) -> list[int] | None:
    """PyTorch stores a group's ranks only after registering it, so they come from its callers."""
    for frame in caller, caller.f_back or caller:
        for name in ("rank_mapping", "global_ranks_in_my_group", "global_ranks_in_group"):
            ranks = frame.f_locals.get(name)
            if ranks is not None and len(ranks) in (0, group.size()):
                return list(ranks or range(group.size()))
    return None


def place_in_job(backend: Any = None, init_method: Any = None, timeout: Any = None,
                 world_size: Any = -1, rank: Any = -1, *_: Any,
                 **__: Any) -> tuple[int, int] | None:
    """The rank and the world that these arguments of init_process_group give, if it is clear."""
    if backend is not None and not re.search("gloo|nccl", str(backend).lower()):
        return None
    if "?" in str(init_method):  # the query may hold either number
        return None
    if init_method in (None, "env://"):
        rank = os.environ.get("RANK") if rank == -1 else rank
        world_size = os.environ.get("WORLD_SIZE") if world_size == -1 else world_size
    if not re.fullmatch("[0-9]{1,7} [0-9]{1,7}", f"{rank} {world_size}"):
        return None
    return (int(rank), int(world_size)) if int(rank) < int(world_size) > 1 else None


def offer_nccl_plugin_by_name() -> None:
    """NCCL 2.27.3 takes a plugin's name but no path. The loader knows a loaded library by name."""
    path = os.environ.get("NCCL_PROFILER_PLUGIN", "")
    version = getattr(sys.modules["torch._C"], "_nccl_version", lambda: 0)()
    if version == 2 << 32 | 27 << 16 | 3 and path.endswith(f"/{NCCL_PLUGIN}"):
        try:
            ctypes.CDLL(path)
        except OSError:
            return  # the recorder works without it
        os.putenv("NCCL_PROFILER_PLUGIN", NCCL_PLUGIN)


def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a method of Rank do nothing once tracing is off, and turn it off if it fails."""

    def call(rank: Rank, *args: Any) -> Any:
        if rank.is_off or rank.pid not in (None, os.getpid()):
            return None
        try:
            return method(rank, *args)
        except Exception as error:
            # A handler of the job's signals may run here, and what it raises is the job's.
            if raised_by_job(error):
                raise
            rank.give_up(str(error) if isinstance(error, Unsupported) else repr(error))
            return None

    return call


def raised_by_job(error: Exception) -> bool:
    ours = "ripstop_torch torch collections ctypes os posixpath re traceback weakref".split()
    return any(
        frame.f_globals.get("__name__", "").split(".")[0] not in ours
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def has_passed_exception_on(frame: FrameType, call: int) -> bool:
    """Whether a frame that has ended did so with the exception from its instruction `call`."""
    operation, argument = frame.f_code.co_code[frame.f_lasti:frame.f_lasti + 2]
    name = opcode.opname[operation]
    # RERAISE ends a `finally`, a `with`, and an `except` that does not match.
    return frame.f_lasti == call or name == "RERAISE" or (name, argument) == ("RAISE_VARARGS", 0)


class ExitCall:
    """Tells its rank if a call of sys.exit ends the program.

    Python has no hook for an uncaught SystemExit, and shows its status only after the shutdown.
    That closes the rank's sockets and can take seconds, in which the peers fail and the launcher
    kills the rank.

    This object is a local of our wrapper of sys.exit, so it lives as long as the traceback. Python
    drops that first of all, before the job's objects, threads and exit handlers end. The exit was
    uncaught if no frame runs by then, and each frame that led to the call passed the exception on.
    """

    def __init__(self, rank: Rank, caller: FrameType) -> None:
        self.rank, self.number = rank, rank.exit_count
        self.calls = [(frame, frame.f_lasti) for frame, _ in traceback.walk_stack(caller)]

    def has_ended_program(self) -> bool:
        # A thread or an exit handler has another outermost frame, and its exit ends nothing.
        return (self.number == self.rank.exit_count
                and self.calls[-1][0].f_code.co_name in ("<module>", "_run_module_as_main")
                and all(has_passed_exception_on(*call) for call in self.calls))

    def __del__(self) -> None:
        # Late in the shutdown the numbers differ, and this module's globals may be gone.
        if self.number == self.rank.exit_count and not sys._getframe().f_back:
            self.rank.note_end(self)


class Rank:
    def __init__(self, c10d: Any) -> None:
        self.c10d = c10d
        self.library: Any = None
        self.pid: int | None = None  # set when this process becomes a rank
        self.place = (-1, -1)  # its rank and the world
        self.init_group: int | None = None  # the tracer's, while the rank is joining
        self.is_off = False
        self.has_failed = False
        self.exit_text = b""  # of the last call of sys.exit with an error
        self.exit_count = 0  # only the last call of sys.exit can end the program
        self.last_exit: weakref.ref[ExitCall] | None = None
        self.has_messages = False  # Work.wait is wrapped only then, since few jobs need it
        self.backends: set[str] = set()
        self.uses: collections.Counter[str] = collections.Counter()  # of each group's name
        self.messages: weakref.WeakKeyDictionary[Any, tuple[bytes, bool, int]]
        self.messages = weakref.WeakKeyDictionary()  # by the Work that completes each

    def give_up(self, why: str) -> None:
        self.is_off = True
        if self.library:
            self.library.ripstop_torch_give_up(encode(why))
            return
        try:
            os.write(2, encode(f"ripstop: tracing is off: {why}\n"))
        except OSError:
            pass

    def load(self) -> None:
        folder = os.path.dirname(__file__)
        self.library = ctypes.CDLL(os.path.join(folder, "libripstop-trace-torch.so"))
        self.library.ripstop_torch_start.restype = ctypes.c_bool
        self.library.ripstop_torch_join.restype = ctypes.c_void_p
        if not OLDEST_TORCH <= torch_version() < (3,):
            found = sys.modules["torch.version"].__version__
            raise Unsupported(f"Ripstop knows PyTorch 2.8 to 2.x, and this is {found}")

    def start(self, place: tuple[int, int]) -> None:
        self.pid, self.place = os.getpid(), place
        self.is_off = not self.library.ripstop_torch_start(*place)
        if not self.is_off:
            self.hook_ends()
            offer_nccl_plugin_by_name()

    @guarded
    def begin_join(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        if self.pid or not (place := place_in_job(*args, **keywords)):
            return
        self.load()
        self.start(place)
        if self.is_off:
            return
        members = (ctypes.c_int * place[1])(*range(place[1]))
        allowance = int(os.environ.get("RIPSTOP_TRACE_STARTUP_MS", STARTUP_MS))
        self.init_group = self.library.ripstop_torch_join(*place, members, ctypes.c_uint(allowance))

    @guarded
    def end_join(self) -> None:
        group, self.init_group = self.init_group, None
        if group:
            self.library.ripstop_torch_joined(ctypes.c_void_p(group))

    def accept_world(self, world: Any) -> None:
        place = world.rank(), world.size()
        if not self.pid:
            self.load()
        if not backends_of(world):
            raise Unsupported("PyTorch's default group needs gloo or NCCL")
        if not self.pid:
            self.start(place)
        elif place != self.place:
            raise Unsupported("rank %d of %d tried to join, and then became rank %d of %d"
                              % (*self.place, *place))

    def prepare(self, backend: str) -> None:
        if backend == "nccl":
            self.c10d._dump_nccl_trace_json(False, False)  # creates the recorder
        else:
            self.wrap_messages()
        self.backends.add(backend)

    @guarded
    def add_group(self, caller: FrameType, key: str = "", group: Any = None) -> None:
        # The ranks of a group that another library makes need not be those of the job.
        if caller.f_globals.get("__name__") != "torch.distributed.distributed_c10d":
            return
        if not self.uses:
            self.accept_world(group)
        elif group.size() == 1:
            return
        if self.is_off:
            return
        members = members_of(group, caller)
        array = (ctypes.c_int * len(members))(*members) if members else None
        name = encode(group.group_desc if group.group_desc != "undefined" else key)
        self.uses[key] += 1
        for backend in sorted(backends_of(group)):
            if backend not in self.backends:
                self.prepare(backend)
            # The parts of a split may share a name, and names start again after a destroy.
            identity = f"{backend}:{key[:40]}:{members[0] if members else ''}:{self.uses[key]}"
            self.library.ripstop_torch_add_group(
                backend == "nccl", encode(key), encode(identity), name, group.rank(),
                group.size(), array)

    @guarded
    def close_group(self, key: str | None) -> None:
        if self.pid:
            self.library.ripstop_torch_close_group(None if key is None else encode(key))

    @guarded
    def enqueue_message(self, is_send: bool, work: Any, group: Any, tensors: Any = (),
                        peer: int = -1, tag: int = 0) -> None:
        if work is not None and tensors and tensors[0].is_cpu:
            if not self.has_messages:
                self.has_messages = True
                call_after(self.c10d.Work, "wait", lambda _, *args: self.complete_message(*args))
            self.messages[work] = (encode(group.group_name), is_send, peer)
            self.library.ripstop_torch_message(*self.messages[work], False)

    @guarded
    def complete_message(self, work: Any, timeout: object = None) -> None:
        if work in self.messages:
            self.library.ripstop_torch_message(*self.messages.pop(work), True)

    @guarded
    def note_exception(self, error: BaseException | None) -> None:
        if error and not self.has_failed and not isinstance(error, KeyboardInterrupt):
            self.has_failed = True
            self.library.ripstop_torch_exception(describe_exception(error))

    @guarded
    def note_exit(self, status: object, caller: FrameType | None) -> ExitCall | None:
        """Launchers such as Hydra and torch.multiprocessing call sys.exit in an `except`."""
        self.exit_count += 1
        is_success = status is None or (isinstance(status, int) and status % 256 == 0)
        if not self.pid or not caller or is_success or self.has_failed:
            return None
        # multiprocessing catches a child's exit, and repeats it where nothing can catch it.
        is_final = caller.f_globals.get("__name__") == "multiprocessing.spawn"
        handled = sys.exc_info()[1]
        if handled and not isinstance(handled, SystemExit):
            self.exit_text = describe_exception(handled)
        elif not (self.exit_text and (handled or is_final)):
            shown = status if isinstance(status, (int, str)) else type(status).__name__
            headline = f"SystemExit: {shown}"[:LONGEST_MESSAGE]
            self.exit_text = describe(headline, traceback.walk_stack(caller))
        self.has_failed = is_final
        self.library.ripstop_torch_exit(self.exit_text, is_final)
        call = ExitCall(self, caller)
        self.last_exit = weakref.ref(call)
        return call

    @guarded
    def note_end(self, call: ExitCall | None) -> None:
        if call and not self.has_failed and call.has_ended_program():
            self.has_failed = True
            self.library.ripstop_torch_exit(self.exit_text, True)

    def note_shutdown(self, earlier: BaseException | None) -> None:
        """For a job whose sys.excepthook does not call ours, or that keeps its SystemExit."""
        if getattr(sys, "last_value", None) is not earlier:
            self.note_exception(getattr(sys, "last_value", None))
        self.note_end(self.last_exit and self.last_exit())
        self.exit_count += 1

    def hook_ends(self) -> None:
        earlier_hook = sys.excepthook

        def excepthook(kind: type, error: BaseException, trace: TracebackType | None) -> None:
            self.note_exception(error)
            earlier_hook(kind, error, trace)

        sys.excepthook = excepthook
        atexit.register(self.note_shutdown, getattr(sys, "last_value", None))

    def wrap_exits(self) -> None:
        """This is done at the import, since `sys.exit(main())` looks up sys.exit before main."""
        earlier_exit, earlier_quitter = sys.exit, Quitter.__call__

        @functools.wraps(earlier_exit)
        def exit(status: Any = None) -> Any:
            call = self.note_exit(status, sys._getframe().f_back)  # noqa: F841 (see ExitCall)
            earlier_exit(status)

        def quitter(this: Any, code: Any = None) -> Any:
            call = self.note_exit(code, sys._getframe().f_back)  # noqa: F841
            earlier_quitter(this, code)

        sys.exit = exit
        setattr(Quitter, "__call__", quitter)  # the class of the builtins exit and quit

    def wrap_init(self, module: Any) -> None:
        wrapped = module.init_process_group

        @functools.wraps(wrapped)
        def init_process_group(*args: Any, **keywords: Any) -> Any:
            self.begin_join(args, keywords)
            try:
                return wrapped(*args, **keywords)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                self.end_join()

        module.init_process_group = init_process_group

    def wrap_messages(self) -> None:
        owner, enqueue = self.c10d.ProcessGroup, self.enqueue_message
        call_after(owner, "send", functools.partial(enqueue, True))
        call_after(owner, "recv", functools.partial(enqueue, False))
        call_after(owner, "recv_anysource", lambda work, *args: enqueue(False, work, *args[:2]))


def hide_frame(error: BaseException) -> None:
    """Makes the job's traceback read as it would without the wrapper that caught the error."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


def call_after(owner: Any, name: str, after: Callable[..., object]) -> None:
    """Wraps a function, so that `after` gets its result and its positional arguments."""
    wrapped = getattr(owner, name)

    @functools.wraps(wrapped)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        try:
            result = wrapped(*args, **keywords)
        except BaseException as error:
            hide_frame(error)
            raise
        after(result, *args)
        return result

    setattr(owner, name, wrapper)


def find_with_hook(name: str, path: Any, after: Callable[[Any], None]) -> Any:
    """The module's spec, changed so that `after` gets the module before its importer does."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    spec = next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)
    # Other kinds of loader may serve more than this one module.
    if spec and type(spec.loader) is importlib.machinery.SourceFileLoader:
        loader = spec.loader

        def exec_module(module: Any) -> None:
            del loader.exec_module
            loader.exec_module(module)
            if hasattr(module, "init_process_group"):
                after(module)

        setattr(loader, "exec_module", exec_module)
    return spec


def install(name: str, path: Any) -> Any:
    """Returns the spec of distributed_c10d, which has yet to import the functions below."""
    c10d = sys.modules["torch._C._distributed_c10d"]
    rank = Rank(c10d)
    sizes = ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE")
    if torch_version() < (2, 13) and not any(name in os.environ for name in sizes):
        os.putenv(sizes[0], "2000")  # the default of later versions
    call_after(c10d, "_register_process_group",
               lambda _, *args: rank.add_group(sys._getframe(2), *args))
    call_after(c10d, "_unregister_process_group", lambda _, key="": rank.close_group(key))
    call_after(c10d, "_unregister_all_process_groups", lambda _: rank.close_group(None))
    rank.wrap_exits()
    return find_with_hook(name, path, rank.wrap_init)
