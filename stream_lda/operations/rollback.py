"""Returns a deployment to an earlier snapshot."""

import time

from msgspec.structs import replace

from stream_lda.errors import StreamLDAError
from stream_lda.model import TopicModel
from stream_lda.model.choices import carried_over, withdrawn
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Registry
from stream_lda.store.snapshot_choice import choose_snapshot
from stream_lda.store.state_dir import StateDir


def roll_back(model: TopicModel, db: Database, state: StateDir) -> None:
    """Make `model` the newest snapshot: its topics, under a new version, at the newest offsets.

    It takes on the choices that editors have made since.
    A running learner loses the lease for a moment, and then carries on from this snapshot.
    """
    registry, lease = Registry(db), Lease(db)
    registry.check_owner(model.model_id)
    learner_running = not lease.acquire()
    lease.acquire(force=True)
    with lease.renewing():
        head = registry.head()
        current = choose_snapshot(registry.load_model, state.load).model or model
        if current.model_id != model.model_id:
            raise StreamLDAError(
                f"that snapshot is of model {model.model_id}, and the newest is of model "
                f"{current.model_id}. Their vectors do not compare: cut over to a new prefix."
            )
        changed = model.since_versions != current.since_versions
        if current is not model:
            for choice in [*withdrawn(model, current), *carried_over(current, model)]:
                choice.apply(model)
        changed |= model.since_versions != current.since_versions  # a seed may have taken a slot
        model.version = max(current.version, head.version if head else 0) + 1
        model.since_versions[changed] = model.version  # an old meaning is new to stored vectors
        # Held articles were sent before now, so they too may be what has bent the topics.
        model.position = replace(current.position, held=())
        if learner_running:  # skip what it has read since its last snapshot too
            model.position = replace(model.position, skip_before=time.time())
        data = model.to_bytes()
        registry.commit(model, lease, head, data)
        if state.lock():  # else the learner has the directory, and saves this itself
            state.save(model, data)
            state.unlock()
