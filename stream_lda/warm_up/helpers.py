"""Other processes that compile the later stages' kernels, while this one compiles the first.

numba compiles on one core, and only what a call needs. Each process finds in the cache what
another has finished. If a helper fails, its kernels are compiled here in the usual way.
"""

import gc
import os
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


def is_first_start() -> bool:
    """Whether the kernels have yet to be compiled. It finds out by calling a small one."""
    put_all(KeyIndex.of_size(1), np.arange(0), np.empty(0, np.uint64))
    return is_newly_cached(put_all)


def start_helpers(stages: Sequence[str]) -> None:
    """After an install, share out the stages among the other cores."""
    if not is_first_start():
        return
    from joblib import cpu_count

    n_helpers, quiet = min(cpu_count() - 1, len(stages)), subprocess.DEVNULL
    for first in range(n_helpers):
        command = [sys.executable, "-P", "-m", __name__, *stages[first::n_helpers]]
        helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
        Thread(target=_reap, args=[helper], name="compiling", daemon=True).start()


def _reap(helper: subprocess.Popen[bytes]) -> None:
    with helper:
        helper.wait()


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # nothing is ever written, so this returns when the pipe closes
    os._exit(0)


if __name__ == "__main__":
    Thread(target=_end_with_the_parent, daemon=True).start()
    gc.set_threshold(20_000)

    from stream_lda.warm_up.exercises import STAGES

    for stage in sys.argv[1:]:
        STAGES[stage]()
