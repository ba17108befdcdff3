"""Worker processes on this machine.

They are fresh interpreters, not `multiprocessing` children: those import the user's script again,
which fails in a notebook or without a ``__main__`` guard, and they outlive a killed parent.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from abm.errors import InputError
from experiments.sweep.batch import News

# Ctrl-C is the parent's to handle. The packages are imported before the user's paths are known.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path.insert(0, sys.argv[1]); import abm, analysis; "
    "from experiments.sweep.worker import main; main()"
)
_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_ATTEMPTS_TO_START = 3

Worker = subprocess.Popen[bytes]


class LocalPool:
    """`size` processes that each load the pickled `job`. One that dies is replaced."""

    def __init__(self, job: bytes, size: int) -> None:
        self.size = size
        self.news: SimpleQueue[News | BaseException] = SimpleQueue()
        self._job = job
        self._batches: SimpleQueue[tuple[int, Sequence[Any]] | None] = SimpleQueue()
        self._workers: set[Worker] = set()
        self._closed = False
        self._lock = threading.Lock()
        self._tenders = [threading.Thread(target=self._tend, daemon=True) for _ in range(size)]
        for tender in self._tenders:
            tender.start()

    def submit(self, ticket: int, tasks: Sequence[Any]) -> None:
        self._batches.put((ticket, tasks))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.kill()
        for _ in self._tenders:
            self._batches.put(None)
        for tender in self._tenders:
            tender.join()

    def _tend(self) -> None:
        """Keep one worker alive and busy."""
        failed_starts = 0
        try:
            while failed_starts < _ATTEMPTS_TO_START:
                if (worker := self._spawn()) is None:
                    return
                try:
                    failed_starts = 0 if self._serve(worker) else failed_starts + 1
                finally:
                    self._reap(worker)
            raise InputError(f"a worker died {failed_starts} times while starting; is memory full?")
        except Exception as error:
            self.news.put(error)

    def _spawn(self) -> Worker | None:
        command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])]
        pipe, environment = subprocess.PIPE, {**os.environ, **_ONE_THREAD}
        with self._lock:
            if self._closed:
                return None
            try:
                worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
            except OSError as error:
                raise InputError(f"cannot start {self.size} workers: {error.strerror}") from None
            self._workers.add(worker)
        return worker

    def _serve(self, worker: Worker) -> bool:
        """Feed a worker until it dies or the pool closes. Returns whether it had started."""
        assert worker.stdin and worker.stdout
        started, batch = False, None
        try:
            pickle.dump((sys.path, self._job), worker.stdin)
            worker.stdin.flush()
            if problem := pickle.load(worker.stdout):
                raise InputError(f"a worker cannot load this sweep's model or rule: {problem}")
            started = True
            while batch := self._batches.get():
                pickle.dump(batch, worker.stdin)
                worker.stdin.flush()
                while (news := pickle.load(worker.stdout)).state == "running":
                    self.news.put(news)
                self.news.put(news)
        except (EOFError, OSError, pickle.UnpicklingError):
            if batch:
                self.news.put(News(batch[0], "died"))
        return started

    def _reap(self, worker: Worker) -> None:
        with self._lock:
            self._workers.discard(worker)
        with contextlib.suppress(OSError), worker:  # closes its pipes and waits for it
            worker.kill()
