"""`stream-lda report`: the dashboard's page as one file."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_lda.cli.files import files_argument, other_language, reading, say
from stream_lda.cli.models import load_model, model_option
from stream_lda.cli.options import with_settings
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.settings import Settings


def _html_path(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Refuse an output path in a missing folder, or one that would overwrite a non-HTML file."""
    if path and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} exists and is not an .html file, so it is not replaced.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


HTML_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@files_argument(required=False)
@model_option
@click.option(
    "--output",
    "-o",
    type=HTML_FILE,
    callback=_html_path,
    default="report.html",
    show_default=True,
    help="Where to write the report.",
)
@click.option(
    "--pyldavis",
    type=HTML_FILE,
    callback=_html_path,
    help="Also write pyLDAvis's view to this file. Needs the pyldavis extra.",
)
@with_settings
def report(
    settings: Settings,
    files: tuple[Path, ...],
    model_path: Path | None,
    output: Path,
    pyldavis: Path | None,
) -> None:
    """Write a model's topics as one self-contained HTML file.

    With FILES, it shows their stories, topics and headlines, for any period.
    """
    from stream_lda.dashboard.ldavis import ldavis_page
    from stream_lda.dashboard.report import report_page

    targets = [path.resolve() for path in (output, pyldavis) if path]
    if len(set(targets) - {path.resolve() for path in files}) < len(targets):
        raise click.UsageError("--output, --pyldavis and FILES must all be different files.")
    model = load_model(settings, model_path)
    if pyldavis:
        _write(pyldavis, ldavis_page(model).html)
    with reading(files, settings, "Scoring", progress=bool(files)) as found:
        articles = (one for one in found.reader.articles(files) if not found.is_held(one))
        tally: Counter[str] = Counter()
        try:
            page = report_page(model, articles if files else None, tally)
        finally:  # the cause is most needed when no article could be read
            if unread := tally["unread"]:
                counted = f"{unread:,} of {tally['articles']:,} articles"
                say(f"{counted} are left out: the model knows too little of them.")
            if tally["foreign"]:
                say(other_language(tally["foreign"], model))
        _write(output, page.html)


def _write(path: Path, html: str) -> None:
    from stream_lda.files import write_atomically

    try:
        write_atomically(path, html.encode())
    except OSError as error:
        raise StreamLDAError(f"cannot write {path}: {error.strerror}") from None
    say(f"Wrote {path}")
