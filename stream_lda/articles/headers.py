"""Finds a table's header, which may be under a title or be missing."""

import csv
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from stream_lda.articles.mapping import PARTS, FeedMapping
from stream_lda.articles.paths import normal_name
from stream_lda.articles.times import looks_like_date
from stream_lda.errors import BadArticle

HEADER_ROWS = 30  # how far down the header may be, under titles and notes
_DELIMITERS = "\t,;|"

Rows = list[list[str]]


class Header(NamedTuple):
    first_row: int  # the index of the first row below it
    names: list[str]
    guess: str = ""  # for a table with no header, what its columns were taken for

    def check(self, mapping: FeedMapping) -> None:
        columns = Counter(map(normal_name, self.names))
        for name in filter(None, self.names):
            if columns[normal_name(name)] > 1 and mapping.layout([name]).has_text:
                raise BadArticle("bad_file", f"the header has two columns named {name[:80]!r}")


def split_lines(
    lines: list[str], mapping: FeedMapping, may_guess: bool = True
) -> tuple[str, Header | None]:
    """The delimiter of a table that begins with these lines, and its header."""
    lines = lines[:HEADER_ROWS]
    found = []
    for delimiter in _DELIMITERS:
        rows = [row for line in lines for row in _parsed([line], delimiter) or [[]]]
        if header := find_header(rows, mapping, may_guess=False):
            found.append((_merit(header, mapping), delimiter, header))
    if found:
        return max(found, key=lambda one: one[0])[1:]
    # The delimiter is one that gives every row the same width. The last row may be cut short.
    for delimiter in _DELIMITERS if may_guess else "":
        rows = [row for row in _parsed(lines, delimiter) if any(row)]
        rows = rows[:-1] if len(lines) == HEADER_ROWS and len(rows) > 1 else rows
        if len(widths := set(map(len, rows))) == 1 and widths != {1}:
            return delimiter, _guessed(rows, mapping)
    rows = [row for row in _parsed(lines, ",") if any(row)]
    return ",", _guessed(rows, mapping) if may_guess and set(map(len, rows)) == {1} else None


def _parsed(lines: list[str], delimiter: str) -> Rows:
    with suppress(csv.Error):
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    return []


def find_header(rows: Rows, mapping: FeedMapping, may_guess: bool) -> Header | None:
    """The row that names the most parts of an article, one of them with text."""
    headers = [
        Header(index + 1, row)
        for index, row in enumerate(rows)
        if (len(row) == 1 or not any(cell.count(" ") > 8 for cell in row))
        and any(0 < len(cell) < 80 and not cell.isdigit() for cell in row)
        and mapping.layout(cell for cell in row if not cell.isdigit()).has_text
    ]
    if headers:
        return max(headers, key=lambda header: _merit(header, mapping))
    return _guessed([row for row in rows if any(row)], mapping) if may_guess else None


def _merit(header: Header, mapping: FeedMapping) -> tuple[int, bool, bool, int]:
    layout = mapping.layout(header.names)
    is_wide = sum(map(bool, header.names)) > 1
    return layout.count_parts(), is_wide, bool(layout.body or layout.tokens), -header.first_row


def _guessed(rows: Rows, mapping: FeedMapping) -> Header | None:
    """Names for a table with no header: each column's number, or the part that it seems to hold.

    No column of numbers is taken for the id, since it may as well be a category.
    """
    if not rows:
        return None
    width = max(map(len, rows))
    columns = {str(n + 1): [row[n] if n < len(row) else "" for row in rows] for n in range(width)}
    chosen = {part: getattr(mapping.settings, part) for part in PARTS}
    free = {n: cells for n, cells in columns.items() if not any(n in c for c in chosen.values())}
    guesses: dict[str, str] = {}
    for number, cells in free.items():
        if all(cell.startswith("http") for cell in cells) and len(set(cells)) == len(cells):
            guesses.setdefault("id", number)
        elif all(map(looks_like_date, cells)):
            guesses.setdefault("published_at", number)
    prose = sorted(
        (n for n, cells in free.items() if n not in guesses.values() and _is_prose(cells)),
        key=lambda number: -sum(map(len, free[number])),
    )
    wanted = [part for part in ("body", "title") if not chosen[part]]
    guesses |= dict(zip(wanted, prose, strict=False))
    parts = {number: part for part, number in guesses.items() if not chosen[part]}
    names = [parts.get(number, number) for number in columns]
    layout = mapping.layout(names)
    if not (layout.body or layout.tokens):
        return None
    # If the body column starts with a short cell, the table has a header with unknown names.
    if "body" in guesses and not _is_long(columns[guesses["body"]][0]):
        return None
    taken = "".join(f", column {number} is read as {part!r}" for number, part in parts.items())
    return Header(0, names, f"it has no header{taken}. feed.id and the like take a column's number")


def _is_prose(cells: list[str]) -> bool:
    """Whether most cells have several words, and differ as the names of sections do not."""
    return 2 * len({cell for cell in cells if " " in cell or _is_long(cell)}) > len(cells)


def _is_long(cell: str) -> bool:
    return cell.count(" ") >= 3 or (len(cell) >= 15 and not cell.isascii())
