"""Topics' names and phrases."""

import random
from pathlib import Path

import pytest

from stream_lda import TopicModel
from tests.model.planted import articles

SUBJECTS = [
    {"the Strait of Hormuz": 6, "tankers": 5, "a tanker": 4, "the Navy": 3, "crude": 1},
    {"the White House": 6, "a carbon tax": 4, "Jane Okafor": 3, "votes": 1},
    {"the House": 4, "mortgages": 6, "interest rates": 3, "lenders": 1},
]


def stories(n, seed=0, subjects=SUBJECTS):
    rng, texts = random.Random(seed), []
    for filler in articles(n, [0], seed, length=10):
        subject = rng.choice(subjects)
        named = rng.choices(list(subject), list(subject.values()), k=30)
        texts.append(
            "\n" + ", ".join([*rng.sample(filler.split()[-2:], 2), *named]) + f". {rng.random()}"
        )
    return texts


@pytest.fixture(scope="module")
def model():
    return TopicModel(3).partial_fit(stories(2500))


def test_names_are_phrases_as_written_with_singular_and_plural_as_one(model):
    assert {frozenset(name.split(", ")) for name in model.topic_names} == {
        frozenset({"Strait of Hormuz", "tankers", "Navy"}),
        frozenset({"White House", "carbon tax", "Jane Okafor"}),
        frozenset({"mortgages", "House", "interest rates"}),
    }
    for topic in model.topics():
        assert topic.name == ", ".join(topic.phrases[:3])
        assert all(word.islower() and " " not in word for word in topic.words)


def test_a_name_does_not_depend_on_the_number_of_words(model):
    for n_words in (1, 50):
        assert [topic.name for topic in model.topics(n_words)] == model.topic_names


def test_a_name_holds_while_near_equals_change_places():
    equals = [dict.fromkeys(["Okafor", "Lagos", "Navy", "Hormuz", "Senate"], 1), SUBJECTS[2]]
    model = TopicModel(2).partial_fit(stories(2500, subjects=equals))
    names, orders = set(), set()
    for seed in range(1, 9):
        model = model.partial_fit(stories(300, seed, equals)).copy()
        names.add(tuple(model.topic_names))
        orders.add(tuple(word for topic in model.topics(3) for word in topic.words))
    assert len(names) == 1 < len(orders)


def test_a_name_follows_a_topic_that_has_changed(model):
    model = model.copy()
    topic = next(topic.id for topic in model.topics() if "Hormuz" in topic.name)
    later = [{"the Red Sea": 6, "tankers": 5, "a tanker": 4, "the Navy": 3}, *SUBJECTS[1:]]
    model.partial_fit(stories(12_000, 1, later))
    assert "Red Sea" in model.topic_names[topic] and "Hormuz" not in model.topic_names[topic]


def test_an_older_model_keeps_its_word_labels_until_it_has_learned_phrases():
    model = TopicModel.load(Path(__file__).with_name("format-1.snapshot"))
    model.partial_fit(stories(5))
    named = [topic for topic in model.copy().topics() if not (topic.named or topic.seeded)]
    assert named and all(topic.name == " ".join(topic.words[:3]) for topic in named)
    model.partial_fit(stories(3000, 1))
    assert any("Strait of Hormuz" in topic.phrases for topic in model.topics())
