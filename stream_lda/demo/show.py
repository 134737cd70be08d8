"""The course of the demo: start a local deployment, send it articles and show the results."""

import time
from collections.abc import Callable, Iterable
from itertools import chain, islice, repeat

from stream_lda.articles import Article
from stream_lda.demo.deployment import deploy, waves
from stream_lda.demo.reader import READS
from stream_lda.demo.screen import Screen
from stream_lda.errors import StreamLDAError
from stream_lda.settings import ModelSettings, Settings

# A backlog for the first model, then slowly enough to watch, then the rest at full speed.
BACKLOG = 1000
SLOW_WAVES = 20
SLOW_WAVE_ARTICLES = 250
FAST_WAVE_ARTICLES = 4096


def run_demo(
    articles: Iterable[Article],
    settings: Settings,
    source: str,
    say: Callable[[str], None],
    watched_word: str | None = None,
) -> None:
    """Send the articles through a local deployment. On a terminal, then keep it up until Ctrl-C."""
    rest = iter(articles)
    backlog = list(islice(rest, BACKLOG))
    if len(backlog) < 2:
        raise StreamLDAError(f"the demo needs at least 2 articles, and found {len(backlog)}")
    settings = settings.model_copy(update={"model": _quick_model(settings.model, len(backlog))})
    sizes = chain([BACKLOG], [SLOW_WAVE_ARTICLES] * SLOW_WAVES, repeat(FAST_WAVE_ARTICLES))
    feed = waves(chain(backlog, rest), sizes)
    with deploy(settings, say) as deployment:
        deployment.send(next(feed))
        deployment.daemon.start()
        say(f"The daemon is running. Its dashboard is at {deployment.daemon.url}")
        with Screen(deployment, source, watched_word) as screen:
            pause = 1.0 if screen.is_terminal else 0.5
            for number, wave in enumerate(feed):
                due = time.monotonic() + (pause if number < SLOW_WAVES else 0)
                deployment.wait_until_read(screen.refresh)
                time.sleep(max(0, due - time.monotonic()))
                deployment.send(wave)
            deployment.wait_until_scored(screen.refresh)
            deployment.wait_until_learned(screen.refresh)
            screen.finish()
        for newest in deployment.store.latest(n=1):
            read = deployment.store.latest(int(newest.vector.argmax()), READS)
            deployment.serve.show_a_reader(deployment.producer, {a.id: a.title for a in read}, say)
        if screen.is_terminal:
            say("That was the last article. The dashboard stays up until Ctrl-C.")
            deployment.daemon.wait()


def _quick_model(given: ModelSettings, n_articles: int) -> ModelSettings:
    """Fill in the settings that the user left out, so that even a small file shows results soon."""
    quick = {"n_topics": max(2, min(20, n_articles // 10)), "max_wait_seconds": 1.0}
    if n_articles < BACKLOG:
        quick["batch_size"] = n_articles // 2
    return ModelSettings.model_validate(quick | given.model_dump(exclude_unset=True))
