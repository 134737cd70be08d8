"""Editors' choices, which wait in Redis until the learner has saved them with the model."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final

from stream_lda.store.connection import Database

if TYPE_CHECKING:
    from stream_lda.model.choices import Choice

# In the order of applying, so that a seed spares a topic that was named with it.
_KINDS: Final = "name", "hide", "seed", "stop"


class WaitingChoices:
    """A hash with a field for each subject, so a later choice replaces an earlier one."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, choices: Sequence[Choice]) -> None:
        if choices:
            self._db.call("HSET", self._db.keys.names, *_fields_and_values(choices))

    def read(self) -> list[Choice]:
        from stream_lda.model.choices import Choice

        found = []
        for field, value in self._db.call("HGETALL", self._db.keys.names).items():
            text = field.decode(errors="replace")
            kind, _, subject = text.partition(":") if ":" in text else ("name", "", text)
            found += [
                Choice(k, subject, value.decode(errors="replace")) for k in _KINDS if k == kind
            ]
        return sorted(found, key=lambda choice: _KINDS.index(choice.kind))

    def clear(self, applied: Sequence[Choice]) -> None:
        """Drop choices once they are in a committed snapshot. A newer one stays."""
        if applied:
            self._db.run("clear_names", *_fields_and_values(applied))


def _fields_and_values(choices: Iterable[Choice]) -> Iterable[str]:
    """A name's field is its topic alone."""
    for kind, subject, value in choices:
        yield from (subject if kind == "name" else f"{kind}:{subject}", value)
