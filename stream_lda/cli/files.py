"""The FILES argument: reading it with a progress bar, and reporting what could not be read."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.logs import printable

if TYPE_CHECKING:
    from stream_lda.articles import Article, FileReject
    from stream_lda.model import TopicModel
    from stream_lda.settings import Settings

MAX_SHOWN = 100  # rejects listed one by one; with a wrong mapping there would be millions
MAX_NOTES = 5


def files_argument(required: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator that passes the command `files`, a tuple of paths."""
    kind = click.Path(exists=True, allow_dash=True, path_type=Path)
    return click.argument("files", nargs=-1, required=required, type=kind)


def say(message: str) -> None:
    """Print a line on standard error, above any progress bar, with control characters escaped."""
    print(printable(message), file=sys.stderr, flush=True)


class Files:
    """The articles in some files, with counts of the rejects, bad dates and retractions."""

    def __init__(self, paths: Iterable[Path], settings: Settings) -> None:
        from stream_lda.articles import Reader

        self.paths = list(paths)
        self.reader: Reader = Reader(
            settings.feed,
            on_reject=lambda bad: self.reject(bad.reason, str(bad)),
            on_bad_date=self._bad_date,
            on_note=self._note,
            on_surveyed=self._tell_of_mapping,
            on_end=self._end,
        )
        self._notes = 0
        self.held = 0
        self.rejects: Counter[str] = Counter()
        self.bad_dates = 0
        self.retractions = 0
        self.on_exhausted: Callable[[], None] = lambda: None

    def __iter__(self) -> Iterator[Article]:
        """Yield the articles, but not retractions. `reader.articles(paths)` yields those too."""
        article = None
        for article in self.reader.articles(self.paths):
            if article.retracted:
                self.retractions += 1
            else:
                yield article
        if article is None:
            say("No articles were found.")

    def is_held(self, article: Article) -> bool:
        """Whether an article is under embargo or yet to be published. Those are counted."""
        held = article.held_until(time.time()) is not None
        self.held += held
        return held

    def published(self) -> Iterator[Article]:
        """Yield the articles that are not held."""
        return (article for article in self if not self.is_held(article))

    def reject(self, reason: str, message: str) -> None:
        """Count a record that could not be used, and print the first `MAX_SHOWN` messages."""
        self.rejects[reason] += 1
        if self.rejects.total() <= MAX_SHOWN:
            say(message)
        elif self.rejects.total() == MAX_SHOWN + 1:
            say("Further rejects are only counted.")

    def _note(self, text: str) -> None:
        self._notes += 1
        if self._notes <= MAX_NOTES:
            say(text)

    def _tell_of_mapping(self) -> None:
        for line in self.reader.survey.news():
            say(line)

    def _end(self) -> None:
        if passed_over := self.reader.passed_over:
            kinds = ", ".join(f"{kind}: {n:,}" for kind, n in passed_over.most_common(8))
            say(f"Passed over {passed_over.total():,} that are no articles ({kinds}).")
        self.on_exhausted()

    def _bad_date(self, reject: FileReject) -> None:
        self.bad_dates += 1
        if self.bad_dates == 1:
            say(f"{reject}. feed.date_format can state a form, such as %d/%m/%Y.")


def other_language(count: int, model: TopicModel | Settings) -> str:
    """What to say of articles that the model cannot read for their language."""
    return (
        f"{count:,} articles are in another language than the model's, {model.text.language!r}. "
        "They need a model of their own: `stream-lda train --language CODE`."
    )


@contextmanager
def reading(
    paths: Iterable[Path], settings: Settings, label: str = "Reading", progress: bool = True
) -> Iterator[Files]:
    """Provide the files' articles, with a progress bar on a terminal.

    Do all of the command's work inside the block. If any record was rejected, leaving the block
    ends the command with a summary and exit status 1.
    """
    files = Files(paths, settings)
    if progress and sys.stderr.isatty():
        with _progress_bar(files, label):
            yield files
    else:
        yield files
    if files.held:
        say(f"{files.held:,} under embargo or dated in the future were left out.")
    if files.bad_dates:
        say(f"{files.bad_dates:,} with an unreadable date were kept, without a time.")
    if files.rejects:
        reasons = ", ".join(f"{reason}: {n:,}" for reason, n in files.rejects.most_common())
        raise click.ClickException(
            f"{files.rejects.total():,} rejected ({reasons}), as listed above. The rest was read."
        )


@contextmanager
def _progress_bar(files: Files, label: str) -> Iterator[None]:
    from rich import progress
    from rich.console import Console

    from stream_lda.articles.sources import total_size

    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(label, total=total_size(files.paths))
        files.reader.on_progress = lambda count: bar.advance(task, count)
        files.on_exhausted = bar.stop  # the command may work on for long, under a bar of its own
        yield
