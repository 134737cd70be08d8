"""`stream-lda demo` as a user runs it, on a machine with neither Java nor Redis."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from itertools import repeat
from types import SimpleNamespace
from urllib.error import URLError

import psutil
import pytest
import redis
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.articles import Article
from stream_lda.demo import deployment
from stream_lda.demo.newswire import newswire
from stream_lda.demo.sources import newsgroup_posts
from stream_lda.errors import StreamLDAError


@pytest.fixture
def demo(tmp_path):
    """Starts the demo, and afterwards checks that it left no file behind."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with contextlib.ExitStack() as stack:

        def start(*arguments, **environment):
            process = subprocess.Popen(
                [sys.executable, "-m", "stream_lda", "demo", *arguments],
                cwd=scratch,
                env=os.environ | {"PATH": "", "TMPDIR": str(scratch), **environment},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        yield start
    assert list(scratch.iterdir()) == []


def test_topics_form_the_new_story_gets_one_and_the_demo_ends(demo):
    process = demo()
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert "synthetic" in output
    assert "Dashboard: http://127.0.0.1:" in output
    assert "6,000 sent, 6,000 in Redis" in output
    assert "The new story has topic" in output
    assert output.count("Recommended, at") == 3
    assert all(word in output for word in ("inflation", "football", "hospital", "rocket"))


def test_a_small_file_works_stays_text_and_touches_no_real_deployment(demo, tmp_path, redis_url):
    articles = newswire(40)
    articles[-1]["title"] = "[bold]Loud[/bold] \x1b[2J"
    file = tmp_path / "news.jsonl"
    file.write_text("\n".join([*map(json.dumps, articles), "{broken"]))
    state = tmp_path / "state"
    process = demo(file, "--state-dir", state, STREAM_LDA_REDIS__URL=redis_url)
    output = process.communicate()[0]
    assert "40 sent, 40 in Redis" in output
    assert "[bold]Loud[/bold]" in output
    assert "\x1b" not in output
    assert "line 41" in output
    assert process.returncode == 1  # for the broken line
    assert not state.exists()
    assert redis.Redis.from_url(redis_url).dbsize() == 0


def test_a_file_of_repeats_ends_with_the_cause(demo, tmp_path):
    [article] = newswire(1)
    file = tmp_path / "repeats.jsonl"
    file.write_text("\n".join(json.dumps(article | {"id": n}) for n in range(100)))
    process = demo(file)
    assert "more articles that have words and are not repeats" in process.communicate()[0]
    assert process.returncode == 1


def test_ctrl_c_twice_leaves_no_process(demo):
    process = demo()
    assert any("dashboard is at" in line for line in process.stdout)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) == 2  # the daemon and Redis
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[0]
    assert not any(child.is_running() for child in children)


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(1, 5))
def test_waves_keep_every_article_in_order_and_are_bounded(megabytes, size):
    articles = [Article(str(n), body="x" * (m << 20)) for n, m in enumerate(megabytes)]
    waves = list(deployment.waves(articles, repeat(size)))
    assert [key.decode() for wave in waves for key, _ in wave] == [a.id for a in articles]
    for wave in waves:
        assert 0 < len(wave) <= size
        assert sum(len(value) for _, value in wave[:-1]) < deployment.WAVE_BYTES


def test_newsgroup_posts_become_articles_and_a_failed_download_is_explained(monkeypatch):
    def offline(**_):
        raise URLError("no network")

    loader = "sklearn.datasets.fetch_20newsgroups"
    monkeypatch.setattr(loader, lambda **_: SimpleNamespace(data=["\nFirst line\nThe rest", ""]))
    assert newsgroup_posts() == [Article("post-0", "First line", "The rest"), Article("post-1")]
    monkeypatch.setattr(loader, offline)
    with pytest.raises(StreamLDAError, match=r"could not download.*no network"):
        newsgroup_posts()


INTERRUPTED = """
import signal
from stream_lda.cli.demo import _listen_for_interrupt

class Finalizing:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class HalfBuilt:
    def __init__(self):
        signal.raise_signal(signal.SIGINT)
        self.file = None

    def __del__(self):
        self.file

_listen_for_interrupt()
Finalizing()
try:
    HalfBuilt()
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_in_a_constructor_or_a_finalizer_prints_nothing_and_still_ends_the_demo():
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("interrupted\n", "")
