"""`stream-lda check`: would the daemon run with these settings?"""

from typing import TYPE_CHECKING

import click

from stream_lda.cli.logs import printable
from stream_lda.cli.options import with_settings

if TYPE_CHECKING:
    from stream_lda.settings import Settings

COLOURS = {"ok": "green", "warning": "yellow", "FAILED": "red"}


@click.command()
@with_settings
def check(settings: Settings) -> None:
    """Test the settings, Kafka, Redis and the state directory, and preview a few records.

    Nothing is written or committed. The exit status is 1 if anything failed.
    """
    from stream_lda.operations.checkup import Checkup

    failed = False
    for level, subject, text in Checkup(settings):
        click.echo(f"{click.style(f'{level:<8}', COLOURS[level])}{subject:<9}{printable(text)}")
        failed |= level == "FAILED"
    if failed:
        raise SystemExit(1)
