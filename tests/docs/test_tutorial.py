"""Follows docs/tutorial.md on real servers, and compares what is printed with what the page shows.

To save their start-up time, the `stream-lda` commands that end by themselves run in this process.
"""

import doctest
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener
from uuid import uuid4

import pytest
from click.testing import CliRunner

from stream_lda.cli import main
from tests.servers import free_port, wait_until
from tests.store.site import Site

ROOT = Path(__file__).parents[2]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")
STEP = re.compile(r"```sh\n(.*?)```(?:\s+```text\n(.*?)```)?", re.DOTALL)
COMMAND = re.compile(r"[^\n]*<<'EOF'.*?\nEOF|[^\n]+", re.DOTALL)
# Which of the newswire's many like headlines is chosen, a story's label and id, and any number.
VARIES = {
    r"(Mount )?Keldra [a-z ]+": "volcano",
    r"\w+ (Athletic|City|Rovers|United) [a-z -]+": "football",
    r"(?<=:\d\d )[a-z, ]*keldra[a-z, ]*": "label ",
    r"\b[0-9a-f]{16}\b|\d+": "",
}


def outline(text):
    """Each line's words, in any order and without what varies from run to run."""
    for pattern, replacement in VARIES.items():
        text = re.sub(pattern, replacement, text)
    return [sorted(re.findall(r"\w+", line)) for line in text.splitlines()]


class Terminal:
    def __init__(self, monkeypatch):
        self.monkeypatch, self.background = monkeypatch, []
        self.ports = {"run": free_port(), "serve": free_port()}

    def run(self, command):
        """Returns all that the command printed."""
        program, *words = shlex.split(command.splitlines()[0])
        if program == "export":
            self.monkeypatch.setenv(*words[0].split("="))
        elif program == "curl":
            _, header, url = words
            return self.ask_serve(url.removeprefix("http://127.0.0.1:9465"), header.split(": "))
        elif program != "stream-lda":
            command = re.sub("^python ", f"{shlex.quote(sys.executable)} ", command)
            return subprocess.check_output(["sh", "-c", command], text=True)
        elif words[-1] == "&":
            http = f"127.0.0.1:{self.ports[words[0]]}"
            arguments = [sys.executable, "-m", "stream_lda", *words[: words.index("2>")]]
            self.background.append(subprocess.Popen([*arguments, "--http", http]))
        else:
            result = CliRunner().invoke(main, words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            return result.output
        return ""

    def ask_serve(self, path, *headers):
        request = Request(f"http://127.0.0.1:{self.ports['serve']}{path}", headers=dict(headers))
        try:
            with build_opener(ProxyHandler({})).open(request) as reply:
                return reply.read().decode()
        except OSError as error:
            return str(error)

    def expect(self, command, shown):
        """Repeat a command until it prints the lines shown, as a reader of the page would."""
        deadline = time.monotonic() + (90 if self.background else 0)
        while True:
            printed = self.run(command)
            if all(line in outline(printed) for line in outline(shown)):
                return printed
            assert all(process.poll() is None for process in self.background)
            assert time.monotonic() < deadline, f"`{command}` printed:\n{printed}"
            time.sleep(0.3)


@pytest.fixture
def terminal(real_kafka, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAM_LDA_KAFKA__BROKERS", real_kafka.address)
    terminal = Terminal(monkeypatch)
    yield terminal
    for process in terminal.background:
        process.kill()
        process.wait()


def test_the_tutorial_prints_what_it_shows(terminal, real_redis, monkeypatch):
    monkeypatch.setenv("STREAM_LDA_REDIS__URL", real_redis.url)
    page = TUTORIAL[TUTORIAL.index("\n## 1. ") :].replace("redis://localhost", real_redis.url)
    page = re.sub(r'(?<=")tutorial', f"tutorial-{uuid4().hex}", page)  # the broker is shared
    steps = STEP.findall(page)
    assert sum(bool(shown) for _, shown in steps) == page.count("```text")
    for code, shown in steps:
        if "live.jsonl" in code:  # a person is slow enough not to need these
            wait_until(lambda: '{fate="counted"} 6.0' in terminal.ask_serve("/metrics"))
            wait_until(lambda: terminal.ask_serve("/readyz") == "ok\n")
        *first, last = COMMAND.findall(code)
        for command in first:
            terminal.run(command)
        printed = terminal.expect(last, shown)
    assert sorted(printed.splitlines()) == shown.splitlines()  # these pushes, and no others
    assert "Keldra" in Path("report.html").read_text("utf-8")


def test_the_readme_shows_the_tutorials_output():
    (output,) = re.findall(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    lines = [line for line in output.splitlines() if line and not line.startswith("#")]
    assert len(lines) > 3
    assert set(lines) <= set(TUTORIAL.splitlines())


def test_the_first_example_of_recommending(redis_url):
    site = Site(redis_url)
    site.commit()
    site.send("eruption", 7, terms="volcano lava", age=7200)
    site.send("ash-cloud", 7, terms="volcano ash", age=60)
    site.send("budget", 0)
    page = (ROOT / "docs/recommending.md").read_text("utf-8")
    (code,) = re.findall(r"```pycon\n(.*?)```", page.replace("redis://localhost", redis_url), re.S)
    example = doctest.DocTestParser().get_doctest(code, {}, "recommending", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 4)
