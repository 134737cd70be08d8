"""Real news through Apache Kafka into Redis, by each of the two updates."""

import math
from uuid import uuid4

import pytest
import redis

from benchmarks import corpora as real
from benchmarks import rig
from stream_lda.client import TopicStore
from stream_lda.model import OnlineLDA
from stream_lda.settings import Settings
from stream_lda.stream.daemon import Daemon
from tests.deploy.feed import fill_in_order, kafka_settings
from tests.servers import wait_until
from tests.stream.newsroom import metric

TOTAL_SAMPLES = 2_000_000  # not the default, so that the estimator can only have it from us
SUBJECTS = [
    {"gun", "guns"},
    {"immigration", "immigrants"},
    {"court", "supreme"},
    {"iran", "nuclear"},
    {"health", "insurance"},
    {"police", "officers"},
    {"coronavirus", "virus"},
    {"climate", "change"},
    {"tax", "taxes"},
    {"north", "korea"},
]


@pytest.fixture
def allsides(corpora):
    articles = real.load("allsides")
    assert len(articles) == 33_140
    return articles


@pytest.fixture
def fits(monkeypatch):
    """For each call of `OnlineLDA.partial_fit`: its mode, total_samples and number of articles."""
    calls, partial_fit = [], OnlineLDA.partial_fit

    def counted(lda, X, *arguments, **options):
        calls.append((lda.inference, lda.total_samples, X.shape[0]))
        return partial_fit(lda, X, *arguments, **options)

    monkeypatch.setattr(OnlineLDA, "partial_fit", counted)
    return calls


@pytest.fixture
def stream(real_kafka, real_redis, tmp_path, fits):
    """Runs a daemon over some articles, and checks its vectors and its calls of `partial_fit`.

    Returns the ratio of held-out to unigram perplexity.
    """

    def run(articles, **model):
        kafka_topic, ids = fill_in_order(real_kafka, articles), [one["id"] for one in articles]
        settings = Settings(
            kafka=kafka_settings(real_kafka, kafka_topic) | {"group": uuid4().hex},
            redis={"url": real_redis.url},
            model=model | {"total_samples": TOTAL_SAMPLES},
            daemon={"state_dir": tmp_path, "http": "127.0.0.1:0"},
        )
        daemon = Daemon(settings)
        daemon.start()
        try:
            wait_until(
                lambda: daemon.wait(0.2) or metric(daemon, "articles_published_total") == len(ids),
                seconds=360,
            )
        finally:
            daemon.stop()
        with redis.Redis.from_url(real_redis.url) as client:
            rig.check_vectors(client, ids, settings.model.n_topics)
        modes, totals, sizes = zip(*fits, strict=True)
        assert len(fits) == math.ceil(len(ids) / settings.model.batch_size)
        assert (set(modes), set(totals)) == ({model["inference"]}, {TOTAL_SAMPLES})
        assert sum(sizes) == metric(daemon, "articles_learned_total") > 0.95 * len(ids)
        return metric(daemon, "heldout_perplexity") / metric(daemon, "unigram_perplexity")

    return run


@pytest.mark.timeout(400)
def test_every_article_gets_a_vector_and_the_topics_are_news_subjects(stream, allsides, real_redis):
    assert stream(allsides, inference="collapsed") < 0.7
    with TopicStore(real_redis.url) as store:
        topics = [set(topic.words[:10]) for topic in store.topics()]
    assert [s for s in SUBJECTS if not any(s <= words for words in topics)] == []


@pytest.mark.timeout(400)
def test_every_article_gets_a_vector_from_scikit_learns_update(stream, allsides):
    """Three minibatches and a small model, because that update takes minutes for all."""
    assert stream(allsides[:6000], inference="variational", n_topics=10, max_words=10_000) < 0.9
