"""A deployment that the release has run carries on under this code.

It is one test, because each stage needs the one before and the release takes seconds to start.
"""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from stream_lda.client import TopicStore
from stream_lda.stream.kafka_topic import KafkaTopic
from tests.servers import wait_until
from tests.stream.newsroom import metric

CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
N_OLD, N_UNCONSUMED, N_READS, N_PUSHED = 600, 60, 8, 50
SECTIONS = {"ada": "football", "bob": "space"}  # what each reader reads


def test_a_deployment_of_the_release_carries_on(room, release):
    old = run_the_release(room, release)
    backup = shutil.copytree(room.state.path, room.directory / "backup")
    unconsumed = send_while_no_daemon_runs(room, old)

    daemon = room.start()
    ends = await_commits(room)
    wait_until(lambda: room.state.load().position.offsets == ends, what="the snapshot")
    with TopicStore(room.sections["redis"]["url"]) as store:
        check_the_model(room, store, daemon, old)
        check_the_articles(room, store, old, unconsumed)
        check_the_events(room, store, old, unconsumed)
        check_the_readers(store, old, unconsumed)
        check_the_stories(room, store, old, unconsumed)
    daemon.stop()

    check_that_an_old_learner_is_refused(room, release, backup)
    check_going_back(room, release, backup, old, unconsumed)


def write(room, n):
    return [article | {"section": article["labels"][0]} for article in room.write(n)]


def edited(article):
    return article | {"title": f"Corrected: {article['title']}"}


def copied(article):
    return article | {"id": f"copy-of-{article['id']}"}


def embargoed(article):
    return article | {"embargoed_until": time.time() + 3600}


def send_tombstone(room, article_id):
    room.send_raw([(article_id.encode(), None)])


def await_commits(room):
    """Wait until the scorers have committed all that Kafka has. Returns those offsets."""
    with closing(KafkaTopic(room.settings().kafka)) as topic:
        ends = topic.refresh().ends
    wait_until(lambda: {p: room.committed(p) for p in ends} == ends, what="the commits")
    return ends


def stored_articles(room):
    keys = room.redis.scan_iter("lda:article:*", 1000)
    return {key.decode().removeprefix("lda:article:"): room.redis.hgetall(key) for key in keys}


def event_keys(room):
    return [fields[b"key"].decode() for _, fields in room.redis.xrange("lda:events")]


def run_the_release(room, release):
    """Leave one of everything that the release stores. Returns what was sent and stored."""
    articles = write(room, N_OLD)
    articles[0] = embargoed(articles[0])  # the release knows no embargo, and publishes it
    roles = "early", "edited", "retracted", "taken_down", "original", "repeated", "doomed"
    old = SimpleNamespace(articles=articles, **dict(zip(roles, articles, strict=False)))
    room.send(articles)
    daemon = release.daemon()
    wait_until(lambda: daemon.check() or room.have_vectors([a["id"] for a in articles]), 150)

    room.send([edited(old.edited), copied(old.original)])
    send_tombstone(room, old.retracted["id"])
    release.command("retract", old.taken_down["id"])
    room.redis.hset("lda:names", "0", "The editors' topic")  # as `topics --name` does
    await_commits(room)
    wait_until(lambda: not room.redis.exists("lda:names"), what="the name to be saved")
    daemon.stop()
    assert daemon.process.returncode == 0
    assert {saved.path.read_bytes()[8] for saved in room.state.snapshots()} == {1}  # the format

    old.reads = {
        reader: [a["id"] for a in articles[len(roles) :] if a["section"] == section][:N_READS]
        for reader, section in SECTIONS.items()
    }
    *counted, old.preferences, old.pushed = release.client(
        *(("record_read", reader, read) for reader in SECTIONS for read in old.reads[reader]),
        ("preferences", "ada"),
        ("push", N_PUSHED),
    )
    assert counted == [True] * N_READS * len(SECTIONS)
    old.model, old.stored, old.events = room.state.load(), stored_articles(room), event_keys(room)
    return old


def send_while_no_daemon_runs(room, old):
    """New articles, and records about old ones. Returns the new articles that are public."""
    held, *articles = write(room, N_UNCONSUMED + 1)
    room.send([*articles, embargoed(held), old.repeated, edited(old.taken_down)])
    room.send([edited(old.original), copied(old.repeated)])
    send_tombstone(room, old.doomed["id"])
    return articles


def check_the_model(room, store, daemon, old):
    model = room.state.load()
    assert model.model_id == store.model().model_id == old.model.model_id
    assert model.version > old.model.version
    # Each new article is learned once, and no edit, copy or repeat of an old one.
    assert model.articles_learned == old.model.articles_learned + N_UNCONSUMED
    assert store.topics()[0].name == "The editors' topic"
    assert not room.events("topic_replaced")
    for before, after in zip(old.model.topics(), model.topics(), strict=True):
        assert len(set(before.words) & set(after.words)) >= 7
    assert room.state.takedowns() == {old.taken_down["id"]}

    samples = daemon.metrics.article_fates.collect()[0].samples
    fates = {s.labels["fate"]: s.value for s in samples if s.name.endswith("_total") and s.value}
    assert fates == {  # only what the release had not consumed, and each record once
        "announced": N_UNCONSUMED,
        **dict.fromkeys(("held", "unchanged", "taken_down", "edited", "duplicate", "retracted"), 1),
    }
    assert metric(daemon, "articles_repeated_total") == 3


def check_the_articles(room, store, old, unconsumed):
    stored = stored_articles(room)
    added = {article["id"] for article in [*unconsumed, copied(old.repeated)]}
    assert stored.keys() == old.stored.keys() - {old.doomed["id"]} | added
    changed = {name for name in stored.keys() - added if stored[name] != old.stored[name]}
    assert changed == {old.original["id"], old.repeated["id"]}

    for article in old.edited, old.original:
        assert store.article(article["id"]).title == edited(article)["title"]
    for article in old.original, old.repeated:  # found by the release, and found since
        assert store.article(copied(article)["id"]).duplicate_of == article["id"]
    assert store.article(old.early["id"]).fields == {"section": old.early["section"]}
    assert {article.id for article in store.latest(n=1000)} == stored.keys()


def check_the_events(room, store, old, unconsumed):
    """The push service's group gets the event that it had in hand, and then each other once."""
    keys = event_keys(room)
    assert keys[: len(old.events)] == old.events
    assert max(Counter(keys).values()) == 1
    announced = [article["id"] for article in [*old.articles, *unconsumed]]
    assert sorted(room.events("new")) == sorted(announced)
    updated = [old.edited, old.original, copied(old.original), copied(old.repeated)]
    assert sorted(room.events("update")) == sorted(article["id"] for article in updated)
    gone = [article["id"] for article in (old.retracted, old.taken_down, old.doomed)]
    assert sorted(room.events("delete")) == sorted(gone)

    unread = keys[keys.index(old.pushed[-1]) :]
    expected = [key for key in unread if key.removeprefix("new:") not in gone]
    assert [event.key for event in store.events("push", timeout=0.1)] == expected


def check_the_readers(store, old, unconsumed):
    """Readers who have read nothing since the upgrade, with old articles and with new ones."""
    sections = {a["id"]: a["section"] for a in [*old.articles, *unconsumed]}
    assert store.preferences("ada") == pytest.approx(np.array(old.preferences), rel=0.2)
    for reader, section in SECTIONS.items():
        reads = old.reads[reader]
        best = [name for name, _ in store.recommend(reader, 3)]
        assert [sections[name] for name in best] == [section] * 3
        assert not any(score for _, score in store.recommend(reader, among=reads))
        assert [sections[name] for name, _ in store.similar(reads[0], 3)] == [section] * 3

        for articles in old.articles[::-1], unconsumed[::-1]:
            ids = [a["id"] for a in articles if a["section"] == section and a["id"] not in reads]
            wanted = store.recommend(reader, 1, among=ids)[0][0]
            assert [name for name, _ in store.push_audience(wanted)] == [reader]
        assert store.push_audience(reads[0]) == []

        assert not store.record_read(reader, reads[0])
        assert store.record_read(reader, wanted)
        assert not any(score for _, score in store.recommend(reader, among=[*reads, wanted]))


def check_the_stories(room, store, old, unconsumed):
    """New articles have stories at once. `rescore` gives old ones theirs, with no `new` event."""
    assert all(store.article(article["id"]).story for article in unconsumed)
    assert store.article(old.edited["id"]).story is None
    before, announced = sum(story.size for story in store.stories(200)), room.events("new")
    assert before

    assert room.command("rescore").exit_code == 0
    articles = store.latest(n=1000)
    assert all(article.story and article.keywords for article in articles)
    assert store.story(store.article(old.edited["id"]).story).headlines
    assert sum(story.size for story in store.stories(200)) > before + N_OLD / 2
    assert room.events("new") == announced
    # It also applies the embargo that the release ignored.
    assert {a.id for a in articles} >= old.stored.keys() - {old.doomed["id"], old.early["id"]}
    assert store.articles([a["id"] for a in (old.early, old.retracted, old.doomed)]) == [None] * 3


def check_that_an_old_learner_is_refused(room, release, backup):
    """It cannot open the new snapshot, and must not put its own older model in its place."""
    before = room.redis.hgetall("lda:model")
    replica = release.daemon(role="learner", state_dir=str(backup))
    assert replica.process.wait(60) == 1
    assert "it has format 3 and this release reads 1: upgrade" in replica.log.read_text()
    assert room.redis.hgetall("lda:model") == before


def check_going_back(room, release, backup, old, unconsumed):
    """Run the changelog's commands. The release then carries on, and announces nothing twice."""
    (commands,) = re.findall(r"### Going back.*?```sh\n(.*?)```", CHANGELOG.read_text(), re.DOTALL)
    environment = os.environ | {"URL": room.sections["redis"]["url"]}
    subprocess.run(["sh", "-ec", commands], env=environment, check=True, capture_output=True)
    announced, updated = room.events("new"), room.events("update")
    fresh = room.send(write(room, 5))
    room.send([edited(unconsumed[0])])

    release.daemon(state_dir=str(backup))
    await_commits(room)
    assert sorted(room.events("new")) == sorted([*announced, *fresh])
    assert room.events("update") == [*updated, unconsumed[0]["id"]]
    assert room.have_vectors([article["id"] for article in unconsumed])
    gone = old.retracted, old.taken_down, old.doomed
    assert not any(room.have_vectors([article["id"]]) for article in gone)
    learned = old.model.articles_learned + N_UNCONSUMED + 1 + len(fresh)  # with the embargoed one
    room.await_learned(learned)
    (best,) = release.client(("recommend", "ada", 1))
    assert room.field(best[0][0], "section") == SECTIONS["ada"]
