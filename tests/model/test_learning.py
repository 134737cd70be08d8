"""What the model makes of a stream: new words, new subjects, pauses, repeats and boilerplate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from stream_lda import TopicModel
from stream_lda.errors import SettingsError, StreamLDAError
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.settings import ModelSettings, TextSettings
from tests.model.planted import articles, mixed, top_words, topic_of, trained, word

GERMAN = "Die Bundesregierung hat gestern einen neuen Haushalt für kommendes Jahr beschlossen"


@pytest.fixture(scope="module")
def settled():
    return trained()


def learn(model, texts, **known):
    return model.learn(model.tokenizer.bags(texts), **known)


def steadiness(before, after):
    return (normalize(before) * normalize(after)).sum(axis=1).mean()


def test_each_subject_gets_a_topic(settled):
    found = [topic_of(settled, subject) for subject in range(8)]
    assert {topic for topic, _ in found} == set(range(8))
    assert min(share for _, share in found) > 0.8
    np.testing.assert_allclose(settled.topic_word.sum(axis=1), 1)
    assert settled.topic_word.shape == (8, len(settled.vocabulary))


@given(st.lists(st.text() | st.lists(st.sampled_from([word(0, 0), word(1, 1), "x"])), max_size=5))
def test_any_document_gets_the_same_valid_vector_in_any_company(settled, documents):
    vectors = settled.transform(documents)
    assert vectors.shape == (len(documents), 8)
    np.testing.assert_allclose(vectors.sum(axis=1), 1, rtol=1e-5)
    for document, vector in zip(documents, vectors, strict=True):
        np.testing.assert_array_equal(settled.transform([document])[0], vector)


def test_articles_that_say_nothing_are_flagged_and_teach_nothing(settled):
    model, texts = settled.copy(), ["", "the of and", "zzzq yyyq", f"{GERMAN} {word(0, 0)}"]
    assert not model.score(model.tokenizer.bags(texts)).words.any()
    assert learn(model, texts).empty == 4
    assert model.version == settled.version
    np.testing.assert_array_equal(model.topic_word, settled.topic_word)


def test_misuse_is_named(settled):
    with pytest.raises(StreamLDAError, match="not learned"):
        TopicModel(5).transform(["text"])
    with pytest.raises(TypeError, match="list of documents"):
        settled.transform("one text")
    with pytest.raises(SettingsError, match="n_topcs"):
        TopicModel(n_topcs=5)


def test_one_article_cannot_take_over_a_topic(settled):
    model = settled.copy().partial_fit([f"{word(0, 39)} " * 100_000, {word(1, 39): 1e9}])
    assert np.abs(model.topic_word - settled.topic_word).sum(axis=1).max() < 0.05
    huge = {word(subject, rank): 1000 for subject in (0, 1) for rank in range(20, 40)}
    assert np.abs(model.partial_fit([huge]).topic_word - settled.topic_word).sum(axis=1).max() < 0.2


def test_new_words_enter_a_full_vocabulary_and_inherit_nothing():
    model = trained(4, range(4), max_words=760)
    assert model.vocabulary_size == 760
    homes = [topic_of(model, subject)[0] for subject in range(4)]
    for i in range(5):
        texts = [f"{text} {word(500 + i, j % 20)}" for j, text in enumerate(articles(180, [2], i))]
        model.partial_fit(texts)
        columns = [model.vocabulary.index(word(500 + i, j)) for j in range(20)]
        counts = model._parts.lda.word_counts(np.array(columns))
        assert (counts.argmax(axis=1) == homes[2]).all()
        assert counts.sum() < 0.3
    assert model.vocabulary_size == len(set(model.vocabulary)) == 760
    assert [topic_of(model, subject)[0] for subject in range(4)] == homes


@pytest.mark.parametrize("size", [2048, 64, 2])
def test_a_new_subject_takes_one_slot_and_the_others_keep_their_meaning(size):
    model, old = trained(12, range(8), 4096), articles(300, range(8), seed=5)
    model.partial_fit(articles(4096, range(8), seed=6))
    before, since = model.transform(old), model.since_versions.copy()
    texts = mixed(articles(1800, range(8), seed=1), articles(248, [20], seed=2))
    for start in range(0, 2048, size):
        model.partial_fit(texts[start : start + size])
    topic, share = topic_of(model, 20)
    assert share > 0.7
    assert np.flatnonzero(model.since_versions != since).tolist() == [topic]
    kept = np.arange(12) != topic
    assert steadiness(before[:, kept], model.transform(old)[:, kept]) > 0.97
    assert sum(word(20, 0) in words for words in top_words(model)) == 1


def test_a_small_subject_does_not_take_the_slot_of_a_larger_one():
    model = trained(4, range(4), 4096)
    assert not learn(model, mixed(articles(1900, range(4), 1), articles(100, [20]))).replaced


def test_many_new_subjects_at_once_are_given_only_a_few_slots(monkeypatch):
    """Other topics may take in the flood's words, and are then announced as replaced too."""
    model, given_away, replace = trained(25, range(4), 4096), [], StreamingLDA.replace_topic

    def recorded(lda, topic, *rest):
        given_away.append(topic)
        replace(lda, topic, *rest)

    monkeypatch.setattr(StreamingLDA, "replace_topic", recorded)
    flood = [mixed(articles(1000, range(4), i), articles(1000, range(20, 30), i)) for i in (1, 2)]
    assert set(learn(model, flood[0]).replaced) >= set(given_away)
    assert len(given_away) == 2
    learn(model, flood[1])
    assert len(given_away) <= 4


def test_a_first_model_short_of_a_few_repeats_is_not_started_again():
    model = TopicModel(20)
    model.partial_fit(articles(model.first_batch - 5, range(8)))
    assert not learn(model, articles(200, range(8), seed=1)).replaced


def test_a_steady_stream_replaces_nothing():
    model = trained(12)
    assert not learn(model, articles(8192, range(8), seed=1)).replaced


def test_a_subject_that_pauses_returns_to_its_topic():
    model = trained(6, range(6))
    home = topic_of(model, 5)[0]
    for seed in range(50):
        model.partial_fit(text.split() for text in articles(2048, range(5), seed + 1, length=15))
    assert topic_of(model, 5)[0] == home
    model.partial_fit(articles(2048, range(6), seed=99))
    assert topic_of(model, 5) == (home, pytest.approx(1, abs=0.25))


def test_wire_copy_and_edits_are_learned_once(settled):
    model, story = settled.copy(), articles(1, range(8), seed=7, length=400)[0]
    copies = [f"{word(600, i)} {story}" for i in range(500)]
    assert learn(model, copies[:250])[:2] == (1, 249)
    figures = model.convergence
    assert learn(model, copies[250:])[:2] == (0, 250)
    assert model.convergence == figures
    assert learn(model, articles(200, [1], seed=8), ids=["live-blog"] * 200)[:2] == (1, 199)
    assert model.seen(model.tokenizer.bags([story, "", ""]), ["a", "live-blog", "b"]).tolist() == [
        True,
        True,
        False,
    ]


def test_equal_baskets_are_not_repeats():
    model = TopicModel(2).partial_fit([["whole milk", "bread"], {"beer": 2, "crisps": 1}] * 100)
    assert model.articles_learned == 200
    milk, beer = model.transform([["whole milk"], ["beer"]]).argmax(axis=1)
    assert milk != beer


def test_boilerplate_fades_and_a_story_that_fills_the_news_does_not():
    model, random = TopicModel(8), np.random.default_rng(0)
    for seed in range(5):
        texts = articles(2048, range(8), seed)
        bursts = random.geometric(0.3, len(texts)) * (random.random(len(texts)) < 0.85)
        model.partial_fit(
            f"{text} {'coronavirus ' * n}\nSubscribe to the Bugle newsletter"
            for text, n in zip(texts, bursts, strict=True)
        )
    shown = {word for words in top_words(model, 30) for word in words}
    assert "coronavirus" in shown
    assert not shown & {"subscribe", "bugle", "newsletter"}


def test_a_fast_feed_does_not_wear_out_the_topics():
    def step_after(seconds_apart):
        model, texts = TopicModel(4), [t.split() for t in articles(4096, range(4), length=10)]
        for i in range(25):
            learn(model, texts, times=1.7e9 + (np.arange(4096) + 4096 * i) * seconds_apart)
        return model.convergence.step_size

    assert step_after(0.01) < step_after(300) / 2


def test_heldout_figures_show_convergence(settled):
    model, unseen = settled.copy(), articles(200, range(8), seed=3)
    whole = model.heldout(model.tokenizer.bags(unseen))
    tens = [model.heldout(model.tokenizer.bags(unseen[i : i + 10])) for i in range(0, 200, 10)]
    mean = np.average(np.log([t.perplexity for t in tens]), weights=[t.words for t in tens])
    assert np.exp(mean) == pytest.approx(whole.perplexity, rel=1e-4)

    model.partial_fit(articles(8192, range(8), seed=4))
    history = model.history.convergence
    assert history["articles_learned"][-1] == model.articles_learned
    assert history["topic_change"][-1] < history["topic_change"][0]
    assert model.convergence.heldout_perplexity == pytest.approx(whole.perplexity, rel=0.15)
    assert model.convergence.heldout_perplexity < model.convergence.unigram_perplexity / 2
    assert model.coherence() > 0.5


def test_convergence_figures_do_not_depend_on_the_size_of_the_minibatches(settled):
    def figures(start, size):
        model = start.copy()
        model.reconfigure(ModelSettings(batch_size=size), TextSettings())
        model.learn(bags)
        return model.convergence

    bags = settled.tokenizer.bags(articles(4096, range(8), seed=1))
    usual = figures(settled, 2048)
    for size in (16, 256, 4096):
        assert figures(settled, size).topic_change == pytest.approx(usual.topic_change, rel=0.25)
        assert figures(settled, size).step_size == pytest.approx(usual.step_size, rel=0.05)


def test_a_young_model_does_not_look_settled_on_a_quiet_night(settled):
    young, night = trained(n=200), articles(100, range(8), seed=1)
    old = settled.copy().partial_fit(articles(4096, range(8), seed=2))
    busy = old.convergence.topic_change
    for text in night:
        young.partial_fit([text])
        old.partial_fit([text])
    assert old.convergence.topic_change == pytest.approx(busy, rel=0.1)
    assert young.convergence.topic_change > 3 * busy


def test_history_stays_bounded_and_loses_no_article(settled):
    model = settled.copy()
    for i, text in enumerate(articles(700, range(8), seed=9)):
        learn(model, [text], times=[2e9 + i])
    shares = model.history.shares
    assert len(shares["time"]) == len(model.history.convergence["time"]) == 512
    assert shares["articles"].sum() == model.articles_learned
    np.testing.assert_allclose(shares["shares"].sum(axis=1), 1, rtol=1e-4)


@pytest.mark.parametrize("n_junk_words", [150, 2500])
@pytest.mark.parametrize("size", [1, 100])
def test_junk_cannot_evict_the_vocabulary(n_junk_words, size):
    model, random = trained(max_words=5000), np.random.default_rng(0)
    model.partial_fit([f"rare{i}", f"rare{i + 1}", word(0, 0)] for i in range(4200))
    assert model.vocabulary_size == 5000
    junk = [[f"junk{i}" for i in random.choice(6000, n_junk_words, False)] for _ in range(100)]
    junk = [tokens + [word(1, 0)] * n_junk_words for tokens in junk]  # so that it looks readable
    for start in range(0, len(junk), size):
        model.partial_fit(junk[start : start + size])
    assert model.score(model.tokenizer.bags(articles(100, range(8), seed=1))).coverage.min() == 1
    model.partial_fit([f"{text} coronavirus" for text in articles(5, [0], seed=2)])
    assert "coronavirus" in model.vocabulary
