"""Rows of figures, as a table of text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from kgcap.text.spreadsheets import as_text_cell

STYLES = ("markdown", "csv", "latex")
_TABULATE_FORMATS = {"plain": "plain", "markdown": "github", "latex": "latex_booktabs"}
_MARKUP = re.compile(r"[\\`*|<\[&~$]|(?<![^\W_])_|_(?![^\W_])")

Rows = Sequence[Mapping[str, object]]


def format_table(rows: Rows, style: str = "plain") -> str:
    from tabulate import tabulate

    keys = [key for key in rows[0] if key not in ("signature", "note")]
    if style == "csv":
        return _as_csv(rows, keys)
    cells = [[_shown(row[key]) for key in keys] for row in rows]
    if style == "markdown":
        cells = [[_MARKUP.sub(r"\\\g<0>", cell) for cell in line] for line in cells]
    return tabulate(cells, keys, _TABULATE_FORMATS[style], disable_numparse=True)


def _shown(value: object) -> str:
    text = "" if value is None else format(value, "z.3f" if isinstance(value, float) else "")
    return " ".join(text.split())


def _as_csv(rows: Rows, keys: Sequence[str]) -> str:
    """A gain and the ends of its interval get a column each."""

    def cells(key: str, value: object) -> dict[str, str]:
        if key.endswith("gain"):
            parts = value if isinstance(value, tuple) else [None] * 3
            return dict(zip((key, f"{key}_low", f"{key}_high"), map(_shown, parts), strict=True))
        return {key: as_text_cell(value) if isinstance(value, str) else _shown(value)}

    lines = [{k: v for key in keys for k, v in cells(key, row[key]).items()} for row in rows]
    writer = csv.DictWriter(text := io.StringIO(), list(lines[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue().rstrip()
