import pytest
from werkzeug.test import Client

from stream_lda.client import TopicStore
from stream_lda.operations.serve.api import Api
from stream_lda.operations.serve.metrics import ServeMetrics
from tests.store.site import Site

TOKEN = {"Authorization": "Bearer s3cret"}


@pytest.fixture
def site(redis_url):
    site = Site(redis_url)
    site.commit()
    for id in "ab":
        site.send(id, 1, title=f"Fire {id}", terms=f"fire smoke blaze {id}")
    site.send("c/é?", 2, fields={"section": "arts"})
    site.store.record_read("a&b", "a")
    return site


def client(store, token="s3cret"):
    return Client(Api(store, token, ServeMetrics()))


def test_each_path_answers_as_the_client_does(site):
    def get(url):
        return client(site.store).get(url, headers=TOKEN).json

    def ranking(url):
        return [(article["id"], article["score"]) for article in get(url)["articles"]]

    assert dict(ranking("/recommend?reader=a%26b")) == pytest.approx(
        dict(site.store.recommend("a&b"))
    )
    assert [id for id, _ in ranking("/recommend?reader=r&where.section=arts")] == ["c/é?"]
    assert [id for id, _ in ranking("/recommend?reader=a%26b&among=a&among=b")] == ["b", "a"]
    assert ranking("/similar?id=a&n=1") == site.store.similar("a", 1)
    assert get("/explain?reader=a%26b&id=b")["reads"][0][0] == "a"
    (story,) = get("/stories")["stories"]
    assert story["size"] == 2 and get(f"/story?id={story['id']}") == story


def test_a_request_about_a_reader_needs_the_token(site):
    for url in ("/recommend?reader=r", "/explain?reader=r&id=a"):
        for wrong in ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": "Bearer é"}):
            assert client(site.store).get(url, headers=wrong).status_code == 401
        assert client(site.store, None).get(url, headers=TOKEN).status_code == 403
    assert client(site.store, None).get("/similar?id=a").status_code == 200


def test_a_mistake_or_an_outage_is_named(site, tmp_path):
    for url, status, word in [
        ("/recommend", 400, "reader"),
        (f"/recommend?reader={'x' * 513}", 400, "512"),
        ("/recommend?reader=r&n=-1", 400, "whole number"),
        ("/recommend?reader=r&section=arts", 400, "section"),
        ("/similar?id=unknown", 404, "article"),
        ("/stories?n=999", 400, "200"),
        ("/", 404, "/recommend"),
    ]:
        reply = client(site.store).get(url, headers=TOKEN)
        assert (reply.status_code, word in reply.json["error"]) == (status, True)
    assert client(TopicStore(f"unix://{tmp_path}/absent")).get("/stories").status_code == 503
