"""Eight years of real news through Apache Kafka into Redis, with default settings."""

import pytest
import redis

from benchmarks import corpora as real
from benchmarks import rig
from stream_lda.client import TopicStore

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


@pytest.mark.timeout(400)
@pytest.mark.usefixtures("corpora")
def test_every_article_gets_a_vector_and_the_topics_are_news_subjects(real_kafka, real_redis):
    topic, ids = rig.fill_topic(real_kafka, real.load("allsides"))
    assert len(ids) == 33_140
    client = redis.Redis.from_url(real_redis.url)
    with rig.daemon_on(real_kafka, topic, real_redis, n_topics=100) as daemon:
        rig.wait_for_vectors(daemon, client, ids)
        metrics = daemon.metrics()
    rig.check_vectors(client, ids, n_topics=100)
    assert metrics["articles_rejected_total"] == 0
    assert metrics["articles_learned_total"] > 0.95 * len(ids)
    assert metrics["heldout_perplexity"] < 0.7 * metrics["unigram_perplexity"]
    topics = [set(topic.words[:10]) for topic in TopicStore(real_redis.url).topics()]
    missing = [subject for subject in SUBJECTS if not any(subject <= words for words in topics)]
    # The partitions interleave differently in each run, and a small subject may share a topic.
    assert len(missing) <= 2, missing
