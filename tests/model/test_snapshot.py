import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from stream_lda import TopicModel
from stream_lda.errors import SnapshotError
from stream_lda.model import StreamPosition
from stream_lda.model.storage import snapshot
from tests.model.planted import articles, mixed, trained, word

FIXTURE = Path(__file__).with_name("format-1.snapshot")
SEEDED = {"seeds": {"a": [word(0, 0)]}}


@pytest.fixture(scope="module")
def data():
    return trained(3, range(3), 6, seeds={"a": [word(0, 0)]}, max_words=200).to_bytes()


def repacked(data, change):
    state = snapshot.unpack(data)
    change(state)
    return snapshot.pack(state)


def changed(name, change):
    return lambda state: state.update({name: change(state[name])})


def use(model):
    model.partial_fit(articles(20, range(4), seed=1))
    model.topics()
    model.coherence()
    assert model.transform(articles(2, [0])).shape == (2, model.n_topics)


@pytest.mark.parametrize(
    ("stop", "options"), [(1, SEEDED), (3, SEEDED), (6, SEEDED), (4, {"inference": "variational"})]
)
def test_save_restore_and_continue_equals_an_unbroken_run(stop, options, tmp_path):
    texts = articles(2000, range(8)) + mixed(articles(1500, range(8), 1), articles(500, [9]))
    ends = [0, 5, 20, 300, 1000, 2000, 2100, 2200, 3000, 4000]
    options = options | {"max_words": 800}
    unbroken, broken = TopicModel(12, **options), TopicModel(12, **options)
    for i in range(len(ends) - 1):
        if i == stop:
            broken.position = StreamPosition(offsets={0: 2**60})
            broken.save(tmp_path / "model")
            broken = TopicModel.load(tmp_path / "model").copy()
        for model in (unbroken, broken):
            model.partial_fit(texts[ends[i] : ends[i + 1]] + texts[:3])
    assert broken.position == StreamPosition(offsets={0: 2**60})
    assert broken.vocabulary == unbroken.vocabulary
    assert broken.topics() == unbroken.topics()
    assert broken.convergence == unbroken.convergence
    np.testing.assert_array_equal(broken.topic_word, unbroken.topic_word)


def test_a_model_that_has_learned_nothing_can_be_stored():
    use(TopicModel.from_bytes(TopicModel(3).to_bytes()))


def test_it_can_be_pickled(data):
    assert pickle.loads(pickle.dumps(TopicModel.from_bytes(data))).to_bytes() == data


def test_format_1_still_opens():
    """The fixture holds synthetic articles. Never make it again: add one for each new format."""
    model, expected = TopicModel.load(FIXTURE), json.loads(FIXTURE.with_suffix(".json").read_text())
    assert model.model_id == expected["model_id"]
    assert model.position == StreamPosition("articles", {0: 90})
    assert model.topic_names == expected["names"]
    np.testing.assert_allclose(model.transform(expected["texts"]), expected["vectors"], atol=0.01)
    assert model.seen(model.tokenizer.bags(expected["texts"])).all()
    use(model)


def test_format_3_still_opens():
    model = TopicModel.load(FIXTURE.with_name("format-3.snapshot"))
    expected = json.loads(FIXTURE.with_name("format-3.json").read_text())
    assert model.topic_names == expected["names"]
    assert [topic.hidden for topic in model.topics()] == expected["hidden"]
    assert model.editors.stop_words == {"bulletin": True}
    np.testing.assert_allclose(model.transform(expected["texts"]), expected["vectors"], atol=0.01)
    use(model)


@pytest.mark.parametrize("inference", ["collapsed", "variational"])
def test_format_2_still_opens(inference):
    model = TopicModel.load(FIXTURE.with_name(f"format-2-{inference}.snapshot"))
    stored = json.loads(FIXTURE.with_name("format-2.json").read_text())
    texts, expected = stored["texts"], stored[inference]
    assert (model.position.offsets, model.position.epochs) == ({0: 90}, {0: 3})
    assert model.position.held[0].offset == 17
    assert model.topic_names == expected["names"]
    np.testing.assert_allclose(model.transform(texts), expected["vectors"], atol=0.01)
    assert model.seen(model.tokenizer.bags(texts)).all()
    use(model)


@given(st.data())
def test_any_damage_is_noticed(data, draw):
    place = draw.draw(st.integers(0, len(data) - 1))
    for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
        with pytest.raises(SnapshotError):
            TopicModel.from_bytes(damaged)


@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_under_a_good_checksum_is_refused_or_harmless(data, changes):
    body = bytearray(data[24:])
    for place, value in changes:
        body[int(place**3 * len(body))] = value
    try:
        checksum = struct.pack("<Q", xxhash.xxh3_64_intdigest(body))
        model = TopicModel.from_bytes(data[:16] + checksum + body)
    except SnapshotError:
        return
    use(model)


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state["settings"].update(n_topics=2000, max_words=2_000_000),
        lambda state: state.pop("estimator.scale"),
        changed("estimator.n_words", lambda _: 10**9),
        changed("slots.seeding.slots", lambda _: {"a": 3}),
        changed("slots.names", lambda _: {"3": "a"}),
        changed("estimator.first_articles.words", lambda words: words + 10**6),
        changed("estimator.random_rest", lambda _: [625, 0, 0.0]),
        changed("intake.recent.articles.indptr", lambda indptr: indptr[::-1]),
        changed("estimator.weights", lambda weights: weights * np.float32("nan")),
    ],
)
def test_impossible_contents_are_refused(data, change):
    with pytest.raises(SnapshotError):
        TopicModel.from_bytes(repacked(data, change))


def test_a_later_format_asks_for_an_upgrade(data):
    with pytest.raises(SnapshotError, match="upgrade"):
        TopicModel.from_bytes(data[:8] + struct.pack("<I", snapshot.FORMAT + 1) + data[12:])


def test_a_changed_tokenizer_is_reported(data, caplog):
    TopicModel.from_bytes(data)
    assert not caplog.text
    TopicModel.from_bytes(repacked(data, changed("tokenizer", lambda _: "other")))
    assert "spaCy now splits text otherwise" in caplog.text


def test_a_bad_update_never_replaces_a_good_snapshot(data, tmp_path):
    model, path = TopicModel.from_bytes(data), tmp_path / "model"
    model.save(path)
    model._parts.lda._collapsed.table.weights[0, 0] = np.nan
    with pytest.raises(SnapshotError, match="weights"):
        model.save(path)
    assert path.read_bytes() == data
