"""An article, whatever feed or file it came from."""

import msgspec


class Article(msgspec.Struct, gc=False):
    """Every string is valid Unicode, and `title` and `body` are plain text."""

    id: str
    title: str = ""
    body: str = ""
    published_at: float | None = None  # epoch seconds; None only in a file without dates
    tokens: dict[str, float] | None = None  # counts, in place of text
    fields: dict[str, str] = {}  # passed through to Redis
    retracted: bool = False
    learn: bool = True

    @property
    def document(self) -> str | dict[str, float]:
        """What the model reads."""
        return f"{self.title}\n{self.body}" if self.tokens is None else self.tokens
