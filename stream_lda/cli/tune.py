"""`stream-lda tune`: search for good settings, and write them to a file."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from stream_lda.cli.files import files_argument, other_language, reading, say
from stream_lda.cli.options import with_settings
from stream_lda.cli.tables import print_table
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.analysis.search import Search
    from stream_lda.analysis.trials import TrialResult
    from stream_lda.settings import Settings

TOPICS = click.IntRange(2, 2000)


@click.command(context_settings={"show_default": True})
@files_argument()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="tuned.toml",
    help="The settings file to write. The plot and the trials' files go beside it.",
)
@click.option("--trials", type=click.IntRange(1, 10_000), default=60, help="How many to run.")
@click.option("--articles", type=click.IntRange(10), default=20_000, help="Each trial's budget.")
@click.option("--min-topics", type=TOPICS, help="The fewest topics to try.  [default: 3]")
@click.option("--max-topics", type=TOPICS, help="The most topics to try.  [default: 300]")
@click.option("--sampler", type=click.Choice(["random", "tpe"]), default="random", help="Optuna's.")
@click.option("--jobs", type=click.IntRange(1), help="Trials at once.  [default: one a core]")
@click.option("--pick", type=int, metavar="TRIAL", help="Write the settings of this trial.")
@click.option("--restart", is_flag=True, help="Discard the recorded trials, rather than resume.")
@with_settings
def tune(
    settings: Settings,
    files: tuple[Path, ...],
    output: Path,
    trials: int,
    articles: int,
    min_topics: int | None,
    max_topics: int | None,
    sampler: Literal["random", "tpe"],
    jobs: int | None,
    pick: int | None,
    restart: bool,
) -> None:
    """Search for the topic count, priors and step sizes.

    Writes a settings file for `run`. If interrupted, the same command resumes.
    """
    from joblib import cpu_count

    from stream_lda.analysis.corpus import describe_split, read_corpus
    from stream_lda.analysis.plot import plot
    from stream_lda.analysis.search import Search
    from stream_lda.analysis.settings_file import SettingsFile
    from stream_lda.analysis.space import SearchOptions
    from stream_lda.analysis.study import RESTART_ADVICE
    from stream_lda.analysis.trials import choose
    from stream_lda.text import get_tokenizer

    _check_output(output)
    settings_file = SettingsFile(output, settings)
    journal, listing, picture = map(
        output.with_suffix, (".study.log", ".trials.json", ".trials.svg")
    )
    if listing.exists() and not journal.exists() and not restart:
        raise StreamLDAError(f"{listing} cannot be resumed without {journal}. {RESTART_ADVICE}")
    with reading(files, settings) as source:
        training, heldout = read_corpus(
            source.published(),
            get_tokenizer(settings.text),
            on_foreign=lambda count: say(other_language(count, settings)),
        ).split(articles)
        if restart:
            listing.unlink(missing_ok=True)
            journal.unlink(missing_ok=True)
        search = Search(
            training, heldout, settings, SearchOptions(min_topics, max_topics, sampler), journal
        )
        if search.results:
            say(f"Resuming after {len(search.results)} trials, from {journal}.")
        _run(search, trials, jobs or cpu_count(), listing)

        chosen = choose(search.results) if pick is None else _picked(search.results, pick)
        settings_file.write(chosen)
        picture.write_text(plot(search.results, chosen), "utf-8")
        _print(search.results, chosen)
        unigram = search.heldout_evaluator.unigram_perplexity
        click.echo(
            f"\nEach finished trial {describe_split(training, heldout)}.\n"
            f"Word frequencies alone give a perplexity of {unigram:,.1f}.\n"
            f"{_verdict(search.results, chosen, picked=pick is not None)}\n"
            f"Plot: {picture}\nSettings: {output}, for `stream-lda run --config {output}`"
        )
        for variable in settings_file.secret_variables:
            click.echo(f"A secret was left out of the settings: set {variable}.")


def _check_output(output: Path) -> None:
    if not os.access(output.parent, os.W_OK):
        raise StreamLDAError(f"cannot write {output}: its folder is missing or read-only")
    config = click.get_current_context().params["config"]
    if config and output.exists() and output.samefile(config):
        raise StreamLDAError(f"{output} holds the settings in use: give another --output")


def _run(search: Search, n_trials: int, n_jobs: int, listing: Path) -> None:
    """Run the search with a progress bar, and keep the JSON `listing` of its trials current."""
    import msgspec
    from rich.console import Console
    from rich.progress import Progress

    from stream_lda.files import write_atomically

    def list_trials() -> int:
        results = search.results
        write_atomically(listing, msgspec.json.encode({"trials": results}))
        return len(results)

    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    try:
        with bar, closing(search.run(n_trials, n_jobs)) as results:
            task = bar.add_task("Searching", total=n_trials, completed=list_trials())
            for trial in results:
                bar.advance(task)
                outcome = "finished" if trial.finished else "stopped early"
                say(
                    f"{list_trials()}/{n_trials}: trial {trial.number}, with {trial.n_topics} "
                    f"topics, {outcome} at perplexity {trial.perplexity:,.1f}"
                )
    except KeyboardInterrupt:
        say(f"{list_trials()} trials are saved. The same command resumes.")
        raise


def _picked(trials: list[TrialResult], number: int) -> TrialResult:
    for trial in trials:
        if trial.number == number and trial.finished:
            return trial
    raise StreamLDAError(f"there is no finished trial {number} to pick")


def _print(trials: list[TrialResult], chosen: TrialResult) -> None:
    """Print a table of the Pareto front, with the default, current and chosen trials."""
    from stream_lda.analysis.trials import pareto_front

    names: dict[int, str] = {t.number: t.kind for t in trials if t.kind in ("default", "current")}
    names[chosen.number] = "chosen"
    best, rows = pareto_front(trials), []
    for trial in sorted(trials, key=lambda trial: (trial.n_topics, trial.entropy)):
        if trial in best or trial.number in names:
            n_topics, *others = (str(v).removesuffix(".0") for v in trial.parameters.values())
            figures = f"{trial.perplexity:,.1f}", f"{trial.coherence:.3f}", f"{trial.seconds:.1f}"
            title = f"{trial.number} {names.get(trial.number, '')}"
            rows.append([title, n_topics, *figures, *others])
    titles = ["Trial", "Topics", "Perplexity", "NPMI", "CPU s"]
    print_table([*titles, "Alpha", "Eta", "Decay", "Offset", "Batch"], rows, text_columns=["Trial"])


def _verdict(trials: list[TrialResult], chosen: TrialResult, picked: bool) -> str:
    """Say which trial was chosen, and how it compares with the default settings."""
    from stream_lda.analysis.trials import DOUBLING_GAIN

    verdict = f"Chose trial {chosen.number}, with {chosen.n_topics} topics"
    if chosen.kind == "default":
        verdict += ": the default settings."
    else:
        gain = 1 - chosen.perplexity / trials[0].perplexity
        verdict += f": perplexity {abs(gain):.1%} {'under' if gain >= 0 else 'over'} the defaults'."
    rule = f"\nTwice the topics must take {DOUBLING_GAIN:.0%} off the perplexity."
    return verdict if picked else f"{verdict}{rule} --pick takes another trial."
