"""`stream-lda infer`: topic vectors for files of articles."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from stream_lda.cli.batches import PrefetchedBatches
from stream_lda.cli.files import files_argument, other_language, reading, say
from stream_lda.cli.models import load_model, model_option
from stream_lda.cli.options import with_settings

if TYPE_CHECKING:
    from stream_lda.cli.infer_columns import Columns
    from stream_lda.settings import Settings

BATCH_SIZE = 1024


@click.command()
@files_argument()
@model_option
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this new file: Parquet if it ends in .parquet, else JSON Lines.",
)
@with_settings
def infer(
    settings: Settings, files: tuple[Path, ...], model_path: Path | None, output: Path | None
) -> None:
    """Print each article's topic vector, story and keywords, as JSON Lines.

    A line has `id`, `title`, `published_at`, `vector`, `top`, `words`, `coverage`, `story`,
    `keywords`, `model_id` and `model_version`. If `words` is 0, the model knows too little of the
    article for its vector to mean anything, and it has no story. Stories go by the articles'
    dates, so FILES are printed once all are read. A pipe is answered as its lines come.
    """
    from stream_lda.cli.infer_columns import columns_at_once, columns_of_archive

    model, tally = load_model(settings, model_path), Counter[str]()
    is_archive = all(path.is_file() or path.is_dir() for path in files)
    infer_columns = columns_of_archive if is_archive else columns_at_once
    with (
        reading(files, settings, "Inferring", bool(output) or not sys.stdout.isatty()) as articles,
        _writer(output) as write,
        PrefetchedBatches(articles, model.tokenizer, BATCH_SIZE, to_learn=False) as batches,
    ):
        for columns in infer_columns(model, batches, tally):
            if write(columns) is False:
                return
        if foreign := tally["foreign"]:
            say(other_language(foreign, model))
        if truncated := tally["truncated"]:
            say(f"{truncated:,} were cut to the limit on an article's length.")
        if articles.retractions:
            say(f"{articles.retractions:,} were retractions, which have no vector.")


@contextmanager
def _writer(output: Path | None) -> Iterator[Callable[[Columns], object]]:
    """Provide a function that writes a batch. A file gets its name only once it is complete."""
    if output is None:
        yield lambda columns: _print(_json_lines(columns))
        return
    if output.exists():
        raise click.ClickException(f"{output} exists. Remove it, or choose another name.")
    unfinished = output.with_name(f".{output.name}.{os.getpid()}.tmp")
    try:
        with unfinished.open("wb") as file:
            if output.suffix.lower() == ".parquet":
                with _parquet_writer(file) as write:
                    yield write
            else:
                yield lambda columns: file.write(_json_lines(columns))
        unfinished.replace(output)
    except OSError as error:
        raise click.ClickException(f"cannot write {output}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


@contextmanager
def _parquet_writer(file: IO[bytes]) -> Iterator[Callable[[Columns], object]]:
    from stream_lda.articles.extras import require

    parquet = require("pyarrow.parquet", "parquet", "Writing Parquet")
    arrow = require("pyarrow", "parquet", "Writing Parquet")
    schema = arrow.schema(
        {
            "id": arrow.string(),
            "title": arrow.string(),
            "published_at": arrow.timestamp("us", "UTC"),
            "vector": arrow.list_(arrow.float32()),
            "top": arrow.list_(arrow.struct({"topic": arrow.int32(), "weight": arrow.float32()})),
            "words": arrow.int64(),
            "coverage": arrow.float32(),
            "story": arrow.string(),
            "keywords": arrow.list_(
                arrow.struct({"phrase": arrow.string(), "weight": arrow.float32()})
            ),
            "model_id": arrow.string(),
            "model_version": arrow.int64(),
        }
    )
    with parquet.ParquetWriter(file, schema) as writer:
        yield lambda columns: writer.write_table(arrow.table(columns, schema))


def _json_lines(columns: Columns) -> bytes:
    import msgspec

    rows = zip(*columns.values(), strict=True)
    return msgspec.json.Encoder().encode_lines(dict(zip(columns, r, strict=True)) for r in rows)


def _print(data: bytes) -> bool:
    """Write to standard output. Return False if the pipe was closed, as `head` closes it."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        if not isinstance(error, BrokenPipeError):
            raise click.ClickException(f"cannot write the vectors: {error.strerror}") from None
        return False
    return True
