"""Stories as scorers find them on a backlog in four partitions, and the stories that rise.

`judge_stories.py` scores `infer` on the same files, beside TF-IDF.
"""

import argparse
import contextlib
import random
import time
from datetime import UTC, datetime

import redis

from benchmarks import corpora, rig
from benchmarks.judge_stories import scores
from benchmarks.scaling import replica
from stream_lda import TopicModel
from stream_lda.client.stories import read_story
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Registry
from tests.servers import RedisServer, wait_until

VISIBLE = "id", "title", "body", "published_at"


@contextlib.contextmanager
def replayed(kafka, backlog, model, n_scorers):
    """Provide a Redis into which the scorers have written the backlog, all starting at once."""
    (topic, ids), group = backlog, f"stories-{time.time_ns()}"
    with RedisServer() as server, Database(server.url) as db:
        with contextlib.ExitStack() as stack:
            scorers = [
                stack.enter_context(replica(kafka, topic, server, model.n_topics, "scorer", group))
                for _ in range(n_scorers)
            ]
            share = len(ids) / n_scorers + rig.PARTITIONS
            wait_until(lambda: all(0 < s.metrics()["consumer_lag"] <= share for s in scorers), 300)
            (lease := Lease(db)).acquire()
            Registry(db).commit(model, lease, None)
            rig.wait_for_vectors(scorers[0], redis.Redis.from_url(server.url), ids)
        yield db


def prepare(kafka, articles):
    visible = [{name: article[name] for name in VISIBLE} for article in articles]
    return rig.fill_topic(kafka, visible), TopicModel().partial_fit(visible)


def grouping(kafka, corpus):
    articles = corpora.load(f"stories/{corpus}")
    backlog, model = prepare(kafka, articles)
    for n_scorers in (1, 2):
        with replayed(kafka, backlog, model, n_scorers) as db:
            found = [db.call("HGET", db.keys.article(i), "story") or i for i in backlog[1]]
        truth = [article["story"] for article in articles]
        yield {"file": corpus, "scorers": n_scorers} | scores(truth, list(map(str, found)))


def rising(kafka, articles, n_shown):
    with replayed(kafka, *prepare(kafka, articles), n_scorers=1) as db:
        risen = db.call("ZRANGE", f"{db.keys.prefix}:stories:rising", 0, -1)
        sample = random.Random(0).sample(risen, min(n_shown, len(risen)))
        stories = sorted((read_story(db, s.decode()) for s in sample), key=lambda s: s.rising_at)
    rows = [
        {
            "rose": f"{datetime.fromtimestamp(story.rising_at, UTC):%Y-%m-%d}",
            "size": story.size,
            "label": story.label,
            "headline": story.headline,
        }
        for story in stories
    ]
    n_days = len({article["published_at"][:10] for article in articles})
    rig.show(f"{len(risen):,} stories rose in {n_days:,} days with articles. A sample", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="allsides", help="in which to see what rises")
    parser.add_argument("--show", type=int, default=30, help="how many rising stories to print")
    parser.add_argument("--quick", action="store_true", help="one file, and 3,000 articles")
    options = parser.parse_args()
    files = ["allsides_roundups", "uci_headlines", "news_t"][: 1 if options.quick else None]
    with rig.apache_kafka() as kafka:
        rig.show("B-cubed F1 and NMI", [row for name in files for row in grouping(kafka, name)])
        rising(kafka, corpora.load(options.corpus)[: 3000 if options.quick else None], options.show)


if __name__ == "__main__":
    main()
