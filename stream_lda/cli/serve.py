"""`stream-lda serve`: the recommender as a service."""

import logging
import os
import signal
from typing import TYPE_CHECKING

import click

from stream_lda.cli.options import with_settings
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.settings import Settings

log = logging.getLogger(__name__)


@click.command()
@with_settings
def serve(settings: "Settings") -> None:
    """Consume reads, choose pushes, and answer recommendations over HTTP, until stopped.

    It listens at 127.0.0.1:9465, unless --http says otherwise.
    """
    signals: list[int] = []  # a handler may interrupt code that holds a lock, so it takes a note
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    from stream_lda.operations.serve.service import Service

    service, status = Service(settings), 1
    try:
        service.start()
        while not (signals or service.stopping.wait(0.25)):
            pass
        service.stop()
        status = 0
    except StreamLDAError as error:
        log.error("%s", error)
    except Exception:
        log.exception("stopped by an unexpected error")
    # A normal exit would wait for threads that a silent Kafka or Redis may still be holding.
    logging.shutdown()
    os._exit(status)
