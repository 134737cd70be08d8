import gzip
import json
from datetime import datetime

from stream_lda.model import TopicModel
from stream_lda.stories.archive import Archive
from stream_lda.stories.summary import Headline, Member, summarise
from tests.store.site import terms_from


def member(id, text, time=0, keywords=(), title=None):
    hashes, weights = terms_from([text.split()])
    headline = Headline(id, text if title is None else title, time)
    return Member(headline, keywords, hashes[0], weights[0])


def test_a_label_has_the_phrases_that_articles_share_each_in_its_full_form():
    keywords = [
        [("Boston", 1.0), ("Steny Hoyer", 1.0), ("FBI", 0.3)],
        [("boston", 1.0), ("Boston Marathon", 0.9), ("FBI", 0.3)],
        [("Boston Marathon", 0.9)],
    ]
    assert (
        summarise([member("a", "x", keywords=own) for own in keywords])[0] == "Boston Marathon, FBI"
    )
    assert summarise([member("a", "x", keywords=keywords[0])])[0] == "Boston, Steny Hoyer, FBI"


def test_the_most_central_headline_leads_once_and_stands_in_for_a_missing_label():
    texts = ["fire museum", "fire town", "fire town", "town mayor"]
    label, _, headlines = summarise([member(str(i), text) for i, text in enumerate(texts)])
    assert (label, [line.id for line in headlines]) == ("fire town", ["1", "0", "3"])


def test_a_period_has_its_own_stories_and_headlines():
    fires = [member(f"f{i}", f"fire blaze f{i}", i) for i in range(4)]
    votes = [member(f"v{i}", f"vote poll v{i}", 3 + i) for i in range(2)]
    archive = Archive([*votes, member("alone", "alone", 3), *fires[::-1]])
    assert [(story.size, story.rising_at) for story in archive.stories()] == [(4, 2), (2, None)]
    vote, fire = archive.stories(start=3, end=9)
    assert (vote.id, vote.recent_size) == (archive.story_of["v1"], 2)
    assert (fire.size, fire.recent_size, fire.first_at, fire.headline) == (4, 1, 0, "fire blaze f3")
    assert [story.id for story in archive.stories(end=3)] == [fire.id]
    assert [one.headline.id for one in archive.members(fire.id)] == ["f0", "f1", "f2", "f3"]


def test_the_boston_bombing_rises_on_its_day_under_its_name(corpora):
    with gzip.open(corpora / "allsides" / "2013.jsonl.gz") as lines:
        articles = [a for a in map(json.loads, lines) if a["published_at"] < "2013-04-23"]
    model = TopicModel(20).partial_fit(articles)
    scores = model.score(model.tokenizer.bags([f"{a['title']}\n{a['body']}" for a in articles]))
    times = [datetime.fromisoformat(article["published_at"]).timestamp() for article in articles]
    headlines = [Headline(a["id"], a["title"], t) for a, t in zip(articles, times, strict=True)]
    archive = Archive(map(Member, headlines, scores.keywords, *scores.terms, strict=True))
    start = datetime.fromisoformat("2013-04-15T00:00:00Z").timestamp()
    (biggest,) = archive.stories(start, n=1)
    assert "Boston" in biggest.label and biggest.size >= 20
    assert start <= biggest.first_at <= biggest.rising_at <= start + 86_400
