"""The README and the pages that no area's tests cover."""

import re
import shlex
from pathlib import Path

import pytest

from stream_lda.cli import main
from stream_lda.errors import SettingsError
from stream_lda.settings import load_settings
from tests.docs import settings_page

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_settings_page_matches_the_code():
    assert settings_page.PAGE.read_text("utf-8") == settings_page.expected()


def test_the_models_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(ROOT / "docs/model.md", "python"):
        exec(code, names)
    assert names["pipeline"].transform(["football"]).shape == (1, 20)


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "toml")])
def test_every_settings_example_is_valid(text, tmp_path):
    (tmp_path / "settings.toml").write_text(text, "utf-8")
    assert load_settings(tmp_path / "settings.toml") != load_settings()


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    path = tmp_path / "settings.toml"
    path.write_bytes(b"\xef\xbb\xbf[model]\r\nn_topics = 3\r\nbatch_size = 3\r\nmax_words = 300")
    monkeypatch.setenv("STREAM_LDA_MODEL__N_TOPICS", "4")
    monkeypatch.setenv("STREAM_LDA_MODEL__BATCH_SIZE", "4")
    model = load_settings(path, model={"n_topics": "5"}).model
    assert (model.n_topics, model.batch_size, model.max_words) == (5, 4, 300)


@pytest.mark.parametrize("text", ["[model]\ntopics = 3", "[modle]\nn_topics = 3", "[model"])
def test_a_misspelt_setting_is_an_error(text, tmp_path):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(SettingsError, match=r"topics|modle|line|end of document"):
        load_settings(tmp_path / "settings.toml")


def test_every_command_line_names_real_commands_and_flags():
    lines = [line for page in PAGES for code in blocks(page, "sh") for line in code.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line[:11] == "stream-lda "]
    assert len(commands) > 10
    for _, name, *words in commands:
        flags = {flag for option in main.get_command(None, name).params for flag in option.opts}
        assert {word for word in words if word.startswith("--")} <= flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
