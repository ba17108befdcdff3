"""Workers on a dask cluster."""

import contextlib
import functools
import logging
import pickle
import uuid
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

from abm.errors import InputError
from abm.version import __version__
from experiments.sweep.dispatch import Update, load_job, run_batch

CONNECT_TIMEOUT, REPLY_TIMEOUT = 10, 60  # seconds to wait for a scheduler


class ClusterWorkers:
    """The workers of a dask `scheduler`, which is an address, a Client or a cluster."""

    def __init__(self, job: bytes, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('a cluster needs dask: pip install "matechoice[cluster]"') from None
        self.updates: SimpleQueue[Update | BaseException] = SimpleQueue()
        self._job, self._topic = job, f"matechoice-{uuid.uuid4().hex}"
        self._futures: dict[int, Any] = {}
        self._borrowed = isinstance(scheduler, distributed.Client)
        try:
            self._client = scheduler
            if not self._borrowed:
                self._client = distributed.Client(
                    scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False
                )
        except (OSError, ValueError, TypeError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"cannot reach a dask scheduler at {scheduler}: {reason}") from None
        self._address = self._client.scheduler.address
        try:
            for worker, version in self._client.run(_remote()).items():
                _check_version(worker, version)
            self._client.subscribe_topic(self._topic, self._receive)
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        try:
            return int(sum(self._client.nthreads(callback_timeout=REPLY_TIMEOUT).values()))
        except Exception:
            raise self._lost() from None

    def submit(self, number: int, tasks: Sequence[Any]) -> None:
        request = pickle.dumps((self._job, self._topic, number, tasks))
        try:
            future = self._client.submit(_remote(), request, key=f"{self._topic}-{number}")
        except Exception:
            raise self._lost() from None
        self._futures[number] = future
        future.add_done_callback(functools.partial(self._collect, number))

    def close(self) -> None:
        from distributed.utils import silence_logging_cmgr

        # The scheduler may be gone, which dask would report again with a traceback.
        with contextlib.suppress(Exception), silence_logging_cmgr(logging.CRITICAL):
            with contextlib.suppress(Exception):  # forgets the marks that `serve` set
                forget = self._client.scheduler.set_metadata
                self._client.sync(forget, keys=[self._topic], callback_timeout=1)
            if self._borrowed:
                self._client.unsubscribe_topic(self._topic)
                self._client.cancel(list(self._futures.values()))
            else:
                self._client.close(timeout=1)

    def _receive(self, event: tuple[float, bytes]) -> None:
        self.updates.put(pickle.loads(event[1]))

    def _collect(self, number: int, future: Any) -> None:
        from distributed import KilledWorker

        try:
            worker, version, answer = future.result()
            _check_version(worker, version)  # it may have joined since the start
            self.updates.put(pickle.loads(answer))
        except KilledWorker:
            self.updates.put(Update(number, "died"))
        except InputError as error:
            self.updates.put(error)
        except BaseException as error:
            unloadable = InputError(f"a worker cannot load this sweep's model or rule: {error!r}")
            self.updates.put(unloadable if future.status == "error" else self._lost())
        self._futures.pop(number, None)

    def _lost(self) -> InputError:
        return InputError(f"lost the dask scheduler at {self._address}")


def _check_version(worker: str, version: str | None) -> None:
    if version != __version__:
        has = f"has matechoice {version}" if version else "cannot import matechoice"
        raise InputError(f"worker {worker} {has}; install {__version__} there, as it is here")


def _remote() -> Callable[..., Any]:
    """The function that workers run: without a request it only returns their version.

    Being nested, it travels by value, and its request is plain bytes. So the scheduler needs no
    matechoice, and a worker with another version can say so before it loads anything.
    """
    wanted = __version__

    def matechoice(request: bytes | None = None) -> Any:
        import importlib

        from distributed import get_worker

        try:
            version = importlib.import_module("abm.version").__version__
        except ImportError:
            version = None
        if request is None:
            return version
        if version != wanted:
            return get_worker().address, version, None
        serve = importlib.import_module("experiments.sweep.cluster").serve
        return get_worker().address, version, serve(request, get_worker())

    return matechoice


_load = functools.lru_cache(maxsize=4)(load_job)


def serve(request: bytes, worker: Any) -> bytes:
    """Run one batch on a dask worker."""
    from distributed.utils import sync

    job, topic, number, tasks = pickle.loads(request)
    # When a worker dies, dask gives its batch to three more before it tells the sweep. So a batch
    # is marked on the scheduler as it begins, and a second attempt only reports the death.
    mark = [topic, str(number)]
    if sync(worker.loop, worker.scheduler.get_metadata, keys=mark, default=False):
        return pickle.dumps(Update(number, "died"))
    sync(worker.loop, worker.scheduler.set_metadata, keys=mark, value=True)

    def send(update: Update) -> None:
        worker.log_event(topic, pickle.dumps(update))

    return pickle.dumps(run_batch(_load(job), number, tasks, send))
