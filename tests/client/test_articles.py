import subprocess
import sys

import numpy as np
import pytest

from stream_lda.client import ModelMismatch, TopicStore, WrongPrefix
from tests.store.site import N_TOPICS, Site, mix, print_of


def test_the_client_loads_nothing_heavy(redis_url):
    code = (
        f"import sys; from stream_lda.client import TopicStore; TopicStore({redis_url!r}).topics();"
        "print({'spacy', 'numba', 'sklearn', 'scipy', 'pydantic', 'kafka'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_unused_prefix_has_nothing(site):
    site.send("a", 1)
    with TopicStore(site.url, prefix="other") as store:
        assert store.model() is store.vector("a") is store.preferences("r") is None
        assert store.topics() == store.latest() == store.similar("a") == []
        assert store.recommend("r") == store.audience("a") == []
        assert not store.record_read("r", "a")


def test_a_prefix_can_be_given(redis_url):
    site = Site(redis_url, prefix="news:v2")
    site.send("a", 1)
    with TopicStore(redis_url, prefix="news:v2") as store:
        assert np.array_equal(store.vector("a"), mix(1))


def test_vectors_come_in_order_and_never_for_empty_or_retracted_articles(site):
    site.publish(*(site.record(str(i), i % 8) for i in range(300)))
    site.send("empty", 1, words=0)
    site.send("7")
    vectors = site.store.vectors([*map(str, range(300)), "empty", "unknown"])
    assert [i for i, vector in enumerate(vectors) if vector is None] == [7, 300, 301]
    assert np.array_equal(vectors[299], mix(3))
    assert np.array_equal(site.store.vector(5), mix(5))
    with pytest.raises(TypeError, match="list"):
        site.store.vectors("12")


def test_details_of_an_article_the_topics_and_the_model(site):
    site.send("a", 2, title="<b>é", published_at=12.5, fields={"url": "u"}, print=print_of(1))
    article = site.store.article("a")
    assert (article.title, article.published_at, article.fields) == ("<b>é", 12.5, {"url": "u"})
    assert (article.top[0][0], article.words, article.coverage) == (2, 50, 0.9)
    assert [topic.name for topic in site.store.topics()] == [f"topic {k}" for k in range(N_TOPICS)]
    model = site.store.model()
    assert (model.model_id, model.version, model.n_topics) == ("model-a", 1, N_TOPICS)
    assert np.allclose(model.mean_vector, site.model.mean_vector)


def test_latest_is_newest_first_and_passes_over_expired_articles(site):
    for i in range(6):
        site.send(str(i), 1, age=i)
    site.send("other", 2, age=-1)
    site.db.call("DEL", "lda:article:1")
    assert [article.id for article in site.store.latest(1, n=3)] == ["0", "2", "3"]
    assert [article.id for article in site.store.latest(n=2)] == ["other", "0"]
    assert site.store.latest(1, n=0) == []


def test_similar_ranks_without_the_article_or_its_copies(site):
    site.send("a", 1, print=print_of(1))
    site.send("copy", 1, print=print_of(1))
    site.send("near", 1, 2)
    site.send("far", 3)
    similar = site.store.similar("a")
    assert [id for id, _ in similar] == ["near", "far"]
    assert 1 > similar[0][1] > similar[1][1] > 0


def test_a_replaced_topic_is_zero_in_older_vectors_only(site):
    site.send("old", 1, 2)
    site.replace_topic(1)
    site.send("new", 1, 2)
    assert site.store.vector("old").tolist() == np.where(np.arange(8) == 1, 0, mix(1, 2)).tolist()
    assert site.store.article("old").top[0][0] == 2
    assert np.array_equal(site.store.vector("new"), mix(1, 2))


def test_two_models_are_not_mixed(site):
    site.send("a", 1)
    site.send("b", 1)
    site.store.record_read("r", "b")
    site.db.call("HSET", "lda:article:a", "model_id", "model-b")
    with pytest.raises(ModelMismatch, match="model-b"):
        site.store.vector("a")
    assert [id for id, _ in site.store.recommend("someone")] == ["b"]
    site.db.call("HSET", "lda:model", "model_id", "model-b")
    with pytest.raises(ModelMismatch, match="reader 'r'"):
        site.store.recommend("r")
    assert site.store.audience("a") == []


def test_another_format_is_refused(site):
    site.db.call("HSET", "lda:model", "format", 2)
    with pytest.raises(WrongPrefix, match="format"):
        site.store.vector("a")
