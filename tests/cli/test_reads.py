"""The commands that take files of reads."""

import json
from pathlib import Path

import pytest

from stream_lda.articles.reads import ReadRecord, reads_in
from tests.cli.test_produce import consume


@pytest.mark.parametrize(
    "content",
    [
        b'{"reader": "007", "article": 1, "at": 1700000000}\n',
        b'[{"reader": "007", "article": "1", "type": "read", "at": 1700000000000, "page": 2}]',
        b"\xef\xbb\xbfReader;Article;Type;At\r\n007;1;;2023-11-14T22:13:20Z\r\n\r\n",
        "reader\tarticle\tat\n007\t1\t1700000000.0\n".encode("utf-16"),
    ],
)
def test_files_as_they_are_saved_give_the_same_read(content):
    Path("reads").write_bytes(content)
    assert list(reads_in([Path("reads")], pytest.fail)) == [ReadRecord("007", "1", at=1.7e9)]


def test_produce_sends_reads_keyed_by_reader_and_names_the_bad_ones(cli, kafka, monkeypatch):
    Path("reads.csv").write_text(
        "reader,article,type\nada,a,\nbob,,read\nbob,,forget\nbob,a,liked\n"
    )
    assert "reads_topic" in cli("produce", "--reads", "reads.csv", status=1).output
    monkeypatch.setenv("STREAM_LDA_KAFKA__CLIENT", json.dumps(kafka.client_options))
    monkeypatch.setenv("STREAM_LDA_KAFKA__READS_TOPIC", topic := kafka.create_topic())
    said = cli("produce", "--reads", "reads.csv", "--brokers", kafka.address, status=1).stderr
    assert "reads.csv:3: a record of type read needs an `article`" in said and "liked" in said
    assert [(record.key, json.loads(record.value)) for record in consume(kafka, topic)] == [
        (b"ada", {"reader": "ada", "article": "a"}),
        (b"bob", {"reader": "bob", "type": "forget"}),
    ]


@pytest.mark.parametrize("timed", [True, False])
def test_evaluate_finds_what_simulated_readers_read_next(
    cli, archive, snapshot, wire, write, timed
):
    reads = [
        {"reader": a["labels"][0], "article": a["id"], "at": a["published_at"] if timed else None}
        for a in wire
    ]
    write(Path("reads.jsonl"), [*reads, {"reader": "r", "article": "unknown"}])
    arguments = "evaluate", archive, "--model", snapshot, "--reads", "reads.jsonl"
    result = json.loads(cli(*arguments, "--json").stdout)
    recall = result["recall"]
    assert min(recall["stream_lda"], recall["TF-IDF"]) > 0.7 > recall["Popularity"]
    assert ("fresh then" in result["notes"][0], "Left out 1" in result["notes"][1]) == (timed, True)
    assert "Recall at 20" in cli(*arguments).stdout
