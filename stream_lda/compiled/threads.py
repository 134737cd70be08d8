"""Share a kernel's work between threads.

Python's own threads do, as the kernels release the GIL. Unlike numba's parallel loops they may be
started from several threads at once, and they do not spin while they wait.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

# Words times topics: about a fifth of a millisecond, below which a hand-over costs more.
_WORK_PER_THREAD = 500_000


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    """One for each process: a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix="kernel")


_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep NumPy's matrix products on the calling thread."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


def share_out(task: Callable[[int, int], None], work: int, n_jobs: int) -> None:
    """Call `task(part, n_parts)` for every part, on as many threads as the work is worth."""
    n_parts = max(1, min(n_jobs, work // _WORK_PER_THREAD))
    others = [_pool(os.getpid()).submit(task, part, n_parts) for part in range(1, n_parts)]
    task(0, n_parts)
    for part, other in enumerate(others, 1):
        if other.cancel():  # no core was free to start it
            task(part, n_parts)
        else:
            other.result()
