"""`stream-lda report`, and its files in real Chromium."""

import json
import re
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from benchmarks import corpora as real
from stream_lda import TopicModel
from stream_lda.articles import Article
from stream_lda.cli import main
from stream_lda.dashboard import ldavis
from stream_lda.dashboard.report import report_data
from tests.dashboard.newsroom import (
    HOSTILE_NAME,
    HOSTILE_TITLE,
    hiding,
    hostile_article,
    trained,
    volcano_topic,
    wire,
)

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained().save("model.lda")
    fields = ("id", "title", "body", "published_at")
    articles = [*wire()[::3], hostile_article()]
    lines = (json.dumps({name: getattr(one, name) for name in fields}) for one in articles)
    (tmp_path / "wire.jsonl").write_text("\n".join(lines))
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def report(*arguments):
    return run("report", "--model", "model.lda", *arguments)


def embedded(path):
    found = re.search(r'<script id="data".*?>(.*?)</script>', path.read_text("utf-8"))
    return json.loads(found[1])


def test_the_report_is_one_file_in_which_text_stays_text(folder, page, monkeypatch):
    monkeypatch.setenv("STREAM_LDA_FEED__HTML", "keep")  # so that the markup reaches the page
    assert report("wire.jsonl").exit_code == 0
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#trends-note")).to_contain_text("1,001 articles")
    expect(page.locator("#latest .headline").first).to_have_text(HOSTILE_TITLE)
    expect(page.locator("#paste")).to_be_hidden()
    page.locator("#legend .topic", has_text=HOSTILE_NAME).click()
    page.locator("#detail .headline").first.click()
    expect(page.locator("#detail-title")).to_have_text(HOSTILE_TITLE)
    expect(page.locator("#detail .topic").first).to_have_text(HOSTILE_NAME)
    assert page.evaluate("window.hacked") is None
    assert (page.errors, page.requests_made) == ([], [(folder / "report.html").as_uri()])


def test_without_articles_it_draws_the_models_own_history(folder, page):
    assert report("-o", "plain.html").exit_code == 0
    page.goto((folder / "plain.html").as_uri())
    expect(page.locator("#timeline .band")).to_have_count(8)
    expect(page.locator("#latest")).to_contain_text("without articles")
    assert page.errors == []


def test_the_history_of_undated_articles_is_not_drawn_by_the_training_clock():
    model, texts = TopicModel(5), [one.body for one in wire()[:600]]
    for start in range(0, 600, 100):
        model.partial_fit(texts[start : start + 100])
    assert [line["axis"] for line in report_data(model)["model"]["timelines"]] == ["articles"]
    assert report_data(trained())["model"]["timelines"][-1]["axis"] == "time"


def test_edits_count_once_and_retracted_or_empty_articles_not_at_all():
    first, second, third = wire()[:3]
    edit = Article(first.id, "Corrected", first.body, first.published_at)
    later = [edit, Article(second.id, retracted=True), Article("empty", "qqq")]
    data = report_data(trained(), [first, second, third, *later])
    assert [one.title for one in data["articles"]] == [third.title, "Corrected"]
    assert sum(data["model"]["timelines"][-1]["articles"]) == 2


def test_a_hidden_topic_is_not_in_the_file():
    topic = volcano_topic(trained())
    data = report_data(hiding(trained(), topic), wire()[-300:])
    assert topic not in [one.top[0][0] for one in data["articles"]]
    assert topic not in [story["topic"] for story in data["stories"]]
    assert len(data["articles"]) > 100
    assert data["model"]["topics"][topic]["name"] == ""


def test_undated_articles_are_drawn_in_their_order(folder, page):
    (folder / "undated.jsonl").write_text(
        "\n".join(json.dumps({"id": one.id, "body": one.body}) for one in wire()[::5])
    )
    assert report("undated.jsonl").exit_code == 0
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#trends-note")).to_contain_text("in the order they came")
    expect(page.locator("#ranges button")).to_have_count(0)
    expect(page.locator("#rising .story")).to_have_count(0)
    assert page.errors == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--pyldavis", "wire.jsonl"], "not an .html file"),
        (["-o", "model.lda"], "not an .html file"),
        (["-o", "missing/report.html"], "no folder"),
        (["--pyldavis", "report.html"], "different files"),
        (["foreign.jsonl"], "none of the articles"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(folder, arguments, cause):
    (folder / "foreign.jsonl").write_text('{"id": "1", "body": "Guten Morgen"}')
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = report(*arguments)
    assert result.exit_code != 0
    assert cause in result.output
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyLDAvis", None)
    assert "stream-lda[pyldavis]" in report("--pyldavis", "view.html").output


def test_pyldavis_works_offline_with_our_ids(folder, page):
    model, word = trained().copy(), "</script><img src=x onerror=window.hacked=1>"
    model.partial_fit([[word] * 20 + one.title.lower().split() for one in wire()[:300]])
    model.save("model.lda")
    assert report("--pyldavis", "view.html").exit_code == 0
    page.goto((folder / "view.html").as_uri())
    assert page.locator(".txt").all_text_contents() == [str(k) for k in range(20)]
    assert word in page.locator(".terms").all_text_contents()

    page.click("text=Next Topic")
    for topic in (0, 19, volcano_topic(trained())):
        if topic:
            page.fill("#view-topic", "")
            page.locator("#view-topic").press_sequentially(str(topic))
        title = f"Topic {topic}: {model.topic_names[topic]} ("
        expect(page.locator(".bubble-tool")).to_contain_text(title)
        likeliest = model.vocabulary[model.topic_word[topic].argmax()]
        assert page.evaluate(TOP_TERM) == likeliest
    assert page.locator(".xaxis").count() == 1  # by which its script rescales the bars' axis

    page.locator(".terms", has_text="lava").first.hover()
    radii = page.locator(".dot").evaluate_all(SETTLED_RADII)
    lava = model.topic_word[:, model.vocabulary.index("lava")] * model.mean_vector
    assert np.argmax(radii) == lava.argmax()
    assert page.evaluate("window.hacked") is None
    assert (page.errors, page.requests_made) == ([], [(folder / "view.html").as_uri()])


def test_pyldavis_counts_uses_in_a_million_words_though_it_leaves_words_out(monkeypatch):
    monkeypatch.setattr(ldavis, "MAX_CELLS", 20 * 50)
    model, tables = trained(), ldavis._tables(trained())
    columns = [model.vocabulary.index(word) for word in tables["vocab"]]
    uses = tables["doc_lengths"] @ tables["doc_topic_dists"] @ tables["topic_term_dists"]
    assert uses == pytest.approx(1e6 * model.mean_vector @ model.topic_word[:, columns], rel=1e-3)


TOP_TERM = """[...document.querySelectorAll(".terms")]
    .sort((a, b) => a.getAttribute("y") - b.getAttribute("y"))[0].textContent"""
SETTLED_RADII = """async (dots) => {
    while (dots.some((dot) => dot.__transition)) await new Promise(requestAnimationFrame);
    return dots.map((dot) => dot.r.baseVal.value);
}"""


def test_each_period_of_allsides_has_its_own_news(corpora, folder, page):
    files = real.files("allsides")
    assert run("train", *files, "--state-dir", "state").exit_code == 0
    assert run("report", *files, "--state-dir", "state").exit_code == 0
    model = embedded(folder / "report.html")["model"]
    timeline = model["timelines"][-1]
    pandemic = [
        topic for topic in model["topics"] if {"coronavirus", "covid-19"} & {*topic["words"][:5]}
    ]
    share = np.sum([timeline["shares"][topic["id"]] for topic in pandemic], axis=0)
    new_year, may = (datetime(2020, month, 1, tzinfo=UTC).timestamp() for month in (1, 5))
    x = np.array(timeline["x"])
    assert share[x < new_year].mean() < 0.02
    assert share[(new_year < x) & (x < may)].max() > 0.15

    page.goto((folder / "report.html").as_uri() + "?from=2014-10-01&to=2014-10-31")
    expect(page.locator("#big-list .story").first).to_contain_text("Ebola")
    expect(page.locator("#legend .topic").first).to_contain_text("Ebola")
    assert not re.search("(?i)covid|coronavirus|2020", page.inner_text(".front"))
    page.click("#ranges >> text=All")
    events = {
        "Boston bombing": "Apr 2013",
        "Snowden": "(Jun|Jul) 2013",
        "Ferguson": "Aug 2014",
        "Ebola": "Oct 2014",
        "Charlottesville": "Aug 2017",
        "Parkland": "Feb 2018",
    }
    for name, date in events.items():
        page.fill("#search", name)
        expect(page.locator("#big-list .when").first).to_contain_text(re.compile(date))
        expect(page.locator("#cards .topic").first).to_be_visible()
    assert page.errors == []
