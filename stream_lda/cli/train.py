"""`stream-lda train`: a warm start from an archive."""

import os
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.allocator import keep_freed_memory
from stream_lda.cli.batches import PrefetchedBatches
from stream_lda.cli.files import Files, files_argument, other_language, reading, say
from stream_lda.cli.models import local_model, report_seeds, save_model
from stream_lda.cli.options import with_settings
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.model import TopicModel
    from stream_lda.settings import Settings
    from stream_lda.store.state_dir import StateDir


@click.command()
@files_argument()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the model to this file, and leave the state directory alone.",
)
@click.option(
    "--model",
    "model_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Carry on from this snapshot.",
)
@with_settings
def train(
    settings: Settings, files: tuple[Path, ...], output: Path | None, model_path: Path | None
) -> None:
    """Learn topics from files of articles, in any order.

    Carries on from the model in the state directory, if there is one.
    """
    from stream_lda.store.state_dir import StateDir
    from stream_lda.warm_up.helpers import FOR_LEARNING, start_helpers

    keep_freed_memory()
    start_helpers(FOR_LEARNING)
    state = StateDir(settings.daemon.state_dir)
    with ExitStack() as stack:
        if output:
            _check_output(output, model_path)
        else:
            stack.callback(state.unlock)
            _claim(state, model_path)
        model = _starting_model(settings, model_path, fresh=bool(output) and not model_path)
        version = model.version
        articles = stack.enter_context(reading(files, settings, "Learning"))
        newest = _learn(model, articles)
        if not model.articles_learned:
            raise StreamLDAError("no article had any words to learn from; nothing was saved")
        if output:
            save_model(model, output)
        else:
            output = state.save(model).path
        say(f"Saved version {model.version} of model {model.model_id} to {output}.")
        _advise(model, newest if model.version > version else None)


def _check_output(output: Path, model_path: Path | None) -> None:
    """Refuse an output that cannot be written or must not be replaced, before any learning."""
    if output.exists() and not (model_path and output.samefile(model_path)):
        raise StreamLDAError(
            f"{output} exists. Carry on from it with --model {output}, or choose another name."
        )
    if not os.access(output.parent, os.W_OK):
        raise StreamLDAError(f"cannot write {output}: its folder is missing or read-only")


def _claim(state: StateDir, model_path: Path | None) -> None:
    """Lock the state directory. Refuse if it is in use, or if `--model` would displace a model."""
    if not state.lock():
        raise StreamLDAError(
            f"a daemon or another `train` is using the state directory {state.path}. "
            "Stop it first, or give another --state-dir or an --output file."
        )
    if model_path and state.snapshots():
        raise StreamLDAError(
            f"{state.path} already holds a model, which {model_path} would displace. "
            "Leave out --model to carry on from it, or give another --state-dir or --output."
        )


def _starting_model(settings: Settings, model_path: Path | None, fresh: bool) -> TopicModel:
    from stream_lda.model import TopicModel

    model = None if fresh else local_model(settings, model_path)
    if model is None:
        return TopicModel.from_settings(settings.model, settings.text)
    model.reconfigure(settings.model, settings.text)
    say(f"Carrying on from model {model.model_id}, with {model.articles_learned:,} articles.")
    return model


def _learn(model: TopicModel, articles: Files) -> float | None:
    """Learn the articles and print a summary. Return the newest article's time, if any has one."""
    tally: Counter[str] = Counter()
    before = model.articles_learned
    newest: float | None = None
    foreign = 0
    with PrefetchedBatches(
        articles, model.tokenizer, model.settings.batch_size, to_learn=True
    ) as batches:
        for batch in batches:
            update = model.learn(batch.bags, batch.ids, batch.times, relearn=False)
            tally["edits or repeats"] += update.repeats
            foreign += (in_batch := int(batch.bags.foreign.sum()))
            tally["without words"] += max(update.empty - in_batch, 0)
            tally["cut to the limit on length"] += int(batch.bags.truncated.sum())
            newest = batch.times[-1]
    model.relearn()
    tally["kept out of learning"], tally["retractions"] = batches.left_out, articles.retractions
    others = "".join(f"; {count:,} {what}" for what, count in tally.items() if count)
    say(f"Learned {model.articles_learned - before:,} articles{others}.")
    if foreign:
        say(other_language(foreign, model))
    return newest


def _advise(model: TopicModel, newest: float | None) -> None:
    """Report on seeds and on too few articles, and say how to continue from Kafka."""
    from stream_lda.articles import format_time

    report_seeds(model)
    if model.articles_learned < model.first_batch:
        say(f"{model.n_topics} topics want at least {model.first_batch:,} articles to be any good.")
    if newest is not None:
        say("To carry on from Kafka without learning these articles again:")
        say(f"  stream-lda run --start-at {format_time(newest + 0.001)}")
