"""`stream-lda stories`: list the biggest stories in Redis."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from stream_lda.cli.files import say
from stream_lda.cli.options import with_settings
from stream_lda.cli.tables import print_table

if TYPE_CHECKING:
    from stream_lda.client.stories import Story
    from stream_lda.settings import Settings


@click.command()
@click.option("-n", type=click.IntRange(1, 200), default=20, help="How many stories to list.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array in place of the table.")
@with_settings
def stories(settings: Settings, n: int, as_json: bool) -> None:
    """List the biggest stories of the last 24 hours of the feed, from Redis."""
    from stream_lda.client.stories import read_stories
    from stream_lda.store.connection import Database

    with Database.from_settings(settings.redis) as db:
        listed = read_stories(db, n)
    if as_json:
        click.echo(json.dumps([story.as_json() for story in listed]))
    elif listed:
        titles = "Story", "24 h", "In all", "Since (UTC)", "Label", "Headline"
        print_table(titles, map(_row, listed), ("Story", "Label", "Headline"))
    else:
        say(f"No story has two articles yet under the Redis prefix {settings.redis.prefix!r}.")


def _row(story: Story) -> tuple[str, ...]:
    since = f"{datetime.fromtimestamp(story.first_at, UTC):%Y-%m-%d %H:%M}"
    return story.id, str(story.recent_size), str(story.size), since, story.label, story.headline
