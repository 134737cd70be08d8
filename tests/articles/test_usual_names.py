"""Records as other systems write them, with no settings; and what is said of a mapping."""

import json

import pytest

from stream_lda.articles import Article, Decoder
from stream_lda.errors import BadArticle
from stream_lda.settings import FeedSettings

TEXT = "The council voted for a new bridge and work starts in spring."
OTHERS = ["The central bank held interest rates.", "A striker scored twice in a cup final."]
DATE = "2001-09-09T01:46:40Z"
ROW = {"id": 1, "title": "T", "body": TEXT, "published_at": DATE}
CONTENT = {name: ROW[name] for name in ("title", "body", "published_at")}


def decode(record, key=None, **settings):
    return Decoder(FeedSettings(**settings)).decode(json.dumps(record).encode(), key)


def decoder_after(records, **settings):
    decoder = Decoder(FeedSettings(**settings))
    for number, record in enumerate(records):
        decoder.decode(json.dumps(record).encode(), b"%d" % number)
    return decoder


@pytest.mark.parametrize(
    "record",
    [
        {
            "url": "1",
            "title": "T",
            "description": "A b",
            "maintext": TEXT,
            "date_publish": DATE,
        },
        {"id": 1, "headline": "T", "summary": "Read on", "article": TEXT, "date": DATE},
        {"id": 1, "title": "T", "article": "a-slug", "story": 7, "abstract": TEXT, "pubDate": DATE},
        {"Article ID": 1, "post_title": "T", "newsText": TEXT, "story_date": DATE},
        {"id": 1, "title": "T", "text": TEXT, "published": True, "date": DATE, "created_at": 2e9},
        {"id": 1, "title": "T", "text": TEXT, "created_at": DATE},
        {"guid": "1", "headline": "T", "body_nitf": f"<p>{TEXT}</p>", "firstcreated": DATE},
        {"_id": "1", "headline": {"main": "T"}, "lead_paragraph": TEXT, "pub_date": DATE},
        {"id": 1, "title.rendered": "T", "content.rendered": TEXT, "date": DATE},
        {"id": 1, "title": "T", "content": [{"url": "a.png"}, {"text": TEXT}], "date": DATE},
        ROW | {"id": {"$oid": "1"}, "published_at": {"$date": {"$numberLong": "1000000000000"}}},
        ROW | {"title": {"string": "T"}},
        {"schema": {"type": "struct"}, "payload": ROW},
        {"payload": {"before": ROW | {"body": "Old text"}, "after": ROW, "op": "u"}},
        {"_index": "news", "_id": "1", "_source": CONTENT},
        {"id": "event-9", "time": 2e9, "data": ROW},
        {"data": {"id": 1, "attributes": CONTENT}},
        {"id": 1, "title": "T", "fields": CONTENT | {"id": 2}},
    ],
    ids=lambda record: ",".join(record),
)
def test_the_same_article_under_other_names_and_wrappers(record):
    assert decode(record) == Article("1", "T", TEXT, 1e9)


@pytest.mark.parametrize("inner", [ROW, {"id": 1, "title": "A series"}])
def test_an_article_does_not_take_the_id_of_an_object_in_it(inner):
    article = decode({"title": "Own", "summary": "A b", "story": inner}, b"key")
    assert (article.id, article.title) == ("key", "Own")


@pytest.mark.parametrize("story", [2, "dsxeQTqHzs", "Town news"])
@pytest.mark.parametrize("text", [{}, {"body": ""}, {"description": TEXT}])
def test_a_storys_id_or_label_is_not_the_text(story, text):
    article = decode({"id": 1, "title": "Bridge approved", "story": story} | text)
    assert article.body == text.get("description", "")


def test_schema_registrys_frame():
    decoder = Decoder(FeedSettings())
    assert decoder.decode(b"\0\0\0\0\7" + json.dumps(ROW).encode()) == Article("1", "T", TEXT, 1e9)
    with pytest.raises(BadArticle, match=r"Avro.*feed\.decoder"):
        decoder.decode(b"\0\0\0\0\7\2\2T")


@pytest.mark.parametrize("name", ["url", "guid", "article_id"])
def test_a_key_comes_before_any_id_but_the_field_id(name):
    assert decode(CONTENT | {name: "other"}, b'"key"').id == '"key"'
    assert decode(CONTENT | {name: "other"}, b"\xff\xfe").id == "other"
    assert decode(CONTENT | {name: "other"}).id == "other"
    assert decode(CONTENT | {name: "other"}, b"key", id="absent").id == "key"


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        (ROW, {}),
        (CONTENT | {"story_id": 1}, {}),
        (CONTENT, {}),
        (ROW, {"id": "payload.after.id", "body": "payload.after.body"}),
        (ROW, {"body": "payload.after.body"}),
    ],
)
def test_a_change_data_delete_retracts_the_article_that_was_created(row, settings):
    key = b'{"payload": {"id": 1}}'
    created = decode({"payload": {"before": None, "after": row, "op": "c"}}, key, **settings)
    assert (created.body, created.retracted) == (TEXT, False)
    for before in (row, {name: row[name] for name in row if name.endswith("id")}):
        deleted = decode({"payload": {"before": before, "after": None, "op": "d"}}, key, **settings)
        assert (deleted.id, deleted.retracted) == (created.id, True)


@pytest.mark.parametrize(
    "record",
    [
        {"op": "d", "before": None, "after": None},
        {"schema": None, "payload": None},
        ROW | {"__deleted": "true"},
        {"_id": {"_data": "x"}, "operationType": "delete", "documentKey": {"_id": {"$oid": "1"}}},
    ],
)
def test_other_deletes(record):
    article = decode(record, b'{"id": 1}')
    assert (article.id, article.retracted) == ("1", True)


def test_the_summary_names_the_fields_that_were_taken():
    assert Decoder(FeedSettings()).survey.summary() is None
    decoder = decoder_after([{"headline": "T", "summary": "A b", "text": TEXT, "date": DATE}])
    assert decoder.survey.summary() == (
        "Fields: id from the record's key, title from 'headline', text from 'text', "
        "date from 'date'."
    )
    assert decoder.survey.problems() == []


@pytest.mark.parametrize(
    ("records", "settings", "said", "mend"),
    [
        ([ROW], {"title": "head"}, "feed.title = 'head' matches nothing", {"title": "title"}),
        ([{"body": TEXT, "m": {"at": DATE}}], {}, "perhaps to 'm.at'", {"published_at": "m.at"}),
        ([ROW | {"published_at": "01/02/2024"}], {}, "date_format", {"date_format": "%d/%m/%Y"}),
        ([ROW | {"body": t, "n": t} for t in (TEXT, *OTHERS)], {}, "share an id", {"id": "n"}),
        ([{"summary": "A b", "m": {"a": TEXT}, "date": DATE}], {}, "'m.a' has", {"body": "m.a"}),
        ([{"title": "T", "copy": TEXT, "date": DATE}], {}, "Only the title", {"body": "copy"}),
    ],
)
def test_a_misreading_is_named_with_advice_that_works(records, settings, said, mend):
    problems = decoder_after(records, **settings).survey.problems()
    [misreading] = [problem.text for problem in problems if problem.misreads]
    assert said in misreading
    assert decoder_after(records, **mend).survey.problems() == []


def test_what_a_sound_feed_may_have_is_no_misreading():
    edits = [{"id": 1, "title": f"Bridge, take {n}", "body": TEXT * n} for n in range(1, 9)]
    decoder = decoder_after(edits, embargoed_until="hold")
    embargo, date = decoder.survey.problems()
    assert (embargo.misreads, date.misreads) == (False, False)
    assert embargo.text.startswith("feed.embargoed_until = 'hold' matches nothing")
    assert date.text.startswith("No article has a date")


def test_news_is_given_once():
    decoder = decoder_after([{"body": TEXT, "expires": DATE}], published_at="published_at")
    [problem] = decoder.survey.problems()
    assert not problem.misreads
    assert decoder.survey.news() == [decoder.survey.summary(), problem.text]
    decoder.decode(b'{"body": "More", "other": 1}', b"key")
    assert decoder.survey.news() == []


def test_a_field_that_comes_late_is_noticed():
    records = [{"body": TEXT}] * 1000 + [{"body": TEXT, "hed": "T", "date": DATE}]
    assert decoder_after(records, title="hed").survey.problems() == []


def test_a_reject_names_nested_fields():
    with pytest.raises(BadArticle, match=r"'meta\.parts\[\*\]\.copy'"):
        decode({"id": 1, "meta": {"parts": [{"copy": TEXT}]}})
