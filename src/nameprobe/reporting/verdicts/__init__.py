"""A run's verdict, in the sentences that the terminal, the page and a notebook share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from nameprobe.reporting.verdicts.audit import summarise_audit
from nameprobe.reporting.verdicts.base import GATE_VERDICTS, Point, Step, Summary
from nameprobe.reporting.verdicts.check import summarise_check
from nameprobe.reporting.verdicts.mitigate import summarise_mitigation
from nameprobe.reporting.view import VERDICTS, View
from nameprobe.reporting.words import count, listing
from nameprobe.result import Result

_BY_KIND = {"audit": summarise_audit, "check": summarise_check, "mitigate": summarise_mitigation}


def summarise(view: View) -> Summary:
    result, summary = view.result, _BY_KIND[view.result.kind](view)
    summary = replace(
        summary,
        points=sorted(summary.points, key=lambda point: VERDICTS.index(point.verdict)),
        caveats=[*summary.caveats, *skips(result)],
    )
    if result.kind != "mitigate":
        summary = _with_gates(replace(summary, caveats=summary.caveats + result.notes), result)
    return summary if result.complete else _incomplete(summary)


def skips(result: Result) -> Iterator[str]:
    by_reason = defaultdict(list)
    for probe, reason in result.skipped.items():
        by_reason[reason].append(probe)
    for reason, probes in by_reason.items():
        yield f"Skipped {listing(probes)}: {reason}."


def _incomplete(summary: Summary) -> Summary:
    """Part of a run can show a problem, but can clear nothing."""
    so_far = f" So far: {summary.headline}" * (
        summary.status == "problem" and summary.headline != ""
    )
    return replace(
        summary,
        status="incomplete",
        own_label=None,
        headline=f"This run is incomplete, and clears nothing.{so_far}",
        steps=[Step("Run the same command again. It resumes where it stopped.")],
    )


def _with_gates(summary: Summary, result: Result) -> Summary:
    """The user's own bounds can be stricter than the margins."""
    gates = [
        Point(GATE_VERDICTS[gate.status], f"Gate {gate.condition} {gate.status}:", gate.message)
        for gate in result.gates
    ]
    summary = replace(summary, gates=gates)
    statuses = [gate.status for gate in result.gates]
    if summary.status != "problem" and (tripped := statuses.count("tripped")):
        headline = f"Nothing is flagged at the usual margins, but {count(tripped, 'gate')} tripped."
        return replace(summary, status="problem", headline=headline)
    if summary.status in ("clear", "partial") and (unsure := statuses.count("inconclusive")):
        headline = f"Nothing is flagged, but {count(unsure, 'gate')} could not be decided."
        return replace(summary, status="inconclusive", headline=headline)
    return summary
