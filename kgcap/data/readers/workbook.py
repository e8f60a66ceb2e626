"""Excel and OpenDocument workbooks."""

from python_calamine import CalamineError, CalamineWorkbook

from kgcap.data.photo import SPLIT_NAMES
from kgcap.data.readers.reading import Reading
from kgcap.data.readers.table import Table, named_top, stacked, table_below, unnamed_top
from kgcap.errors import KgcapError, some


def workbook_table(reading: Reading) -> Table:
    """The one sheet that holds captions, or a sheet for each split."""
    try:
        book = CalamineWorkbook.from_path(reading.path)
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        cells = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except CalamineError as error:
        raise KgcapError(
            f"{reading.path} cannot be read as a workbook ({error}). "
            "Save it again, with no password."
        ) from error
    tables = {}
    for name, values in cells.items():
        grid = [list(map(_as_shown, row)) for row in values]
        if top := named_top(grid, reading.columns) or unnamed_top(grid):
            rows = enumerate(grid[top.first_row :], top.first_row + 1)
            placed = ((f"sheet {name!r}, row {number}", row) for number, row in rows)
            tables[name] = table_below(top, placed, reading)
        elif any(map(any, grid)):
            reading.counts["Sheets left out, because they hold no captions"] += 1
    if len(tables) > 1 and all(name.lower() in SPLIT_NAMES for name in tables):
        return stacked(tables.items())
    if len(tables) != 1:
        raise KgcapError(
            f"{reading.path} has captions on the sheets {some(tables)}. Keep one of them, or "
            "name them train, val and test."
            if tables
            else f"{reading.path} has no sheet with columns named image and caption. Name them so."
        )
    return tables.popitem()[1]


def _as_shown(cell: object) -> str:
    """A workbook stores 12 as 12.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
