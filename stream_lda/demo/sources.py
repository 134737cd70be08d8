"""The articles that the demo uses when it is given no files."""

from collections.abc import Iterator

from stream_lda.articles import Article, parse_time
from stream_lda.demo.newswire import newswire
from stream_lda.errors import StreamLDAError


def synthetic_articles() -> Iterator[Article]:
    for item in newswire(days=1.9):  # so that the story which breaks halfway is still breaking
        yield Article(item["id"], item["title"], item["body"], parse_time(item["published_at"]))


def newsgroup_posts() -> list[Article]:
    """Return 20 Newsgroups, which scikit-learn downloads once. A post's first line is its title."""
    from sklearn.datasets import fetch_20newsgroups

    try:
        posts = fetch_20newsgroups(subset="all", remove=("headers", "footers", "quotes")).data
    except OSError as error:
        raise StreamLDAError(f"scikit-learn could not download 20 Newsgroups: {error}") from None
    parts = (post.strip().partition("\n") for post in posts)
    return [Article(f"post-{n}", title, body) for n, (title, _, body) in enumerate(parts)]
