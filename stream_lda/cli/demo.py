"""`stream-lda demo`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.files import files_argument, reading, say
from stream_lda.cli.options import with_settings

if TYPE_CHECKING:
    from stream_lda.settings import Settings

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
@files_argument(required=False)
@click.option("--newsgroups", is_flag=True, help="Use 20 Newsgroups, which scikit-learn downloads.")
@with_settings
def demo(files: tuple[Path, ...], newsgroups: bool, settings: Settings) -> None:
    """Watch the daemon work, on a local broker and Redis.

    It reads the articles in FILES, or else a synthetic newswire in which a story breaks midway.
    It starts its own servers and removes them afterwards: settings for Kafka, Redis and the
    state directory are ignored, so a real deployment is never touched.
    """
    if files and newsgroups:
        raise click.UsageError("give FILES or --newsgroups, not both")
    _listen_for_interrupt()

    from stream_lda.demo.newswire import BREAKING
    from stream_lda.demo.show import run_demo
    from stream_lda.demo.sources import newsgroup_posts, synthetic_articles

    try:
        if files:
            with reading(files, settings, progress=False) as found:
                run_demo(found.reader.articles(files), settings, "your articles", say)
        elif newsgroups:
            run_demo(newsgroup_posts(), settings, "20 Newsgroups", say)
        else:
            run_demo(synthetic_articles(), settings, "a synthetic newswire", say, BREAKING)
    except KeyboardInterrupt:
        if not sys.stdout.isatty():  # on a terminal, Ctrl-C is the way out
            raise


def _listen_for_interrupt() -> None:
    for ending in ENDINGS:
        signal.signal(ending, _interrupt_once)


def _interrupt_once(*_: object) -> None:
    """Raise KeyboardInterrupt, and ignore further signals so that the clean-up can finish."""
    for ending in ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    sys.unraisablehook = _on_failed_finalizer
    raise KeyboardInterrupt


def _on_failed_finalizer(failure: sys.UnraisableHookArgs) -> None:
    """Print no traceback for an object that the interrupt left half built.

    If the interrupt itself struck a finalizer, Python has dropped it, so listen for the next.
    """
    if failure.exc_type is KeyboardInterrupt:
        _listen_for_interrupt()
