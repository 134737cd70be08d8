import pytest

from tests.dashboard.chromium import chromium, find_chromium
from tests.dashboard.newsroom import Newsroom, hostile_article, trained, wire


@pytest.fixture
def newsroom(redis_url):
    with Newsroom(redis_url, trained()) as newsroom:
        newsroom.publish([*wire()[-300:], hostile_article()])
        yield newsroom


# Not for the whole session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    with chromium("--host-resolver-rules=MAP *.example 127.0.0.1") as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that notes its `errors`, and its `requests_made`."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.errors, page.requests_made = [], []
    page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.requests_made.append(request.url))
    yield page
    page.close()
