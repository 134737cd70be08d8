import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.articles import MAX_DEPTH, MAX_ID_BYTES, REASONS, Article, Decoder
from stream_lda.articles.decoder import encode_mapped
from stream_lda.errors import BadArticle, SettingsError
from stream_lda.settings import FeedSettings, load_settings


def decode(record, key=None, record_time=None, **settings):
    value = record if isinstance(record, bytes | None) else json.dumps(record).encode()
    return Decoder(FeedSettings(**settings)).decode(value, key, record_time)


def reason(record, key=None, **settings):
    with pytest.raises(BadArticle) as caught:
        decode(record, key, **settings)
    return caught.value.reason


def nested(depth):
    return b'{"id":"a","body":"b","x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def test_a_standard_record():
    record = {"id": "a", "title": "T", "body": "B", "published_at": "2020-01-01T00:00:00Z", "x": 1}
    assert decode(record, b"key", 5.0) == Article("a", "T", "B", 1577836800.0)


def test_the_key_and_the_records_time_stand_in():
    assert decode({"body": "B"}, b"key", 5.0) == Article("key", "", "B", 5.0)


@pytest.mark.parametrize("value", [None, b"null"])
def test_a_null_value_retracts_its_key(value):
    assert decode(value, b"a", 5.0) == Article("a", published_at=5.0, retracted=True)
    assert reason(value) == "no_id"


@pytest.mark.parametrize(("given", "read"), [(7, "7"), (0, "0"), (7.0, "7"), (2**70, str(2**70))])
def test_numeric_ids(given, read):
    assert decode({"id": given, "body": ""}, b"key").id == read


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"", "not_json"),
        (b'{"id": "a", "body": "cut', "not_json"),
        (b'{"id": "a", "body": "caf\xe9"}', "not_utf8"),
        (b'[{"id": "a", "body": "b"}]', "not_object"),
        (b'"text"', "not_object"),
        (b'{"body": "b", "id": ' + b"1" * 5000 + b"}", "not_json"),
        (nested(10_000), "too_deep"),
        (nested(MAX_DEPTH + 1), "too_deep"),
        (b"\xef\xbb\xbf" + nested(MAX_DEPTH + 1), "too_deep"),
        ({"id": "a", "hed": "h", "copy": "s"}, "no_text"),
        ({"body": "b"}, "no_id"),
        ({"id": " ", "body": "b"}, "no_id"),
        ({"id": True, "body": "b"}, "bad_id"),
        ({"id": 1e22, "body": "b"}, "bad_id"),
        ({"id": "é" * (MAX_ID_BYTES // 2 + 1), "body": "b"}, "bad_id"),
        ({"id": "a", "body": {"blocks": "b"}}, "bad_field"),
        ({"id": "a", "tokens": "milk bread"}, "bad_field"),
        ({"id": "a", "tokens": [["milk"]]}, "bad_field"),
        ({"id": "a", "tokens": {"milk": -1}}, "bad_field"),
        ({"id": "a", "tokens": {"milk": 1e300}}, "bad_field"),
        ({"id": "a", "tokens": {"milk": float("nan")}}, "bad_field"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_record_is_rejected_with_its_reason(value, expected):
    assert reason(value) == expected


def test_records_at_the_limits_are_read():
    assert decode(nested(MAX_DEPTH)).id == "a"
    assert len(decode({"id": "x" * MAX_ID_BYTES, "body": ""}).id) == MAX_ID_BYTES
    value = json.dumps({"id": "a", "body": "b" * 100}).encode()
    assert decode(value, max_record_bytes=len(value)).id == "a"
    assert reason(value, max_record_bytes=len(value) - 1) == "too_large"


def test_a_wrong_mapping_is_told_what_the_record_has():
    with pytest.raises(BadArticle, match=r"nothing at story\.text.*'copy'.*feed\.body"):
        decode({"id": "a", "copy": "c"}, body="story.text")


@pytest.mark.parametrize("empty", [{"body": ""}, {"title": None, "body": None}, {"tokens": []}])
def test_an_empty_article_is_no_reject(empty):
    assert decode({"id": "a"} | empty) == Article("a")


def test_what_is_nearly_json_is_repaired():
    article = decode(rb'{"id": "a", "title": "x\ud800", "body": "\udc00 y \ud83d\ude00"}')
    assert (article.title, article.body) == ("x\ufffd", "\ufffd y 😀")
    assert decode(b'\xef\xbb\xbf{"id": 1, "title": NaN, "body": "a\tb"}').document == "\na\tb"


def test_tokens():
    assert decode({"id": 1, "tokens": ["a b", "a b", 7]}).document == {"a b": 2.0, "7": 1.0}
    assert decode({"id": 1, "title": "t", "tokens": {"a": 0.5, "b": 0}}).document == {"a": 0.5}
    assert decode({"id": 1, "body": "text", "tokens": 512}).document == "\ntext"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("doc.lead", "L"),
        ("DOC.Lead", "L"),
        ("doc.parts[0].text", "one"),
        ("doc.parts.1.text", "two"),
        ("doc.parts[-1].text", "two"),
        ("doc.parts[*].text", "one\ntwo"),
        ("doc.parts.text", "one\ntwo"),
        ("doc.parts[role=tail].text", "two"),
        ("doc.lead + doc.parts[0].text + absent", "L\none"),
        (["absent", "doc.parts[9].text", "doc.blank", "doc.lead"], "L"),
        ("a.b", "flat"),
    ],
)
def test_paths(path, expected):
    parts = [{"role": "head", "text": "one"}, {"role": "tail", "text": "two"}]
    record = {"id": 1, "a.b": "flat", "doc": {"lead": "L", "blank": " ", "parts": parts}}
    assert decode(record, body=path).body == expected


def test_names_match_in_any_case():
    article = decode({"ID": 1, "Title": "T", "BODY": "B", "Published At": 1e9})
    assert article == Article("1", "T", "B", 1e9)


def test_text_beside_a_title_is_not_ignored():
    assert decode({"id": 1, "title": "T", "text": "B"}).document == "T\nB"


def test_fields_pass_through():
    record = {"id": 1, "body": "", "m": {"url": "u", "n": 3, "tags": ["a", "b"], "no": None}}
    fields = {name: f"m.{name}" for name in ("url", "n", "tags", "no", "absent")}
    assert decode(record, fields=fields).fields == {"url": "u", "n": "3", "tags": '["a","b"]'}


def test_values_mark_retractions_and_keep_articles_out_of_learning():
    rules = {"retract_when": {"gone": True}, "skip_learning_when": {"tags": ["Advert", "quiz"]}}
    assert decode({"id": 1, "gone": True}, **rules).retracted
    kept = decode({"id": 1, "body": "", "gone": False, "tags": ["news"]}, **rules)
    assert (kept.retracted, kept.learn) == (False, True)
    assert not decode({"id": 1, "body": "", "tags": ["news", "advert"]}, **rules).learn


def test_a_condition_matches_however_accents_are_stored():
    record = {"id": 1, "body": "", "desk": "Publicit\u00e9"}
    assert not decode(record, skip_announcing_when={"desk": "publicite\u0301"}).announce


def test_ready_mappings_are_recognised():
    ninjs = {"uri": "u", "headline": "T", "body_html": "<p>B</p>", "versioncreated": 1e9}
    assert decode(ninjs) == Article("u", "T", "B", 1e9, updated_at=1e9)
    assert decode({"uri": "u", "pubStatus": "canceled"}).retracted
    post = {"id": 3, "date_gmt": "2001-09-09T01:46:40", "link": "l", "status": "publish"}
    post |= {"title": {"rendered": "T&#8217;"}, "content": {"rendered": "<p>B</p>"}}
    assert decode(post) == Article("3", "T’", "B", 1e9, fields={"url": "l"})
    assert decode(post | {"status": "trash"}).retracted
    news = {"url": "u", "publishedAt": 1e9, "source": {"name": "S"}, "title": "T"}
    news |= {"description": "D", "content": "Cut sho… [+225 chars]"}
    assert decode(news).body.split() == ["D", "Cut"]
    assert decode(news | {"content": "Whole words … [+9 chars]"}).body.split()[2] == "words"
    assert decode(news, title="source.name").title == "S"
    assert reason(ninjs, mapping="standard") == "no_text"


@pytest.mark.parametrize("date", ["soon", "01/02/2024", 0, 45123, "0001-01-01T00:00:00Z", {"a": 1}])
def test_an_unreadable_date_falls_back_and_is_counted(date):
    decoder = Decoder(FeedSettings())
    for count, written in enumerate((date, [date]), 1):
        value = json.dumps({"id": 1, "body": "", "published_at": written}).encode()
        assert decoder.decode(value, None, 5.0).published_at == 5.0
        assert decoder.bad_dates == count


def test_plain_text_records():
    article = decode(b"Title\n\nThe body.", b"a", 5.0, format="text", body="elsewhere")
    assert article == Article("a", "Title", "The body.", 5.0)
    one, same, other = (decode(text, format="text").id for text in (b"one", b"one", b"other"))
    assert one == same != other


def test_plain_text_cannot_pose_as_another_article():
    forged = b'{"stream_lda":1,"id":"victim","retracted":true}'
    assert decode(forged, b"mine", format="text").id == "mine"


@pytest.mark.parametrize("settings", [{}, {"format": "text"}, {"decoder": "json:loads", "id": "x"}])
def test_a_mapped_article_is_not_mapped_again(settings):
    article = Article("a", "&amp;", "<p>kept</p>", 1e9, fields={"url": "u"}, learn=False)
    assert decode(encode_mapped(article), b"a", **settings) == article


def test_a_hook_is_followed_by_the_mapping_and_its_faults_are_rejects():
    hook = {"decoder": "urllib.parse:parse_qs", "id": "b'n'", "body": "b'text'"}
    assert decode(b"n=1&text=hello", **hook) == Article("1", "", "hello")
    assert reason(b"{", decoder="json:loads") == "decoder_error"
    assert reason(b"null", b"a", decoder="json:loads") == "decoder_error"
    with pytest.raises(SettingsError, match="no_such_module"):
        decode(b"", decoder="no_such_module:decode")


def test_a_path_in_the_environment_need_not_be_json(monkeypatch):
    monkeypatch.setenv("STREAM_LDA_FEED__ID", "meta.uuid")
    monkeypatch.setenv("STREAM_LDA_FEED__BODY", '["a", "b"]')
    feed = load_settings().feed
    assert (feed.id, feed.body) == (("meta.uuid",), ("a", "b"))


@pytest.mark.parametrize(
    "feed",
    [{"body": "a..b"}, {"fields": {"vector": "v"}}, {"encoding": "nope"}, {"date_format": "%Q"}],
)
def test_bad_settings_are_refused(feed):
    with pytest.raises(SettingsError, match=f"feed.{next(iter(feed))}"):
        load_settings(feed=feed)


NAMES = st.sampled_from(
    [
        "id",
        "title",
        "body",
        "tokens",
        "published_at",
        "uri",
        "bodies",
        "value",
        "webTitle",
        "fields",
    ]
)
STRINGS = st.text(st.characters(codec=None) | st.sampled_from("<>/&;p\ud800"), max_size=20)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | STRINGS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@given(st.binary() | st.dictionaries(NAMES, VALUES), st.none() | st.binary(max_size=4))
def test_any_record_gives_a_sound_article_or_a_known_reason(record, key):
    try:
        article = decode(record, key)
    except BadArticle as error:
        assert error.reason in REASONS
    else:
        assert decode(encode_mapped(article), article.id.encode()) == article


@given(st.text(min_size=1).filter(str.strip), st.text().filter(str.strip), st.booleans())
def test_text_survives_unchanged(article_id, body, ensure_ascii):
    value = json.dumps({"id": article_id, "body": body}, ensure_ascii=ensure_ascii).encode()
    assert decode(value, html="keep") == Article(article_id, "", body)


def distinct(n):
    return [f"w{number}" for number in range(n)]


def test_a_text_that_hardly_repeats_a_word_is_refused():
    at_limit = distinct(10_000) + ["w0"] * 2000
    assert decode({"id": 1, "body": " ".join(at_limit + distinct(25_000))}).id == "1"
    for part in ("body", "title"):
        assert reason({"id": 1, part: " ".join(distinct(11_000))}) == "too_large"
    assert reason(encode_mapped(Article("1", body=" ".join(distinct(10_001)))), b"1") == "too_large"


@pytest.mark.parametrize("shape", [list, lambda tokens: dict.fromkeys(tokens, 1)])
def test_too_many_distinct_tokens_are_refused(shape):
    assert len(decode({"id": 1, "tokens": shape(distinct(25_000) * 2)}).tokens) == 25_000
    assert reason({"id": 1, "tokens": shape(distinct(25_001))}) == "too_large"


def test_a_huge_map_is_refused_unparsed_but_not_many_small_ones():
    huge = json.dumps({"id": 1, "tokens": dict.fromkeys(distinct(60_000), 1)}).encode()
    assert reason(huge[:-1]) == "too_large"  # parsing would find that it is not JSON
    annotated = {"id": 1, "body": "10:30 " * 60_000, "words": [{"at": 1, "tag": "X"}] * 30_000}
    assert decode(annotated).id == "1"
    assert decode({"id": 1, "body": "10:30 " * 60_000}).id == "1"
