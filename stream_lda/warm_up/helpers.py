"""Other processes that compile the later stages' kernels, while this one compiles the first.

numba compiles on one core, and only what a call needs. Each process finds in the cache what
another has finished. If a helper fails, its kernels are compiled here in the usual way.
"""

import atexit
import subprocess
import sys
from collections.abc import Sequence
from threading import Thread

import numpy as np

from stream_lda.compiled.caching import is_newly_cached
from stream_lda.compiled.index import KeyIndex, put_all

# The keys of `exercises.STAGES` that a job needs, the last that it needs first.
FOR_LEARNING = "phrases", "topics"
FOR_SCORING = "stories", "keywords", *FOR_LEARNING


def start_helpers(stages: Sequence[str]) -> list[Thread]:
    """After an install, share out the stages among the other cores. Each thread awaits a helper."""
    put_all(KeyIndex.of_size(1), np.arange(0), np.empty(0, np.uint64))
    if not is_newly_cached(put_all):
        return []
    from joblib import cpu_count

    n_helpers = min(cpu_count() - 1, len(stages))
    return [_start(stages[first::n_helpers]) for first in range(n_helpers)]


def _start(stages: Sequence[str]) -> Thread:
    command = [sys.executable, "-P", "-m", "stream_lda.warm_up", *stages]
    quiet = subprocess.DEVNULL
    helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    atexit.register(helper.kill)
    (waiting := Thread(target=helper.wait, name="compiling", daemon=True)).start()
    return waiting
