"""Data in format 1 must still open. Never regenerate redis-format-1.json; add a file instead.

It lists the commands that rebuild a prefix, with bytes as Latin-1. Its synthetic articles were
published in this order: a, copy (of a), b, gone, gone's retraction; then banned was taken down,
topic 2 was replaced, and ada read a.
"""

import json
from pathlib import Path

import numpy as np

from stream_lda.store.publisher import Published
from tests.store.site import mix, print_of

COMMANDS = json.loads(Path(__file__).with_name("redis-format-1.json").read_text("ascii"))


def test_a_dump_in_format_1_can_be_read_and_written_to(site):
    site.flush()
    for command in COMMANDS:
        site.db.call(*(part.encode("latin-1") for part in command))
    store = site.store

    assert site.registry.download(site.registry.head()) == b"model-a 2"
    assert [topic.since_version for topic in store.topics()[:3]] == [0, 0, 2]
    assert np.array_equal(store.vector("a"), mix(1) * (np.arange(8) != 2))
    assert (store.article("copy").duplicate_of, store.article("b").fields) == ("a", {"url": "é"})
    assert {article.id for article in store.latest(1)} == {"a", "copy"}
    assert [id for id, _ in store.recommend("ada")] == ["b"]
    assert [reader for reader, _ in store.audience("b")] == ["ada"]
    events = store.events("push", from_start=True, timeout=0)
    assert [event.type for event in events] == ["new", "update", "new", "delete", "topic_replaced"]

    assert site.publisher.progress() == {0: 5}
    replay = [site.record(id, 1, at=1, print=print_of(1)) for id in ("a", "copy", "b", "gone")]
    assert site.publish(*replay, site.record("banned", 1)) == Published(skipped=5)

    assert (store.article("b").story, store.stories()) == (None, [])
    site.publish(*(site.record(id, 1, terms="fire", at=2 * 10**12) for id in ("b", "later")))
    assert [(story.id, story.size) for story in store.stories()] == [(store.article("b").story, 2)]
