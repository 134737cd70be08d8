"""`stream-lda topics`: list the topics, or correct them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.choices import apply_waiting_choices, make_choices
from stream_lda.cli.models import load_model, model_option, report_seeds
from stream_lda.cli.options import with_settings
from stream_lda.cli.tables import print_table

if TYPE_CHECKING:
    from stream_lda.model import Topic, TopicModel
    from stream_lda.settings import Settings


@click.command()
@model_option
@click.option("--words", type=click.IntRange(1, 1000), default=10, help="Words for each topic.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array in place of the table.")
@click.option(
    "--name",
    type=(int, str),
    multiple=True,
    metavar="TOPIC NAME",
    help="Name a topic, which holds it to its present subject. An empty name undoes that.",
)
@click.option(
    "--seed",
    type=(str, str),
    multiple=True,
    metavar="NAME WORDS",
    help="Ask for a topic about some words, with commas or spaces between. No words undoes that.",
)
@click.option(
    "--hide",
    type=int,
    multiple=True,
    metavar="TOPIC",
    help="Keep a topic out of pages and recommendations.",
)
@click.option("--unhide", type=int, multiple=True, metavar="TOPIC", help="Undo --hide.")
@click.option("--stop", multiple=True, metavar="WORD", help="Forget a word or phrase, and drop it.")
@click.option("--unstop", multiple=True, metavar="WORD", help="Learn a stop word from now on.")
@click.option(
    "--copy-from",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="SNAPSHOT",
    help="Take over the names, seeds, hidden topics and stop words of another model.",
)
@with_settings
def topics(
    settings: Settings,
    model_path: Path | None,
    words: int,
    as_json: bool,
    name: tuple[tuple[int, str], ...],
    seed: tuple[tuple[str, str], ...],
    hide: tuple[int, ...],
    unhide: tuple[int, ...],
    stop: tuple[str, ...],
    unstop: tuple[str, ...],
    copy_from: Path | None,
) -> None:
    """List the model's topics, or correct them. A running daemon follows within seconds."""
    from stream_lda.model.choices import Choice, carried_over

    given = [
        *(Choice("name", str(topic), text.strip()) for topic, text in name),
        *(Choice("hide", str(topic), "1" * (topic in hide)) for topic in hide + unhide),
        *(Choice("seed", text.strip(), _with_commas(seeds)) for text, seeds in seed),
        *(Choice("stop", word.lower(), "1" * (word in stop)) for word in stop + unstop),
    ]
    if given or copy_from:
        source = copy_from and load_model(settings, copy_from)
        make_choices(
            settings,
            model_path,
            lambda model: (carried_over(source, model) if source else []) + given,
        )
        return
    model = load_model(settings, model_path)
    if not model_path:
        apply_waiting_choices(model, settings)
    _list(model, words, as_json)


def _with_commas(words: str) -> str:
    """If there are commas, a space is part of a word, as it may be in a token."""
    return ",".join(filter(None, map(str.strip, words.split("," if "," in words else None))))


def _list(model: TopicModel, n_words: int, as_json: bool) -> None:
    listed = model.topics(n_words)
    if as_json:
        click.echo(json.dumps([topic._asdict() for topic in listed]))
    else:
        header = "Topic", "Share", "Marks", "Name", "Words"
        print_table(header, map(_row, listed), header[2:])
    report_seeds(model)


def _row(topic: Topic) -> tuple[str, ...]:
    marks = [mark for mark in ("named", "seeded", "hidden", "filler") if getattr(topic, mark)]
    marks += [f"twin of {topic.twin}"] * (topic.twin is not None)
    return str(topic.id), f"{topic.share:.1%}", ", ".join(marks), topic.name, ", ".join(topic.words)
