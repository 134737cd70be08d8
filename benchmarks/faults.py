"""Three replicas under steady load, through faults in themselves, Kafka and Redis.

Afterwards every article must have its vector, have been learned once, and have had at most one
`new` event, all under one `model_id`. Then Redis is flushed, and every vector must return.
"""

import argparse
import contextlib
import itertools
import json
import random
import signal
import statistics
import threading
import time
from collections import Counter, defaultdict

import redis
from kafka import KafkaProducer
from kafka.errors import KafkaError

from benchmarks import rig
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.newswire import newswire
from stream_lda.store.connection import Database
from stream_lda.store.registry import Registry
from tests.servers import KafkaServer, RedisServer, wait_until

N_TOPICS = 20
PATIENCE = 120  # seconds, for anything that must happen unaided


class Feed(threading.Thread):
    """Sends synthetic articles at a steady rate, each again and again until Kafka has it."""

    def __init__(self, kafka, topic, rate):
        super().__init__(daemon=True)
        self.articles = []
        self.finishing = threading.Event()
        self.topic, self.rate = topic, rate
        self.producer = KafkaProducer(bootstrap_servers=kafka.address, reconnect_backoff_max_ms=500)

    def run(self):
        with contextlib.closing(self.producer):
            for seed in itertools.count():
                batch = newswire(self.rate // 5, seed, end=time.time(), days=0)
                while not self.deliver(batch):
                    time.sleep(0.5)
                self.articles += batch
                if self.finishing.wait(0.2):
                    return

    def deliver(self, batch):
        with contextlib.suppress(KafkaError):
            send = self.producer.send
            sent = [send(self.topic, json.dumps(a).encode(), a["id"].encode()) for a in batch]
            return all(future.get(PATIENCE) for future in sent)
        return False


class Deployment(contextlib.ExitStack):
    """Each fault is a method, which returns once the fault has been lifted."""

    def __init__(self, rng, rate):
        super().__init__()
        self.rng, self.rate = rng, rate
        self.takeovers = defaultdict(list)

    def start(self):
        self.kafka = self.enter_context(KafkaServer())
        self.server = self.enter_context(RedisServer({"appendonly": "yes"}))
        self.redis = self.enter_context(redis.Redis.from_url(self.server.url))
        topic = self.kafka.create_topic(6)
        self.feed = Feed(self.kafka, topic, self.rate)
        self.feed.start()
        self.callback(self.feed.finishing.set)
        sections = {
            "kafka": {"brokers": self.kafka.address, "topic": topic},
            "redis": {"url": self.server.url},
            "model": {"n_topics": N_TOPICS, "max_words": 5000, "max_wait_seconds": 1},
        }
        self.replicas = [self.enter_context(DaemonProcess(**sections)) for _ in range(3)]
        self.await_ready()

    def await_ready(self):
        for replica in self.replicas:
            wait_until(lambda r=replica: r.get("/readyz")[0] == 200, PATIENCE, "readiness")

    def learner(self, but=None):
        def find():
            others = (replica for replica in self.replicas if replica is not but)
            return next((r for r in others if r.metrics()["learner_active"]), None)

        return wait_until(find, PATIENCE, "a learner")

    def standby(self):
        learner = self.learner()
        return self.rng.choice([replica for replica in self.replicas if replica is not learner])

    def time_takeover(self, fault, learner):
        began = time.monotonic()
        self.learner(but=learner)
        self.takeovers[fault].append(time.monotonic() - began)

    def kill_learner_until_takeover(self):
        (learner := self.learner()).kill()
        self.time_takeover("kill -9", learner)
        learner.start()

    def freeze_learner_until_takeover(self):
        with frozen(learner := self.learner()):
            self.time_takeover("freeze", learner)

    def kill_learner(self):
        (learner := self.learner()).kill()
        learner.start()

    def kill_scorer(self):
        (scorer := self.standby()).kill()
        scorer.start()

    def freeze_any(self):
        with frozen(self.rng.choice(self.replicas)):
            time.sleep(self.rng.choice([1, 3, 11]))

    def restart_kafka(self):
        self.rng.choice([self.kafka.stop, self.kafka.kill])()
        self.kafka.start()

    def restart_redis(self):
        self.server.kill()
        time.sleep(self.rng.uniform(0, 3))
        self.server.start()

    def fill_redis(self):
        self.redis.config_set("maxmemory", self.redis.info("memory")["used_memory"] + 50_000)
        time.sleep(3)
        self.redis.config_set("maxmemory", 0)

    def verify(self):
        """Stop the load and let everything settle. Returns what was found, or raises."""
        self.feed.finishing.set()
        self.feed.join()
        articles = self.feed.articles
        ids = [article["id"] for article in articles]
        self.await_vectors(ids)
        with Database(self.server.url) as db:

            def having_seen_all():
                model, _ = Registry(db).load()
                bags = model.tokenizer.bags([f"{a['title']}\n{a['body']}" for a in articles])
                time.sleep(0.5)
                return model.seen(bags, ids).all() and model

            model = wait_until(having_seen_all, PATIENCE, "the learner")
        pushes = Counter(self.new_events())
        found = {
            "articles": len(ids),
            "learned": model.articles_learned,
            "new events": pushes.total(),
            "most for one article": max(pushes.values()),
            "model ids": len(self.model_ids(ids) | {model.model_id}),
        }
        if list(found.values()) != [len(ids), len(ids), len(ids), 1, 1]:
            raise AssertionError(found)

        began = time.monotonic()
        self.redis.flushall()
        self.await_vectors(ids)
        found["refill s"] = round(time.monotonic() - began, 1)
        wait_until(lambda: self.redis.hget("lda:model", "snapshot"), PATIENCE, "the model")
        if self.new_events() or self.model_ids(ids) != {model.model_id}:
            raise AssertionError("the refill pushed again, or used another model")
        return found

    def await_vectors(self, ids):
        keys = [f"lda:article:{article_id}" for article_id in ids]
        wait_until(lambda: time.sleep(0.2) or self.redis.exists(*keys) == len(keys), PATIENCE)
        rig.check_vectors(self.redis, ids, N_TOPICS)

    def new_events(self):
        return [e[b"id"] for _, e in self.redis.xrange("lda:events") if e[b"type"] == b"new"]

    def model_ids(self, ids):
        pipeline = self.redis.pipeline(transaction=False)
        for article_id in ids:
            pipeline.hget(f"lda:article:{article_id}", "model_id")
        return {model_id.decode() for model_id in pipeline.execute()}


# Each with its weight. The slowest are the rarest.
FAULTS = {
    Deployment.kill_learner_until_takeover: 1,
    Deployment.freeze_learner_until_takeover: 1,
    Deployment.kill_learner: 3,
    Deployment.kill_scorer: 2,
    Deployment.freeze_any: 2,
    Deployment.restart_kafka: 1,
    Deployment.restart_redis: 2,
    Deployment.fill_redis: 2,
}


@contextlib.contextmanager
def frozen(replica):
    replica.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        replica.process.send_signal(signal.SIGCONT)


def run(n_faults, seed=0, rate=50, longest_pause=6.0):
    """Every kind of fault once, then a random mix. The next may come before the recovery."""
    rng = random.Random(seed)
    faults = [*FAULTS, *rng.choices(list(FAULTS), list(FAULTS.values()), k=n_faults)][:n_faults]
    rng.shuffle(faults)
    with Deployment(rng, rate) as deployment:
        deployment.start()
        try:
            for fault in faults:
                fault(deployment)
                time.sleep(rng.uniform(0, longest_pause))
                for replica in deployment.replicas:
                    replica.check()  # none may have given up
            found = deployment.verify()
            deployment.await_ready()
        except Exception:
            for replica in deployment.replicas:
                print(replica.failure("was in a run that failed"))
            raise
    return Counter(fault.__name__ for fault in faults), deployment.takeovers, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="one fault of each kind")
    options = parser.parse_args()
    faults, takeovers, found = run(len(FAULTS) if options.quick else options.faults, options.seed)
    rig.show(
        "Faults", [{"fault": name.replace("_", " "), "times": n} for name, n in faults.items()]
    )
    rig.show("Afterwards", [found])
    rows = [
        {"learner": how, "median s": f"{statistics.median(s):.1f}", "most s": f"{max(s):.1f}"}
        for how, s in takeovers.items()
    ]
    rig.show("Until a standby is learning", rows)


if __name__ == "__main__":
    main()
