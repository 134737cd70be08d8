"""numba's cache never serves machine code from other sources, and does not grow for ever."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stream_lda
from stream_lda.compiled.caching import feeding_files

PACKAGE = Path(stream_lda.__file__).parent
CALLER = """
import logging, sys
import numpy as np
from stream_lda.compiled import kernel
from stream_lda.compiled.machine import folded_product

@kernel
def product(left, right):
    return folded_product(np.uint64(left), np.uint64(right))

if "--verbose" in sys.argv:
    logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message)s")
print(product(6, 7), "cached" if product.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the compiled primitives, with a kernel in another file that calls one."""
    copy = tmp_path / "stream_lda"
    shutil.copytree(PACKAGE / "compiled", copy / "compiled", ignore=lambda *_: ["__pycache__"])
    (copy / "__init__.py").touch()
    (copy / "caller.py").write_text(CALLER)
    return copy


def run(package, *flags, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    return subprocess.check_output(
        [sys.executable, "-B", "-m", "stream_lda.caller", *flags],
        cwd=package.parent,
        env=inherited | {"PYTHONPATH": str(package.parent), **variables},
        text=True,
    ).strip()


def test_the_cache_follows_the_sources_and_the_bounds_checks(package):
    folder = package / "__pycache__"
    notice, result = run(package, "--verbose").splitlines()
    assert (notice.startswith("compiling"), result) == (True, "42 compiled")
    assert run(package, NUMBA_BOUNDSCHECK="1") == "42 compiled"
    (package / "unrelated.py").write_text("x = 1")
    assert run(package, "--verbose") == "42 cached"

    machine = package / "compiled/machine.py"
    machine.write_text(machine.read_text().replace("builder.mul(", "builder.add("))
    (folder / "removed.kernel-7.py311.nbi").touch()
    (folder / "unrelated.kernel-7.py311.nbi").touch()
    assert run(package) == "13 compiled"
    left = sorted((file.name.split(".")[0], file.suffix) for file in folder.iterdir())
    assert left == [("caller", ".nbc"), ("caller", ".nbi"), ("unrelated", ".nbi")]


def test_kernels_run_where_no_cache_can_be_written(package):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in the folder's place, since root would ignore permissions
    assert run(package, XDG_CACHE_HOME=str(blocked), HOME=str(blocked)) == "42 compiled"


def test_a_kernel_is_keyed_by_what_it_imports_and_not_by_the_whole_package():
    files = {f.relative_to(PACKAGE).as_posix() for f in feeding_files(PACKAGE / "text/minhash.py")}
    assert {"text/minhash.py", "text/hashing.py", "compiled/machine.py"} <= files
    assert {file.split("/")[0] for file in files} == {"text", "compiled"}


def test_no_import_is_relative_which_the_key_would_miss():
    for file in PACKAGE.rglob("*.py"):
        assert not any(getattr(node, "level", 0) for node in ast.parse(file.read_bytes()).body)
