"""Finding and saving the model that a command works on."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.files import say
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.model import TopicModel
    from stream_lda.settings import Settings

model_option = click.option(
    "--model",
    "model_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A snapshot. Default: the newest in the state directory, else the one in Redis.",
)


def local_model(settings: Settings, path: Path | None = None) -> TopicModel | None:
    """That file, else the state directory's newest snapshot, else None. Redis is not asked."""
    from stream_lda.store.state_dir import StateDir

    if path is None:
        return StateDir(settings.daemon.state_dir).load()
    from stream_lda.model import TopicModel

    return TopicModel.load(path)


def load_model(settings: Settings, path: Path | None = None) -> TopicModel:
    """That file, else the state directory's newest snapshot, else the one shared in Redis."""
    from stream_lda.store.connection import Database
    from stream_lda.store.errors import Unavailable
    from stream_lda.store.registry import Registry
    from stream_lda.store.snapshot_choice import choose_snapshot

    local = local_model(settings, path)

    def from_redis() -> TopicModel | None:
        if local:  # a command that has a model at hand must work without a server
            return None
        with Database.from_settings(settings.redis) as database:
            return Registry(database).load_model()

    try:
        model = choose_snapshot(from_redis, lambda: local).model
    except Unavailable as error:
        raise no_model_error(settings, f"and Redis could not be asked ({error})") from None
    if model is None:
        raise no_model_error(settings)
    return model


def no_model_error(settings: Settings, elsewhere: str = "nor in Redis") -> StreamLDAError:
    return StreamLDAError(
        f"there is no model in {settings.daemon.state_dir}, {elsewhere}. "
        "Make one with `stream-lda train FILES`, or point to one with --state-dir or --model."
    )


def save_model(model: TopicModel, path: Path) -> None:
    try:
        model.save(path)
    except OSError as error:
        raise StreamLDAError(f"cannot write {path}: {error.strerror or error}") from None


def report_seeds(model: TopicModel) -> None:
    for word, reason in model.unmatched_seeds().items():
        say(f"The seed word {word!r} has no effect: {reason}.")
