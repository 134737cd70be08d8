import pytest

from tests.store.conftest import site, stand_in
from tests.store.site import Site

__all__ = ["site", "stand_in"]


@pytest.fixture
def real_site(redis_url):
    """For tests of what the client computes, which need not also run on the stand-in."""
    site = Site(redis_url)
    site.commit()
    with site.db:
        yield site
