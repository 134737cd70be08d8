"""Each test that takes `site` runs twice: on the real server and on the embedded stand-in."""

import pytest

from tests.servers import FakeRedisServer
from tests.store.site import Site


@pytest.fixture(scope="session")
def stand_in():
    with FakeRedisServer() as server:
        yield server


@pytest.fixture(params=["redis_server", "stand_in"])
def site(request):
    site = Site(request.getfixturevalue(request.param).url)
    site.flush()
    site.commit()
    with site.db:
        yield site
