import json
import shutil
from pathlib import Path

import pytest

from stream_lda import TopicModel
from stream_lda.model.choices import Choice
from stream_lda.store.choices import WaitingChoices
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Registry
from stream_lda.store.state_dir import StateDir


@pytest.fixture
def state(snapshot):
    state = StateDir(Path("state"))
    state.save(TopicModel.load(snapshot))
    state.unlock()
    return state


@pytest.fixture
def share(redis_url, monkeypatch):
    """Commits a model to Redis, as a learner does."""
    monkeypatch.setenv("STREAM_LDA_REDIS__URL", redis_url)
    with Database(redis_url) as database:

        def share(model):
            registry, lease = Registry(database), Lease(database)
            assert lease.acquire()
            registry.commit(model, lease, None)
            return WaitingChoices(database)

        yield share


def names(cli, *options):
    return [topic["name"] for topic in json.loads(cli("topics", "--json", *options).stdout)]


def test_the_table_and_json_list_every_topic(cli, snapshot):
    expected = TopicModel.load(snapshot).topics(4)
    listed = json.loads(cli("topics", "--model", snapshot, "--json", "--words", 4).stdout)
    assert [topic["words"] for topic in listed] == [topic.words for topic in expected]
    rows = cli("topics", "--model", snapshot, "--words", 4).stdout.splitlines()[1:]
    for row, topic in zip(rows, expected, strict=True):
        assert row.endswith(", ".join(topic.words))


def test_without_a_daemon_a_name_is_saved_and_shown_as_text(cli, state):
    cli("topics", "--name", 2, "[red]Golf\x1b[2J")
    assert state.load().topic_names[2] == "[red]Golf\x1b[2J"
    assert "[red]Golf\\x1b[2J" in cli("topics").stdout
    assert "no topic 5" in cli("topics", "--name", 5, "x", status=1).stderr


def test_a_state_directory_with_a_model_needs_no_server(cli, state, monkeypatch):
    monkeypatch.delenv("STREAM_LDA_REDIS__URL")
    monkeypatch.setattr(Database, "from_settings", lambda _: pytest.fail("Redis was asked"))
    assert len(names(cli, "--state-dir", state.path)) == 5


def test_a_snapshot_file_can_be_named(cli, snapshot):
    shutil.copy(snapshot, "model")
    cli("topics", "--model", "model", "--name", 0, "Golf")
    assert names(cli, "--model", "model")[0] == "Golf"


def test_beside_a_daemon_a_name_waits_in_redis(cli, state, share):
    assert state.lock()
    assert "cannot pass the change" in cli("topics", "--name", 1, "Golf", status=1).stderr
    waiting = share(state.load())
    cli("topics", "--name", 1, "Golf")
    assert waiting.read() == [Choice("name", "1", "Golf")]
    assert len(state.snapshots()) == 1
    assert names(cli)[1] == names(cli, "--state-dir", "elsewhere")[1] == "Golf"


def test_a_state_directory_that_redis_has_overtaken_is_not_built_on(cli, state, share):
    newer = state.load()
    newer.rename(0, "Newer")
    waiting = share(newer)
    cli("topics", "--name", 1, "Golf")
    assert (waiting.read(), len(state.snapshots())) == ([Choice("name", "1", "Golf")], 1)


def listed(cli, *options):
    return json.loads(cli("topics", "--json", *options).stdout)


def test_seeds_hidden_topics_and_stop_words_are_saved_and_undone(cli, state):
    first = listed(cli)[0]["words"][0]
    cli("topics", "--seed", "Odd", "zzyzx, quux", "--hide", 0, "--stop", first.upper())
    topics = listed(cli)
    assert [topic["id"] for topic in topics if topic["hidden"]] == [0]
    assert [topic["name"] for topic in topics if topic["seeded"]] == ["Odd"]
    assert not any(first in topic["words"] for topic in topics)
    assert "hidden" in cli("topics").stdout.splitlines()[1]
    cli("topics", "--seed", "Odd", "", "--unhide", 0, "--unstop", first)
    assert not any(topic["hidden"] or topic["seeded"] for topic in listed(cli))
    assert state.load().tokenizer.words(first) == [first]


def test_one_wrong_choice_saves_none(cli, state):
    assert "no topic 9" in cli("topics", "--name", 0, "Golf", "--hide", 9, status=1).stderr
    assert len(state.snapshots()) == 1
