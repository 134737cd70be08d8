"""A wrong setting gets a message about that setting, and a file reads as it was saved."""

import re

import pytest

from stream_lda.errors import SettingsError
from stream_lda.settings import Settings, load_settings
from stream_lda.settings.messages import setting_names

INTERNALS = re.compile(
    r"function-|tuple|Tuple|Input should|Value error|String should|pydantic|instance|Errno|"
    r"\[key\]|constrained|<class|\^|\D\.\d+:|dictionary|Settings\b|codec"
)
WRONG = ["", "a b/@", -1, 10**30, 0.5, float("nan"), True, [], [""], [[1]], {"": 1}, {"a": [{}]}]
OAUTH = {"token_url": "https://localhost/token", "client_id": "desk", "client_secret": "s"}


def message(config=None, **flags):
    with pytest.raises(SettingsError) as raised:
        load_settings(config, **flags)
    assert not INTERNALS.search(str(raised.value))
    return str(raised.value)


@pytest.mark.parametrize("name", setting_names(Settings))
def test_every_setting_is_named_without_internals(name):
    section, *inner, field = name.split(".")
    messages = []
    for value in WRONG:
        try:
            given = {field: value}
            load_settings(**{section: {inner[0]: OAUTH | given} if inner else given})
        except SettingsError as error:
            messages.append(str(error))
    assert messages
    for text in messages:
        assert field in text and section in text and not INTERNALS.search(text), text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"kafka": {"oauth": {"client_id": "a"}}}, "kafka.oauth.token_url: it is missing"),
        ({"feed": {"title": ""}}, "feed.title: '' is not a path"),
        ({"text": {"language": "pt-BR"}}, "text.language: use pt in place of 'pt-BR'"),
        ({"text": {"language": "de_DE.UTF-8"}}, "use de "),
        ({"text": {"language": "German"}}, "'German' is not a language code"),
        ({"text": {"stopwords": []}}, "(did you mean text.stop_words?)"),
        ({"text": {"stop_words": "dpa"}}, "text.stop_words: must be a list"),
        ({"text": {"stop_words": ["dpa", 5]}}, "text.stop_words: each entry must be text"),
        ({"model": {"language": "de"}}, "(did you mean text.language?)"),
        ({"modle": {"n_topics": 5}}, "modle: there is no such setting (did you mean model?)"),
        ({"model": {"n_topics": 5000}}, "model.n_topics: must be at most 2,000"),
        ({"model": {"doc_topic_prior": "low"}}, "must be a number or 'auto'"),
        ({"model": {"seeds": {"Sport": []}}}, "model.seeds.Sport: must not be empty"),
        ({"kafka": {"brokers": "kafka://a:1"}}, "kafka.brokers: must be HOST:PORT"),
    ],
)
def test_the_message_says_what_to_write(flags, expected):
    assert expected in message(**flags)


@pytest.mark.parametrize(
    ("variable", "meant"),
    [
        ("STREAM_LDA_REDIS_URL", "STREAM_LDA_REDIS__URL"),
        ("stream_lda_model_n_topics", "STREAM_LDA_MODEL__N_TOPICS"),
        ("STREAM_LDA_MODLE__N_TOPICS", "STREAM_LDA_MODEL__N_TOPICS"),
        ("STREAM_LDA_KAFKA_OAUTH__CLIENT_SECRET", "STREAM_LDA_KAFKA__OAUTH__CLIENT_SECRET"),
        ("STREAM_LDA_REDIS__PASWORD", "redis.password"),
    ],
)
def test_a_misspelt_variable_is_an_error(monkeypatch, variable, meant):
    monkeypatch.setenv(variable, "hunter2")
    assert f"did you mean {meant}?" in message()
    assert "hunter2" not in message()


def test_the_variables_that_kubernetes_sets_for_a_service_are_no_settings(monkeypatch):
    expected = load_settings().model_dump()
    for name in ("PORT", "SERVICE_HOST", "REDIS_PORT", "SERVE_PORT_8080_TCP_ADDR"):
        monkeypatch.setenv(f"STREAM_LDA_{name}", "1")
    assert load_settings().model_dump() == expected


def test_a_list_in_the_environment_must_be_json(monkeypatch):
    monkeypatch.setenv("STREAM_LDA_TEXT__LANGUAGE", "de")
    monkeypatch.setenv("STREAM_LDA_TEXT__STOP_WORDS", "dpa,Foto")
    assert "settings: STREAM_LDA_TEXT__STOP_WORDS must be written as JSON" in message()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_however_it_was_saved(tmp_path, encoding, newline):
    text = "\ufeff" * (encoding == "utf-16-be") + '[text]\nstop_words = ["café", "l’été"]\n'
    (tmp_path / "a.toml").write_text(text, encoding, newline=newline)
    assert load_settings(tmp_path / "a.toml").text.stop_words == ("café", "l’été")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("[redis]\npassword = “hunter2”\n".encode(), "line 2.*curly quotes"),
        ('[redis]\npassword = "hunter2”'.encode(), "curly quotes"),
        ('[text]\nstop_words = ["café"]'.encode("cp1252"), "line 2 is not UTF-8"),
        ("[text]\n".encode("utf-16-le"), "Save the file as UTF-8"),
        ('[text]\nlanguage\xa0= "de"'.encode(), "no-break"),
        (b'[daemon]\nstate_dir = "C:\\Users\\jo"\n', "single quotes"),
        (b"[redis]\npassword = hunter2\n", "in quotes"),
        (b"text:\n  language: de\n", "must be TOML"),
        (b"n_topics = 5\n", "did you mean model.n_topics"),
        (b"[Model]\nn_topics = 5\nn-topics = 6\n", "did you mean model"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, data, expected):
    (tmp_path / "a.toml").write_bytes(data)
    text = message(tmp_path / "a.toml")
    assert re.search(expected, text) and "hunter2" not in text


def test_a_missing_file_is_named(tmp_path):
    assert message(tmp_path / "a.toml").endswith("a.toml: No such file or directory")
