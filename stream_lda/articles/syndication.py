"""RSS and Atom files and WordPress exports, as standard records."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from xml.sax import SAXParseException

from stream_lda.articles.extras import require
from stream_lda.articles.paths import Record
from stream_lda.errors import BadArticle

_DATES = ("published", "updated", "wp_post_date")


def read_feed(xml: bytes, pass_over: Callable[[str], None]) -> Iterator[tuple[int, Record]]:
    """Yield each entry with its number, from 1. Messages give that in place of a line."""
    feedparser = require("feedparser", "rss", "Reading RSS and Atom")
    try:
        # As a stream: feedparser would take bare bytes for the name of a file to open.
        feed = feedparser.parse(io.BytesIO(xml), sanitize_html=False, resolve_relative_uris=False)
    except Exception as error:  # feedparser lets through whatever damaged XML makes it raise
        raise BadArticle("bad_file", "not readable as RSS or Atom: its XML is damaged") from error
    if not feed.get("version") and not feed.entries:
        raise BadArticle("bad_file", "not RSS or Atom. For other XML, set feed.decoder")
    links = defaultdict(set)
    for entry in feed.entries:
        links[str(entry.get("id"))].add(str(entry.get("link")))
    has_posts = any(entry.get("wp_post_type") == "post" for entry in feed.entries)
    for number, entry in enumerate(feed.entries, 1):
        if what := _unpublished(entry, has_posts):
            pass_over(f"WordPress {what}")
        else:  # a guid such as "N/A", on entries with different links, is no id
            yield number, _record(entry, has_id=len(links[str(entry.get("id"))]) == 1)
    # feedparser reads past most faults, and loses something only where the file is cut short.
    fault = feed.get("bozo_exception")
    if isinstance(fault, SAXParseException) and not _is_closed(xml):
        cause = f"the XML is cut short at line {fault.getLineNumber()}: {fault.getMessage()}"
        raise BadArticle("bad_file", cause)


def _is_closed(xml: bytes) -> bool:
    ending = xml[-4096:].replace(b"\0", b"").lower()
    return any(tag in ending for tag in (b"</rss>", b"</feed>", b"rdf>"))


def _unpublished(entry: Any, has_posts: bool) -> str | None:
    """What an item of a WordPress export is, if not a published post.

    An export with no posts is taken for one of a site's own type, such as "story".
    """
    kind, status = entry.get("wp_post_type", "post"), entry.get("wp_status", "publish")
    if kind != "post" and (has_posts or kind in ("attachment", "nav_menu_item", "page")):
        return str(kind)
    if entry.get("wp_post_password"):
        return "protected post"
    return None if status == "publish" else f"{status} post"


def _each(entry: Any, name: str, field: str) -> list[Any]:
    """A field of each item in a list. An unknown XML element may have replaced the list."""
    items = entry.get(name) or ()
    return [item[field] for item in items if isinstance(item, dict) and item.get(field)]


def _record(entry: Any, has_id: bool) -> Record:
    texts = [*_each(entry, "content", "value"), entry.get("summary")]
    labels = _each(entry, "tags", "term")
    return {
        "id": (has_id and entry.get("id")) or entry.get("link"),
        "title": entry.get("title"),
        "body": max((text for text in texts if isinstance(text, str)), key=len, default=""),
        "published_at": next(filter(None, (dict.get(entry, name) for name in _DATES)), None),
        "link": entry.get("link"),
        "url": entry.get("link"),
        "author": entry.get("author"),
        "section": labels[0] if labels else None,
        "labels": labels,
    }
