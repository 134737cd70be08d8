"""The limits on a record, and the reasons for which one can be rejected."""

MAX_DEPTH = 64  # objects and lists within one another
MAX_HTML_DEPTH = 1024  # elements within one another
MAX_ID_BYTES = 1024
MAX_TITLE_CHARACTERS = 1000  # the rest of a longer title is read as part of the body
MAX_FIELD_BYTES = 32 * 2**10  # one pass-through field, with its name
MAX_ALL_FIELDS_BYTES = 64 * 2**10
MAX_TOKEN_COUNT = 1e9
MAX_DISTINCT_TOKENS = 25_000
# Prose repeats its words. A text that does not is junk, and each new word is costly to tokenize.
MAX_DISTINCT_WORDS, WORDS_CHECKED = 10_000, 12_000  # at most 10,000 among the first 12,000
MAX_WHOLE_FILE_BYTES = 256 * 2**20  # RSS, a workbook or a data frame's JSON, which are read whole
MAX_UNPACKED_WORKBOOK_BYTES = 2**30

CLOCK_ERROR_SECONDS = 300  # how far a publisher's clock may be ahead of ours
EARLIEST_TIME, LATEST_TIME = -1e10, 1e11  # the years 1653 and 5138

# Every `BadArticle.reason` that a record can have. Only a file can be "bad_file".
REASONS = (
    "too_large",
    "corrupt",
    "too_deep",
    "not_utf8",
    "not_json",
    "not_object",
    "no_id",
    "bad_id",
    "no_text",
    "bad_field",
    "bad_embargo",
    "decoder_error",
)
