import json

import pytest
from click.testing import CliRunner

from stream_lda.cli import main
from stream_lda.demo.newswire import newswire


@pytest.fixture(autouse=True)
def _on_its_own(tmp_path, monkeypatch):
    """An empty folder to work in, and no Redis unless the test gives one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAM_LDA_REDIS__URL", f"unix://{tmp_path}/absent")


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def wire():
    return newswire(n=300)


@pytest.fixture(scope="session")
def write():
    def write(path, records):
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write


@pytest.fixture(scope="session")
def archive(tmp_path_factory, wire, write):
    return write(tmp_path_factory.mktemp("archive") / "wire.jsonl", wire)


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory, cli, archive):
    path = tmp_path_factory.mktemp("model") / "wire.snapshot"
    cli("train", archive, "--n-topics", 5, "--output", path)
    return path
