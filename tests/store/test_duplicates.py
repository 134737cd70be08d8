import pytest

from stream_lda.demo.newswire import newswire
from stream_lda.settings import TextSettings
from stream_lda.text import fingerprints, get_tokenizer, report_fingerprints
from tests.store.site import print_of


def original(site, id):
    return site.stored(id).get("duplicate_of", b"").decode() or None


def test_a_wire_story_makes_one_push_within_a_batch_and_across_scorers(site):
    site.publish(site.record("a", 1, print=print_of(1)), site.record("b", 1, print=print_of(1, 9)))
    site.publisher = site.new_publisher()
    published = site.publish(
        site.record("c", 1, print=print_of(1, 20)), site.record("d", 1, print=print_of(2))
    )
    assert (published.new, published.duplicates) == (1, 1)
    assert [original(site, id) for id in "abcd"] == [None, "a", "a", None]
    assert [(e["type"], e["id"], e.get("duplicate_of")) for e in site.raw_events()] == [
        ("new", "a", None),
        ("update", "b", "a"),
        ("update", "c", "a"),
        ("new", "d", None),
    ]


@pytest.mark.parametrize("band", range(12))
def test_any_one_of_the_models_bands_finds_a_copy(site, band):
    (signature, bands), (_, others) = print_of(1), print_of(2)
    others[band] = bands[band]
    site.send("a", 1, print=(signature, bands))
    site.send("b", 1, print=(signature, others))
    assert original(site, "b") == "a"


def test_shared_bands_are_not_enough(site):
    site.send("a", 1, print=print_of(1))
    site.send("b", 1, print=print_of(1, 60))
    assert original(site, "b") is None


def test_articles_too_short_for_a_fingerprint_are_not_duplicates(site):
    site.publish(site.record("a", 1), site.record("b", 1))
    assert original(site, "b") is None


def test_an_edit_is_not_a_duplicate_of_itself_or_of_its_copy(site):
    site.send("a", 1, print=print_of(1))
    site.send("b", 1, print=print_of(1))
    site.send("a", 2, print=print_of(1, 3))
    assert [original(site, id) for id in "ab"] == [None, "a"]
    site.send("b", 2, print=print_of(2))
    assert original(site, "b") is None


def test_an_old_or_retracted_article_is_no_original(site):
    site.send("old", 1, print=print_of(1), age=3 * 86400)
    site.send("wrong", 1, print=print_of(2))
    site.send("wrong")
    site.send("a", 1, print=print_of(1))
    site.send("b", 1, print=print_of(2))
    assert site.events()[-2:] == [("new", "a"), ("new", "b")]


def test_memory_is_bounded_and_a_rescore_keeps_the_verdict(site):
    site.publisher = site.new_publisher(max_fingerprints=10)
    site.send("a", 1, print=print_of(1))
    copy = site.send("b", 1, print=print_of(1))
    for story in range(2, 26):
        site.send(str(story), 1, print=print_of(story))
    assert site.db.call("HLEN", "lda:bands") + site.db.call("HLEN", "lda:bands:old") <= 10 * 12
    site.send("c", 1, print=print_of(22))
    site.rescore(copy)
    assert [original(site, id) for id in "bc"] == ["a", "22"]


def test_real_fingerprints_find_a_reworded_copy(site):
    texts = [article["body"] for article in newswire(n=20)]
    texts.append(f"LONDON (Wire) - {max(texts, key=len)} Reporting by our correspondent.")
    prints = zip(*report_fingerprints(get_tokenizer(TextSettings()).bags(texts)), strict=True)
    site.publish(*(site.record(str(i), 1, print=print) for i, print in enumerate(prints)))
    longest = texts.index(max(texts[:-1], key=len))
    assert [original(site, str(i)) for i in range(21)] == [None] * 20 + [str(longest)]


NOTICE = (
    "The central bank entered the government securities market to arrange {} billion dollars of "
    "customer repurchase agreements, a spokesman said. Dealers said federal funds were trading at "
    "{} percent when the bank began its temporary and indirect supply of reserves to the banking "
    "system, a move that most economists had expected after the weekly statement."
)


def send_texts(site, texts, make=report_fingerprints):
    signatures, bands = make(get_tokenizer(TextSettings()).bags(list(texts.values())))
    for id, *print in zip(texts, signatures, bands, strict=True):
        site.send(id, 1, print=print)


def test_a_notice_with_another_number_is_news_and_one_with_an_added_number_is_a_copy(site):
    monday = NOTICE.format(1.5, 6.25)
    texts = {"monday": monday, "copy": f"{monday} Filed 1412.", "tuesday": NOTICE.format(2.5, 6.25)}
    send_texts(site, texts | {"its copy": f"Bank adds reserves. {texts['tuesday']}"})
    assert [original(site, id) for id in (*texts, "its copy")] == [None, "monday", None, "tuesday"]


def test_a_long_article_with_one_corrected_number_is_still_a_copy(site):
    body = " ".join(article["body"] for article in newswire(n=5))
    send_texts(site, {"first": f"12 injured. {body}", "second": f"14 injured. {body}"})
    assert original(site, "second") == "first"


def test_a_fingerprint_of_version_0_1_still_finds_its_copies(site):
    send_texts(site, {"old": NOTICE.format(1.5, 6.25)}, fingerprints)
    send_texts(site, {"new": NOTICE.format(1.5, 6.25)})
    assert original(site, "new") == "old"
