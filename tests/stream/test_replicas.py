"""Several daemons on one deployment, and two deployments on one topic."""

from tests.servers import wait_until
from tests.stream.newsroom import FIRST, metric


def test_scorers_share_the_partitions_and_need_no_disk(real_kafka, redis_url, open_newsroom):
    room = open_newsroom(real_kafka, redis_url, partitions=4)
    no_disk = room.directory / "unused"
    room.start(daemon={"role": "learner"})
    scorers = [room.start(daemon={"role": "scorer", "state_dir": str(no_disk)}) for _ in range(2)]
    sent = room.send(FIRST)
    room.await_vectors(sent)

    def both_have_scored():
        sent.extend(room.send(10))
        return all(metric(scorer, "articles_published_total") for scorer in scorers)

    wait_until(both_have_scored)
    room.await_learned(len(sent))
    wait_until(lambda: all(metric(s, "model_articles") == len(sent) for s in scorers))
    scorers[0].stop()
    sent += room.send(20)
    room.await_vectors(sent, scorers[1])
    assert sorted(room.events("new")) == sorted(sent)
    assert not no_disk.exists()


def test_the_same_command_twice_makes_one_learner_and_a_standby(room):
    ids = room.send(FIRST)
    twins = [room.start(), room.start()]
    room.await_vectors(ids)
    standby, leader = sorted(twins, key=lambda twin: metric(twin, "learner_active"))
    assert (metric(standby, "learner_active"), metric(leader, "learner_active")) == (0, 1)
    model_id = room.model("model_id")

    leader.stop()
    room.await_vectors(room.send(10), standby)
    room.await_learned(FIRST + 10)
    assert room.model("model_id") == model_id
    assert metric(standby, "articles_learned_total") == 10
    wait_until(lambda: room.state.load().articles_learned == FIRST + 10)


def test_cutover_to_a_new_model_under_a_second_prefix(room, caplog):
    old = room.running()
    second = {
        "model": {"n_topics": 8},
        "redis": {"prefix": "lda2"},
        "daemon": {"state_dir": str(room.directory / "state2")},
    }
    mistake = room.start(**second)  # in the old group, each would get half of the articles
    wait_until(lambda: "its own --group" in caplog.text)
    assert mistake.readiness()
    mistake.stop()

    new = room.start(kafka={"group": f"{room.topic}-2"}, **second)
    ids = room.events("new") + room.send(10)
    room.await_vectors(ids, old)
    room.await_vectors(ids, new, prefix="lda2")
    old.stop()
    room.await_vectors(room.send(1), new, prefix="lda2")
    assert {len(room.field(i, "vector", "lda2")) for i in ids} == {4 * 8}
    assert {room.field(i, "model_id") for i in ids} == {room.model("model_id")}
    assert room.model("model_id", "lda2") != room.model("model_id")
