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
from experiments.sweep.batch import News, run_batch

TIMEOUT, PATIENCE = 10, 60  # seconds to wait for a scheduler at first, and once it has answered


class ClusterPool:
    """The workers of a dask `scheduler`, which is an address, a Client or a cluster."""

    def __init__(self, job: bytes, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('a cluster needs dask: pip install "matechoice[cluster]"') from None
        self.news: SimpleQueue[News | BaseException] = SimpleQueue()
        self._job, self._topic = job, f"matechoice-{uuid.uuid4().hex}"
        self._futures: dict[int, Any] = {}
        self._borrowed = isinstance(scheduler, distributed.Client)
        try:
            self._client = scheduler
            if not self._borrowed:
                self._client = distributed.Client(scheduler, timeout=TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"cannot reach a dask scheduler at {scheduler}: {reason}") from None
        self._address = self._client.scheduler.address
        try:
            for worker, version in self._client.run(_remote()).items():
                _check_version(worker, version)
            self._client.subscribe_topic(self._topic, self._hear)
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        try:
            return int(sum(self._client.nthreads(callback_timeout=PATIENCE).values()))
        except Exception:
            raise self._lost() from None

    def submit(self, ticket: int, tasks: Sequence[Any]) -> None:
        order = pickle.dumps((self._job, self._topic, ticket, tasks))
        try:
            future = self._client.submit(_remote(), order, key=f"{self._topic}-{ticket}")
        except Exception:
            raise self._lost() from None
        self._futures[ticket] = future
        future.add_done_callback(functools.partial(self._collect, ticket))

    def close(self) -> None:
        from distributed.utils import silence_logging_cmgr

        # The scheduler may be gone, which dask would report again with a traceback.
        with contextlib.suppress(Exception), silence_logging_cmgr(logging.CRITICAL):
            if self._borrowed:
                self._client.unsubscribe_topic(self._topic)
                self._client.cancel(list(self._futures.values()))
            else:
                self._client.close(timeout=1)

    def _hear(self, event: tuple[float, bytes]) -> None:
        self.news.put(pickle.loads(event[1]))

    def _collect(self, ticket: int, future: Any) -> None:
        from distributed import KilledWorker

        try:
            worker, version, answer = future.result()
            _check_version(worker, version)  # it may have joined since the start
            self.news.put(pickle.loads(answer))
        except KilledWorker:
            self.news.put(News(ticket, "died"))
        except InputError as error:
            self.news.put(error)
        except BaseException as error:
            unloadable = InputError(f"a worker cannot load this sweep's model or rule: {error!r}")
            self.news.put(unloadable if future.status == "error" else self._lost())
        self._futures.pop(ticket, None)

    def _lost(self) -> InputError:
        return InputError(f"lost the dask scheduler at {self._address}")


def _check_version(worker: str, version: str | None) -> None:
    if version != __version__:
        has = f"has matechoice {version}" if version else "cannot import matechoice"
        raise InputError(f"worker {worker} {has}; install {__version__} there, as it is here")


def _remote() -> Callable[..., Any]:
    """The function that workers run: without an order it only tells their version.

    Being nested, it travels by value, and its order is plain bytes. So the scheduler needs no
    matechoice, and a worker with another version can say so before it loads anything.
    """
    wanted = __version__

    def matechoice(order: bytes | None = None) -> Any:
        import importlib

        from distributed import get_worker

        try:
            version = importlib.import_module("abm.version").__version__
        except ImportError:
            version = None
        if order is None:
            return version
        if version != wanted:
            return get_worker().address, version, None
        serve = importlib.import_module("experiments.sweep.cluster").serve
        return get_worker().address, version, serve(order, get_worker())

    return matechoice


@functools.lru_cache(maxsize=4)
def _load(job: bytes) -> Any:
    return pickle.loads(job)


def serve(order: bytes, worker: Any) -> bytes:
    """Run one batch on a dask worker."""
    job, topic, ticket, tasks = pickle.loads(order)

    def send(news: News) -> None:
        worker.log_event(topic, pickle.dumps(news))

    return pickle.dumps(run_batch(_load(job), ticket, tasks, send))
