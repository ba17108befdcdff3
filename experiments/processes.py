"""The one pool of worker processes, on loky, which neither forks nor runs the user's script again.

A loky executor kills all its workers when one dies, and cannot tell which call was to blame. So
each worker has an executor of its own, and a death costs only the call that it was running.
"""

import contextlib
import functools
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any, NamedTuple

import loky

from abm.errors import InputError

START_ATTEMPTS = 3
FILES_A_WORKER = 16  # open pipes, with room to spare

_ENVIRONMENT = {
    # The workers fill the cores themselves.
    **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "PYTHONSAFEPATH": "1",  # no file in the user's folder may pass for a library
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky takes a large run for a leak, and restarts it
}

_parent: Any = None  # in a worker, its end of the pipe to the pool


class WorkerDiedError(InputError):
    """The process that ran a call was killed, or crashed."""


class _Call(NamedTuple):
    function: Callable[[], Any]
    future: "Future[Any]"


class ProcessPool:
    """`size` processes, each of which first calls `prepare`. One that dies is replaced.

    What a worker passes to `send` is given to `receive`, on another thread. Workers ignore Ctrl-C,
    print to standard error, and end with this process however it ends.
    """

    def __init__(
        self,
        size: int,
        prepare: Callable[[], object] = os.getpid,
        receive: Callable[[Any], None] = lambda message: None,
    ) -> None:
        self.size, self._prepare, self._receive = size, prepare, receive
        self._workers: set[loky.ProcessPoolExecutor] = set()
        self._idle: deque[loky.ProcessPoolExecutor] = deque()
        self._waiting: deque[_Call] = deque()
        self._error: BaseException | None = None
        self._closed = False
        self._lock = threading.RLock()
        _allow_open_files(FILES_A_WORKER * size + 256)
        try:
            for _ in range(size):
                self._start_worker()
        except BaseException:
            self.close()
            raise

    def submit(self, function: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        """Queue a call. Its future raises `WorkerDiedError` if the worker dies during it."""
        call = _Call(functools.partial(function, *arguments), Future())
        with self._lock:
            self._waiting.append(call)
            self._assign()
        return call.future

    def close(self) -> None:
        """Kill the workers, busy or not."""
        with self._lock:
            self._closed = True
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    def _start_worker(self, attempt: int = 1) -> None:
        with self._lock, _spawning():
            try:
                ours, theirs = multiprocessing.Pipe()
                worker = loky.ProcessPoolExecutor(
                    1, initializer=_initialize, initargs=(theirs,), env=_ENVIRONMENT
                )
                self._workers.add(worker)
                with theirs:  # once only the worker holds it, each side sees the other end
                    started = worker.submit(_prepare_worker, self._prepare)
                threading.Thread(target=self._read, args=(ours,), daemon=True).start()
            except Exception as error:  # too many files, processes or threads
                # When loky cannot open a pipe, its own clean-up fails and hides the reason.
                reason = error.__context__ if isinstance(error, NameError) else error
                self._error = InputError(f"cannot start {self.size} workers: {reason}")
                return
            started.add_done_callback(functools.partial(self._on_started, worker, attempt))

    def _read(self, pipe: Any) -> None:
        with pipe, contextlib.suppress(EOFError, OSError):
            while True:
                self._receive(pipe.recv())

    def _on_started(self, worker: Any, attempt: int, started: "Future[Any]") -> None:
        with self._lock:
            if self._closed:
                return
            error = started.exception()
            if error is None:
                self._idle.append(worker)
            elif not isinstance(error, BrokenExecutor):
                self._error = error
            elif attempt < START_ATTEMPTS:
                self._replace(worker, attempt + 1)
            else:
                self._error = InputError(
                    f"a worker died {attempt} times while starting; is memory full?"
                )
            self._assign()

    def _on_finished(self, worker: Any, call: _Call, finished: "Future[Any]") -> None:
        with self._lock:
            if self._closed:
                return
            error = finished.exception()
            if isinstance(error, BrokenExecutor):
                error = WorkerDiedError("a worker process died; it may need more memory")
                self._replace(worker)
            else:
                self._idle.append(worker)
            self._assign()
        if error is None:
            call.future.set_result(finished.result())
        else:
            call.future.set_exception(error)

    def _replace(self, worker: Any, attempt: int = 1) -> None:
        self._workers.remove(worker)
        self._start_worker(attempt)

    def _assign(self) -> None:
        """Give waiting calls to idle workers, or fail them if workers cannot be started."""
        while self._waiting and (self._idle or self._error):
            if self._error:
                self._waiting.popleft().future.set_exception(self._error)
                continue
            worker = self._idle.popleft()
            try:
                running = worker.submit(self._waiting[0].function)
            except BrokenExecutor:  # it died while idle, which is no call's fault
                self._replace(worker)
            else:
                call = self._waiting.popleft()
                running.add_done_callback(functools.partial(self._on_finished, worker, call))


def send(message: object) -> None:
    """In a worker, pass a message to its pool's `receive`. One thread may call it at a time."""
    with contextlib.suppress(OSError):  # the parent has gone, and this process is about to
        _parent.send(message)


def _allow_open_files(count: int) -> None:
    """Raise this process's soft limit, which is often too low for a worker on every core."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:  # no limit is -1
            wanted = count if hard < 0 else min(count, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextlib.contextmanager
def _spawning() -> Iterator[None]:
    """A process started within this inherits a block on Ctrl-C, and so is safe while it imports."""
    if sys.platform == "win32":
        yield
        return
    _start_resource_trackers()  # now, since starting them lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@functools.cache
def _start_resource_trackers() -> None:
    """Start the two processes by which loky frees its semaphores after a kill.

    They take no environment but this process's, and would warn of each semaphore that they free.
    """
    before = dict(os.environ)
    os.environ.update(quiet := {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"})
    try:
        for package in ("multiprocessing", "loky.backend"):
            importlib.import_module(f"{package}.resource_tracker").ensure_running()
    finally:
        for name in quiet:
            os.environ.pop(name)
        os.environ.update({name: before[name] for name in quiet if name in before})


def _initialize(parent: Any) -> None:
    global _parent
    _parent = parent
    gc.disable()  # until `_prepare_worker`: imports make many objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # A rule's print() must not spoil --json, nor its input() take the terminal's keys.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr
    # Imported from beside this file, so that a user's analysis.py on the path cannot hide it.
    sys.path.insert(0, str(Path(__file__).parents[1]))
    importlib.import_module("analysis")
    del sys.path[0]
    # Every worker needs it. Imported deep in other imports it can take 0.4 s longer, as CPython
    # then maps and unmaps a block of its call stack at each of thousands of calls.
    importlib.import_module("scipy.special")


def _prepare_worker(prepare: Callable[[], object]) -> None:
    prepare()
    gc.freeze()  # loky collects after the first call, and need not look at the modules
    gc.enable()


def _end_with_parent() -> None:
    """However the parent ends, its end of the pipe closes."""
    with contextlib.suppress(EOFError, OSError):
        _parent.recv_bytes()
    os._exit(1)
