"""Gets editors' choices into the model, wherever it is: a file, the state directory or a daemon."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stream_lda.cli.files import say
from stream_lda.cli.models import load_model, report_seeds, save_model
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.model import TopicModel
    from stream_lda.model.choices import Choice
    from stream_lda.settings import Settings


def make_choices(
    settings: Settings, model_path: Path | None, choose: Callable[[TopicModel], list[Choice]]
) -> None:
    """Save choices both on disk and in Redis, since a learner may run here, elsewhere or not.

    They are tried on the model first, so nothing is saved if one of them is wrong.
    """
    from stream_lda.store.state_dir import StateDir

    state = StateDir(settings.daemon.state_dir)
    try:
        on_disk = not model_path and bool(state.snapshots()) and state.lock()
        model = load_model(settings, model_path)
        version, choices = model.version, choose(model)
        for choice in choices:
            choice.apply(model)
        report_seeds(model)
        if model_path:
            save_model(model, model_path)
            say(f"Saved in {model_path}.")
            return
        try:
            # Building on a snapshot that Redis has overtaken would fork the model.
            on_disk &= _leave_for_learner(settings, model, choices) <= version
        except StreamLDAError as error:
            if not on_disk:
                raise StreamLDAError(f"cannot pass the change to the learner: {error}") from None
        if on_disk:
            say(f"Saved in {state.save(model).path}.")
        else:
            say("The change is in Redis, for the learner to save with the model.")
    finally:
        state.unlock()


def apply_waiting_choices(model: TopicModel, settings: Settings) -> None:
    """Show a choice as soon as it is made, though the learner has yet to save it."""
    from stream_lda.store.choices import WaitingChoices
    from stream_lda.store.connection import Database
    from stream_lda.store.registry import Registry

    if not _has_redis(settings):
        return
    with suppress(StreamLDAError), Database.from_settings(settings.redis) as database:
        if Registry(database).owner() == model.model_id:
            for choice in WaitingChoices(database).read():
                choice.apply(model)


def _has_redis(settings: Settings) -> bool:
    """Whether a Redis is in use: one is set, the model came from it, or a daemon is running."""
    from stream_lda.store.state_dir import StateDir

    state = StateDir(settings.daemon.state_dir)
    if settings.redis.model_fields_set or not state.snapshots():
        return True
    try:
        return not state.lock()
    except StreamLDAError:  # a read-only copy of a state directory
        return False
    finally:
        state.unlock()


def _leave_for_learner(settings: Settings, model: TopicModel, choices: list[Choice]) -> int:
    """Leave the choices in Redis. Returns the version of the model that Redis shares."""
    from stream_lda.store.choices import WaitingChoices
    from stream_lda.store.connection import Database
    from stream_lda.store.registry import Registry

    with Database.from_settings(settings.redis) as database:
        head = Registry(database).head()
        if head is None or head.model_id != model.model_id:
            raise StreamLDAError(
                f"the Redis at {database.address} does not share this model. "
                "Give the daemon's own --config or --redis-url."
            )
        WaitingChoices(database).add(choices)
        return head.version
