"""Build the tables of jobs by groups, with a row for each query or value of a `--by` column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from nameprobe.findings import QUERY, TRAITS, VERDICTS, Finding, worst
from nameprobe.metrics import metric
from nameprobe.reporting.tables import Cell, Table, cell
from nameprobe.reporting.view import View, group_label, severity
from nameprobe.reporting.words import NOTHING

# The first of these metrics that a split has always gets a table, and the others if flagged.
_METRICS = ("impact_ratio", "separability", "score_shift")


def split_tables(view: View) -> list[Table]:
    """Return the tables of each split, or none if the run has only one job."""
    found: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in view.unnamed(*_METRICS):
        if finding.split and group_label(finding):
            found[finding.split, finding.metric, finding.slice.get("feature", "")].append(finding)
    measured = {key: own for key, own in found.items() if any(f.value is not None for f in own)}
    firsts = {key[0]: key for key in reversed(measured)}.values()
    return [
        _table(view, key[0], own)
        for key, own in measured.items()
        if key in firsts or worst(own) == "flagged"
    ]


def _table(view: View, split: str, findings: Sequence[Finding]) -> Table:
    by_value: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_value[finding.slice[split]].append(finding)
    broad = [finding for finding in findings if not _is_crossed(finding)]
    columns = list(dict.fromkeys((_trait(f), group_label(f)) for f in broad))

    def row(value: str, own: Sequence[Finding]) -> list[Cell]:
        estimates = {(_trait(f), group_label(f)): f for f in own}
        crossed = min(filter(_is_crossed, own), key=severity, default=None)
        return [
            Cell(value, "pooled" * all(finding.pooled for finding in own)),
            Cell(f"{max(finding.n for finding in own):,}"),
            *(cell(view, estimates.get(column)) for column in columns),
            _named_cell(view, crossed),
        ]

    values = sorted(by_value, key=lambda value: (VERDICTS.index(worst(by_value[value])), value))
    first, heading = findings[0], "Query" if split == QUERY else split
    feature = f" in {first.slice['feature']}" if "feature" in first.slice else ""
    note = (
        "A query is pooled where its gap was not found to differ from the others'. It can still be "
        "flagged, and otherwise the estimate over all rows answers for it."
    )
    return Table(
        f"{metric(first.metric).title}{feature}, by {split} and group",
        [heading, "Documents", *(label for _, label in columns), "Worst intersection"],
        [row(value, by_value[value]) for value in values],
        note if any(finding.pooled for finding in findings) else "",
    ).trimmed()


def _named_cell(view: View, finding: Finding | None) -> Cell:
    if finding is None or finding.value is None:
        return Cell(NOTHING)
    shown = cell(view, finding)
    return shown._replace(note=f"{group_label(finding)}: {shown.note}".removesuffix(": "))


def _is_crossed(finding: Finding) -> bool:
    return finding.slice.keys() >= set(TRAITS)


def _trait(finding: Finding) -> str:
    """Return whether the finding is about a group or a gender, since they can share a label."""
    return next(key for key in TRAITS if key in finding.slice)
