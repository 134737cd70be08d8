"""After `warm_up`, a daemon has nothing left to compile."""

import json
import os
import subprocess
import sys
from itertools import chain
from unittest.mock import MagicMock

import joblib
import pytest

from stream_lda.warm_up import helpers
from stream_lda.warm_up.exercises import STAGES
from tests.servers import wait_until

COUNT_SIGNATURES = """
import json, sys
import stream_lda.stream.daemon
from numba.core.dispatcher import Dispatcher
from stream_lda.warm_up.exercises import STAGES, exercise_everything

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("stream_lda.")]
    found = [item for module in modules for item in vars(module).values()]
    kernels = [k for k in found if isinstance(k, Dispatcher) and k.targetoptions.get("nogil")]
    return {f"{k.py_func.__module__}.{k.__name__}": len(k.signatures) for k in kernels}

exercise_everything()
before = signatures()
for stage in STAGES.values():
    stage()
print(json.dumps([before, signatures()]))
"""
CALLED_BY_KERNELS = {"stream_lda.text.names._side", "stream_lda.model.lda.kernels._aligned"}


@pytest.mark.slow
def test_every_kernel_is_compiled_once_and_a_helper_compiles_the_same():
    output = subprocess.check_output([sys.executable, "-c", COUNT_SIGNATURES])
    before, after = json.loads(output)
    assert {n for name, n in before.items() if name not in CALLED_BY_KERNELS} == {1}, before
    assert after == before


@pytest.mark.parametrize(
    ("is_first_start", "cores", "n_helpers"),
    [(False, 8, 0), (True, 1, 0), (True, 3, 2), (True, 64, 4)],
)
def test_the_stages_are_shared_among_the_other_cores(monkeypatch, is_first_start, cores, n_helpers):
    monkeypatch.setattr(helpers, "is_newly_cached", lambda _: is_first_start)
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    monkeypatch.setattr(subprocess, "Popen", started := MagicMock())
    helpers.start_helpers(helpers.FOR_SCORING)
    assert started.call_count == n_helpers
    stages = chain.from_iterable(call.args[0][4:] for call in started.call_args_list)
    assert sorted(stages) == sorted(STAGES if n_helpers else [])


@pytest.mark.slow
def test_a_helper_compiles_its_stage_and_ends_early_with_its_parent(tmp_path):
    command = [sys.executable, "-P", "-m", helpers.__name__, "stories"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, input=b"", env=environment, check=True)
    assert not list(tmp_path.rglob("*.nbc"))
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as helper:
        wait_until(lambda: helper.poll() is not None or list(tmp_path.rglob("*add_all*.nbc")), 120)
    assert list(tmp_path.rglob("*add_all*.nbc"))
