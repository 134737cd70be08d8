"""A model of the synthetic newswire, and a dashboard on it without Kafka."""

import contextlib
import functools

from stream_lda.articles import Article, parse_time
from stream_lda.client import TopicStore
from stream_lda.dashboard import Dashboard
from stream_lda.demo.newswire import newswire
from stream_lda.model import TopicModel
from stream_lda.monitor.http import HttpServer
from stream_lda.settings import RedisSettings
from stream_lda.store.lease import Lease
from stream_lda.store.publisher import Publisher
from stream_lda.store.registry import Registry
from stream_lda.store.scored import ArticleSummary, ScoredBatch
from stream_lda.text import fingerprints

# Each would run, or end the element that holds it, if it were ever taken for markup.
HOSTILE_TITLE = '<script>window.hacked=1</script><img src=x onerror="window.hacked=1"> & <!--'
HOSTILE_NAME = "</script><b id=hacked>$data ${script}</b>"
HOSTILE_ID = "a/b?c=d#e %20 <i>é"


@functools.cache
def wire(n=3000):
    return [
        Article(one["id"], one["title"], one["body"], parse_time(one["published_at"]))
        for one in newswire(n)
    ]


def hostile_article():
    body = "volcano eruption lava ash " * 10
    return Article(HOSTILE_ID, HOSTILE_TITLE, body, wire()[-1].published_at + 1)


def learn(model, articles, step=250):
    for start in range(0, len(articles), step):
        part = articles[start : start + step]
        bags = model.tokenizer.bags([one.document for one in part])
        model.learn(bags, [one.id for one in part], [one.published_at for one in part])
    return model


@functools.cache
def trained():
    """Shared: copy it before changing it. Its volcano topic has HOSTILE_NAME."""
    model = learn(TopicModel(n_topics=20), wire())
    model.rename(volcano_topic(model), HOSTILE_NAME)
    return model


def volcano_topic(model):
    return int(model.transform([hostile_article().body]).argmax())


def hiding(model, hidden):
    """A copy of the model, with one topic hidden."""
    model = model.copy()
    model.hide(hidden)
    return model


class Newsroom(contextlib.ExitStack):
    """Set `model` and `status` to change what the dashboard at `url` sees."""

    def __init__(self, redis_url, model=None):
        super().__init__()
        self.model = model
        self.status = {"articles_published": 0, "consumer_lag": 0, "articles_lacking": 0}
        self.store = self.enter_context(TopicStore(redis_url))
        self.app = Dashboard(lambda: self.model, self.store, lambda: self.status)
        self.callback(self.app.close)

    def serve(self, address="127.0.0.1:0"):
        self.server = HttpServer(address, self.app)
        self.server.start()
        self.callback(self.server.stop)
        self.url = self.server.url

    def publish(self, articles):
        registry, lease = Registry(self.store.db), Lease(self.store.db, seconds=600)
        lease.acquire(force=True)
        registry.commit(self.model, lease, registry.head())
        bags = self.model.tokenizer.bags([one.document for one in articles])
        summaries = list(map(ArticleSummary.of, articles))
        batch = ScoredBatch(summaries, self.model.score(bags), fingerprints(bags))
        Publisher(self.store.db, RedisSettings()).publish(self.model, batch)
