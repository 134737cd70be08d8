"""`stream-lda rollback`: back to an earlier snapshot."""

from typing import TYPE_CHECKING

import click

from stream_lda.cli.options import time_option, with_settings
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.settings import Settings


@click.command()
@click.argument("version", type=click.IntRange(0), required=False)
@click.option(
    "--before", metavar="TIME", callback=time_option, help="The last snapshot saved before TIME."
)
@click.option("--list", "only_list", is_flag=True, help="Show the snapshots, and change nothing.")
@with_settings
def rollback(
    settings: Settings, version: int | None, before: float | None, only_list: bool
) -> None:
    """Return to an earlier snapshot, by default the one before the newest.

    It is published as a higher version, and the articles since are not learned again.
    The daemon may be running.
    """
    from stream_lda.articles import format_time
    from stream_lda.store.state_dir import StateDir

    if version is not None and before is not None:
        raise click.UsageError("give VERSION or --before, not both")
    state = StateDir(settings.daemon.state_dir)
    snapshots = state.snapshots()
    if not snapshots:
        raise StreamLDAError(f"there are no snapshots in {state.path}: check --state-dir")
    if only_list:
        for saved in snapshots:
            click.echo(f"version {saved.version:<8} saved {format_time(int(saved.time))}")
        return
    if version is not None:
        fitting = [saved for saved in snapshots if saved.version == version]
    elif before is not None:
        fitting = [saved for saved in snapshots if saved.time < before]
    else:
        fitting = [saved for saved in snapshots if saved.version != snapshots[0].version]
    if not fitting:
        raise StreamLDAError(
            f"{state.path} has no such earlier snapshot; `stream-lda rollback --list` shows them"
        )

    from stream_lda.model import TopicModel
    from stream_lda.operations.rollback import roll_back
    from stream_lda.store.connection import Database

    model = TopicModel.load(fitting[0].path)
    with Database.from_settings(settings.redis) as db:
        roll_back(model, db, state)
    click.echo(
        f"Version {fitting[0].version} is back, as version {model.version}. "
        "`stream-lda rescore` refreshes the vectors that were written in between."
    )
