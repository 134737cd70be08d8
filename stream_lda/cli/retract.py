"""`stream-lda retract`: take articles down for good."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.logs import printable
from stream_lda.cli.options import with_settings
from stream_lda.errors import BadArticle, StreamLDAError

if TYPE_CHECKING:
    from stream_lda.settings import Settings
    from stream_lda.store.connection import Database


def _check_ids(_: click.Context, __: click.Parameter, ids: tuple[str, ...]) -> list[str]:
    from stream_lda.articles.values import as_id

    try:
        return [as_id(article_id) for article_id in ids]
    except BadArticle as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True, callback=_check_ids)
@click.option("--with-duplicates", is_flag=True, help="Take their near-duplicates down too.")
@with_settings
def retract(settings: Settings, ids: list[str], with_duplicates: bool) -> None:
    """Take articles down for good: no edit, replay or rescore brings them back."""
    from stream_lda.store.connection import Database

    # Whether each is done in Redis. Neither Redis nor the disk waits for the other's repair.
    done, problems = dict.fromkeys(ids, False), []
    try:
        with Database.from_settings(settings.redis) as db:
            _take_down(db, done, with_duplicates)
    except StreamLDAError as error:
        left = [article_id for article_id in done if not done[article_id]]
        what = f"Not taken down in Redis for certain: {_listed(left)}."
        problems.append(f"{error} {what if left else 'Near-duplicates may remain.'}")
    problems += _save(settings.daemon.state_dir, list(done))
    if problems:
        raise StreamLDAError("\n".join([*problems, "Run the command again once that is mended."]))


def _take_down(db: Database, done: dict[str, bool], with_duplicates: bool) -> None:
    """Take down the ids in `done`, marking each. Near-duplicates that go too are added to it."""
    from stream_lda.store.takedowns import Takedowns, articles_of, originals_of

    def take_down(ids: list[str]) -> None:
        for article_id, had_vector in Takedowns(db).add_all(ids):
            done[article_id] = True
            outcome = "taken down" if had_vector else "has no vector, and will never get one"
            click.echo(f"{printable(article_id)}: {outcome}")

    originals = originals_of(db, done)
    take_down(list(done))
    duplicates = articles_of(db, originals)
    if with_duplicates:
        done |= dict.fromkeys(duplicates, False)
        take_down(duplicates)
    elif duplicates:
        click.echo(f"Near-duplicates that can still be recommended: {_listed(duplicates)}")
        click.echo("To take them all down, retract any one of them with --with-duplicates.")


def _save(directory: Path, ids: list[str]) -> list[str]:
    """Add the ids to the state directory, if this machine has one. Returns what went wrong."""
    from stream_lda.store.errors import StateDirError
    from stream_lda.store.state_dir import StateDir

    failed = {}
    for article_id in ids if directory.is_dir() else ():
        try:
            StateDir(directory).add_takedown(article_id)
        except StateDirError as error:
            failed[article_id] = error
    if not failed:
        return []
    cause, names = next(iter(failed.values())), _listed(list(failed))
    return [f"{cause}. Not saved there, so a flush of Redis could bring them back: {names}."]


def _listed(ids: list[str]) -> str:
    return ", ".join(map(printable, ids))
