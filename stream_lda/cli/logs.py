"""The program's log: on standard error, as text on a terminal and as JSON Lines anywhere else."""

import json
import logging
import sys
from datetime import UTC, datetime

# What every record has; anything else was passed as `extra`.
_STANDARD = vars(logging.makeLogRecord({})).keys() | {"message", "asctime"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        entry |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class TextFormatter(logging.Formatter):
    """Escapes control characters, because a message may quote text from a feed."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def printable(text: str) -> str:
    """Replace unprintable characters with their escapes, so that a terminal cannot obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    text = TextFormatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
    handler.setFormatter(text if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("stream_lda").setLevel(logging.INFO)
    if not sys.stderr.isatty():  # its one notice is for a person who is waiting
        logging.getLogger("stream_lda.compiled").setLevel(logging.WARNING)
    # kafka-python logs several lines for each retry, and some hold raw bytes from the wire.
    # What matters reaches us as an exception.
    kafka = logging.getLogger("kafka")
    kafka.propagate = False
    kafka.handlers = [logging.NullHandler()]
