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


def local_model(settings: "Settings", path: Path | None = None) -> "TopicModel | None":
    """That file, else the state directory's newest snapshot, else None. Redis is not asked."""
    from stream_lda.store.state_dir import StateDir

    if path is None:
        return StateDir(settings.daemon.state_dir).load()
    from stream_lda.model import TopicModel

    return TopicModel.load(path)


def load_model(settings: "Settings", path: Path | None = None) -> "TopicModel":
    """That file, else the state directory's newest snapshot, else the one shared in Redis."""
    if (model := local_model(settings, path)) is not None:
        return model
    from stream_lda.store.connection import Database
    from stream_lda.store.errors import Unavailable
    from stream_lda.store.registry import Registry

    try:
        with Database.from_settings(settings.redis) as database:
            if shared := Registry(database).load():
                return shared[0]
        elsewhere = "nor in Redis"
    except Unavailable as error:
        elsewhere = f"and Redis could not be asked ({error})"
    raise StreamLDAError(
        f"there is no model in {settings.daemon.state_dir}, {elsewhere}. "
        "Make one with `stream-lda train FILES`, or point to one with --state-dir or --model."
    )


def save_model(model: "TopicModel", path: Path) -> None:
    try:
        model.save(path)
    except OSError as error:
        raise StreamLDAError(f"cannot write {path}: {error.strerror or error}") from None


def report_seeds(model: "TopicModel") -> None:
    for word, reason in model.unmatched_seeds().items():
        say(f"The seed word {word!r} has no effect: {reason}.")
