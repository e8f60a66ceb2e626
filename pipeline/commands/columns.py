"""Rows of figures, as text in columns."""

from collections.abc import Mapping, Sequence


def format_table(rows: Sequence[Mapping[str, object]]) -> str:
    keys = [key for key in rows[0] if key not in ("signature", "note")]
    cells = [[format(r[k], ".3f" if isinstance(r[k], float) else "") for k in keys] for r in rows]
    widths = [max(map(len, column)) for column in zip(keys, *cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in [keys, *cells])
