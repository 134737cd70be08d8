"""The examples in docs/operations.md."""

import re
import shlex
from pathlib import Path

from stream_lda.cli import main
from stream_lda.settings import load_settings
from stream_lda.stream.clients import DEFAULTS

DOCS = Path(__file__).parents[2] / "docs"


def examples(language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / "operations.md").read_text(), re.S)
    assert found
    return found


def test_the_settings_load(tmp_path):
    for example in examples("toml"):
        (file := tmp_path / "settings.toml").write_text(example)
        client = load_settings(file).kafka.client
        assert {name.removesuffix("_file") for name in client} <= DEFAULTS.keys()


def test_the_commands_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "archive.jsonl.gz").touch()
    for line in "".join(examples("sh")).splitlines():
        _, name, *arguments = shlex.split(line)
        assert any(main.get_command(None, name).make_context(name, arguments).params.values())


def test_the_architecture_names_files_that_exist():
    names = re.findall(r"`(\w+\.py)`", (DOCS / "architecture.md").read_text())
    assert names
    assert all((DOCS.parent / "stream_lda" / "stream" / name).exists() for name in names)
