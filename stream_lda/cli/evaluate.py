"""`stream-lda evaluate`: how good is the model?"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.files import files_argument, other_language, reading, say
from stream_lda.cli.models import local_model
from stream_lda.cli.options import with_settings
from stream_lda.cli.tables import print_table
from stream_lda.errors import SettingsError, StreamLDAError

if TYPE_CHECKING:
    from stream_lda.analysis.evaluation import Evaluation
    from stream_lda.analysis.measures import ModelMeasures
    from stream_lda.model import TopicModel
    from stream_lda.settings import Settings

COHERENCE = {"umass": "UMass", "uci": "UCI", "npmi": "NPMI", "c_v": "c_v"}


@click.command()
@files_argument()
@click.option(
    "--model",
    "model_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A snapshot. Default: the newest in the state directory, if there is one.",
)
@click.option("--new", is_flag=True, help="Learn a model from the files, even if one is stored.")
@click.option("--labels", metavar="PATH", help="The field that holds labels. Default: labels.")
@click.option("--baselines", is_flag=True, help="Add scikit-learn's LDA, LSA and pLSA. Slow.")
@click.option(
    "--reads",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file of reads of these articles: measure the recommender's recall instead.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object in place of the tables.")
@with_settings
def evaluate(
    settings: Settings,
    files: tuple[Path, ...],
    model_path: Path | None,
    new: bool,
    labels: str | None,
    baselines: bool,
    reads: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Measure perplexity, coherence and agreement with labels.

    Judges the stored model. If there is none, learns from the earlier articles in the files and
    judges on the later ones.
    """
    import msgspec

    from stream_lda.analysis.corpus import read_corpus, with_labels
    from stream_lda.analysis.evaluation import ModelEvaluator
    from stream_lda.analysis.windows import WordSequences
    from stream_lda.model import TopicModel

    if new and model_path:
        raise click.UsageError("give --model or --new, not both")
    stored = None if new else _stored_model(settings, model_path)
    model = stored or TopicModel.from_settings(settings.model, settings.text)
    if reads:
        _replay(settings, files, reads, model, as_json)
        return
    with reading(files, with_labels(settings, labels)) as articles:
        texts = WordSequences()
        corpus = read_corpus(
            articles.published(), model.tokenizer, texts, lambda n: say(other_language(n, model))
        )
        if labels and not corpus.labels.any():
            raise StreamLDAError(f"no article has a label at {labels!r}")
        evaluator = ModelEvaluator(corpus, texts, say if baselines else lambda _: None)
        run = evaluator.evaluate_stored if stored else evaluator.evaluate_new
        result = run(model, baselines)
        if as_json:
            click.echo(msgspec.json.encode(result))
        else:
            _print(result)


def _replay(
    settings: Settings,
    files: tuple[Path, ...],
    reads: tuple[Path, ...],
    model: TopicModel,
    as_json: bool,
) -> None:
    import msgspec

    from stream_lda.analysis.replay import TOP, replay
    from stream_lda.articles.reads import reads_in

    with reading(files, settings) as articles:
        result = replay(articles, reads_in(reads, articles.reject), model, settings.serve)
        if as_json:
            click.echo(msgspec.json.encode(result))
            return
        rows = ([name, f"{recall:.3f}"] for name, recall in result.recall.items())
        print_table(["Ranking", f"Recall at {TOP}"], rows, text_columns=["Ranking"])
        click.echo("\n" + "\n".join(result.notes))


def _stored_model(settings: Settings, path: Path | None) -> TopicModel | None:
    """Return the stored model, if any. Refuse one whose topic count contradicts the settings."""
    model = local_model(settings, path)
    if model and "n_topics" in settings.model.model_fields_set:
        asked = settings.model.n_topics
        if asked != model.n_topics:
            raise SettingsError(
                f"the settings ask for {asked} topics, but the stored model has {model.n_topics}. "
                "Give --new to learn a model with these settings, and judge that."
            )
    return model


def _print(result: Evaluation) -> None:
    print_table(
        ["Topic", "Share", "NPMI", "c_v", "Exclusivity", "Nearest", "Distance", "Name"],
        (
            [
                str(topic.id),
                f"{topic.share:.1%}",
                f"{topic.coherence['npmi']:.3f}",
                f"{topic.coherence['c_v']:.3f}",
                f"{topic.exclusivity:.2f}",
                str(topic.nearest),
                f"{topic.distance:.2f}",
                topic.name,
            ]
            for topic in result.topics
        ),
        text_columns=["Name"],
    )
    click.echo()
    models = [result, *result.baselines]
    columns = [_column(model, result) for model in models]
    print_table(
        ["Measure", *(model.name for model in models)],
        (
            [measure, *(column.get(measure, "-") for column in columns)]
            for measure in _rows(columns)
        ),
        text_columns=["Measure"],
    )
    click.echo("\n" + "\n".join(result.notes))


def _rows(columns: list[dict[str, str]]) -> list[str]:
    return list({measure: None for column in columns for measure in column})


def _column(model: ModelMeasures, result: Evaluation) -> dict[str, str]:
    """Return one model's cells of the table by row title, for the measures that apply to it."""
    cells = {"Topics": str(model.n_topics)}
    if model.perplexity is not None:
        title = "Held-out perplexity" if result.held_out else "Perplexity (see below)"
        cells[title] = f"{model.perplexity:,.1f}"
        cells["Unigram perplexity"] = f"{result.unigram_perplexity:,.1f}"
    for name, title in COHERENCE.items():
        cells[f"Coherence, {title}"] = f"{model.coherence[name]:.3f}"
    cells["Diversity"] = f"{model.diversity:.3f}"
    if agreement := model.labels:
        scores = {
            "NMI": agreement.nmi,
            "purity": agreement.purity,
            "neighbours": agreement.neighbours,
        }
        cells |= {f"Labels, {name}": f"{x:.3f}" for name, x in scores.items() if x is not None}
    if model.seconds is not None:
        cells["Processor seconds"] = f"{model.seconds:,.1f}"
    return cells
