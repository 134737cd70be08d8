"""From bytes to plain JSON values, and from those to the types of an article's parts."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec
import numpy as np

from stream_lda.articles.limits import (
    MAX_DEPTH,
    MAX_DISTINCT_TOKENS,
    MAX_DISTINCT_WORDS,
    MAX_ID_BYTES,
    MAX_TOKEN_COUNT,
    WORDS_CHECKED,
)
from stream_lda.articles.paths import ABSENT
from stream_lda.errors import BadArticle

_decode_json = msgspec.json.Decoder().decode
_SURROGATE = re.compile("[\ud800-\udfff]")
_KINDS = {
    dict: "an object", list: "a list", str: "a string", bool: "true or false",
    int: "a number", float: "a number", type(None): "null",
}  # fmt: skip


def kind(value: Any) -> str:
    return _KINDS[type(value)]


def parse_text(value: bytes) -> str:
    try:
        return value.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        where = f"on its line {line}" if line > 1 else f"at column {error.start + 1}"
        byte = f"0x{error.object[error.start]:02x}"
        raise BadArticle("not_utf8", f"not UTF-8: the byte {byte} {where}") from None


def unframed(value: bytes) -> bytes:
    """JSON without the zero byte and the schema's number that Schema Registry puts before it."""
    return value[5:] if value[:1] == b"\0" and value[5:6] in (b"{", b'"') else value


def parse_record(value: bytes) -> Any:
    """Parse a Kafka record's JSON, which may be in Schema Registry's frame."""
    if value[:1] == b"\0" and (value := unframed(value))[:1] == b"\0":
        cause = "it is framed by Schema Registry. For Avro or Protobuf, set feed.decoder"
        raise BadArticle("not_json", f"not JSON: {cause}")
    if _has_huge_object(value):
        cause = f"it has over {MAX_DISTINCT_TOKENS:,} tokens, or fields in one object"
        raise BadArticle("too_large", cause)
    return parse_json(value)


def _has_huge_object(value: bytes) -> bool:
    """Whether JSON has too many members for the objects in it. Counting is quicker than parsing."""
    if len(value) < len(b'"":0,') * MAX_DISTINCT_TOKENS:
        return False
    codes = np.frombuffer(value, np.uint8)
    if np.count_nonzero(colons := codes[1:] == ord(":")) <= MAX_DISTINCT_TOKENS:
        return False
    members = np.count_nonzero(colons & (codes[:-1] == ord('"')))
    return bool(members > MAX_DISTINCT_TOKENS * np.count_nonzero(codes == ord("{")) > 0)


def parse_json(value: bytes) -> Any:
    try:
        parsed = _decode_json(value)
    except ValueError, RecursionError, msgspec.DecodeError:
        return _parse_leniently(value)
    if type(parsed) is dict or type(parsed) is list:
        _check_depth(parsed, MAX_DEPTH)
    return parsed


def _parse_leniently(value: bytes) -> Any:
    """Repair what is nearly JSON: half an emoji, NaN, a raw tab, or a byte-order mark."""
    text = parse_text(value)
    try:
        return as_json_value(json.loads(text, strict=False))
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise BadArticle("not_json", f"not JSON: {cause} at column {error.colno}") from error
    except BadArticle:
        raise
    except ValueError:
        raise BadArticle("not_json", "not JSON: a number has too many digits") from None


def _check_depth(container: Any, levels_left: int) -> None:
    if not levels_left:
        raise _too_deep()
    for child in container.values() if type(container) is dict else container:
        if type(child) is dict or type(child) is list:
            _check_depth(child, levels_left - 1)


def _too_deep() -> BadArticle:
    return BadArticle("too_deep", f"nested more than {MAX_DEPTH} deep")


def as_json_value(value: Any, levels_left: int = MAX_DEPTH) -> Any:
    """Convert a Python object to JSON's types, with every string valid Unicode."""
    match value:
        case str():
            return _SURROGATE.sub("\ufffd", str.__str__(value))  # a subclass becomes str
        case None | bool():
            return value
        case int():
            return int(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case Mapping() | list() | tuple() if not levels_left:
            raise _too_deep()
        case Mapping():
            return {
                as_json_value(str(key)): as_json_value(child, levels_left - 1)
                for key, child in value.items()
            }
        case list() | tuple():
            return [as_json_value(child, levels_left - 1) for child in value]
        case date():
            return value.isoformat()
        case bytes():
            return value.decode(errors="replace")
    if hasattr(value, "tolist") and levels_left:  # NumPy's arrays and numbers
        return as_json_value(value.tolist(), levels_left - 1)
    return as_json_value(str(value))


def as_id(value: Any) -> str:
    if type(value) is not str:
        value = _id_from(value)
    if len(value) > MAX_ID_BYTES // 4 and len(value.encode()) > MAX_ID_BYTES:
        raise BadArticle("bad_id", f"the id is longer than {MAX_ID_BYTES} bytes")
    return str(value)


def _id_from(value: Any) -> str:
    if type(value) is list and len(value) == 1:
        return as_id(value[0])
    if type(value) is float:
        if abs(value) >= 2**53:
            raise BadArticle("bad_id", f"the id {value} has lost digits: write it as a string")
        return str(value).removesuffix(".0")
    if type(value) is not int:
        raise BadArticle("bad_id", f"the id is {kind(value)}: point feed.id at a string or number")
    return str(value)


def as_text(value: Any, part: str) -> str:
    """The text of a title or a body, as `part` names it. A list is taken for paragraphs."""
    if type(value) is str:
        return value
    if value is None or value is ABSENT:
        return ""
    if type(value) is list:
        return "\n".join(text for item in value if (text := as_text(item, part)))
    if type(value) is dict:
        cause = f"the {part} is an object, with the fields {list(value)[:12]!r:.200}"
        raise BadArticle("bad_field", f"{cause}: point feed.{part} at its text")
    return as_field(value)


def check_distinct_words(text: str) -> None:
    """Refuse junk before it is tokenized. Here a word is whatever stands between spaces."""
    if len(text) > 3 * MAX_DISTINCT_WORDS:
        words = text[: 20 * WORDS_CHECKED].split(maxsplit=WORDS_CHECKED)[:WORDS_CHECKED]
        if len(words) > MAX_DISTINCT_WORDS and len(set(words)) > MAX_DISTINCT_WORDS:
            cause = f"over {MAX_DISTINCT_WORDS:,} of its first {WORDS_CHECKED:,} words are distinct"
            raise BadArticle("too_large", cause)


def as_field(value: Any) -> str:
    """The text to store for a value: a string unchanged, and anything else as JSON."""
    return value if type(value) is str else msgspec.json.encode(value).decode()


def as_tokens(value: Any) -> dict[str, float]:
    if type(value) is list:
        if not set(map(type, value)) <= {str, int}:
            raise BadArticle("bad_field", "every token must be a string or a whole number")
        value = Counter(map(str, value))
    elif type(value) is not dict:
        raise BadArticle("bad_field", f"the tokens are {kind(value)}, not a list or a map")
    if len(value) > MAX_DISTINCT_TOKENS:
        raise BadArticle("too_large", f"it has over {MAX_DISTINCT_TOKENS:,} distinct tokens")
    if not all(type(n) in (int, float) and 0 <= n <= MAX_TOKEN_COUNT for n in value.values()):
        raise BadArticle("bad_field", f"a token's count must be from 0 to {MAX_TOKEN_COUNT:,.0f}")
    return {token: float(n) for token, n in value.items() if n}
