"""The live page in real Chromium, on the allsides articles of October 2014."""

import functools
import gzip
import json
import re

import pytest
from playwright.sync_api import expect
from werkzeug.test import Client

from benchmarks import corpora as real
from stream_lda.articles import Article, parse_time
from stream_lda.model import TopicModel
from tests.dashboard.newsroom import Newsroom, hiding, learn

expect.set_options(timeout=30_000)


@functools.cache
def october():
    """A model and its articles, up to the day on which a doctor in New York had Ebola."""
    with gzip.open(real.path("allsides") / "2014.jsonl.gz") as lines:
        articles = [
            Article(one["id"], one["title"], one["body"], parse_time(one["published_at"]))
            for one in map(json.loads, lines)
            if "2014-09-20" < one["published_at"] < "2014-10-25"
        ]
    return learn(TopicModel(n_topics=20), articles), articles


@pytest.fixture
def newsroom(corpora, redis_url):
    model, articles = october()
    with Newsroom(redis_url, model) as newsroom:
        newsroom.publish(articles)
        yield newsroom


def view(page):
    expect(page.locator("#big-list .story").first).to_be_visible()
    panels = [page.inner_text(name) for name in ("#view", ".front", "#topics")]
    return panels, [page.input_value(name) for name in ("#search", "#from", "#to", "#order")]


@pytest.mark.parametrize("width", [1280, 390])
def test_what_is_breaking_and_a_link_to_any_view(newsroom, browser, width):
    newsroom.serve()
    size = {"width": width, "height": 800}
    with browser.new_context(viewport=size, timezone_id="America/New_York") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.goto(newsroom.url)
        expect(page.locator("#view-note")).to_have_text("As of the last article, 24 Oct 2014")
        expect(page.locator("#trends-note")).to_contain_text("to 24 Oct 2014")
        expect(page.locator("#rising .story", has_text="Ebola").first).to_be_in_viewport()
        expect(page.locator("#big-list .story").first).to_contain_text(re.compile("Ebola|Ottawa"))

        page.click("#ranges >> text=Month")
        cards = page.locator("#rising-list > li")
        expect(cards).to_have_count(4)
        assert len(set(cards.locator(".headline").all_inner_texts())) == 4
        for card in cards.all():
            story = newsroom.store.story(card.locator(".story").get_attribute("href")[7:])
            bars = card.locator("rect").evaluate_all("all => all.map(bar => +bar.dataset.count)")
            assert card.locator("b").inner_text() == f"{sum(bars)} articles"
            assert sum(bars) == story.size
            assert card.locator(".headline").text_content() in [h.title for h in story.headlines]

        page.fill("#from", "2014-10-01")
        page.fill("#to", "2014-10-08")
        page.select_option("#order", "id")
        page.fill("#search", "duncan")
        expect(page.locator("#big-title")).to_have_text("Stories found")
        expect(page.locator("#view-note")).to_have_text("1 Oct 2014 to 8 Oct 2014")
        expect(page.locator("#big-list .story").first).to_contain_text("Ebola")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        seen = view(page)
        page.locator("#big-list .story").first.click()
        expect(page.locator("#detail-title")).to_contain_text("Ebola")

        other = context.new_page()
        other.goto(page.url)
        expect(other.locator("#detail-title")).to_have_text(page.inner_text("#detail-title"))
        assert view(other) == seen
        other.close()

        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("#story"))
        page.go_back()
        expect(page.locator("#detail")).to_be_visible()
        page.go_back()
        expect(page.locator("#detail")).to_be_hidden()
        page.go_back()
        expect(page.locator("#big-title")).to_have_text("Biggest stories")
        assert errors == []


def test_a_search_matches_whole_words_of_any_rank(newsroom):
    def search(text):
        return Client(newsroom.app).get("/api/news", query_string={"q": text}).json

    first_words = {word for topic in newsroom.model.topics(20) for word in topic.words}
    assert "spaniel" not in first_words
    assert search("SPANIEL")["topics"]
    assert "Ebola" in search("Nina Pham")["stories"][0]["label"]
    assert search("bola") == search("?") == {"articles": [], "stories": [], "topics": []}


def test_a_hidden_topic_takes_its_articles_and_stories_with_it(newsroom):
    api = Client(newsroom.app)
    story = api.get("/api/news?q=ebola").json["stories"][0]
    hidden = story["topic"]
    article = next(one for one in newsroom.store.latest(hidden, 50) if one.top[0][0] == hidden)
    newsroom.model = hiding(newsroom.model, hidden)
    for path in ("/api/news", "/api/news?q=ebola"):
        news = api.get(path).json
        assert hidden not in [one["top"][0][0] for one in news["articles"]]
        assert hidden not in [one["topic"] for one in news["stories"]]
    assert hidden not in [one["top"][0][0] for one in api.get("/api/latest?n=50").json]
    assert api.get(f"/api/headlines?topic={hidden}").json == {str(hidden): []}
    assert api.get(f"/api/story?id={story['id']}").status_code == 404
    assert api.get(f"/api/article?id={article.id}").status_code == 404
    assert api.get("/api/model").json["topics"][hidden]["words"] == []
