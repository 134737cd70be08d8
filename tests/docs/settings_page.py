"""`python -m tests.docs.settings_page` rewrites the tables of docs/settings.md from the code."""

import json
from pathlib import Path

from pydantic import SecretStr

from stream_lda.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/settings.md"
MARK = "<!-- The rest is written by `python -m tests.docs.settings_page`. -->\n"


def shown(default):
    if isinstance(default, SecretStr):
        default = default.get_secret_value()
    return "" if default in (None, (), {}) else f"`{json.dumps(default, default=str)}`"


def table(name, section):
    rows = [f"\n## `[{name}]`\n", "| Setting | Default | Meaning |", "|---|---|---|"]
    for setting, field in type(section).model_fields.items():
        meaning = " ".join(field.description.split())
        rows.append(f"| `{setting}` | {shown(getattr(section, setting))} | {meaning} |")
    return "\n".join(rows) + "\n"


def expected():
    introduction = PAGE.read_text("utf-8").split(MARK)[0]
    tables = (table(name, field.default) for name, field in Settings.model_fields.items())
    return introduction + MARK + "".join(tables)


if __name__ == "__main__":
    PAGE.write_text(expected(), "utf-8")
