"""Where the program's log goes, and in what form."""

import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(message)s")
    logging.getLogger("stream_lda").setLevel(logging.INFO)
