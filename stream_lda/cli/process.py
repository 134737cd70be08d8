"""How a command that runs until it is stopped takes signals, and ends."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

from stream_lda.errors import StreamLDAError

log = logging.getLogger(__name__)


def on_signal(handle: Callable[[int], object]) -> None:
    """A handler may interrupt code that holds a lock, so it should only take a note."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: handle(number))


@contextmanager
def exiting_on_signal() -> Iterator[None]:
    """End the process at once on a signal, while it is starting and has nothing to save.

    Python runs a handler only when the main thread returns from the call that it is in, or is
    about to enter. So a thread watches for the signal as well. The handler outlasts the block.
    """

    def watch() -> None:
        if os.read(reading_end, 1):
            os._exit(0)
        os.close(reading_end)

    reading_end, writing_end = os.pipe()
    os.set_blocking(writing_end, False)
    signal.set_wakeup_fd(writing_end)
    on_signal(lambda _: os._exit(0))
    Thread(target=watch, name="signals", daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(-1)
        os.close(writing_end)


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
