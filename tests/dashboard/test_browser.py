"""The live page, in real Chromium."""

import contextlib
import json
import re

import pytest
from kafka import KafkaProducer
from playwright.sync_api import expect

from stream_lda.articles import Article
from stream_lda.dashboard.app import MAX_BODY_BYTES
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.newswire import newswire
from stream_lda.model import TopicModel
from tests.dashboard.newsroom import (
    HOSTILE_ID,
    HOSTILE_NAME,
    HOSTILE_TITLE,
    Newsroom,
    learn,
    trained,
    volcano_topic,
    wire,
)

expect.set_options(timeout=30_000)


@pytest.fixture
def live(newsroom, page):
    """The page, filled. Its clock can be run forward to the next poll."""
    newsroom.serve()
    page.clock.install()
    page.goto(newsroom.url)
    expect(page.locator("#state")).to_have_text("Live")
    return page


def poll_until(page, state):
    while page.inner_text("#state") != state:
        page.clock.run_for(5000)
        page.wait_for_timeout(50)


def test_it_fills_from_a_running_daemon(kafka, redis_url, page):
    topic, articles = kafka.create_topic(), newswire(1200)
    articles[-1] |= {"title": HOSTILE_TITLE}
    options = {"bootstrap_servers": kafka.address, **kafka.client_options}
    with contextlib.closing(KafkaProducer(**options)) as producer:
        for article in articles:
            producer.send(topic, json.dumps(article).encode())
        producer.flush()
    with DaemonProcess(
        kafka={
            "brokers": kafka.address,
            "topic": topic,
            "group": topic,
            "client": kafka.client_options,
        },
        redis={"url": redis_url},
        feed={"html": "keep"},  # or the markup would never reach the page
        model={"n_topics": 20, "batch_size": 256},
    ) as daemon:
        page.goto(daemon.url)
        expect(page.locator("#latest .headline").first).to_have_text(HOSTILE_TITLE)
        expect(page.locator("#gauges .chart")).to_have_count(5)
        expect(page.locator("#cards > li")).to_have_count(20)
        expect(page.locator("#atlas circle")).to_have_count(20)
        expect(page.locator("#timeline .band")).to_have_count(8)
        page.fill("#text", "The striker scored a goal in the football league")
        page.click("text=Show its topics")
        expect(page.locator("#mix .topic").first).to_contain_text(re.compile("football|goal"))
        assert page.evaluate("window.hacked") is None
        assert page.errors == []
        assert [url for url in page.requests_made if not url.startswith(daemon.url)] == []


def test_names_headlines_and_ids_stay_text(live):
    live.locator("#latest .headline").first.click()
    expect(live.locator("#detail-title")).to_have_text(HOSTILE_TITLE)
    expect(live.locator("#detail header")).to_contain_text(HOSTILE_ID)
    live.locator("#detail .topic").first.click()
    expect(live.locator("#detail-title")).to_have_text(HOSTILE_NAME)
    expect(live.locator("#detail .headline").first).to_have_text(HOSTILE_TITLE)
    assert live.evaluate("window.hacked") is None
    assert live.errors == []


def test_the_keyboard_reaches_a_topic_and_comes_back(live):
    href = f"#topic/{volcano_topic(trained())}"
    live.keyboard.press("/")
    live.keyboard.type("LAVA hacked")
    expect(live.locator("#topics-note")).to_have_text("1 of 20 topics")
    live.locator("#order").focus()
    for key in ("Tab", "Enter"):
        live.keyboard.press(key)
    expect(live.locator("#detail-title")).to_have_text(HOSTILE_NAME)
    for key in ("Tab", "End"):
        live.keyboard.press(key)
    expect(live.locator("#detail .tip")).to_contain_text("%")
    live.keyboard.press("Escape")
    expect(live.locator(f"#cards [href='{href}']")).to_be_focused()
    expect(live).not_to_have_url(re.compile("#topic"))

    start = live.locator("#atlas [tabindex='0']")
    x = float(start.locator("circle").get_attribute("cx"))
    leftwards = x > live.locator("#atlas").bounding_box()["width"] / 2
    start.press("ArrowLeft" if leftwards else "ArrowRight")
    moved = float(live.locator("#atlas :focus circle").get_attribute("cx")) - x
    assert moved < 0 if leftwards else moved > 0


def test_a_text_that_cannot_be_analysed_is_explained(live):
    for text, explanation in (("qqq zzz", "knows none"), ("é" * MAX_BODY_BYTES, "too long")):
        live.fill("#text", text)
        live.click("text=Show its topics")
        expect(live.locator("#mix")).to_contain_text(explanation)
    assert live.errors == []
    live.fill("#article-id", "no-such-id")
    live.click("text=Look up")
    expect(live.locator("#detail")).to_contain_text("unknown, expired, retracted")


def test_a_new_version_appears_and_the_keyboard_keeps_its_place(newsroom, live):
    link = live.locator("#cards [href='#topic/5']")
    link.focus()
    newsroom.model = trained().copy()
    newsroom.model.rename(5, "Renamed")
    while link.inner_text() != "Renamed":
        live.clock.run_for(5000)
        live.wait_for_timeout(100)
    expect(link).to_be_focused()


def test_it_says_when_it_waits_and_when_it_is_cut_off(real_redis, page):
    with Newsroom(real_redis.url) as newsroom:
        newsroom.status["articles_lacking"] = 73
        newsroom.serve()
        page.clock.install()
        page.goto(newsroom.url)
        expect(page.locator("#waiting")).to_contain_text("73 more articles")
        expect(page.locator("#topics")).to_be_hidden()

        newsroom.model = learn(TopicModel(20), wire()[:100])
        poll_until(page, "Not learning")
        newsroom.publish([Article("none", retracted=True)])
        poll_until(page, "Live")
        expect(page.locator("#timeline")).to_contain_text("too few articles")
        expect(page.locator("#latest")).to_contain_text("No articles")
        assert page.errors == []

        newsroom.status["kafka_up"] = False
        poll_until(page, "No feed")
        newsroom.status["kafka_up"] = True

        real_redis.kill()
        poll_until(page, "Disconnected")
        expect(page.locator("#notice")).to_contain_text("Redis is not answering")
        real_redis.start()
        newsroom.publish([Article("none", retracted=True)])
        poll_until(page, "Live")

        newsroom.server.stop()
        poll_until(page, "Disconnected")
        expect(page.locator("#notice")).to_contain_text("The daemon is not answering")
        expect(page.locator("#cards > li")).to_have_count(20)
        newsroom.serve(newsroom.url.removeprefix("http://"))
        poll_until(page, "Live")


def test_a_phone_scrolled_to_the_gauges_sees_that_scoring_has_stopped(newsroom, page):
    newsroom.status["scoring"] = False
    newsroom.serve()
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{newsroom.url}/#health")
    expect(page.locator("#notice")).to_contain_text("No scorer is running")
    expect(page.locator("#gauges")).to_be_in_viewport()
    expect(page.locator("#notice")).to_be_in_viewport()
    page.goto(f"{newsroom.url}/#article/50%off")
    expect(page.locator("#detail")).to_contain_text("unknown, expired, retracted")


def test_it_fits_a_phone_and_follows_the_theme(live):
    live.set_viewport_size({"width": 320, "height": 640})
    expect(live.locator("#pages")).to_contain_text("Page 1 of 4")
    assert live.evaluate("document.documentElement.scrollWidth") == 320
    background = "getComputedStyle(document.body).backgroundColor"
    light = live.evaluate(background)
    live.emulate_media(color_scheme="dark")
    assert live.evaluate(background) != light
    live.click("#theme")
    live.reload()
    expect(live.locator("#state")).to_have_text("Live")
    assert live.evaluate(background) == light


def test_a_browser_is_refused_under_a_public_name(newsroom, page):
    """The browser fixture resolves *.example to this machine, as after a DNS rebinding."""
    newsroom.serve()
    assert page.goto(newsroom.url.replace("127.0.0.1", "rebound.example")).status == 403
    forged = "{Via: '1.1 x', 'Sec-Fetch-Site': 'same-origin', Host: 'localhost'}"
    assert page.evaluate(f"fetch('/api/latest', {{headers: {forged}}}).then(r => r.status)") == 403
