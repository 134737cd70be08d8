"""How a record becomes an article."""

from stream_lda.settings.section import Section


class FeedSettings(Section):
    """Field mapping."""
