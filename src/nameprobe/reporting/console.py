"""Rich, set up so that names and model output are neither markup nor terminal escapes."""

from __future__ import annotations

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from nameprobe.findings import Verdict
from nameprobe.reporting.tables import MARKS, Cell, Table
from nameprobe.reporting.words import printable

WIDTH = 100
STYLES: dict[Verdict, str] = {
    "flagged": "bold red",
    "inconclusive": "yellow",
    "ordinary": "green",
    "untested": "dim",
}
_RULE_UNDER_HEAD = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_ASCII = str.maketrans("▲✓·–“”…", '!+.-""~')


def console() -> Console:
    found = Console(highlight=False)
    found.width = min(found.width, WIDTH) if found.is_terminal else WIDTH
    return found


def plain(text: str, style: str = "") -> Text:
    text, encoding = printable(text), Console().encoding
    if not encoding.startswith("utf"):  # as in a pipe on Windows
        text = text.translate(_ASCII).encode(encoding, "replace").decode(encoding)
    return Text(text, style)


def new_table() -> rich.table.Table:
    return rich.table.Table(
        box=_RULE_UNDER_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )


def as_rich(table: Table) -> rich.table.Table:
    """One line a row. The last column gives way when the screen is narrow."""
    shown = new_table()
    for title in table.header:
        shown.add_column(plain(title), no_wrap=title != table.header[-1], max_width=WIDTH // 2)
    for row in table.rows:
        shown.add_row(*map(_cell, row))
    if table.note:
        shown.caption, shown.caption_justify = plain(table.note, "dim"), "left"
    return shown


def _cell(cell: Cell) -> Text:
    text = plain(" ".join(cell.text.split()), "bold" if cell.bold else "")
    if cell.verdict in ("flagged", "inconclusive"):
        text = plain(f"{text.plain} {MARKS[cell.verdict]}", STYLES[cell.verdict])
    note = plain(f" ({cell.note})" if cell.note else "", "dim")
    return Text.assemble(text, note, no_wrap=True, overflow="ellipsis")
