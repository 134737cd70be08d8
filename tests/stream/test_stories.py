"""Stories and keywords, from Kafka to Redis."""

from tests.stream.desk import HOUR, Desk


def test_a_backlog_is_read_in_time_order_and_a_new_scorer_goes_on_with_its_stories(
    real_kafka, redis_url, open_newsroom
):
    room = open_newsroom(real_kafka, redis_url, partitions=2)
    desk = Desk(room, feed={"embargoed_until": ["embargo"]})

    def eruption(**fields):
        article = desk.article(**fields)
        return article | {"title": "Mount Etna erupts: " + "Etna lava, Catania ash. " * 5}

    reports = [eruption(published_at_in=number - 60) for number in range(4)]
    desk.send(reports[1], reports[3], partition=0)
    desk.send(reports[0], reports[2], partition=1)
    desk.catch_up()
    assert room.events("new") == [report["id"] for report in reports]

    desk.restart()
    desk.send(held := eruption(embargo_in=HOUR))
    desk.catch_up()
    desk.catch_up(HOUR)
    stored = desk.store.articles([report["id"] for report in (*reports, held)])
    assert {article.story for article in stored} == set(room.events("story_rising"))
    assert len(room.events("story_rising")) == 1
    assert all("Etna" in article.keywords[0][0] for article in stored)
