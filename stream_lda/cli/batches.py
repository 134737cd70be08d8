"""Reading and tokenizing articles on a background thread, ahead of the model that uses them."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stream_lda.cli.files import Files

if TYPE_CHECKING:
    from stream_lda.articles import Article
    from stream_lda.text import Bags, Tokenizer

MAX_CHARACTERS = 2**26  # in a batch, so that huge articles cannot exhaust memory


@dataclass(frozen=True)
class TokenizedBatch:
    ids: list[str]
    titles: list[str]
    times: list[float | None]
    bags: Bags


class _Abandoned(Exception):
    """Ends the background thread when the consumer has left the `with` block."""


class PrefetchedBatches:
    """An iterable of tokenized batches of at most `size` articles. Iterate once, inside `with`.

    Reading starts on entering the block, and an error in reading is raised by the iterator.

    With `to_learn`, all are read first and delivered in time order.
    Articles that the feed keeps out of learning are skipped and counted in
    `left_out`, and so are held ones, which `files` counts. Without it, a partial batch is also
    delivered whenever the input is a pipe with nothing to read. That is not done for learning,
    where it would make the model depend on timing.
    """

    def __init__(self, files: Files, tokenizer: Tokenizer, size: int, to_learn: bool) -> None:
        self.left_out = 0
        self._files, self._tokenizer, self._size, self._to_learn = files, tokenizer, size, to_learn
        self._pending: list[Article] = []
        self._characters = 0
        self._ready: queue.Queue[TokenizedBatch | Exception | None] = queue.Queue(maxsize=2)
        self._abandoned = False
        self._thread = threading.Thread(target=self._run, name="reader", daemon=True)
        if not to_learn:
            files.reader.on_wait = self._flush

    def __enter__(self) -> PrefetchedBatches:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned = True
        with suppress(queue.Empty):
            self._ready.get_nowait()  # in case the thread is waiting for room
        self._thread.join(1.0)  # it may be blocked on a pipe for ever

    def __iter__(self) -> Iterator[TokenizedBatch]:
        while (item := self._ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def _run(self) -> None:
        from stream_lda.articles.ordering import in_time_order

        with suppress(_Abandoned):
            try:
                for article in in_time_order(self._files) if self._to_learn else self._files:
                    self._add(article)
                self._flush()
                self._put(None)
            except Exception as error:
                self._put(error)

    def _add(self, article: Article) -> None:
        if self._to_learn and not article.learn:
            self.left_out += 1
            return
        if self._to_learn and self._files.is_held(article):
            return
        self._pending.append(article)
        self._characters += len(article.title) + len(article.body) + 64 * len(article.tokens or ())
        if len(self._pending) >= self._size or self._characters >= MAX_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        articles, self._pending, self._characters = self._pending, [], 0
        if articles:
            bags = self._tokenizer.bags([article.document for article in articles])
            ids, titles = [a.id for a in articles], [a.title for a in articles]
            self._put(TokenizedBatch(ids, titles, [a.published_at for a in articles], bags))

    def _put(self, item: TokenizedBatch | Exception | None) -> None:
        if self._abandoned:
            raise _Abandoned
        self._ready.put(item)
