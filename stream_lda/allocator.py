"""Settings of glibc's allocator. With another C library, these functions do nothing."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Have each minibatch reuse the memory of the last, which nearly halves the page faults."""
    _glibc("mallopt", _M_ARENA_MAX, 1)  # one heap, so that what a thread frees another can use
    _glibc("mallopt", _M_MMAP_THRESHOLD, 32 << 20)  # the most that glibc allows
    _glibc("mallopt", _M_TRIM_THRESHOLD, 256 << 20)


def return_freed_memory() -> None:
    _glibc("malloc_trim", 0)


def _glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)
