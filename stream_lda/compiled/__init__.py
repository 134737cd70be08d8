"""The compiled primitives, and the three decorators with which this package uses numba.

Compiled code checks no bounds, unless the environment has `NUMBA_BOUNDSCHECK=1`.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import njit, types
from numba.extending import intrinsic

from stream_lda.compiled.caching import enable_caching


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    """Have numba compile `function` on first use, and not once more for each constant argument.

    numba gives each constant a type of its own. It does the same for a variable that starts as a
    constant, until it has seen the rest of the caller.
    """
    dispatcher = njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: resolve(
        tuple(map(types.unliteral, given)), named
    )
    return dispatcher


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that Python calls. It is compiled on first use, cached, and releases the GIL."""
    compiled = _dispatcher(function, nogil=True)
    enable_caching(compiled)
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that only kernels call. It is inlined into them, and cannot allocate arrays."""
    compiled = _dispatcher(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)
    return cast(Function, compiled)


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call, written in LLVM's instructions: a numba intrinsic."""
    return cast(Callable[..., Any], intrinsic(define))
