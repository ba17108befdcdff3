"""The life of a local worker process: pickles in on one pipe, pickles out on another."""

import os
import pickle
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO

from experiments.sweep.batch import run_batch


def main() -> None:
    """Load the job, say so, then run batches until the parent goes."""
    # Private copies of the pipes, so that a rule's print() or input() cannot disturb them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, inbox), daemon=True).start()

    def send(message: object) -> None:
        try:
            pickle.dump(message, outgoing)
            outgoing.flush()
        except OSError:
            os._exit(0)

    paths, job = inbox.get()
    # This package's own names are taken by now, so a user's analysis.py cannot hide them.
    sys.path[:] = paths
    try:
        work = pickle.loads(job)
    except Exception as error:
        send(traceback.format_exception_only(error)[-1].strip())
        return
    send(None)
    while True:
        ticket, tasks = inbox.get()
        send(run_batch(work, ticket, tasks, send))


def _listen(incoming: BinaryIO, inbox: "SimpleQueue[Any]") -> None:
    """However the parent ends, its end of the pipe closes, and then this process ends too."""
    try:
        while True:
            inbox.put(pickle.load(incoming))
    finally:
        os._exit(0)
