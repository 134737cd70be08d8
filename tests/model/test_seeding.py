"""Seeds and names."""

import numpy as np
import pytest

from stream_lda import TopicModel
from stream_lda.errors import SettingsError
from stream_lda.settings import ModelSettings, TextSettings
from tests.model.planted import articles, mixed, top_words, topic_of, trained, word

SEEDS = {"golf": [word(30, 0), word(30, 1)], "chess": [word(31, 0).upper(), word(31, 2)]}


def news(seed, small=()):
    return mixed(articles(2000, range(8), seed), *(articles(15, [s], seed) for s in small))


def test_small_seeded_subjects_get_the_first_topics_and_keep_them():
    model = TopicModel(8, seeds=SEEDS).partial_fit(news(0, [30, 31]))
    for seed in range(1, 12):
        model.partial_fit(mixed(news(seed), articles(200, [40 + seed // 4], seed)))
    assert model.topic_names[:2] == ["golf", "chess"]
    assert [topic_of(model, subject)[0] for subject in (30, 31)] == [0, 1]
    assert set(top_words(model)[0]) <= {word(30, rank) for rank in range(40)}
    assert not model.since_versions[:2].any()


def test_seed_words_count_when_they_first_arrive():
    model = TopicModel(16, seeds=SEEDS).partial_fit(news(0)).partial_fit(news(1))
    assert model.transform(articles(100, range(8)))[:, :2].mean() < 0.01
    assert model.topics()[0].words == SEEDS["golf"]
    model.partial_fit(mixed(news(2), articles(200, [30])))
    assert topic_of(model, 30) == (0, pytest.approx(1, abs=0.35))
    assert not model.since_versions.any()  # no other slot has gone to the same subject
    assert set(model.unmatched_seeds()) == set(SEEDS["chess"])


def test_seeds_can_be_added_to_a_trained_model():
    model = TopicModel(10).partial_fit(news(0)).partial_fit(news(1, [30]))
    before = [model.transform(articles(40, [subject])).mean(axis=0) for subject in range(8)]
    version = model.version
    seeds = {"golf": SEEDS["golf"], "known": [word(3, 0), word(3, 1)]}
    model.reconfigure(ModelSettings(seeds=seeds), TextSettings())
    model = TopicModel.from_bytes(model.to_bytes()).partial_fit(news(2, [30]))

    golf = model.topic_names.index("golf")
    assert topic_of(model, 30)[0] == golf
    assert np.flatnonzero(model.since_versions > version).tolist() == [golf]
    assert word(3, 0) in model.topics()[model.topic_names.index("known")].words
    assert all(shares[topic_of(model, s)[0]] > 0.1 for s, shares in enumerate(before))


def test_useless_seeds_are_reported():
    model = trained(seeds={"a": ["the", "1987", "zebra", word(0, 0)]})
    assert model.unmatched_seeds() == {
        "the": "the tokenizer drops it",
        "1987": "the tokenizer drops it",
        "zebra": "it has not occurred",
    }


def test_seeds_match_tokens_as_they_are():
    baskets = [["Whole Milk", "bread"], ["beer", "crisps"], ["soap", "towels"]] * 50
    model = TopicModel(3, seeds={"breakfast": ["Whole Milk"]}).partial_fit(baskets)
    assert model.transform([["bread"]]).argmax() == 0


def test_confidence_sets_the_seeds_weight():
    def weight(confidence):
        model = trained(seeds={"a": [word(0, 39)]}, seed_confidence=confidence)
        return model.topic_word[0, model.vocabulary.index(word(0, 39))]

    assert weight(0) < weight(0.3) < weight(1)


def test_a_name_survives_storage_and_protects_its_topic():
    model = trained(12)
    for topic in range(12):
        model.rename(topic, f"<b>{topic}</b>")
    model = TopicModel.from_bytes(model.to_bytes())
    assert not model.learn(model.tokenizer.bags(mixed(news(1), articles(300, [20])))).replaced
    assert model.topic_names[3] == "<b>3</b>"
    model.rename(3, "")
    assert model.topic_names[3] == ", ".join(model.topics()[3].phrases[:3])
    with pytest.raises(SettingsError, match="no topic 12"):
        model.rename(12, "x")


@pytest.mark.parametrize(
    ("model", "text"), [({"n_topics": 9}, {}), ({"max_words": 500}, {}), ({}, {"language": "de"})]
)
def test_settings_that_contradict_the_model_are_refused(model, text):
    stored = trained(n=100)
    stored.reconfigure(ModelSettings(), TextSettings())
    with pytest.raises(SettingsError, match="start a new model"):
        stored.reconfigure(ModelSettings(**model), TextSettings(**text))
