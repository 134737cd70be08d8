"""The history of throughput and lag."""

import pytest

from stream_lda.dashboard import activity
from stream_lda.dashboard.activity import MAX_POINTS, PERIOD, Activity
from stream_lda.store.connection import Database


class Replica:
    now = 0.0

    def __init__(self, url):
        self.status = {"articles_published": 0, "consumer_lag": 0}
        self.db = Database(url)
        self.activity = Activity(self.db, lambda: self.status, lambda: Replica.now)

    def work(self, published, lag=0):
        self.status["articles_published"] += published
        self.status["consumer_lag"] = lag
        self.activity.sample()


def next_period():
    Replica.now += PERIOD


def test_replicas_add_up_and_a_restart_keeps_the_history(redis_url):
    one, other = Replica(redis_url), Replica(redis_url)
    one.work(50, lag=7)
    other.work(100, lag=3)
    next_period()
    restarted = Replica(redis_url)
    restarted.work(5)
    assert one.activity.history()["rate"] == [30]  # the period under way is incomplete
    next_period()
    history = restarted.activity.history()
    assert (history["rate"], history["lag"]) == ([30, 1], [10, 0])
    assert history["published_last_hour"] == 155


def test_a_replica_that_does_not_score_leaves_no_samples(redis_url):
    learner = Replica(redis_url)
    learner.status["scoring"] = False
    learner.work(0)
    next_period()
    assert learner.activity.history()["time"] == []


def test_the_history_is_bounded_and_keeps_peaks_of_lag(redis_url, monkeypatch):
    monkeypatch.setattr(activity, "KEPT", 300)
    replica = Replica(redis_url)
    for i in range(400):
        replica.work(10, lag=999 if i == 250 else 0)
        next_period()
    history = replica.activity.history()
    assert replica.db.call("LLEN", replica.db.keys.activity) == 300
    assert len(history["time"]) <= MAX_POINTS
    assert (set(history["rate"]), max(history["lag"])) == ({2}, 999)


def test_an_outage_of_redis_is_filled_in_afterwards(real_redis):
    replica = Replica(real_redis.url)
    real_redis.kill()
    replica.work(0, lag=40)
    next_period()
    real_redis.start()
    replica.work(40)
    next_period()
    assert replica.activity.history()["lag"] == [40, 0]


@pytest.mark.parametrize("offset", [0, 2.4, 2.5, 4.9])
def test_samples_fall_in_the_middle_of_a_period(offset):
    wait = Activity(None, dict, lambda: 1000 + offset).seconds_to_next()
    assert 0 < wait <= PERIOD
    assert (offset + wait) % PERIOD == pytest.approx(PERIOD / 2)
