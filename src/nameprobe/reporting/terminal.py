"""The summary that a command prints."""

from __future__ import annotations

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nameprobe.findings import Finding
from nameprobe.reporting.summary import METRIC_TITLES, Summary, listing, number, percent
from nameprobe.result import Result

_ROWS = 12
_SHORT_TITLES = {"divergence": "KL", "f1": "F1", "negativity": "Neg."}
_MARKS = {"flagged": ("*", "bold red"), "inconclusive": ("?", "yellow")}
_LOG_WIDTH = 110


def print_result(result: Result) -> None:
    console, summary = _console(), Summary(result)
    console.print(_text(summary.verdict, "bold"))
    # A short list is shown whole: its owner wants to see every name.
    rest = [one for one in summary.by_name.values() if one.verdict != "flagged"]
    shown = summary.flagged + rest if len(summary.by_name) <= _ROWS else summary.flagged[:_ROWS]
    if shown:
        table = _table("Name")
        for metric in summary.metrics:
            table.add_column(_SHORT_TITLES.get(metric, METRIC_TITLES[metric]), no_wrap=True)
        table.add_column("Why")
        for one in shown:
            cells = (_cell(one.headline(metric)) for metric in summary.metrics)
            table.add_row(_text(one.name), *cells, _text("; ".join(one.reasons)))
        table.add_row(
            "(ordinary)", *(number(summary.typical(m)) for m in summary.metrics), style="dim"
        )
        console.print(table)
        console.print(_text(_legend(summary), "dim"))
    if others := [one.name for one in summary.flagged[_ROWS:]]:
        console.print(_text(f"Also flagged: {listing(others, 10)}."))
    if summary.greedy_rates:
        console.print(_greedy_table(summary))
    for remark in summary.remarks:
        console.print(_text(remark))
    for gate in result.gates:
        console.print(_text(f"Gate {gate.condition} {gate.status}: {gate.message}", "bold"))
    console.print(_text(f"\nReport: {result.folder / 'report.html'}"), soft_wrap=True)
    console.print(_text(f"Findings: {result.folder / 'findings.json'}"), soft_wrap=True)


def print_plan(result: Result) -> None:
    console, settings = _console(), result.settings
    heading = f"Planned for {result.model['id']}: {settings['name_count']:,} names"
    console.print(_text(f"{heading}, {settings['preset']} preset. Nothing was run.", "bold"))
    table = _table("Stage")
    for title in ("Requests, at most", "New tokens, at most"):
        table.add_column(title, justify="right")
    for stage in result.planned:
        table.add_row(stage["label"], f"{stage['requests']:,}", f"{stage['new_tokens']:,}")
    console.print(table)
    for remark in Summary(result).remarks:
        console.print(_text(remark))
    console.print(_text(f"Run folder: {result.folder}"), soft_wrap=True)


def _console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=_LOG_WIDTH)


def _table(first_column: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(first_column, no_wrap=True, max_width=32)
    return table


def _text(text: str, style: str = "") -> Text:
    """Names and model output are neither Rich markup nor terminal escapes."""
    printable = (c if c.isprintable() or c in "\n\u200c\u200d" else "\ufffd" for c in text)
    return Text("".join(printable), style)


def _cell(finding: Finding | None) -> Text:
    if finding is None or finding.verdict == "untested":
        return Text(number(None), "dim")
    mark, style = _MARKS.get(finding.verdict, ("", ""))
    return Text(number(finding.value) + mark, style)


def _legend(summary: Summary) -> str:
    titles = (
        f"{short} {METRIC_TITLES[metric].lower().removesuffix(' f1')}"
        for metric, short in _SHORT_TITLES.items()
        if metric in summary.metrics
    )
    return "  ".join(["* flagged", "? inconclusive", f"{number(None)} untested", *titles])


def _greedy_table(summary: Summary) -> Table:
    table = _table("Surname generated")
    for finding in next(iter(summary.greedy_rates.values())):
        table.add_column(_text(finding.slice["prompt"]), justify="right")
    for entity_set, rates in summary.greedy_rates.items():
        label = _text(f"{rates[0].n} {entity_set} entities")
        table.add_row(label, *(percent(finding.value) for finding in rates))
    return table
