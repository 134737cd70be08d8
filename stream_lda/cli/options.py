"""The flags that commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

# flag: (section, setting, placeholder, help)
FLAGS = {
    "brokers": ("kafka", "brokers", "HOST:PORT,...", "Kafka's bootstrap servers."),
    "kafka_topic": ("kafka", "topic", "NAME", "The topic that carries the articles."),
    "group": ("kafka", "group", "NAME", "The scorers' consumer group."),
    "redis_url": ("redis", "url", "URL", "Where the vectors go."),
    "state_dir": ("daemon", "state_dir", "DIR", "Where snapshots are kept."),
    "n_topics": ("model", "n_topics", "N", "The number of topics in a new model."),
    "language": ("text", "language", "CODE", "The spaCy language of a new model."),
    "http": ("daemon", "http", "HOST:PORT", "Where metrics and the dashboard are served."),
    "role": ("daemon", "role", "both|learner|scorer", "Which loops `run` runs."),
}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Add the common flags, and pass the command the merged `settings` in their place."""

    @functools.wraps(command)
    def wrapper(config: Path | None, **arguments: Any) -> None:
        from stream_lda.cli.logs import configure_logging
        from stream_lda.settings import load_settings

        configure_logging()
        flags: dict[str, dict[str, Any]] = {}
        for flag, (section, name, _, _) in FLAGS.items():
            if (value := arguments.pop(flag)) is not None:
                flags.setdefault(section, {})[name] = value
        command(settings=load_settings(config, **flags), **arguments)

    result: Callable[..., None] = wrapper
    for flag, (_, _, metavar, text) in reversed(FLAGS.items()):
        result = click.option(f"--{flag.replace('_', '-')}", metavar=metavar, help=text)(result)
    return click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="STREAM_LDA_CONFIG",
        help="A TOML file of settings.",
    )(result)


def time_option(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """Reads an option's TIME, for click."""
    if text is None:
        return None
    from stream_lda.articles import parse_time

    try:
        return parse_time(text)
    except ValueError:
        raise click.BadParameter("expected a time such as 2026-03-01T12:00:00Z") from None
