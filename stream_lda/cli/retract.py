"""`stream-lda retract`: take articles down for good."""

from typing import TYPE_CHECKING

import click

from stream_lda.cli.logs import printable
from stream_lda.cli.options import with_settings

if TYPE_CHECKING:
    from stream_lda.settings import Settings


def _check_ids(_: click.Context, __: click.Parameter, ids: tuple[str, ...]) -> list[str]:
    from stream_lda.articles.values import as_id
    from stream_lda.errors import BadArticle

    try:
        return [as_id(article_id) for article_id in ids]
    except BadArticle as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True, callback=_check_ids)
@with_settings
def retract(settings: "Settings", ids: list[str]) -> None:
    """Take articles down for good: no edit, replay or rescore brings them back."""
    from stream_lda.store.connection import Database
    from stream_lda.store.state_dir import StateDir
    from stream_lda.store.takedowns import Takedowns

    directory = settings.daemon.state_dir
    with Database.from_settings(settings.redis) as db:
        takedowns = Takedowns(db, StateDir(directory) if directory.is_dir() else None)
        for article_id in ids:
            had_vector = takedowns.add(article_id)
            outcome = "taken down" if had_vector else "has no vector, and will never get one"
            click.echo(f"{printable(article_id)}: {outcome}")
