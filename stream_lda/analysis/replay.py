"""Evaluates the recommender on a log of reads, by the recall of each reader's next read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

import msgspec
import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

from stream_lda.articles import Article
from stream_lda.articles.reads import ReadRecord
from stream_lda.client import StoredArticle, StoredModel, score
from stream_lda.client.catalogue import Catalogue
from stream_lda.client.features import hashed
from stream_lda.client.profile import MAX_READS, Profile, Read
from stream_lda.client.selection import select
from stream_lda.client.tallies import PANEL, TALLY
from stream_lda.errors import StreamLDAError
from stream_lda.model import TopicModel
from stream_lda.model.terms import WEIGHT_STEPS
from stream_lda.settings.serve import ServeSettings
from stream_lda.store.layout import StoredTerms
from stream_lda.text import Bags

TOP = 20
MAX_TRIALS = 2000


class Replay(msgspec.Struct):
    recall: dict[str, float]
    trials: int
    notes: list[str]


class _Read(NamedTuple):
    at: float
    reader: str
    article: int  # its place among the articles


def replay(
    articles: Iterable[Article],
    records: Iterable[ReadRecord],
    model: TopicModel,
    settings: ServeSettings,
) -> Replay:
    """Measure recall on the last fifth of the reads. An untrained model is trained first."""
    stored_model, stored, bags = _score(articles, model)
    reads, notes = _reads_of(records, stored)
    published = np.array([article.published_at for article in stored])
    timed = bool(reads and reads[0].at and published.all())
    seen_before = np.ones(len(reads), bool)
    seen_before[np.unique([read.reader for read in reads], return_index=True)[1]] = False
    later = np.flatnonzero(seen_before & (np.arange(len(reads)) >= 0.8 * len(reads)))
    trials = set(np.random.default_rng(0).permutation(later)[:MAX_TRIALS].tolist())

    catalogue, words = Catalogue(stored_model), _tfidf(bags)
    tallies, changed = np.zeros(len(stored), TALLY), set[int]()
    histories: dict[str, list[_Read]] = defaultdict(list)
    held, hits = np.zeros(len(stored), bool), []
    for number, read in enumerate(reads):
        history = histories[read.reader]
        if number in trials:
            fresh = _fresh(published, read.at, settings) if timed else np.ones_like(held)
            if fresh[read.article]:
                _update(catalogue, stored, tallies, fresh, held, changed)
                held, changed = fresh, set()
                profile = Profile(stored_model, read.at, settings.half_life_days * 86400)
                for earlier in history[-MAX_READS:]:
                    profile.learn(Read.of(stored[earlier.article]), earlier.at)
                own = [earlier.article for earlier in history]
                unread = np.setdiff1d(np.flatnonzero(fresh), own)
                ours = _recommend(catalogue, profile, [stored[i].id for i in unread])
                rivals = words[unread] @ words[own].sum(0), tallies["reads"][unread].astype(float)
                tops = (unread[np.argsort(-scores, kind="stable")[:TOP]] for scores in rivals)
                hits.append([stored[read.article].id in ours, *(read.article in t for t in tops)])
        history.append(read)
        tally, reader = tallies[read.article], hashed(read.reader)
        tally["reads"] += 1
        tally["panel"][reader % PANEL] = max(tally["panel"][reader % PANEL], reader)
        changed.add(read.article)
    if not hits:
        cause = "no read in the last fifth is of a fresh article, by a reader with an earlier read"
        raise StreamLDAError(" ".join([f"{cause}.", *notes]))
    pool = "the articles that were fresh then" if timed else "all articles, as times are missing"
    notes.insert(0, f"Judged {len(hits):,} reads of the last fifth, each against {pool}.")
    names = "stream_lda", "TF-IDF", "Popularity"
    return Replay(dict(zip(names, np.mean(hits, 0).tolist(), strict=True)), len(hits), notes)


def _score(
    articles: Iterable[Article], model: TopicModel
) -> tuple[StoredModel, list[StoredArticle], Bags]:
    """Score the articles as Redis would store them, but without stories or near-duplicates."""
    parts, facts = [], []
    for batch in batched(articles, 256):
        parts.append(model.tokenizer.bags([article.document for article in batch]))
        facts += [(a.id, a.published_at or 0.0, a.fields) for a in batch]
    if not facts:
        raise StreamLDAError("the files hold no articles")
    latest = np.array(list({name: row for row, (name, _, _) in enumerate(facts)}.values()))
    rows = np.random.default_rng(0).permutation(latest)  # so that no tie goes by a file's order
    rows = rows[np.argsort([facts[row][1] for row in rows], kind="stable")]
    bags = Bags.concatenate(parts).take(rows)
    if not model.articles_learned:
        model.learn(bags)
    scores, stored = model.score(bags), []
    for i in np.flatnonzero(scores.words):
        (name, at, fields), weights = facts[rows[i]], scores.terms.weights[i]
        kept = weights > 0
        terms = StoredTerms(scores.terms.hashes[i, kept], weights[kept] / np.float32(WEIGHT_STEPS))
        stored.append(
            StoredArticle(
                id=name, title="", published_at=at, vector=scores.vectors[i], top=[], words=1,
                coverage=1, model_id="", model_version=0, duplicate_of=None, fields=fields,
                story=None, keywords=[], terms=terms,
            )
        )  # fmt: skip
    mean, versions = np.asarray(model.mean_vector, np.float32), np.zeros(model.n_topics, np.int64)
    return (
        StoredModel("", 0, model.n_topics, 0, mean, versions),
        stored,
        bags.take(scores.words > 0),
    )


def _reads_of(
    records: Iterable[ReadRecord], articles: Sequence[StoredArticle]
) -> tuple[list[_Read], list[str]]:
    """Each reader's first read of each article, by time, or shuffled if any has no time."""
    places = {article.id: place for place, article in enumerate(articles)}
    first: dict[tuple[str, int], float] = {}
    unknown = 0
    for record in (record for record in records if record.type == "read"):
        if (place := places.get(str(record.article))) is None:
            unknown += 1
        else:
            pair, at = (str(record.reader), place), float(record.at or 0)
            first[pair] = min(at, first.get(pair, at))
    timed = all(first.values())
    reads = [_Read(at * timed, *pair) for pair, at in first.items()]
    shuffled = [reads[i] for i in np.random.default_rng(0).permutation(len(reads))]
    note = f"Left out {unknown:,} reads of articles that are not in the files or have no words."
    return sorted(shuffled, key=lambda read: read.at), [note] * bool(unknown)


def _tfidf(bags: Bags) -> Any:
    columns = np.unique(bags.keys, return_inverse=True)[1]
    counts = sp.csr_matrix((bags.counts, columns, bags.indptr))
    return sp.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))


def _fresh(published: Any, now: float, settings: ServeSettings) -> Any:
    end = int(np.searchsorted(published, now, "right"))
    start = np.searchsorted(published, published[max(end - 1, 0)] - settings.fresh_hours * 3600)
    places = np.arange(len(published))
    return (max(start, end - settings.max_fresh) <= places) & (places < end)


def _update(
    catalogue: Catalogue,
    articles: Sequence[StoredArticle],
    tallies: Any,
    fresh: Any,
    held: Any,
    changed: set[int],
) -> None:
    catalogue.drop(articles[i].id for i in np.flatnonzero(held & ~fresh).tolist())
    new = np.flatnonzero(fresh & ~held).tolist()
    catalogue.put([articles[i] for i in new], tallies[new])
    for i in changed:
        if fresh[i]:
            catalogue.set_tally(catalogue.rows.of[articles[i].id], tallies[i])


def _recommend(catalogue: Catalogue, profile: Profile, unread: list[str]) -> list[str]:
    rows = [catalogue.rows.of[name] for name in unread]
    scores, times = catalogue.parts(profile).product()[rows], catalogue["time"][rows]
    shares = score.topic_shares(catalogue.model, profile.topics)
    best, _ = select(scores, times, TOP, (), catalogue["topic"][rows], shares)
    return [unread[i] for i in best]
