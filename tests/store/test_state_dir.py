import errno
import os
import shutil
import time

import pytest

from stream_lda.demo.newswire import newswire
from stream_lda.errors import SnapshotError
from stream_lda.model import TopicModel
from stream_lda.store.errors import StateDirError
from stream_lda.store.state_dir import KEEP_DAYS, KEEP_HOURS, KEEP_RECENT, StateDir
from tests.store.site import PlainModel


@pytest.fixture(scope="module")
def model():
    return TopicModel(n_topics=5).partial_fit([article["body"] for article in newswire(n=100)])


@pytest.fixture
def state(tmp_path):
    state = StateDir(tmp_path / "state [1]")
    yield state
    state.unlock()


def test_reading_an_absent_directory_finds_nothing_and_creates_nothing(state):
    assert (state.load(), state.snapshots(), state.takedowns()) == (None, [], set())
    assert not state.path.exists()


def test_only_the_holder_of_the_lock_saves_and_anyone_reads(state, model):
    state.save(model)
    other = StateDir(state.path)
    with pytest.raises(StateDirError, match="another process"):
        other.save(model)
    assert other.load().model_id == model.model_id
    state.unlock()
    assert other.lock()
    other.unlock()


def test_a_corrupt_snapshot_falls_back_and_all_corrupt_is_not_a_cold_start(state, model, caplog):
    first = state.save(model)
    later = model.copy()
    later.version += 1
    second = state.save(later)
    assert state.load().version == later.version
    second.path.write_bytes(second.path.read_bytes()[:-9])
    assert state.load().version == model.version
    assert second.path.name in caplog.text
    first.path.write_bytes(b"")
    with pytest.raises(SnapshotError, match="none of the 2"):
        state.load()


def test_a_full_disk_spoils_no_snapshot_and_leaves_no_litter(state, model, monkeypatch):
    for _ in range(KEEP_RECENT + 2):
        state.save(model)
    before = sorted(state.path.iterdir())

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StateDirError, match="No space left"):
        state.save(model)
    assert sorted(state.path.iterdir()) == before
    assert state.load().version == model.version


def test_what_a_crash_left_half_written_is_cleared_away(state, model, monkeypatch):
    state.lock()
    with monkeypatch.context() as crash:
        for function in ("replace", "unlink"):
            crash.setattr(os, function, lambda *_, **__: None)
        state.save(model)
    assert len(list(state.path.iterdir())) == 2
    state.unlock()
    assert state.lock()
    assert [path.name for path in state.path.iterdir()] == ["lock"]


def test_a_path_that_is_a_file_is_a_clear_error(state):
    state.path.touch()
    with pytest.raises(StateDirError, match="cannot write"):
        state.lock()


def test_recent_hourly_and_daily_snapshots_are_kept(state, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    start, per_day = 20_000 * 86400, 48
    for version in range(9 * per_day):
        now = start + version * 1800
        monkeypatch.setattr(time, "time", lambda now=now: now)
        os.utime(state.save(PlainModel(version=version)).path, (now, now))
    recent = range(version, version - KEEP_RECENT, -1)
    hourly = range(version - 1, version - 2 * KEEP_HOURS, -2)
    daily = range((9 - KEEP_DAYS) * per_day, version, per_day)
    kept = [saved.version for saved in state.snapshots()]
    assert kept == sorted({*recent, *hourly, *daily}, reverse=True)


def test_the_token_survives_a_restart_but_not_a_copy(state, tmp_path):
    assert state.token == StateDir(state.path).token
    assert StateDir(shutil.copytree(state.path, tmp_path / "copy")).token != state.token
