"""A search's Optuna study, kept in a journal file so that the search can resume."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec
import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from stream_lda.analysis.trials import ExtrapolatingPruner
from stream_lda.errors import StreamLDAError

STUDY_NAME = "stream-lda"
RESTART_ADVICE = "Give --restart to discard it, or another --output."


class _Journal(JournalFileBackend):
    """Optuna's journal file, for a single writer.

    The stock class takes a lock file and waits for the disk at every entry. A trial makes about 20
    entries, so on a busy disk the waiting takes longer than the learning. Here a crash may lose the
    last entries, and their trials then run again.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path
        # A crash or a full disk can leave half a line, which would spoil the next entry.
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        with self._path.open("a", newline="\n") as file:
            file.writelines(json.dumps(entry) + "\n" for entry in logs)


def open_study(
    path: Path, conditions: dict[str, Any], pruner: ExtrapolatingPruner
) -> tuple[optuna.Study, dict[int, optuna.Trial]]:
    """Open the study at `path`, or create it there.

    `conditions` are what must be the same for trials to be comparable. A study that was made
    under other conditions is refused. Returns the study, and its interrupted trials by number.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        storage = JournalStorage(_Journal(path))
        study = optuna.create_study(
            storage=storage, study_name=STUDY_NAME, pruner=pruner, load_if_exists=True
        )
    except ValueError, KeyError, TypeError, AssertionError:
        raise StreamLDAError(f"{path} is not an Optuna journal. {RESTART_ADVICE}") from None

    conditions = msgspec.json.decode(msgspec.json.encode(conditions))
    if (stored := study.user_attrs.get("conditions")) is None:
        study.set_user_attr("conditions", conditions)
    elif changed := [name for name, value in conditions.items() if stored.get(name) != value]:
        raise StreamLDAError(
            f"{path} holds a search with other {' and '.join(changed)}. {RESTART_ADVICE}"
        )

    # Optuna's usual retry is a new trial. These keep their numbers, which their seeds depend on.
    study_id, interrupted = storage.get_study_id_from_name(STUDY_NAME), {}
    for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
        trial_id = storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)
        interrupted[trial.number] = optuna.Trial(study, trial_id)
    return study, interrupted
