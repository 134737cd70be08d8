import json
import math

import numpy as np
import pytest

from stream_lda import TopicModel
from stream_lda.analysis.heldout import HeldoutEvaluator
from stream_lda.analysis.labels import agreement
from stream_lda.demo.newswire import newswire
from tests.analysis.planted import planted, write


@pytest.fixture
def evaluate(cli):
    return lambda *arguments: json.loads(cli("evaluate", *arguments, "--json").stdout)


@pytest.fixture
def tokens(tmp_path):
    return write(tmp_path / "tokens.jsonl", planted(400, 5, n_words=300))


def test_without_a_model_it_learns_the_earlier_articles_and_judges_the_later(evaluate, tmp_path):
    articles = newswire(n=600)
    result = evaluate(write(tmp_path / "news.jsonl", articles), "--n-topics", 15)
    assert (result["stored"], result["held_out"]) == (False, True)
    assert (result["articles_learned"], result["articles_judged"]) == (480, 120)
    assert "latest 120" in result["notes"][0]
    assert result["perplexity"] < 0.8 * result["unigram_perplexity"]
    assert list(result["coherence"]) == ["umass", "uci", "npmi", "c_v"]
    assert result["labels"]["purity"] > 0.6
    assert sum(topic["share"] for topic in result["topics"]) == pytest.approx(1, abs=1e-4)
    assert not (tmp_path / "state").exists()
    backwards = evaluate(write(tmp_path / "backwards.jsonl", articles[::-1]), "--n-topics", 15)
    assert backwards["perplexity"] == result["perplexity"]


def test_planted_topics_score_well_and_spare_ones_are_near_another(evaluate, tokens):
    right, spare = (evaluate(tokens, "--n-topics", n) for n in (5, 12))
    assert right["labels"]["nmi"] > 0.8
    assert right["diversity"] > spare["diversity"]
    for figure in ("distance", "exclusivity"):
        assert min(t[figure] for t in right["topics"]) > min(t[figure] for t in spare["topics"])
    assert all(topic["nearest"] != topic["id"] for topic in spare["topics"])


def test_an_undated_file_sorted_by_subject_is_judged_on_all_subjects(evaluate, tmp_path):
    records = sorted(planted(400, 5, n_words=300), key=lambda record: record["labels"])
    result = evaluate(write(tmp_path / "sorted.jsonl", records), "--n-topics", 5)
    assert max(topic["share"] for topic in result["topics"]) < 0.4
    assert "at random" in result["notes"][0]


def test_copies_of_learned_articles_are_not_held_out(evaluate, tmp_path):
    articles = newswire(n=200)
    late = articles[-1]["published_at"]
    copies = [a | {"id": f"copy-{a['id']}", "published_at": late} for a in articles[:60]]
    clean = evaluate(write(tmp_path / "clean.jsonl", articles), "--n-topics", 5)
    mixed = evaluate(write(tmp_path / "mixed.jsonl", articles + copies), "--n-topics", 5)
    assert mixed["perplexity"] == clean["perplexity"]


GERMAN = "Die Regierung hat am Montag erklärt, dass sie sich nicht mit dem Plan für die Brücke und "


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"title": "", "body": GERMAN * 3}, "50 articles are in another language"),
        ({"body": "A secret merger", "embargoed": "2999-01-01T00:00:00Z"}, "50 under embargo"),
    ],
)
def test_evaluate_and_tune_leave_out_what_train_does(cli, tmp_path, change, said):
    articles = newswire(n=200)
    extra = [article | {"id": f"extra-{article['id']}"} | change for article in articles[::4]]
    results = []
    for name, records in (("clean", articles), ("mixed", articles + extra)):
        path = write(tmp_path / f"{name}.jsonl", records)
        evaluated = cli("evaluate", path, "--n-topics", 5, "--json")
        tuned = cli("tune", path, "--trials", 1, "--max-topics", 5, "-o", tmp_path / f"{name}.toml")
        measures = json.loads(evaluated.stdout) | {"seconds": 0}
        results.append((measures, (tmp_path / f"{name}.toml").read_text()))
    assert results[0] == results[1]
    assert said in evaluated.stderr
    assert said in tuned.stderr


def test_a_stored_model_is_judged_on_what_it_has_not_learned(cli, evaluate, tokens, tmp_path):
    cli("train", tokens, "--n-topics", 5)
    later = write(tmp_path / "later.jsonl", planted(100, 5, n_words=300, first_id=400))
    result = evaluate(tokens, later)
    assert (result["stored"], result["held_out"], result["articles_judged"]) == (True, True, 100)
    assert "400 were left out" in result["notes"][0]
    assert result["perplexity"] == evaluate(later)["perplexity"]


def test_learned_articles_are_never_called_held_out(cli, evaluate, tokens, monkeypatch):
    cli("train", tokens, "--n-topics", 5, "--output", "model.lda")
    assert evaluate(tokens, "--model", "model.lda")["held_out"] is False
    table = cli("evaluate", tokens, "--model", "model.lda").stdout
    assert "NOT held out" in table
    assert "Held-out perplexity" not in table

    monkeypatch.setattr(TopicModel, "remembers_all", False)
    monkeypatch.setattr(TopicModel, "seen", lambda self, bags, ids: np.zeros(len(bags), bool))
    forgetful = evaluate(tokens, "--model", "model.lda")
    assert forgetful["held_out"] is None
    assert "as far as it can tell" in forgetful["notes"][0]


def test_settings_that_contradict_the_stored_model_need_new(cli, evaluate, tokens):
    cli("train", tokens, "--n-topics", 5)
    assert "--new" in cli("evaluate", tokens, "--n-topics", 7, status=1).stderr
    assert evaluate(tokens, "--n-topics", 7, "--new")["n_topics"] == 7


def test_baselines_get_the_measures_that_apply_to_them(cli, evaluate, tmp_path):
    tokens = write(tmp_path / "few.jsonl", planted(150, 4, n_words=200))
    result = evaluate(tokens, "--n-topics", 4, "--baselines")
    lda, lsa, plsa = result["baselines"]
    assert [lda["name"], lsa["name"], plsa["name"]] == ["scikit-learn LDA", "LSA", "pLSA"]
    assert max(lda["perplexity"], plsa["perplexity"]) < 0.8 * result["unigram_perplexity"]
    assert (lsa["perplexity"], lsa["labels"]["nmi"]) == (None, None)
    for model in result["baselines"]:
        assert model["labels"]["neighbours"] > 0.4
        assert all(map(math.isfinite, model["coherence"].values()))

    cli("train", tokens, "--n-topics", 4)
    twin = evaluate(tokens, "--baselines")["baselines"][0]
    assert (twin["name"], twin["perplexity"]) == ("stream-lda", result["perplexity"])


def test_labels_come_from_a_named_field_or_are_left_out(cli, evaluate, tmp_path):
    records = planted(100, 3, n_words=100)
    for record in records:
        record["meta"] = {"desk": record.pop("labels")[0]}
    file = write(tmp_path / "desks.jsonl", records)
    assert evaluate(file, "--n-topics", 3)["labels"] is None
    assert evaluate(file, "--n-topics", 3, "--labels", "meta.desk")["labels"]["purity"] > 0.8
    assert "no article has a label" in cli("evaluate", file, "--labels", "dsk", status=1).stderr


def test_words_stay_text_in_the_table(cli, tmp_path):
    words = ["[bold]a[/x]", "\x1b[2Jb", "c"], ["d", "e", "f"]
    records = [{"id": n, "tokens": words[n % 2]} for n in range(40)]
    table = cli("evaluate", write(tmp_path / "odd.jsonl", records), "--n-topics", 2).stdout
    assert "[bold]a[/x]" in table
    assert "\\x1b[2Jb" in table


@pytest.mark.parametrize("command", ["evaluate", "tune"])
@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ([["a", "b"]] * 3, "at least 10"),
        ([[]] * 30, "at least 10"),
        ([[f"only{n}"] for n in range(30)], "too few words"),
    ],
)
def test_too_little_to_learn_from_is_a_clear_error(cli, tmp_path, command, tokens, message):
    records = [{"id": n, "tokens": words} for n, words in enumerate(tokens)]
    assert message in cli(command, write(tmp_path / "thin.jsonl", records), status=1).stderr


def test_knowing_fewer_words_does_not_lower_the_perplexity():
    documents = [record["tokens"] for record in planted(400, 5, n_words=300)]
    model = TopicModel(n_topics=5).partial_fit(documents[:300])
    heldout_evaluator = HeldoutEvaluator(
        *map(model.tokenizer.bags, (documents[:300], documents[300:]))
    )
    weights, figures = model.word_probabilities(heldout_evaluator.keys), []
    for forgotten in (slice(0), slice(None, None, 2), slice(None)):
        weights[forgotten] = 0
        figures.append(heldout_evaluator.perplexity(weights, model.doc_topic_prior))
    assert figures == sorted(set(figures))
    assert figures[-1] == pytest.approx(heldout_evaluator.unigram_perplexity, rel=1e-4)


def test_agreement_is_perfect_for_the_labels_own_vectors_and_poor_for_noise():
    classes = np.arange(120) % 4
    labels = np.array(["", "a", "b", "c"], object)[classes]
    perfect = agreement(np.eye(4)[classes], labels)
    assert (perfect.articles, perfect.neighbours, perfect.purity) == (90, 1, 1)
    assert perfect.nmi == pytest.approx(1)
    noise = agreement(np.random.default_rng(0).random((120, 4)), labels)
    assert noise.nmi < 0.1
    assert noise.neighbours < 0.45
