import pytest

from stream_lda.demo.newswire import SUBJECTS
from tests.stream.newsroom import Newsroom
from tests.upgrade.release import COMMIT, Release, export


@pytest.fixture
def room(real_kafka, real_redis, tmp_path):
    with Newsroom(real_kafka, real_redis.url, tmp_path, partitions=2) as room:
        room.sections["feed"] = {"fields": {"section": "section"}}
        room.sections["model"]["n_topics"] = len(SUBJECTS)
        yield room


@pytest.fixture
def release(room, pytestconfig):
    """It stays in pytest's cache folder, so that only the first run compiles its kernels."""
    folder = pytestconfig.cache.mkdir(f"release-{COMMIT}")
    if not export(folder):
        pytest.skip(f"needs git, and a clone whose history has the commit {COMMIT}")
    return Release(folder, room)
