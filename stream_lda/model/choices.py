"""Editors' choices as values, which can wait for a learner or be carried to another model."""

from typing import Literal, NamedTuple

import numpy as np

from stream_lda.errors import SettingsError
from stream_lda.model.reporting.describe import Topic
from stream_lda.model.topic_model import TopicModel

_SHARED_WORDS = 4  # of their first ten, by which two models' topics are about one subject
_SEED_WORDS = 5


class Choice(NamedTuple):
    """One change. An empty `value` undoes an earlier one.

    | `kind` | `subject`          | `value`                         |
    |--------|--------------------|---------------------------------|
    | name   | A topic's id       | Its name                        |
    | hide   | A topic's id       | "1"                             |
    | seed   | The topic's name   | Its words, with commas between  |
    | stop   | A word or a phrase | "1"                             |
    """

    kind: Literal["name", "hide", "seed", "stop"]
    subject: str
    value: str

    def apply(self, model: TopicModel) -> None:
        """Raises SettingsError, and changes nothing, if the model cannot take it."""
        if self.kind == "seed":
            model.seed(self.subject, [word for word in self.value.split(",") if word])
        elif self.kind == "stop":
            model.set_stop_word(self.subject, bool(self.value))
        elif not self.subject.isdecimal():
            raise SettingsError(f"{self.subject!r} is not the number of a topic")
        elif self.kind == "hide":
            model.hide(int(self.subject), bool(self.value))
        else:
            model.rename(int(self.subject), self.value)


def carried_over(source: TopicModel, target: TopicModel) -> list[Choice]:
    """The choices that give `target` what editors have given `source`.

    A name goes to the topic about the same subject, and becomes a seed if there is none.
    """
    editors, free = source.editors, [topic for topic in target.topics() if not topic.seeded]
    marks, seeds = [], {name: list(words) for name, words in editors.seeds.items()}
    for topic in source.topics():
        if topic.hidden or (topic.named and not topic.seeded):
            if like := _like(topic, free, same_model=source.model_id == target.model_id):
                free.remove(like)
                marks += [Choice("name", str(like.id), topic.name)] * topic.named
                marks += [Choice("hide", str(like.id), "1")] * topic.hidden
            elif topic.named and topic.words and target.settings.inference == "collapsed":
                seeds[topic.name] = list(topic.defining_words or topic.words)[:_SEED_WORDS]
    stops = [Choice("stop", word, "1" * stop) for word, stop in editors.stop_words.items()]
    return [
        *marks,
        *(Choice("seed", name, ",".join(words)) for name, words in seeds.items()),
        *stops,
    ]


def withdrawn(model: TopicModel, later: TopicModel) -> list[Choice]:
    """The choices that undo a model's names and hidden topics, and seeds that `later` lacks."""
    topics, seeds = model.topics(), model.editors.seeds.keys() - later.editors.seeds.keys()
    undone = [Choice("seed", name, "") for name in sorted(seeds - model.settings.seeds.keys())]
    undone += [Choice("name", str(topic.id), "") for topic in topics if topic.named]
    return undone + [Choice("hide", str(topic.id), "") for topic in topics if topic.hidden]


def _like(topic: Topic, others: list[Topic], same_model: bool) -> Topic | None:
    for other in others if same_model else ():
        if (other.id, other.since_version) == (topic.id, topic.since_version):
            return other
    needed = set(topic.defining_words)
    shared = [
        len(set(topic.words) & set(other.words)) * bool(not needed or needed & set(other.words))
        for other in others
    ]
    return others[np.argmax(shared)] if max(shared, default=0) >= _SHARED_WORDS else None
