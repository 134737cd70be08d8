"""A scorer scores its latest articles again when a topic is replaced."""

import pytest

from stream_lda.stream import refresher
from tests.stream.desk import HOUR, Desk


def replace_topic(desk):
    """Has the first topic start afresh, and the scorer notice."""
    desk.model._changed([0])
    desk.commit_model()
    desk.replica.shared.refresh()
    desk.catch_up()


def versions(desk, articles):
    stored = desk.store.articles([article["id"] for article in articles])
    return [article and article.model_version for article in stored]


def test_a_replaced_topic_lists_its_articles_again_with_no_event_and_nothing_undone(room):
    desk = Desk(room, feed={"embargoed_until": ["embargo"]})
    plain = [desk.article() for _ in range(40)]
    edited, retracted, withdrawn = (desk.article() for _ in range(3))
    desk.send(*plain, edited, retracted, withdrawn)
    desk.catch_up()
    desk.send(
        edited | {"title": "Edited"}, withdrawn | {"embargo": desk.replica.clock.time() + HOUR}
    )
    desk.tombstone(retracted["id"])
    desk.catch_up()

    def shown():
        return [
            (one.id, one.title, one.story, one.published_at) for one in desk.store.latest(0, 99)
        ]

    listed, events = shown(), desk.events()
    replace_topic(desk)
    assert shown() == listed != []
    assert desk.events() == [*events, ("topic_replaced", "0")]
    assert versions(desk, [*plain, edited]) == [desk.model.version] * 41
    assert desk.store.article(edited["id"]).title == "Edited"
    assert not desk.shows(retracted) and not desk.shows(withdrawn)


@pytest.mark.parametrize("limit", ["articles", "age"])
def test_only_the_latest_are_scored_again(room, monkeypatch, limit):
    desk = Desk(room, redis={"keep_days": 1})
    first, articles = desk.model.version, [desk.article(), desk.article()]
    monkeypatch.setattr(refresher, "KEPT_ARTICLES", 1 if limit == "articles" else 2)
    for article in articles:
        desk.send(article)
        desk.catch_up()
        desk.replica.clock.sleep(13 * HOUR * (limit == "age"))
    replace_topic(desk)
    assert versions(desk, articles) == [first, desk.model.version]


def test_a_busy_scorer_scores_few_again_in_each_step_the_newest_first(room, monkeypatch):
    monkeypatch.setattr(refresher, "LEAST_ARTICLES", 1)
    desk = Desk(room)
    first, articles = desk.model.version, [desk.article() for _ in range(5)]
    for article in articles:
        desk.send(article)
        desk.catch_up()
    desk.model._changed([0])
    desk.commit_model()
    desk.step_until(lambda: True)  # only the pause between two polls has passed
    assert versions(desk, articles)[0] == first
    assert versions(desk, articles)[-1] == desk.model.version
    desk.catch_up()
    assert versions(desk, articles) == [desk.model.version] * 5


def test_new_articles_use_up_the_time_for_rescoring(room, monkeypatch):
    desk = Desk(room)
    first, old = desk.model.version, desk.article()
    desk.send(old)
    desk.catch_up()
    desk.model._changed([0])
    desk.commit_model()
    monkeypatch.setattr(refresher, "ARTICLES_PER_SECOND", 20)
    for _ in range(3):
        desk.send(*(new := [desk.article() for _ in range(20)]))
        desk.replica.clock.sleep(0.5)
        desk.step_until(lambda new=new: all(versions(desk, new)))
    assert versions(desk, [old]) == [first]
    desk.catch_up()
    assert versions(desk, [old]) == [desk.model.version]
