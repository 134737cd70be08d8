"""`stream-lda run`: the daemon."""

import gc
import itertools
import logging
import sys
from typing import TYPE_CHECKING

import click

from stream_lda.allocator import keep_freed_memory, return_freed_memory
from stream_lda.cli.options import time_option, with_settings
from stream_lda.cli.process import ending_the_process, exiting_on_signal, on_signal

if TYPE_CHECKING:
    from stream_lda.settings import Settings
    from stream_lda.stream.daemon import Daemon

log = logging.getLogger(__name__)


@click.command()
@click.option(
    "--start-at",
    metavar="TIME",
    callback=time_option,
    help="Learn nothing from before TIME, as when `train` has covered it. All is still scored.",
)
@click.option(
    "--new-topic",
    "new_kafka_topic",
    is_flag=True,
    help="Keep the model, though its offsets are for another topic or one since recreated.",
)
@with_settings
def run(settings: Settings, start_at: float | None, new_kafka_topic: bool) -> None:
    """Learn from Kafka and publish topic vectors to Redis, until stopped."""
    keep_freed_memory()
    gc.disable()  # importing makes a great many objects, and no garbage
    with exiting_on_signal():
        from stream_lda.warm_up.helpers import FOR_SCORING, start_helpers

        start_helpers(FOR_SCORING)
        import stream_lda.text.readers  # noqa: F401 (spaCy, so that its objects are frozen too)
        from stream_lda.stream.daemon import Daemon
        from stream_lda.stream.learner import StartOptions

    _favour_latency()
    with ending_the_process():
        daemon = Daemon(settings, StartOptions(start_at, new_kafka_topic))
        signals: list[int] = []
        on_signal(signals.append)
        daemon.start()
        _wait(daemon, signals)
        log.info("stopping")
        daemon.stop()


def _wait(daemon: Daemon, signals: list[int]) -> None:
    for tick in itertools.count():
        if signals or daemon.wait(0.25):
            return
        if tick % 40 == 0:
            return_freed_memory()  # or the memory that a backlog needed would stay ours


def _favour_latency() -> None:
    """Shorten the time that an article may wait for the GIL or the garbage collector."""
    sys.setswitchinterval(0.0002)
    gc.freeze()
    gc.enable()
