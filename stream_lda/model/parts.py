"""The parts that make up a topic model, built from its settings and stored together."""

from stream_lda.model import constants
from stream_lda.model.editors import Editors
from stream_lda.model.intake.intake import Intake
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.phrases.boilerplate import Boilerplate
from stream_lda.model.phrases.labels import Labels
from stream_lda.model.phrases.phrase_model import PhraseModel
from stream_lda.model.relearning import Relearning
from stream_lda.model.reporting.history import History
from stream_lda.model.slots.slots import TopicSlots
from stream_lda.model.storage.state import Count, State, StateReader, Stored, nested
from stream_lda.settings import ModelSettings, TextSettings
from stream_lda.text import get_tokenizer, word_keys


class ModelParts:
    """All that a `TopicModel` has learned.

    Attributes
    ----------
    intake : Intake
        The vocabulary, the words' statistics, and the articles that have been learned.
    lda : StreamingLDA
        The topics.
    slots : TopicSlots
        What each topic id stands for.
    relearning : Relearning
        Which articles are due to be learned again.
    history : History
        The convergence figures, and the topics' shares over time.
    phrases : PhraseModel
        The names and phrases that keywords and labels are made of.
    labels : Labels
        What each topic is called.
    boilerplate : Boilerplate
        The passages that recur, and are left out of what is learned and scored.
    """

    def __init__(self, settings: ModelSettings, text: TextSettings, editors: Editors) -> None:
        self.settings, self.text, self.editors = settings, text, editors
        self.tokenizer = tokenizer = get_tokenizer(editors.text_settings(text))
        self.intake = Intake(settings.max_words)
        self.lda = _new_estimator(settings)
        self.slots = TopicSlots(settings, tokenizer, self.intake)
        self.relearning = Relearning(self.intake)
        self.history = History(settings.n_topics)
        self.phrases = PhraseModel(tokenizer)
        self.labels = Labels(settings.n_topics, self.intake.vocabulary, self.phrases)
        self.boilerplate = Boilerplate()
        self._place_seeds()

    def reconfigured(
        self, settings: ModelSettings, text: TextSettings, editors: Editors
    ) -> tuple[ModelParts, list[int]]:
        """A copy with other settings, and the topics that gave way to new seeds in it."""
        new = ModelParts(settings, text, editors)
        new.lda.n_jobs = self.lda.n_jobs
        replaced = new.set_state(StateReader(self.get_state()))
        new.history.forget(replaced)
        before, after = self.editors.text_settings(self.text), editors.text_settings(text)
        dropped = set(after.stop_words) - set(before.stop_words)
        dropped |= set(before.keep_words) - set(after.keep_words)
        for entry in sorted(dropped):
            if not new.tokenizer.words(entry):
                new.intake.unlearn(new.lda, word_keys(self.tokenizer.words(entry)))
        return new, replaced

    def get_state(self) -> State:
        state: State = {}
        for name, part in self._by_name().items():
            state |= nested(name, part.get_state())
        return state

    def set_state(self, state: StateReader) -> list[int]:
        """Returns the topics that gave way to seeds which the state did not have."""
        for name, part in self._by_name().items():
            part.set_state(state.part(name))
        n_words = state.part("estimator").value("n_words", Count)
        state.require(n_words == len(self.intake.vocabulary), "vocabulary")
        return self._place_seeds()

    def _place_seeds(self) -> list[int]:
        settings = self.editors.model_settings(self.settings)
        return self.slots.configure(self.lda, settings.seeds, settings.seed_confidence)

    def _by_name(self) -> dict[str, Stored]:
        """Each stores itself. The intake comes first, as others take its vocabulary's size."""
        return {
            "intake": self.intake,
            "estimator": self.lda,
            "slots": self.slots,
            "relearning": self.relearning,
            "history": self.history,
            "phrases": self.phrases,
            "labels": self.labels,
            "boilerplate": self.boilerplate,
        }


def _new_estimator(settings: ModelSettings) -> StreamingLDA:
    shared = settings.model_dump(include=set(StreamingLDA().get_params()))
    lda = StreamingLDA(settings.n_topics, learning_method="online", **shared)
    if settings.inference == "collapsed":
        lda.set_params(batch_size=constants.STEP_ARTICLES)
    else:
        automatic = {
            "doc_topic_prior": 1 / settings.n_topics,
            "topic_word_prior": max(1 / settings.n_topics, constants.MIN_VARIATIONAL_ETA),
        }
        lda.set_params(
            **{name: value for name, value in automatic.items() if shared[name] == "auto"}
        )
    return lda.initialize(settings.max_words)
