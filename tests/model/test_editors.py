"""Names, seeds and stop words on a running model, and what a topic's id goes on meaning."""

import numpy as np
import pytest

from stream_lda import TopicModel
from stream_lda.errors import SettingsError
from stream_lda.model.choices import carried_over
from stream_lda.model.counts import Counts
from stream_lda.model.intake.recent import RecentArticles
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.reporting.marks import find_filler
from stream_lda.settings import ModelSettings, TextSettings
from tests.model.planted import articles, mixed, top_words, topic_of, trained, word

DAY = 86_400


@pytest.fixture(scope="module")
def settled():
    return trained(6, range(5), 1200)


def trial(person, n, seed):
    """Court reports, which differ only in whom they are about."""
    return [f"{text}, said {person}. Then {person} left." for text in articles(n, [0], seed)]


def test_a_named_topic_goes_quiet_and_its_subject_finds_it_again():
    model = TopicModel(5).partial_fit(mixed(trial("Zubrin", 200, 0), articles(800, range(1, 5))))
    home = int(model.transform(trial("Zubrin", 20, 1)).mean(axis=0).argmax())
    unnamed = model.copy()
    model.rename(home, "The Zubrin trial")
    assert model.topics()[home].defining_words == ["zubrin"]
    model = TopicModel.from_bytes(model.to_bytes())
    for seed in range(4):
        later = mixed(trial("Okafor", 200, seed + 2), articles(800, range(1, 5), seed + 1))
        for one in (model, unnamed):
            one.partial_fit(later)
    assert unnamed.transform(trial("Okafor", 20, 9))[:, home].mean() > 0.5
    assert model.transform(trial("Okafor", 20, 9))[:, home].max() < 1e-6
    assert model.transform(trial("Zubrin", 20, 9))[:, home].min() > 0.4


def test_a_name_that_is_no_word_of_the_topic_keeps_its_articles(settled):
    model, (home, share) = settled.copy(), topic_of(settled, 2)
    model.rename(home, "City desk")
    assert topic_of(model, 2) == (home, pytest.approx(share, abs=0.1))


def test_with_every_topic_named_an_article_still_gets_a_vector(settled):
    model = settled.copy()
    for topic in range(6):
        model.rename(topic, f"Desk {topic}")
    model.partial_fit([[word(999, rank) for rank in range(500, 530)]])
    np.testing.assert_allclose(model.transform([word(999, 599), ""]).sum(axis=1), 1, rtol=1e-5)


def test_a_name_comes_through_a_young_models_restarts():
    model = trained(20, range(4), 20)
    home = topic_of(model, 3)[0]
    model.rename(home, "Third")
    model.partial_fit(articles(100, range(4), seed=1))
    assert (model.since_versions > 0).sum() >= 19
    assert topic_of(model, 3)[0] == home


@pytest.mark.parametrize("inference", ["collapsed", "variational"])
def test_a_topic_that_has_become_something_else_is_announced(inference):
    options = {"inference": inference, "max_words": 1000, "total_samples": 1000}
    model, known = TopicModel(3, **options), {}
    for step in range(12):  # the words of one subject give way to others, four at a time
        texts = articles(300, range(3), step)
        for rank in range(4 * step):
            texts = [text.replace(word(0, rank % 40), word(50, rank % 40)) for text in texts]
        model.learn(model.tokenizer.bags(texts), times=[1.7e9 + 5 * step * DAY] * 300)
        known = known or {subject: topic_of(model, subject)[0] for subject in range(3)}
    changed = [word(50, 0) in topic.words for topic in model.topics()]
    assert any(changed)
    assert (model.since_versions > 0).tolist() == changed


def test_a_stop_word_is_forgotten_at_once_and_outlasts_the_settings(settled):
    model, banned = settled.copy(), word(1, 0)
    model.set_stop_word(banned)
    model = TopicModel.from_bytes(model.to_bytes())
    model.reconfigure(ModelSettings(), TextSettings(stop_words=["other"]))
    model.partial_fit(articles(400, range(5), seed=1))
    assert not any(banned in words for words in top_words(model, 30))
    model.set_stop_word(banned, False)
    model.partial_fit(articles(400, range(5), seed=2))
    assert any(banned in words for words in top_words(model, 30))


def test_a_built_in_stop_word_can_be_kept(settled):
    model = settled.copy()
    model.set_stop_word("Whose", False)
    assert model.tokenizer.words("whose cup") == ["whose", "cup"]


def test_a_stop_phrase_leaves_the_reservoir_and_its_words_stay(settled):
    model, phrase = settled.copy(), "daily bugle"
    model.partial_fit(f"{text} {phrase}" for text in articles(50, [1], seed=1))
    model.partial_fit(f"{text} bugle" for text in articles(30, [2], seed=2))
    model.set_stop_word(phrase)
    counts = model._parts.intake.recent.counts().word_moments(model.vocabulary_size)[:, 1]
    assert [counts[model.vocabulary.index(one)] for one in phrase.split()] == [0, 30]


def test_a_seed_takes_a_slot_but_not_a_hidden_one(settled):
    model = settled.copy()
    for topic in range(5):
        model.hide(topic)
    model.seed("New", [word(20, 0), word(20, 1)])
    model.reconfigure(ModelSettings(seeds={}), TextSettings())
    model.partial_fit(mixed(articles(300, range(5), 1), articles(60, [20])))
    assert model.topic_names[5] == "New"
    assert topic_of(model, 20)[0] == 5


def test_a_choice_that_cannot_be_made_changes_nothing():
    model = trained(3, range(3), 60, inference="variational", max_words=800)
    with pytest.raises(SettingsError, match="seed"):
        model.seed("New", ["word"])
    with pytest.raises(SettingsError, match="stop_words"):
        model.set_stop_word("x" * 201)
    assert model.editors == TopicModel(3).editors


def test_choices_are_carried_to_a_new_model(settled):
    old, new = settled.copy(), trained(8, [0, 1, 2, 7, 8], 1200)
    old.rename(topic_of(old, 1)[0], "Both have it")
    old.rename(topic_of(old, 4)[0], "Only the old has it")
    old.hide(topic_of(old, 2)[0])
    old.seed("Asked for", [word(30, 0)])
    old.set_stop_word(word(0, 0))
    for choice in carried_over(old, new):
        choice.apply(new)
    by_name = {topic.name: topic for topic in new.topics()}
    assert word(1, 0) in by_name["Both have it"].words
    assert by_name["Only the old has it"].seeded and by_name["Asked for"].seeded
    assert [word(2, 0) in topic.words for topic in new.topics() if topic.hidden] == [True]
    assert new.tokenizer.words(word(0, 0)) == []


def test_twins_are_marked():
    topics = trained(12, range(4), 2048).topics()
    twins = [topic for topic in topics if topic.twin is not None]
    assert twins
    assert all(topic.words[0][:4] == topics[topic.twin].words[0][:4] for topic in twins)
    assert not any(topic.twin is not None for topic in trained(4, range(4)).topics())


def test_general_words_are_marked_as_filler():
    counts = np.hstack(
        [np.tile(6 * np.eye(4), (50, 1)), np.full((200, 1), 3)]
    )  # the last is in all
    lda, recent = StreamingLDA(5, random_state=0).partial_fit(counts), RecentArticles(5)
    for topic in range(5):
        lda.replace_topic(topic, [topic], [counts[:, topic].mean()], 0.25)
    recent.add(Counts.of(counts), np.full(200, np.nan))
    assert find_filler(lda, recent).tolist() == [False] * 4 + [True]
