"""The dashboard's page as one file, with a snapshot's data and optional articles inside it."""

import time
from collections import Counter
from collections.abc import Iterable
from itertools import batched
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from stream_lda.dashboard.articles import Headline, hidden_topics, main_topic, mixes, spread, tell
from stream_lda.dashboard.overview import describe, learned_shares
from stream_lda.dashboard.page import Page, dashboard_page
from stream_lda.dashboard.search import topics_of_words
from stream_lda.dashboard.topic_map import TopicMap
from stream_lda.dashboard.trends import Floats, Shares
from stream_lda.errors import StreamLDAError
from stream_lda.stories import summary
from stream_lda.stories.archive import Archive
from stream_lda.stories.finder import event_terms
from stream_lda.text.hashing import word_keys

if TYPE_CHECKING:
    from stream_lda.articles import Article
    from stream_lda.model import TopicModel

BATCH_SIZE = 1024
MAX_ARTICLES = 50_000  # a larger archive is sampled
MAX_STORIES = 10_000
STORY_WORDS = 100


class Scored(NamedTuple):
    headline: Headline
    vector: Floats
    member: summary.Member


def report_page(
    model: TopicModel, articles: Iterable[Article] | None = None, tally: Counter[str] | None = None
) -> Page:
    return dashboard_page(report_data(model, articles, tally))


def report_data(
    model: TopicModel, articles: Iterable[Article] | None = None, tally: Counter[str] | None = None
) -> dict[str, Any]:
    """Return the data that a report embeds.

    Without `articles` there are no headlines, and the timelines come from the model's history.
    `tally` receives the number of `articles`, and how many are `unread` and `foreign`.
    """
    tally = Counter() if tally is None else tally
    scored = _score(model, articles, tally) if articles is not None else []
    words, hidden = model.vocabulary, hidden_topics(model)
    keys = word_keys(words)
    stories = _stories(
        scored, dict(zip(keys.astype(np.uint32).tolist(), words, strict=True)), hidden
    )
    shown = [one.headline for one in scored if main_topic(one.headline) not in hidden]
    shown.sort(key=lambda one: one.published_at or -np.inf)
    sample = spread(shown, MAX_ARTICLES)
    return {
        "created": time.time(),
        "model": describe(model, TopicMap(), _shares(scored) if scored else _history(model)),
        "articles": sample[::-1],
        "step": len(shown) / len(sample) if shown else 1,
        "stories": stories,
        "words": list(
            zip(words, topics_of_words(model, model.word_probabilities(keys)), strict=True)
        ),
    }


def _score(model: TopicModel, articles: Iterable[Article], tally: Counter[str]) -> list[Scored]:
    """Score the articles. No body is kept.

    As in the daemon, an article whose id has appeared before is an edit or a retraction.
    """
    kept: dict[str, Scored] = {}
    for batch in batched(articles, BATCH_SIZE):
        bags = model.tokenizer.bags([article.document for article in batch])
        scores, live = model.score(bags), np.array([not article.retracted for article in batch])
        unread, foreign = int((live & (scores.words == 0)).sum()), int(bags.foreign.sum())
        tally.update(articles=int(live.sum()), unread=unread, foreign=foreign)
        vectors = scores.vectors.astype(np.float16)
        titles, times = [one.title for one in batch], [one.published_at for one in batch]
        terms = event_terms(scores.terms, scores.is_text, titles, times)
        rows = zip(batch, mixes(scores), vectors, scores.keywords, *terms, strict=True)
        for article, mix, vector, keywords, hashes, weights in rows:
            if article.retracted or not mix.words:
                kept.pop(article.id, None)
            else:
                line = Headline(
                    **asdict(mix),
                    id=article.id,
                    title=article.title,
                    published_at=article.published_at,
                    duplicate_of=None,
                    story=None,
                    phrases=[phrase for phrase, _ in keywords],
                )
                told = summary.Headline(line.id, line.title, line.published_at or 0.0)
                member = summary.Member(told, keywords, hashes, weights)
                kept[article.id] = Scored(line, vector, member)
    if not kept:
        raise StreamLDAError(
            "none of the articles has a word that the model knows: "
            "check the language and the field mapping"
        )
    return list(kept.values())


def _shares(scored: list[Scored]) -> Shares:
    times = np.array([one.headline.published_at for one in scored], dtype=float)
    return Shares(times, np.ones(len(scored)), np.stack([one.vector for one in scored]))


def _history(model: TopicModel) -> Shares:
    """The model's history. For undated articles it holds the training clock, which is left out."""
    rows = learned_shares(model)
    return rows if model.has_dates else rows._replace(time=np.full(len(rows.time), np.nan))


def _stories(
    scored: list[Scored], spellings: dict[int, str], hidden: set[int]
) -> list[dict[str, Any]]:
    """Give each headline its story, and return the biggest stories with words to find them by."""
    archive = Archive(one.member for one in scored)
    topics = {one.headline.id: main_topic(one.headline) for one in scored}
    for one in scored:
        one.headline.story = archive.story_of[one.headline.id]
    stories = []
    for story in archive.stories(n=MAX_STORIES):
        members = archive.members(story.id)
        sample = [(m, topics[m.headline.id]) for m in spread(members, summary.SAMPLED_ARTICLES)]
        times = [member.headline.published_at for member in members]
        if told := tell(story.id, sample, times, story.rising_at, hidden):
            terms = Counter(
                term for m, _ in sample for term in m.hashes.tolist() if term in spellings
            )
            words = " ".join(spellings[term] for term, _ in terms.most_common(STORY_WORDS))
            stories.append(told | {"words": words})
    return stories
