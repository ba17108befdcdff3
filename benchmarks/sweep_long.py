"""A sweep of about a minute, start-up and report included: against Mesa, one worker and dask.

It takes about five minutes.
"""

from collections.abc import Iterator

from distributed import LocalCluster

from benchmarks.sweep import BOUNDS, batch_run, our_sweep
from benchmarks.timing import Row

FEMALES = 20_000


def measure(replicates: int = 2000) -> Iterator[Row]:
    our_sweep(1, 1, "--no-report")  # fills the cache of compiled code
    two = our_sweep(FEMALES, replicates, "--workers", "2").seconds
    yield Row(f"{replicates * len(BOUNDS):,} runs of {FEMALES:,} females, two workers", two, "s")
    # In full, batch_run would take hours. Its time is that of one replicate, less its start-up.
    theirs = replicates * (batch_run(FEMALES, 1) - batch_run(1, 1))
    yield Row("the same against batch_run, scaled from one replicate", theirs / two, "times", 100)
    one = our_sweep(FEMALES, replicates, "--workers", "1").seconds
    yield Row("two workers against one", one / two, "times", 1.7)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    bare = {"threads_per_worker": 1, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, **bare, **loopback) as cluster:
        dask = our_sweep(FEMALES, replicates, "--scheduler", cluster.scheduler_address).seconds
    yield Row("time on two dask workers over local", dask / two, "times", 1.25, at_most=True)
