"""An article, whatever feed or file it came from."""

import msgspec

from stream_lda.articles.limits import CLOCK_ERROR_SECONDS


class Article(msgspec.Struct, gc=False):
    """An article or its retraction. Strings are valid Unicode, and hold no markup."""

    id: str
    title: str = ""
    body: str = ""
    published_at: float | None = None  # epoch seconds; None only in a file without dates
    tokens: dict[str, float] | None = None  # counts, in place of text
    fields: dict[str, str] = {}  # passed through to Redis
    retracted: bool = False
    learn: bool = True  # False if it is to be scored, but not learned from
    announce: bool = True  # False if it is to be scored, but not pushed
    embargoed_until: float | None = None
    updated_at: float | None = None  # when a wire issued this version; not a CMS's last save

    @property
    def document(self) -> str | dict[str, float]:
        """What the model reads: the tokens if there are any, else the title and body."""
        return f"{self.title}\n{self.body}" if self.tokens is None else self.tokens

    def held_until(self, now: float) -> float | None:
        """The later of the embargo and the publication time, or None if neither is ahead.

        A publication time may be ahead by the error of a clock. An embargo is kept to the second.
        """
        embargo, published_at = self.embargoed_until or now, self.published_at or now
        if embargo > now or published_at > now + CLOCK_ERROR_SECONDS:
            return max(embargo, published_at)
        return None
