"""The hyperparameter search: an Optuna study whose trials run on a pool of threads."""

import math
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice, pairwise
from pathlib import Path

import optuna
from optuna.trial import TrialState
from threadpoolctl import threadpool_limits

from stream_lda.analysis.corpus import Corpus
from stream_lda.analysis.heldout import HeldoutEvaluator
from stream_lda.analysis.measures import N_TOP_WORDS
from stream_lda.analysis.space import SEARCHED, Plan, SearchOptions, SearchSpace
from stream_lda.analysis.study import open_study
from stream_lda.analysis.trials import ExtrapolatingPruner, TrialResult
from stream_lda.model import TopicModel, quality
from stream_lda.settings import Settings

CHECKPOINTS = (1 / 8, 1 / 4, 1 / 2, 1)  # a trial is evaluated after these shares of its articles


class Search:
    """Trains a model on `training` for each trial, and minimises its entropy on `heldout`.

    The study is kept in the file `journal`, and resumed if that exists. It is driven by Optuna's
    ask-and-tell interface, because `Study.optimize` reseeds the sampler at random when it uses
    threads, and gives up a trial that is interrupted.
    """

    def __init__(
        self,
        training: Corpus,
        heldout: Corpus,
        settings: Settings,
        options: SearchOptions,
        journal: Path,
    ) -> None:
        self.heldout_evaluator = HeldoutEvaluator(training.bags, heldout.bags)
        self._training, self._settings = training, settings
        self._space = SearchSpace(settings.model, len(training), options)
        self._stopping = threading.Event()
        conditions = {
            "articles": [training.digest(), heldout.digest()],
            "settings": settings.model.model_dump(exclude={*SEARCHED, "max_wait_seconds"}),
            "first trials": self._space.first_trials(),
            "options": options,
        }
        pruner = ExtrapolatingPruner(budget=len(training))
        self._study, self._interrupted = open_study(journal, conditions, pruner)

    @property
    def results(self) -> list[TrialResult]:
        """The trials that have finished or were pruned, in the order of their numbers."""
        ended = self._study.get_trials(False, [TrialState.COMPLETE, TrialState.PRUNED])
        return [TrialResult.from_optuna(trial) for trial in ended]

    def run(self, n_trials: int, n_jobs: int) -> Generator[TrialResult]:
        """Run trials until the study has `n_trials`, and yield each result once it is saved.

        In a search of ten trials or more, about the last fifth vary only the topic count. They run
        in three rounds, each planned from the results before it.
        """
        per_round = math.ceil(n_trials / 15) if n_trials >= 10 else 0
        edges = [0, *(n_trials - rounds * per_round for rounds in (3, 2, 1, 0))]
        self._stopping.clear()
        with threadpool_limits(1), ThreadPoolExecutor(n_jobs, "trial") as pool:
            try:
                for first, last in pairwise(edges):
                    numbers = range(first, last)
                    earlier = [result for result in self.results if result.number < first]
                    space = self._space
                    plan = space.narrow(numbers, earlier) if first else space.first_trials()
                    yield from self._run_round(pool, n_jobs, numbers, plan)
            finally:
                self._stopping.set()

    def _run_round(
        self, pool: ThreadPoolExecutor, n_jobs: int, numbers: range, plan: Plan
    ) -> Iterator[TrialResult]:
        """Start each trial only when a thread is free, so that TPE sees every result so far."""
        done = {result.number for result in self.results}
        waiting = (self._ask(number, plan) for number in numbers if number not in done)
        running: dict[Future[float | None], optuna.Trial] = {}
        while True:
            for trial in islice(waiting, n_jobs - len(running)):
                running[pool.submit(self._objective, trial)] = trial
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                entropy = future.result()
                state = TrialState.PRUNED if entropy is None else TrialState.COMPLETE
                yield TrialResult.from_optuna(self._study.tell(running.pop(future), entropy, state))

    def _ask(self, number: int, plan: Plan) -> optuna.Trial:
        """Return the trial with this number, with its kind and parameters as user attributes."""
        trial = self._interrupted.pop(number, None) or self._study.ask()
        if "parameters" not in trial.user_attrs:
            kind, parameters = plan.get(number) or ("sampled", self._space.sample(trial))
            trial.set_user_attr("kind", kind)
            trial.set_user_attr("parameters", parameters)
        return trial

    def _objective(self, trial: optuna.Trial) -> float | None:
        """Train the trial's model. Return its held-out entropy, or None if it is pruned."""
        settings = self._settings.model.model_copy(update=trial.user_attrs["parameters"])
        model = TopicModel.from_settings(settings, self._settings.text)
        model.n_jobs = 1
        evaluator, budget, size = self.heldout_evaluator, len(self._training), settings.batch_size
        # Whole minibatches, so that the model is the one that these settings would really give.
        checkpoints = {
            min(math.ceil(share * budget / size) * size, budget) for share in CHECKPOINTS
        }
        # A trial that was interrupted learns from the start again, but keeps what it reported.
        reported = self._study.get_trials(deepcopy=False)[trial.number].last_step or 0
        seconds = 0.0
        for start in range(0, budget, size):
            if self._stopping.is_set():
                raise CancelledError
            stop, began = min(start + size, budget), time.thread_time()
            self._training.train(model, start, stop)
            if stop == budget:
                model.relearn()  # as `train` does
            seconds += time.thread_time() - began
            if stop in checkpoints and stop >= reported:
                word_topic = model.word_probabilities(evaluator.keys)
                entropy = math.log2(evaluator.perplexity(word_topic, model.doc_topic_prior))
                if stop > reported:
                    trial.report(entropy, stop)
                if trial.should_prune():
                    trial.set_user_attr("seconds", seconds)
                    return None
        top = quality.top_words(word_topic, N_TOP_WORDS)
        coherence = quality.coherence(evaluator.training_counts, len(word_topic), top)
        trial.set_user_attr("coherence", coherence)
        trial.set_user_attr("seconds", seconds)
        return entropy
