"""Editors correct the topics of a running daemon."""

from stream_lda.client import TopicStore
from tests.servers import wait_until
from tests.stream.newsroom import FIRST


def test_choices_take_effect_at_once_and_outlast_a_rollback_and_a_restart(room, redis_url):
    daemon = room.running()
    before = wait_until(room.state.load)
    banned = before.topics()[2].words[0]
    with TopicStore(redis_url) as store:

        def in_force():
            topics = store.topics()
            return (
                topics[0].name == "City desk"
                and [topic.id for topic in topics if topic.hidden] == [1]
                and "Eruptions" in [topic.name for topic in topics]
                and not any(banned in topic.words for topic in topics)
            )

        options = "--name", 0, "City desk", "--hide", 1, "--seed", "Eruptions", "krakatoa lava"
        assert room.command("topics", *options, "--stop", banned).exit_code == 0
        wait_until(in_force)
        room.send([a | {"body": f"{a['body']} {f'{banned} ' * 9}"} for a in room.write(40)])
        room.await_learned(FIRST + 40)
        assert in_force()

        assert room.command("rollback", before.version).exit_code == 0
        assert store.model().articles_learned == FIRST
        assert in_force()
        daemon.stop()
        room.await_vectors(room.send(5), room.start())
        room.await_learned(FIRST + 5)
        assert in_force()
