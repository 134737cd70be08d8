"""`stream-lda serve`: the recommender as a service."""

from typing import TYPE_CHECKING

import click

from stream_lda.cli.options import with_settings
from stream_lda.cli.process import ending_the_process, on_signal

if TYPE_CHECKING:
    from stream_lda.settings import Settings


@click.command()
@with_settings
def serve(settings: Settings) -> None:
    """Consume reads, choose pushes, and answer recommendations over HTTP, until stopped.

    It listens at 127.0.0.1:9465, unless --http says otherwise.
    """
    signals: list[int] = []
    on_signal(signals.append)
    from stream_lda.operations.serve.service import Service

    service = Service(settings)
    with ending_the_process():
        service.start()
        while not (signals or service.stopping.wait(0.25)):
            pass
        service.stop()
