"""Errors whose message is meant for the user: it names the cause and what to do."""


class StreamLDAError(Exception):
    """Stop and show the message; a traceback would add nothing."""


class SettingsError(StreamLDAError, ValueError):
    """The settings are invalid, or contradict a stored model."""


class SnapshotError(StreamLDAError, ValueError):
    """These bytes are not a usable snapshot; try an earlier one."""


class BadArticle(StreamLDAError, ValueError):
    """Skip this record and read the next. `reason` is one of a few fixed metric labels."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
