"""A record that fails in an unforeseen way is rejected with its offset, and stops nothing."""

import json

import numpy as np
import pytest

from stream_lda.articles import Decoder, decoder
from stream_lda.model import TopicModel
from stream_lda.store.connection import Database
from stream_lda.store.errors import ScriptError
from stream_lda.store.publisher import MAX_ARTICLE_BYTES
from stream_lda.stream.rejects import TooManyRejects
from stream_lda.text import Tokenizer, word_keys
from tests.stream.desk import Desk
from tests.stream.test_kafka import read_all


def mapped(article, **more):
    fields = {"stream_lda": 1} | {name: article[name] for name in ("id", "title", "body")} | more
    return article["id"].encode(), json.dumps(fields, separators=(",", ":")).encode()


def is_poisoned(bags):
    return word_keys(["arsenic"])[0] in bags.keys


def break_on_poison(monkeypatch, stage):
    def wrap(owner, method, applies):
        original = getattr(owner, method)

        def wrapped(self, argument, *more):
            return 1 / 0 if applies(argument) else original(self, argument, *more)

        monkeypatch.setattr(owner, method, wrapped)

    if stage == "decoding":
        wrap(Decoder, "decode", lambda value: b"arsenic" in value)
    elif stage == "tokenizing":
        wrap(Tokenizer, "bags", lambda texts: any("arsenic" in text for text in texts))
    elif stage == "scoring":
        wrap(TopicModel, "score", is_poisoned)
    elif stage == "vector":
        score = TopicModel.score

        def not_finite(model, bags):
            scores = score(model, bags)
            return scores._replace(vectors=scores.vectors * (np.nan if is_poisoned(bags) else 1))

        monkeypatch.setattr(TopicModel, "score", not_finite)
    else:  # so many fields get through that Lua cannot unpack them
        monkeypatch.setattr(decoder, "_keep_within_limits", lambda article: None)


@pytest.mark.parametrize("stage", ["decoding", "tokenizing", "scoring", "vector", "script"])
def test_the_record_is_rejected_and_its_neighbours_are_announced(room, monkeypatch, caplog, stage):
    desk = Desk(room, kafka={"dead_letter_topic": (letters := room.kafka.create_topic())})
    break_on_poison(monkeypatch, stage)
    ids, poison = room.send(3), desk.article(title="arsenic")
    fields = {f"f{n}": "x" for n in range(4100 if stage == "script" else 0)}
    room.send_raw([mapped(poison, fields=fields)])
    ids += room.send(3)
    desk.catch_up()
    assert (room.events("new"), room.committed(), desk.shows(poison)) == (ids, 7, False)
    assert desk.fates() == {"announced": 6, "rejected": 1}
    assert caplog.text.count("partition 0, offset 3: internal_error") == 1
    (letter,) = read_all(room, letters, 1)
    assert dict(letter.headers)["__connect.errors.offset"] == b"3"


def test_many_fields_and_long_titles_are_bounded_before_they_reach_redis(room, monkeypatch):
    desk, sizes, run = Desk(room), [], Database.run

    def measured(db, script, *arguments):
        sizes.append(sum(len(argument) for argument in arguments if type(argument) is bytes))
        return run(db, script, *arguments)

    monkeypatch.setattr(Database, "run", measured)
    room.send_raw([mapped(desk.article(), fields={f"f{n}": "x" for n in range(4100)})])
    desk.send(titled := desk.article(title="volcano " * 112_000))
    wide = {"a": "\0" * 30_000, "b": "\0" * 30_000}  # six times as long in JSON
    room.send_raw([mapped(desk.article(), fields=wide) for _ in range(6)])
    desk.catch_up()
    assert desk.metric("articles_rejected_total", reason="too_large") == 1
    assert desk.metric("articles_published_total") == 7
    assert len(desk.store.article(titled["id"]).title) <= 1000

    monkeypatch.setattr(decoder, "_keep_within_limits", lambda article: None)
    desk.send(desk.article(title="volcano " * 112_000))
    desk.catch_up()
    assert desk.metric("articles_rejected_total", reason="too_large") == 2
    assert max(sizes) < MAX_ARTICLE_BYTES + 10_000


@pytest.mark.parametrize(("least_rows", "error"), [(0, ScriptError), (1, TooManyRejects)])
def test_a_script_that_fails_whatever_the_record_stops_the_scorer(
    room, monkeypatch, least_rows, error
):
    desk, run = Desk(room), Database.run

    def failing(db, script, *arguments):
        if script == "publish" and len(arguments[5]) >= least_rows:  # the vectors
            raise ScriptError("unknown command")
        return run(db, script, *arguments)

    monkeypatch.setattr(Database, "run", failing)
    room.send(110)
    with pytest.raises(error):
        desk.catch_up()
    assert not room.committed()
