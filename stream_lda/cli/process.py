"""How a command that runs until it is stopped takes signals, and ends."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stream_lda.errors import StreamLDAError

log = logging.getLogger(__name__)


def on_signal(handle: Callable[[int], object]) -> None:
    """A handler may interrupt code that holds a lock, so it should only take a note."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: handle(number))


@contextmanager
def ending_the_process() -> Iterator[None]:
    """End the process with the block. An error is logged, and gives the status 1."""
    status = 1
    try:
        yield
        status = 0
    except StreamLDAError as error:
        log.error("%s", error)
    except Exception:
        log.exception("stopped by an unexpected error")
    # A normal exit would wait for threads that a silent Kafka or Redis may still be holding.
    logging.shutdown()
    os._exit(status)
