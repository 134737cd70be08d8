"""check, rollback, rescore and retract."""

import json
import time

import numpy as np
import pytest

from tests.servers import free_port, wait_until
from tests.stream.newsroom import FIRST, metric


def test_check_previews_records_and_changes_nothing(fragile):
    room = fragile
    article = room.write(1)[0] | {"title": "Volcano \x1b[31m erupts"}
    room.send_raw([(None, b"junk")])
    room.send([article])
    room.redis.config_set("maxmemory-policy", "allkeys-lru")
    result = room.command("check")
    assert result.exit_code == 0, result.output
    for expected in (article["id"], "volcano", "offset 0: not_json", "allkeys-lru", "1 partitions"):
        assert expected in result.output
    assert "\x1b[31m" not in result.output
    assert room.committed() is None
    assert not room.redis.keys()
    assert not room.state.path.exists()


def test_check_names_each_thing_that_is_wrong(room):
    room.running().stop()
    assert room.command("check").exit_code == 0
    blocked = room.directory / "a file"
    blocked.touch()
    for changes, expected in (
        ({"feed": {"body": ["prose"], "title": ["headline"]}}, "all rejected"),
        ({"kafka": {"topic": f"{room.topic}-typo"}}, "has no topic"),
        ({"kafka": {"dead_letter_topic": f"{room.topic}-none"}}, "has no topic"),
        ({"kafka": {"client": {"fetch_bytes": 1}}}, "kafka.client.fetch_bytes"),
        ({"redis": {"url": f"redis://127.0.0.1:{free_port()}"}}, "Redis at"),
        ({"model": {"n_topics": 9}}, "Restore the setting"),
        ({"daemon": {"state_dir": str(blocked / "state")}}, "not a directory"),
    ):
        result = room.command("check", **changes)
        assert result.exit_code == 1
        assert any("FAILED" in line and expected in line for line in result.output.splitlines())


@pytest.mark.parametrize("live", [True, False])
def test_rollback_publishes_a_higher_version_and_skips_the_bad_hours(room, live):
    daemon = room.running()
    good = wait_until(room.state.load)
    spam = [a | {"body": f"{a['body']} casino jackpot"} for a in room.write(30)]
    room.send([room.write(1)[0] | {"published_at": time.time() + 3600}, *spam])
    room.await_learned(FIRST + 30)
    wait_until(lambda: "casino" in room.state.load().vocabulary)
    if not live:
        daemon.stop()
    bad_version = int(room.model("version"))
    assert f"version {good.version} " in room.command("rollback", "--list").output
    assert room.command("rollback", 999).exit_code == 1

    assert room.state.load().position.held
    assert room.command("rollback", good.version).exit_code == 0
    assert int(room.model("version")) == bad_version + 1
    wait_until(lambda: room.state.load().version == bad_version + 1)
    np.testing.assert_array_equal(room.state.load().topic_word, good.topic_word)
    assert not room.state.load().position.held
    daemon = daemon if live else room.start()
    wait_until(lambda: metric(daemon, "model_version") == bad_version + 1)
    room.await_vectors(room.send(5), daemon)
    room.await_learned(FIRST + 5)
    daemon.stop()
    assert "casino" not in room.state.load().vocabulary


def test_rescore_refreshes_vectors_and_revives_nothing(room):
    daemon = room.running(model={"max_wait_seconds": 3600})
    first = room.events("new")
    edited, retracted, taken_down, archived = articles = room.write(4)
    room.send([edited, retracted, taken_down, edited | {"title": "Corrected"}])
    room.send_raw([(retracted["id"].encode(), None), (None, b"junk")])
    wait_until(lambda: metric(daemon, "articles_retracted_total") == 1)
    assert "taken down" in room.command("retract", taken_down["id"]).output
    room.await_vectors(room.send([taken_down | {"title": "An edit"}, *room.write(1)])[1:], daemon)
    daemon.stop()
    pushes, version = room.events("new"), room.model("version")
    assert room.field(first[0], "model_version") != version

    file = room.directory / "archive.jsonl"
    file.write_text("".join(json.dumps(article) + "\n" for article in articles))
    for source in ([], [file]):
        result = room.command("rescore", *source)
        assert result.exit_code == 0, result.output
        assert {room.field(i, "model_version") for i in first} == {version}
        assert room.field(edited["id"], "title") == "Corrected"
        assert not room.field(retracted["id"], "vector")
        assert not room.field(taken_down["id"], "vector")
        assert room.events("new") == pushes
    assert room.field(archived["id"], "vector")
    assert "no articles" in room.command("rescore", "--since", "2999-01-01").output
