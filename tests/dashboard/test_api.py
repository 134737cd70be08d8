"""The JSON API, called as a WSGI application over real Redis."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from werkzeug.test import Client

from stream_lda.articles import Article
from stream_lda.dashboard.app import MAX_BODY_BYTES, ROUTES
from stream_lda.dashboard.overview import MAX_COOLDOWN_SECONDS, OverviewCache
from stream_lda.model import TopicModel
from tests.dashboard.newsroom import (
    HOSTILE_ID,
    HOSTILE_TITLE,
    Newsroom,
    learn,
    trained,
    volcano_topic,
    wire,
)

MANUAL = Path(__file__).parents[2] / "docs" / "dashboard.md"


@pytest.fixture
def api(newsroom):
    return Client(newsroom.app)


def test_the_model_is_described_as_it_is(api):
    model, found = trained(), api.get("/api/model").json
    assert (found["model_id"], found["version"]) == (model.model_id, model.version)
    assert [topic["name"] for topic in found["topics"]] == model.topic_names
    history = found["convergence"]
    assert history["heldout_perplexity"][-1] == pytest.approx(model.convergence.heldout_perplexity)
    assert history["articles_learned"][-1] == model.articles_learned


def test_an_unchanged_model_is_not_sent_again(api):
    etag = api.get("/api/model").headers["ETag"]
    assert api.get("/api/model", headers={"If-None-Match": etag}).status_code == 304


def test_the_history_survives_a_snapshot():
    restored = TopicModel.from_bytes(trained().to_bytes())
    assert OverviewCache().get(restored).json == OverviewCache().get(trained()).json


def test_a_new_version_is_described_after_a_rest_and_a_new_model_at_once():
    now = [0.0]
    cache, model = OverviewCache(lambda: now[0]), trained().copy()
    first = cache.get(model)
    model.rename(0, "Renamed")
    assert cache.get(model) is first
    now[0] += MAX_COOLDOWN_SECONDS
    assert b"Renamed" in cache.get(model).json
    model.model_id = "another"
    assert cache.get(model).model_id == "another"


@pytest.mark.parametrize(("n_topics", "n_articles"), [(2, 1), (20, 3), (500, 300)])
def test_a_model_with_very_few_articles_is_described(newsroom, api, n_topics, n_articles):
    newsroom.model = learn(TopicModel(n_topics), wire()[:n_articles])
    places = np.array([topic["place"] for topic in api.get("/api/model").json["topics"]], float)
    assert places.shape == (n_topics, 2)
    assert np.isfinite(places).all()


def test_articles_come_newest_first_and_by_topic_and_id(api):
    latest = api.get("/api/latest?n=3").json
    assert [one["id"] for one in latest] == [HOSTILE_ID, wire()[-1].id, wire()[-2].id]
    topic = volcano_topic(trained())
    assert api.get(f"/api/headlines?topic={topic}").json == {str(topic): latest[:1]}
    article = api.get("/api/article", query_string={"id": HOSTILE_ID}).json
    assert (article["title"], article["top"][0][0]) == (HOSTILE_TITLE, topic)


def test_wire_copy_is_listed_once_and_a_retracted_article_never(newsroom, api):
    first = wire()[-1]
    copies = [Article(f"copy{i}", first.title, first.body, first.published_at) for i in range(3)]
    newsroom.publish([*copies, Article(HOSTILE_ID, retracted=True)])
    titles = [one["title"] for one in api.get("/api/latest?n=5").json]
    assert titles == [first.title, wire()[-2].title]
    assert api.get("/api/article", query_string={"id": HOSTILE_ID}).status_code == 404


def test_a_pasted_text_gets_the_models_mix_and_changes_nothing(newsroom, api):
    text, before = wire()[0].document, trained().to_bytes()
    mix = api.post("/api/mix", json={"text": text}).json
    topics, weights = zip(*mix["top"], strict=True)
    assert weights == pytest.approx(trained().transform([text])[0, topics], abs=1e-4)
    assert trained().to_bytes() == before
    assert api.post("/api/mix", json={"text": "qqq zzz"}).json["top"] == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/api/latest?n=51", None, 400, "from 1 to 50"),
        ("GET", "/api/latest?n=-1", None, 400, "from 1 to 50"),
        ("GET", "/api/latest?n=" + "9" * 5000, None, 400, "from 1 to 50"),
        ("GET", "/api/headlines", None, 400, "topic"),
        ("GET", "/api/headlines?topic=20", None, 400, "from 0 to 19"),
        ("GET", "/api/headlines?" + "topic=1&" * 25, None, 400, "to 24"),
        ("GET", "/api/headlines?topic=1&topic=2&n=26", None, 400, "from 1 to 25"),
        ("GET", "/api/article", None, 400, "id"),
        ("GET", "/api/story?id=0", None, 404, "unknown"),
        ("GET", "/api/news?start=nan", None, 400, "epoch seconds"),
        ("GET", "/api/news?end=today", None, 400, "epoch seconds"),
        ("GET", "/api/news?q=" + "a" * 201, None, 400, "200 characters"),
        ("GET", "/assets/../app.py", None, 404, "not found"),
        ("DELETE", "/api/model", None, 405, "not allowed"),
        ("POST", "/api/mix", b"[" * 50_000, 400, "Expected `object`"),
        ("POST", "/api/mix", b'{"text": 1}', 400, "Expected `str`"),
        ("POST", "/api/mix", b'{"text": "\xff"}', 400, "UTF-8"),
        ("POST", "/api/mix", b'{"text": "\\ud800 a"}', 400, "Send"),
        ("POST", "/api/mix", b" " * (MAX_BODY_BYTES + 1), 413, "100,000 bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_refused_with_its_cause(api, method, path, body, status, cause):
    reply = api.open(path, method=method, data=body, content_type="application/json")
    assert reply.status_code == status
    assert cause in reply.json["error"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.sampled_from(["n", "topic", "id"]), text=st.text(), body=st.binary())
def test_no_input_is_a_server_error(api, name, text, body):
    for path in ("/api/latest", "/api/headlines", "/api/article", "/api/story"):
        assert api.get(path, query_string={name: text}).status_code < 500
    assert api.post("/api/mix", json={"text": text}).status_code == 200
    assert api.post("/api/mix", data=body, content_type="application/json").status_code == 400


@pytest.mark.parametrize(
    ("peer", "host", "headers", "status"),
    [
        ("127.0.0.1", "localhost:9464", {}, 200),
        ("::1", "[::1]:9464", {}, 200),
        ("127.0.0.6", "lda.news.svc.cluster.local", {}, 200),  # a service mesh's sidecar
        ("10.0.0.7", "topics.news.example", {}, 200),  # the operator bound it to the network
        ("127.0.0.1", "topics.news.example", {"Via": "1.1 proxy"}, 200),
        ("127.0.0.1", "topics.news.example", {"Sec-Fetch-Site": "same-origin"}, 200),
        ("127.0.0.1", "rebound.example:9464", {}, 403),
        ("::ffff:127.0.0.1", "localhost.rebound.example.", {}, 403),
        ("127.0.0.1", "rebound.example", {"X-Forwarded-For": "10.0.0.7"}, 403),
        ("127.0.0.1", "[", {}, 400),
        ("10.0.0.7", "lda", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ("10.0.0.7", "lda", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 200),
    ],
)
def test_who_is_answered(api, peer, host, headers, status):
    environ = {"REMOTE_ADDR": peer, "HTTP_HOST": host}
    reply = api.get("/api/latest", headers=headers, environ_overrides=environ)
    assert reply.status_code == status


def test_a_form_cannot_post_a_text(api):
    assert api.post("/api/mix", data='{"text": "a"}', content_type="text/plain").status_code == 415


def test_without_redis_the_model_is_still_served_and_no_address_is_shown(real_redis):
    with Newsroom(real_redis.url, trained()) as newsroom:
        real_redis.kill()
        api = Client(newsroom.app)
        assert api.get("/api/status").json["activity"] is None
        assert api.get("/api/model").status_code == 200
        assert api.get("/api/latest").json == {"error": "Redis is not answering."}


def test_the_manual_lists_every_route_and_field(api):
    manual = MANUAL.read_text("utf-8")
    listed = set(re.findall(r"`(?:GET|POST) (/api/\w+)", manual))
    assert listed == {rule.rule for rule in ROUTES.iter_rules()} - {"/"}
    model, status = api.get("/api/model").json, api.get("/api/status").json
    timeline = model["timelines"][-1]
    objects = [model, model["topics"][0], model["convergence"], timeline]
    news = api.get("/api/news").json
    objects += [news, news["stories"][0]]
    objects += [status, status["activity"], api.get("/api/latest").json[0]]
    assert [name for one in objects for name in one if f"`{name}`" not in manual] == []
