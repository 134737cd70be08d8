"""`python -m stream_lda.warm_up` compiles the daemon's kernels into numba's cache.

Without it, the daemon compiles each kernel when it first needs it, in the middle of its work.
"""

import gc

from stream_lda.warm_up.helpers import FOR_SCORING, start_helpers

if __name__ == "__main__":
    gc.set_threshold(20_000)
    start_helpers(FOR_SCORING)

    from stream_lda.warm_up.exercises import exercise_everything

    exercise_everything()
