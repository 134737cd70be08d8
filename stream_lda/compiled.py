"""How this package's numba functions are compiled. None of them checks bounds."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def helper(function: Function) -> Function:
    """Compile into the kernels that call it, without the cost of a Python entry point."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, njit(forceinline=True, error_model="numpy", **options)(function))


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels whose body is written in LLVM's instructions."""
    return cast(Callable[..., Any], intrinsic(define))
