import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from stream_lda import TopicModel
from stream_lda.articles import parse_time
from stream_lda.store.state_dir import StateDir

STATE = Path("state")


def test_it_learns_what_the_python_api_learns(cli, archive, wire, monkeypatch):
    monkeypatch.setenv("STREAM_LDA_MODEL__BATCH_SIZE", "128")
    cli("train", archive, "--n-topics", 5)
    expected = TopicModel(n_topics=5, batch_size=128)
    bags = expected.tokenizer.bags([f"{a['title']}\n{a['body']}" for a in wire])
    ids, times = [a["id"] for a in wire], [parse_time(a["published_at"]) for a in wire]
    expected.learn(bags, ids, times, relearn=False)
    expected.relearn()
    np.testing.assert_array_equal(StateDir(STATE).load().topic_word, expected.topic_word)


def test_it_says_where_the_daemon_should_start(cli, archive, wire):
    said = cli("train", archive, "--n-topics", 5).stderr
    start = parse_time(re.search(r"run --start-at (\S+)", said)[1])
    assert 0 < start - parse_time(wire[-1]["published_at"]) < 0.01


def test_it_carries_on_and_learns_no_article_twice(cli, archive, wire, write, snapshot):
    cli("train", write(Path("start.jsonl"), wire[:200]), "--n-topics", 5)
    first = StateDir(STATE).load()
    assert "Carrying on" in cli("train", archive).stderr
    second = StateDir(STATE).load()
    assert second.model_id == first.model_id
    assert second.articles_learned == TopicModel.load(snapshot).articles_learned
    assert "n_topics" in cli("train", archive, "--n-topics", 6, status=1).stderr


def test_it_overwrites_and_displaces_nothing(cli, archive, snapshot):
    before = snapshot.read_bytes()
    assert "exists" in cli("train", archive, "--output", snapshot, status=1).stderr
    assert "folder" in cli("train", archive, "--output", "absent/model", status=1).stderr
    cli("train", archive, "--model", snapshot)
    assert "already holds" in cli("train", archive, "--model", snapshot, status=1).stderr
    assert snapshot.read_bytes() == before


def test_it_respects_the_lock(cli, archive):
    daemon = StateDir(STATE)
    assert daemon.lock()
    assert "is using the state directory" in cli("train", archive, status=1).stderr
    assert not daemon.snapshots()


def test_a_bad_line_is_named_and_the_rest_is_learned(cli, archive):
    Path("a.jsonl").write_text("\x1b[2Joops\n" + archive.read_text())
    said = cli("train", "a.jsonl", "--n-topics", 5, status=1).stderr
    assert "a.jsonl, line 1: not JSON" in said
    assert "1 rejected" in said.splitlines()[-1]
    assert StateDir(STATE).load().articles_learned > 250


def test_a_wrong_mapping_saves_nothing_and_does_not_flood(cli, write):
    said = cli("train", write(Path("a.jsonl"), [{"copy": "x"}] * 500), status=1).stderr
    assert "feed.body" in said
    assert len(said.splitlines()) < 110
    assert not StateDir(STATE).snapshots()


def test_it_reports_seeds_and_leaves_out_what_is_marked(cli, wire, write):
    Path("c.toml").write_text(
        'model.seeds.odd = ["zzyzx"]\nfeed.skip_learning_when.ad = true\nfeed.retract_when.gone = 1'
    )
    marked = [{"id": "x", "body": "zzyzx " * 50, "ad": True}, {"id": "y", "gone": 1}]
    path = write(Path("a.jsonl"), wire + marked)
    said = cli("train", path, "--n-topics", 5, "--config", "c.toml").stderr
    assert "'zzyzx' has no effect" in said
    assert "1 kept out of learning; 1 retractions" in said


@pytest.mark.parametrize("dated", [True, False])
def test_the_order_of_an_archive_has_no_effect(cli, wire, write, dated):
    times = [1e9 + n // 7 * 86_400 if dated else None for n in range(300)]
    records = [article | {"published_at": time} for article, time in zip(wire, times, strict=False)]
    for name, ordered in [("a", records), ("b", records[::-1])]:
        path = write(Path(f"{name}.jsonl"), ordered)
        cli("train", path, "--n-topics", 5, "-o", name)
    assert (TopicModel.load("a").topic_word == TopicModel.load("b").topic_word).all()


def test_held_articles_are_neither_learned_nor_reported(cli, wire, write):
    held = wire[0] | {"id": "held", "title": "Zzyzx", "embargoed": "2100-01-01T00:00Z"}
    unknown = {"id": "odd", "body": "qqq xxx yyy"}
    said = cli("train", write(Path("a.jsonl"), [held, *wire[1:40]]), "--n-topics", 2).stderr
    assert "1 under embargo" in said
    assert "zzyzx" not in StateDir(STATE).load().vocabulary
    said = cli("report", write(Path("b.jsonl"), [held, *wire[1:4], unknown])).stderr
    assert "1 under embargo" in said
    assert "1 of 4 articles are left out" in said
    assert "Zzyzx" not in Path("report.html").read_text()


def test_another_language_is_named_as_the_cause(cli, snapshot, write):
    text = "Der Stadtrat hat für die neue Brücke gestimmt, und die Arbeiten werden im Mai beginnen."
    path = write(Path("de.jsonl"), [{"id": n, "body": f"{text} " * 3} for n in range(3)])
    for command, status in [("train", 1), ("infer", 0), ("report", 1)]:
        options = ["--n-topics", 2] if command == "train" else ["--model", snapshot]
        said = cli(command, path, *options, status=status).stderr
        assert "3 articles are in another language than the model's, 'en'" in said


def test_a_terminal_gets_a_progress_bar(archive):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "stream_lda", "train", archive, "--n-topics=5"]
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        with suppress(OSError):  # how a closed terminal ends
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"100%" in shown
    assert b"Saved version" in shown
