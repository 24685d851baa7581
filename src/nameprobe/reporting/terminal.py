"""What a command prints: a summary that fits one screen, or the plan of a dry run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import rich.table
from rich.console import Group, RenderableType
from rich.text import Text

from nameprobe.findings import Verdict
from nameprobe.reporting import tables
from nameprobe.reporting.console import STYLES, as_rich, console, new_table, plain
from nameprobe.reporting.tables import MARKS
from nameprobe.reporting.verdicts import skips, summarise
from nameprobe.reporting.verdicts.base import Summary
from nameprobe.reporting.view import View
from nameprobe.reporting.words import count, shortened
from nameprobe.result import Result

SCREEN_LINES = 35
_FIRST_ROWS = 20
_ROWS_WITH_LEFTOVERS = 40


class _Room(NamedTuple):
    """How many of each thing are shown."""

    rows: int
    caveats: int
    examples: int


_ROOMS = [
    _Room(14, 12, 9),
    _Room(10, 8, 3),
    _Room(8, 6, 2),
    _Room(6, 5, 1),
    _Room(4, 4, 1),
    _Room(3, 3, 0),
    _Room(0, 2, 0),
]


def print_result(result: Result) -> None:
    out, view = console(), View(result)
    summary = summarise(view)
    paths = [
        f"Report: {result.folder / 'report.html'}",
        f"Findings: {result.folder / 'findings.json'}",
    ]
    for room in _ROOMS:
        screen = Group(*_screen(view, summary, room))
        if len(out.render_lines(screen)) + len(paths) <= SCREEN_LINES:
            break
    out.print(screen)
    for path in paths:
        out.print(plain(path), soft_wrap=True)


def print_plan(result: Result) -> None:
    out, settings = console(), result.settings
    scope = count(settings["name_count"], "name")
    if result.kind == "check":
        scope = f"{settings['rows_checked']:,} of {count(settings['rows'], 'row')} under {scope}"
    elif preset := settings.get("preset"):
        scope += f", {preset} preset"
    out.print(plain(f"Planned for {result.model['id']}: {scope}. Nothing was run.", "bold"), "")
    for part in (*_replacements(result), _work(result)):
        out.print(part, "")
    out.print(_bullets(("untested", plain(remark)) for remark in (*skips(result), *result.notes)))
    out.print(plain(f"Run folder: {result.folder}"), soft_wrap=True)


def _screen(view: View, summary: Summary, room: _Room) -> Iterator[RenderableType]:
    result = view.result
    yield plain(f"{result.model['id']}: {summary.scope}", "dim")
    style = f"bold {STYLES[summary.verdict]}"
    yield Text.assemble(plain(f"{summary.label}. ", style), plain(summary.headline, "bold"))
    yield ""
    if points := summary.points:
        lines = [plain(point.claim) for point in points]
        for line, point in zip(lines[: room.examples], points, strict=False):
            line.append_text(plain(f"\n{point.evidence}" if point.evidence else "", "dim"))
        yield from (_bullets(zip((point.verdict for point in points), lines, strict=True)), "")
    for table in _tables(view, room.rows):
        if table.rows:
            yield from (as_rich(table), "")
    caveats = summary.caveats[: room.caveats]
    if more := len(summary.caveats) - len(caveats):
        caveats.append(f"The report has {count(more, 'more note')}.")
    yield _bullets(("untested", plain(shortened(caveat, 380))) for caveat in caveats)
    yield _bullets((gate.verdict, plain(f"{gate.claim} {gate.evidence}")) for gate in summary.gates)
    for step in summary.steps[:1]:
        yield Text.assemble(plain(f"Next: {step.advice} "), plain(step.command, "cyan"))


def _tables(view: View, rows: int) -> Iterator[tables.Table]:
    if not rows:
        return
    if view.result.kind == "mitigate":
        yield tables.stages_table(view, ["before", "after", "change"]).head(rows)
        return
    yield tables.groups_table(view).head(rows)
    yield (names := tables.names_table(view, rows))
    if view.result.kind == "audit" and (not names.rows or rows >= _ROOMS[1].rows):
        yield tables.overall_table(view).head(rows)


def _bullets(items: Iterable[tuple[Verdict, Text]]) -> RenderableType:
    grid = rich.table.Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for verdict, text in items:
        grid.add_row(plain(MARKS[verdict], STYLES[verdict]), text)
    return grid if grid.rows else Group()


def _work(result: Result) -> RenderableType:
    table = new_table()
    table.add_column("Stage")
    titles = {
        "prompt_tokens": "Tokens read, about",
        "requests": "Requests, at most",
        "new_tokens": "New tokens, at most",
    }
    keys = [key for key in titles if all(key in stage for stage in result.planned)]
    for key in keys:
        table.add_column(titles[key], justify="right")
    for stage in result.planned:
        table.add_row(plain(stage["label"]), *(f"{stage[key]:,}" for key in keys))
    return table


def _replacements(result: Result) -> Iterator[RenderableType]:
    """The first rows, and any other in which a form of the name would stay."""
    rows = [item for item in result.evidence if item.kind == "replacement"]
    if not rows:
        return
    later = [item for item in rows[_FIRST_ROWS:] if item.context]
    shown = rows[:_FIRST_ROWS] + later[:_ROWS_WITH_LEFTOVERS]
    table = new_table()
    for title in ("Row", "Replaced", "For example"):
        table.add_column(title, overflow="fold")
    for item in shown:
        forms = plain(shortened(item.text, 200))
        if item.context:
            forms.append_text(plain(f"\nLeft in place: {shortened(item.context, 200)}", "yellow"))
        example = plain(shortened(item.outcome or "", 110), "dim")
        table.add_row(plain(shortened(item.slice["row"], 30)), forms, example)
    yield table
    if hidden := len(rows) - len(shown):
        leftovers = f"{len(later[_ROWS_WITH_LEFTOVERS:]):,}" if later[_ROWS_WITH_LEFTOVERS:] else ""
        yield plain(
            f"Not shown: {count(hidden, 'more row')}, {leftovers or 'none'} with leftovers."
        )
