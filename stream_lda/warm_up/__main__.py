"""`python -m stream_lda.warm_up [STAGE ...]` compiles the daemon's kernels, or some stages' only.

Without it, the daemon compiles each kernel when it first needs it, in the middle of its work.
"""

import gc
import sys

from stream_lda.warm_up.helpers import FOR_SCORING, start_helpers

if __name__ == "__main__":
    gc.set_threshold(20_000)
    stages = sys.argv[1:]
    helpers = [] if stages else start_helpers(FOR_SCORING)

    from stream_lda.warm_up.exercises import STAGES, exercise_everything

    for exercise in [STAGES[name] for name in stages] or [exercise_everything]:
        exercise()
    for helper in helpers:
        helper.join()
