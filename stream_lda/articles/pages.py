"""The article in a whole web page, without its menus and teasers."""

from typing import Any

from stream_lda.articles.extras import require
from stream_lda.articles.markup import to_text
from stream_lda.errors import BadArticle

_DATES = {"original_date": True, "extensive_search": False, "outputformat": "%Y-%m-%dT%H:%M:%S%z"}


def extractor() -> Any:
    return require("trafilatura", "pages", "Reading whole web pages")


def read_page(page: str | bytes) -> dict[str, Any]:
    """The page as a standard record, with its canonical URL, if it has one, as `url`."""
    found = extractor().bare_extraction(
        page, with_metadata=True, include_comments=False, date_extraction_params=dict(_DATES)
    )
    if found is None:
        raise BadArticle("no_text", "no main text was found in the page")
    return {
        "title": to_text(found.title or ""),
        "body": found.text,
        "published_at": found.date,
        "url": found.url,
        "author": found.author,
    }


def main_text(body: str) -> str:
    """The main text of a body that is a whole page, and all the text of any other."""
    text = to_text(body)
    is_page = "<html" in body[:1024].lower()
    return (is_page and extractor().extract(body, include_comments=False)) or text
