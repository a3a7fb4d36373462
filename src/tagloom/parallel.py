"""Threads whose number cannot change a result."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """Map over items, in order, each call with a single-threaded BLAS.

    `n_jobs` is read as in scikit-learn: None is one thread outside `joblib.parallel_config`.
    """
    threads = effective_n_jobs(n_jobs)
    with _libraries().limit(limits=1):
        if threads == 1:
            return [function(item) for item in items]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(function, items))


def blocks(count: int, size: int) -> list[slice]:
    """Cut range(count) into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
