import json
import re
import shlex
import tomllib
from pathlib import Path

import optuna
import pytest

from stream_lda.analysis.search import Search
from stream_lda.settings import ModelSettings, load_settings
from stream_lda.text import Tokenizer
from tests.analysis.planted import planted, write

MANUAL = Path(__file__).parents[2] / "docs" / "tuning.md"
QUICK = "--trials", 6, "--max-topics", 12


@pytest.fixture
def tokens(tmp_path):
    return write(tmp_path / "tokens.jsonl", planted(300, 4, n_words=200, length=40))


def recorded(name="tuned"):
    return json.loads(Path(f"{name}.trials.json").read_text())["trials"]


def results(trials):
    return [(trial["parameters"], trial["curve"]) for trial in trials]


def test_finds_about_the_planted_number_of_topics(cli, tmp_path):
    file = write(tmp_path / "planted.jsonl", planted(1500, 12, n_words=600))
    output = cli("tune", file).stdout
    trials = recorded()
    assert 11 <= load_settings(Path("tuned.toml")).model.n_topics <= 15
    assert len(trials) == 60
    assert trials[0]["parameters"].items() <= ModelSettings().model_dump().items()
    finished = [trial for trial in trials if trial["coherence"] is not None]
    assert {trial["curve"][-1][0] for trial in finished} == {1200}
    assert 30 <= len(finished) < 60
    assert "chosen" in output
    assert Path("tuned.trials.svg").read_text().startswith("<svg")


def test_the_settings_written_give_the_perplexity_that_was_found(cli, tokens):
    cli("tune", tokens, *QUICK)
    found = re.search(r"perplexity ([\d.]+)\.", Path("tuned.toml").read_text())[1]
    result = json.loads(cli("evaluate", tokens, "--config", "tuned.toml", "--json").stdout)
    assert result["perplexity"] == pytest.approx(float(found), abs=0.06)


def test_the_inference_setting_reaches_every_trial_and_the_settings_file(cli, tokens):
    Path("mine.toml").write_text('[model]\ninference = "variational"\nmax_words = 500')
    cli("tune", tokens, *QUICK, "--config", "mine.toml")
    assert load_settings(Path("tuned.toml")).model.inference == "variational"
    found = float(re.search(r"perplexity ([\d.]+)\.", Path("tuned.toml").read_text())[1])
    evaluate = "evaluate", tokens, "--config", "tuned.toml", "--json"
    assert json.loads(cli(*evaluate).stdout)["perplexity"] == pytest.approx(found, abs=0.06)
    Path("tuned.toml").write_text(
        Path("tuned.toml").read_text().replace("variational", "collapsed")
    )
    assert json.loads(cli(*evaluate).stdout)["perplexity"] != pytest.approx(found, abs=0.06)


def test_articles_are_tokenized_once_and_the_budget_is_kept(cli, tokens, monkeypatch):
    calls, bags = [], Tokenizer.bags
    monkeypatch.setattr(
        Tokenizer, "bags", lambda self, d, **o: calls.append(len(d)) or bags(self, d, **o)
    )
    cli("tune", tokens, *QUICK, "--articles", 100)
    assert sum(calls) == 300
    assert {trial["curve"][-1][0] for trial in recorded()} == {100}


@pytest.mark.parametrize(
    ("sampler", "owner", "method", "number"),
    [
        pytest.param("random", optuna.Study, "tell", 5, id="as a trial ends"),
        pytest.param("random", optuna.Trial, "should_prune", 15, id="in the last rounds"),
        pytest.param("tpe", optuna.Trial, "should_prune", 11, id="at a checkpoint"),
        pytest.param("tpe", optuna.Trial, "set_user_attr", 11, id="as a trial starts"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_an_interrupted_search_resumes_to_the_same_end(
    cli, tokens, monkeypatch, sampler, owner, method, number
):
    search = "tune", tokens, "--trials", 18, "--max-topics", 12, "--jobs", 1, "--sampler", sampler
    cli(*search, "--output", "unbroken.toml")
    original = getattr(owner, method)

    def interrupt(self, *arguments):
        if (arguments[0] if owner is optuna.Study else self).number == number:
            raise KeyboardInterrupt
        return original(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, method, interrupt)
        assert f"{number} trials are saved" in cli(*search, status=1).stderr
    assert not Path("tuned.toml").exists()
    assert len(recorded()) == number
    progress = cli(*search).stderr
    assert f"Resuming after {number}" in progress
    assert progress.count("/18: ") == 18 - number
    assert results(recorded()) == results(recorded("unbroken"))


def test_a_search_resumes_from_a_journal_that_was_cut_anywhere(cli, tokens):
    cli("tune", tokens, *QUICK, "--jobs", 2)
    whole, journal = recorded(), Path("tuned.study.log").read_bytes()
    for share in (0.01, 0.3, 0.9):
        Path("tuned.study.log").write_bytes(journal[: int(share * len(journal))])
        cli("tune", tokens, *QUICK, "--jobs", 2)
        assert [trial["number"] for trial in recorded()] == list(range(6))
        assert results(recorded())[0] == results(whole)[0]


def test_more_trials_extend_a_search_which_optuna_can_open(cli, tokens):
    cli("tune", tokens, *QUICK)
    before = recorded()
    cli("tune", tokens, "--trials", 8, "--max-topics", 12)
    assert recorded()[:6] == before
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], names)
    assert [t.value for t in names["study"].trials] == [t["curve"][-1][1] for t in recorded()]
    assert len(recorded()) == 8


def test_the_number_of_cores_does_not_change_a_trial(cli, tokens):
    cli("tune", tokens, *QUICK, "--jobs", 1, "--output", "one.toml")
    cli("tune", tokens, *QUICK, "--jobs", 3, "--output", "three.toml")
    assert results(recorded("one")) == results(recorded("three"))


def test_it_refuses_to_resume_another_search(cli, tokens, tmp_path):
    cli("tune", tokens, *QUICK)
    before = recorded()
    other = write(tmp_path / "other.jsonl", planted(300, 4, seed=1, n_words=200))
    assert "other articles" in cli("tune", other, *QUICK, status=1).stderr
    assert "other options" in cli("tune", tokens, *QUICK, "--min-topics", 5, status=1).stderr
    assert recorded() == before
    cli("tune", other, *QUICK, "--restart")
    assert results(recorded()) != results(before)
    for junk in ("junk\njunk\n", "junk\n", "{}\n", "[]\n"):
        Path("tuned.study.log").write_text(junk)
        assert "--restart" in cli("tune", other, *QUICK, status=1).stderr
    Path("tuned.study.log").unlink()
    assert "cannot be resumed" in cli("tune", other, *QUICK, status=1).stderr


def test_pick_writes_another_trial_without_running_any(cli, tokens, monkeypatch):
    cli("tune", tokens, *QUICK)
    monkeypatch.setattr(Search, "_objective", None)
    cli("tune", tokens, *QUICK, "--pick", 0)
    assert tomllib.loads(Path("tuned.toml").read_text())["model"] == recorded()[0]["parameters"]
    assert "no finished trial 9" in cli("tune", tokens, *QUICK, "--pick", 9, status=1).stderr


def test_other_settings_are_kept_and_secrets_are_not(cli, tokens, monkeypatch):
    Path("mine.toml").write_text("""
        [kafka.client]
        sasl_plain_username = "newsroom"
        sasl_plain_password = "hunter1"
        [redis]
        url = "rediss://editor:hunter2@cache.example:6380?db=2&password=hunter3"
        [feed]
        id = "uri"
        fields = { url = ["link", "href"] }
        retract_when = { "meta.status" = ["withdrawn", true] }
        [model]
        batch_size = 100
        seeds = { "golf \\"pro\\"" = ["w1", "w2"] }
        [daemon]
        state_dir = "models"
    """)
    with monkeypatch.context() as patch:
        patch.setenv("STREAM_LDA_REDIS__PASSWORD", "hunter4")
        result = cli("tune", tokens, *QUICK, "--config", "mine.toml", "--kafka-topic", "wire")
    written = "".join(path.read_text() for path in Path().glob("tuned.*"))
    assert "hunter" not in written + result.output
    for name in ("KAFKA__CLIENT__SASL_PLAIN_PASSWORD", "REDIS__URL", "REDIS__PASSWORD"):
        assert f"STREAM_LDA_{name}" in result.stdout
    mine, tuned = load_settings(Path("mine.toml")), load_settings(Path("tuned.toml"))
    assert (tuned.feed, tuned.daemon) == (mine.feed, mine.daemon)
    assert tuned.model.seeds == mine.model.seeds
    assert (tuned.kafka.topic, tuned.kafka.client) == ("wire", {"sasl_plain_username": "newsroom"})
    assert tuned.redis.url.get_secret_value() == "rediss://editor@cache.example:6380?db=2"
    assert (recorded()[1]["kind"], recorded()[1]["parameters"]["batch_size"]) == ("current", 100)


def test_a_redis_url_without_a_password_is_kept_whole(cli, tokens):
    result = cli("tune", tokens, "--trials", 1, "--redis-url", "unix:///run/redis.sock?db=3")
    assert "secret" not in result.stdout
    url = load_settings(Path("tuned.toml")).redis.url
    assert url.get_secret_value() == "unix:///run/redis.sock?db=3"


def test_the_users_own_settings_are_never_overwritten(cli, tokens):
    Path("mine.toml").write_text("# mine\n")
    assert "did not write it" in cli("tune", tokens, "-o", "mine.toml", status=1).stderr
    assert Path("mine.toml").read_text() == "# mine\n"
    cli("tune", tokens, "--trials", 1)
    assert "in use" in cli("tune", tokens, "--config", "tuned.toml", status=1).stderr
    assert "folder is missing" in cli("tune", tokens, "-o", "absent/a.toml", status=1).stderr


def test_the_manuals_examples_run(cli, tmp_path):
    write(tmp_path / "archive.jsonl", planted(60, 3, n_words=60, length=30))
    manual = MANUAL.read_text()
    commands = re.findall(r"^stream-lda ((?:evaluate|tune|train) [^#\n]*)", manual, re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        cli(*shlex.split(command))
    Path("example.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert load_settings(Path("example.toml")).model.n_topics != ModelSettings().n_topics
