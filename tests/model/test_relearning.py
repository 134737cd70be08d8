"""The reservoir, learning it again, and sharing the slots out anew."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda import TopicModel
from stream_lda.model import constants
from stream_lda.model.counts import Counts
from stream_lda.model.intake import recent
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.slots.reclustering import recluster
from tests.model.planted import articles, topic_of, trained, word

NOW = 1.7e9


def test_subjects_that_come_one_after_another_each_get_a_topic():
    texts = [text for subject in range(8) for text in articles(700, [subject], subject)]
    model = TopicModel(20, batch_size=600).partial_fit(texts)
    assert len({topic_of(model, subject)[0] for subject in range(8)}) == 8


def test_reclustering_purifies_blurred_topics_and_leaves_a_protected_one_alone():
    model = trained(4, range(4))
    lda, homes = model._parts.lda, [topic_of(model, subject)[0] for subject in range(4)]
    lda.split_topic(homes[0], homes[1], [], [], of_others=0.3)
    own_words = lda.top_words(20)[homes[0]]
    strayed = lda.word_counts(own_words)[:, homes[1]].sum()
    protected = lda.word_counts(range(model.vocabulary_size))[:, homes[3]]
    recluster(lda, model._parts.intake.recent.counts(), {homes[3]})
    left = lda.word_counts(own_words)[:, homes[1]].sum() / strayed
    assert left == pytest.approx(1 - constants.CLUSTER_SHARE, abs=0.05)
    assert [topic_of(model, subject)[0] for subject in range(4)] == homes
    assert (lda.word_counts(range(model.vocabulary_size))[:, homes[3]] == protected).all()


def test_a_restart_changes_no_relearning():
    model = TopicModel(8, batch_size=600)
    texts = [text for subject in range(8) for text in articles(900, [subject], subject, length=15)]
    model.learn(model.tokenizer.bags(texts), relearn=False)
    restarted = TopicModel.from_bytes(model.to_bytes())
    assert model.relearn() == restarted.relearn()
    assert (model.topic_word == restarted.topic_word).all()


def test_only_a_model_whose_articles_fit_the_reservoir_learns_them_again(monkeypatch):
    again = []
    monkeypatch.setattr(StreamingLDA, "relearn", lambda _, counts, n: again.append(n))
    monkeypatch.setattr(recent, "MAX_ARTICLES", 3000)
    model = TopicModel(4)
    bags = model.tokenizer.bags([text.split() for text in articles(2000, range(4), length=10)])
    model.learn(bags, relearn=False)
    assert not again
    model.learn(bags.take(slice(300)))
    assert again == [2300] * 3
    model.learn(bags)
    assert again == [2300] * 3


@mock.patch.multiple(recent, MAX_ARTICLES=8, MAX_ENTRIES=20, REVIEWED_ARTICLES=3)
@given(st.lists(st.lists(st.integers(0, 6), min_size=1, max_size=5), max_size=12))
def test_the_reservoir_holds_every_article_while_they_fit_and_then_the_latest(minibatches):
    reservoir, rows = recent.RecentArticles(6), []
    for lengths in minibatches:
        new = [np.arange(6) < length for length in lengths]
        reservoir.add(Counts.of(np.array(new, float)), np.full(len(new), np.nan))
        rows += new
        fit = len(rows) <= 8 and np.sum(rows) <= 20
        assert reservoir.has_every_article == fit
        held = reservoir.counts(8).matrix(6).toarray()
        np.testing.assert_array_equal(held, rows if fit else rows[-3:])


def test_a_word_that_takes_a_column_inherits_no_articles():
    reservoir = recent.RecentArticles(2)
    reservoir.add(Counts.of([[1, 2]]), np.array([np.nan]))
    reservoir.free_words(np.array([1]))
    reservoir.add(Counts.of([[3, 4]]), np.array([np.nan]))
    assert reservoir.counts().matrix(2).toarray().tolist() == [[1, 0], [3, 4]]


def test_one_record_stamped_in_microseconds_has_no_effect():
    def after(odd_time):
        model = TopicModel(4)
        bags = model.tokenizer.bags(articles(400, range(4)))
        model.learn(bags.take(slice(200)), times=[NOW] * 200)
        model.learn(bags.take([200]), times=[odd_time])
        model.learn(bags.take(slice(201, None)), times=[NOW + 30 * 86_400] * 199)
        reservoir = model._parts.intake.recent
        return reservoir.time, reservoir.min_horizon

    assert after(NOW * 1000) == after(NOW)


def test_the_story_that_follows_a_flash_is_learned():
    model, story = trained(4, range(4), 300), articles(1, [2], seed=5)[0]
    versions = [f"{word(2, 0)} {word(2, 1)} {word(2, 2)}", story, f"{story} {word(1, 0)}"]
    learned = [model.learn(model.tokenizer.bags([text]), ["a"]).learned for text in versions]
    assert learned == [1, 1, 0]


def test_a_word_in_most_headlines_stays():
    headlines = [
        text + " brexit" * (n % 3 > 0) for n, text in enumerate(articles(6000, range(4), length=8))
    ]
    model = TopicModel(5).partial_fit(headlines)
    assert any("brexit" in topic.words for topic in model.topics())


def test_a_reservoir_that_stop_words_have_emptied_is_no_error():
    model = TopicModel(2)
    model.learn(model.tokenizer.bags([word(0, 0)] * 20), relearn=False)
    model.set_stop_word(word(0, 0))
    assert model.relearn() == []
    assert model.partial_fit(articles(20, [1])).transform([word(1, 0)]).shape == (1, 2)
