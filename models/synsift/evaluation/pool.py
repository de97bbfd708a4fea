"""Spreading work over local processes or a Dask cluster, through joblib."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib

from synsift.common.errors import SynsiftError
from synsift.evaluation.plans import Workers

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Pool:
    jobs: int
    shares_files: bool = True

    def map(
        self, function: Callable[..., _Result], arguments: Iterable[tuple[Any, ...]]
    ) -> Generator[_Result, None, None]:
        """Results in order. Closing the iterator, as cancelling does, stops the work that remains."""
        # Copy-on-write, since scipy and scikit-learn ask for writable arrays even where they only read.
        parallel = joblib.Parallel(self.jobs, return_as="generator", batch_size=1, mmap_mode="c")
        results = parallel(joblib.delayed(function)(*each) for each in arguments)
        try:
            for result in results:  # noqa: UP028 (`yield from` would close it outside the filter below)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):
                results.close()


@contextlib.contextmanager
def open_pool(workers: Workers, worthwhile_jobs: int) -> Iterator[Pool]:
    """Unless the user says how many processes, start no more than the work repays and memory allows."""
    jobs = workers.jobs or min(joblib.cpu_count(), worthwhile_jobs)
    if not workers.dask:
        yield Pool(jobs)
        return
    with _dask_client(workers) as client, joblib.parallel_config(backend="dask"):
        yield Pool(max(2, sum(client.nthreads().values())), shares_files=False)


def _dask_client(workers: Workers) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise SynsiftError(
            "Dask is not installed. In Synsift's source folder, run `pip install '.[dask]'`."
        ) from error
    connect: Callable[..., Any] = Client
    try:
        if workers.dask != "local":
            return connect(workers.dask, timeout=10)
        return connect(
            n_workers=workers.jobs or joblib.cpu_count(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.ERROR,
        )
    except (OSError, ValueError) as error:
        raise SynsiftError(
            f"Cannot reach a Dask scheduler at {workers.dask}. Give tcp://HOST:PORT, or `local`."
        ) from error
