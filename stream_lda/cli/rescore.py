"""`stream-lda rescore`: refresh the vectors in Redis with the newest model."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.files import files_argument, reading, say
from stream_lda.cli.models import no_model_error
from stream_lda.cli.options import time_option, with_settings

if TYPE_CHECKING:
    from stream_lda.settings import Settings
    from stream_lda.store.scored import ScoredBatch


@click.command()
@files_argument(required=False)
@click.option(
    "--since", metavar="TIME", callback=time_option, help="Only Kafka's records from TIME on."
)
@with_settings
def rescore(settings: Settings, files: tuple[Path, ...], since: float | None) -> None:
    """Refresh vectors from FILES, or else from Kafka, without any `new` event.

    Later edits and retractions are left as they are. The daemon may be running.
    """
    if files and since is not None:
        raise click.UsageError("--since is for Kafka, not for files")
    from stream_lda.operations.rescore import from_articles, from_kafka
    from stream_lda.store.connection import Database
    from stream_lda.store.publisher import Publisher
    from stream_lda.store.registry import Registry
    from stream_lda.store.snapshot_choice import choose_snapshot
    from stream_lda.store.state_dir import StateDir
    from stream_lda.store.takedowns import Takedowns

    with closing(Database.from_settings(settings.redis)) as db:
        state = StateDir(settings.daemon.state_dir)
        model, _, damage = choose_snapshot(Registry(db).load_model, state.load)
        if model is None:
            raise no_model_error(settings)
        if damage:
            say(f"Passing over a damaged snapshot: {damage}")
        model.copy().reconfigure(settings.model, settings.text)
        if state.path.is_dir():  # Redis may have lost the list
            Takedowns(db, state).sync()
        publisher, tally = Publisher(db, settings.redis), Counter[str]()

        def write(batch: ScoredBatch) -> None:
            result = publisher.rescore(model, batch)
            tally.update(rescored=result.written, retracted=result.retracted)
            tally["left as they were"] += result.skipped
            tally.update(held=result.held, rejected=len(result.refused))
            for row, _, detail in result.refused:
                say(f"Rejected {batch.articles[row].id!r}: {detail}")

        try:
            if files:
                with reading(files, settings, "Rescoring") as source:
                    for batch in from_articles(model, source.reader.articles(files)):
                        write(batch)
            else:
                for batch, rejects in from_kafka(model, settings, since):
                    write(batch)
                    tally["rejected"] += rejects
        finally:
            counts = ", ".join(f"{count:,} {what}" for what, count in tally.items() if count)
            say(f"With version {model.version}: {counts or 'no articles'}.")
