import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

from stream_lda import TopicModel
from stream_lda.articles import parse_time


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_prints_the_models_vectors_in_order(cli, archive, snapshot, wire, monkeypatch):
    monkeypatch.setattr("stream_lda.cli.infer.BATCH_SIZE", 64)
    printed = lines(cli("infer", archive, "--model", snapshot))
    expected = TopicModel.load(snapshot).transform(f"{a['title']}\n{a['body']}" for a in wire)
    assert [line["id"] for line in printed] == [article["id"] for article in wire]
    np.testing.assert_array_equal([line["vector"] for line in printed], expected)
    assert [line["top"][0][0] for line in printed] == expected.argmax(axis=1).tolist()


def test_stories_go_by_the_articles_dates_and_across_batches(
    cli, snapshot, wire, write, monkeypatch
):
    monkeypatch.setattr("stream_lda.cli.infer.BATCH_SIZE", 1)
    dates = "2020-01-01", "2020-01-02", "2021-01-01"
    path = write(Path("a.jsonl"), [wire[0] | {"id": day, "published_at": day} for day in dates])
    first, second, later = (
        line["story"] for line in lines(cli("infer", path, "--model", snapshot))
    )
    assert first == second != later


def test_the_order_of_the_files_lines_changes_no_story(cli, snapshot, wire, write, monkeypatch):
    monkeypatch.setattr("stream_lda.cli.infer.BATCH_SIZE", 16)
    dated = [article | {"published_at": 1.6e9 + 600 * i} for i, article in enumerate(wire)]
    shuffled = np.random.default_rng(0).permutation(dated).tolist()
    found = []
    for name, articles in (("sorted", dated), ("shuffled", shuffled)):
        printed = lines(cli("infer", write(Path(f"{name}.jsonl"), articles), "--model", snapshot))
        assert [line["id"] for line in printed] == [article["id"] for article in articles]
        found.append({line["id"]: line["story"] for line in printed})
    assert found[0] == found[1] and 1 < len(set(found[0].values())) < len(wire)


def test_bad_lines_and_dates_are_told_and_empty_articles_flagged(cli, snapshot):
    text = '{"id": 1, "body": "", "published_at": "01/02/2024"}\noops\n{"id": 3, "body": "x"}\n'
    result = cli("infer", "-", "--model", snapshot, stdin=text, status=1)
    assert [(line["id"], line["words"]) for line in lines(result)] == [("1", 0), ("3", 0)]
    assert "standard input, line 1: unreadable date '01/02/2024'" in result.stderr
    assert "standard input, line 2: not JSON" in result.stderr


def test_a_files_name_cannot_drive_the_terminal(cli, snapshot):
    Path("\x1b]0;a.jsonl").write_text("oops")
    assert "\\x1b]0;a.jsonl" in cli("infer", ".", "--model", snapshot, status=1).stderr


def test_tokens(cli, write):
    baskets = [{"tokens": ["Whole Milk", "the"] if n % 2 else {"soda": 2}} for n in range(40)]
    path = write(Path("baskets.jsonl"), baskets)
    cli("train", path, "--n-topics", 2, "--output", "model")
    assert sorted(TopicModel.load("model").vocabulary) == ["Whole Milk", "soda", "the"]
    assert {line["words"] for line in lines(cli("infer", path, "--model", "model"))} == {2}


def test_a_fault_on_the_reading_thread_reaches_the_user(cli, snapshot, monkeypatch):
    monkeypatch.setitem(sys.modules, "feedparser", None)
    Path("a.rss").write_text("<rss/>")
    assert "stream-lda[rss]" in cli("infer", "a.rss", "--model", snapshot, status=1).stderr


def test_without_a_model_it_says_how_to_make_one(cli, archive):
    assert "stream-lda train" in cli("infer", archive, status=1).stderr


@pytest.mark.timeout(120)
def test_it_answers_a_pipe_at_once_and_ends_quietly_when_it_is_closed(snapshot, wire):
    command = [sys.executable, "-m", "stream_lda", "infer", "-", "--model", snapshot]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        for article in wire[:2]:
            print(json.dumps(article), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["id"] == article["id"]
        process.stdout.close()
        print(json.dumps(wire[2]), file=process.stdin, flush=True)
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_parquet_has_what_json_has_with_a_warehouses_types(cli, archive, snapshot, wire):
    printed, model = lines(cli("infer", archive, "--model", snapshot)), TopicModel.load(snapshot)
    for name in ("out.parquet", "out.jsonl"):
        cli("infer", archive, "--model", snapshot, "--output", name)
        assert "exists" in cli("infer", archive, "--model", snapshot, "-o", name, status=1).stderr
    assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == printed
    line, row = printed[0], pyarrow.parquet.read_table("out.parquet").to_pylist()[0]
    for one in (line, row):
        assert (one["id"], one["title"]) == (wire[0]["id"], wire[0]["title"])
        assert (one["model_id"], one["model_version"]) == (model.model_id, model.version)
        assert parse_time(str(one["published_at"])) == parse_time(wire[0]["published_at"])
    assert (row["vector"], row["top"][0]["topic"]) == (line["vector"], line["top"][0][0])
    assert row["story"] == line["story"] is not None
    assert (
        [one["phrase"] for one in row["keywords"]] == [pair[0] for pair in line["keywords"]] != []
    )
    assert sorted(path.name for path in Path().iterdir()) == ["out.jsonl", "out.parquet"]


def test_it_says_which_fields_it_took_and_what_it_passed_over(cli, snapshot, monkeypatch):
    Path("a.csv").write_text("id,headline,content,date\n1,T,Some text,2024-02-13\n")
    Path("README.md").write_text("About")
    monkeypatch.setenv("STREAM_LDA_FEED__ID", "article_id")
    assert cli("infer", ".", "--model", snapshot).stderr.splitlines() == [
        "Fields: no id, title from 'headline', text from 'content', date from 'date'.",
        "feed.id = 'article_id' matches nothing. "
        "The records have 'id', 'headline', 'content', 'date'.",
        "Passed over 1 that are no articles (.md file: 1).",
    ]
