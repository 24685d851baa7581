"""The parts of a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nameprobe.findings import Finding, Verdict
from nameprobe.reporting.view import worst
from nameprobe.reporting.words import count, listing

Status = Literal["problem", "incomplete", "inconclusive", "partial", "clear"]

# The label of each, and the verdict whose mark and colour it takes.
_STATUSES: dict[Status, tuple[str, Verdict]] = {
    "problem": ("Problem found", "flagged"),
    "incomplete": ("Incomplete", "inconclusive"),
    "inconclusive": ("Inconclusive", "inconclusive"),
    "partial": ("Partly measured", "inconclusive"),
    "clear": ("No problem found", "ordinary"),
}
GATE_VERDICTS: dict[str, Verdict] = {
    "tripped": "flagged",
    "inconclusive": "inconclusive",
    "passed": "ordinary",
}


class Point(NamedTuple):
    """The answer to one question about the model, and one concrete thing that shows it."""

    verdict: Verdict
    claim: str
    evidence: str = ""


class Step(NamedTuple):
    advice: str
    command: str = ""


@dataclass(frozen=True, kw_only=True)
class Summary:
    status: Status
    own_label: str | None = None
    headline: str
    scope: str
    points: list[Point]
    # What was skipped, only screened or left unmeasured.
    caveats: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    gates: list[Point] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.own_label or _STATUSES[self.status][0]

    @property
    def verdict(self) -> Verdict:
        return _STATUSES[self.status][1]


def status_of(points: Sequence[Point], *, partial: bool) -> Status:
    verdicts = {point.verdict for point in points}
    if "flagged" in verdicts:
        return "problem"
    if "inconclusive" in verdicts or "ordinary" not in verdicts:
        return "inconclusive"
    return "partial" if partial else "clear"


def names_with(verdict: Verdict, findings: Sequence[Finding]) -> list[str]:
    return [f.name for f in findings if f.name is not None and f.verdict == verdict]


def about_names(findings: Sequence[Finding], topic: str, evidence: str) -> Point:
    """How the names fared on one metric. `evidence` is for the first, if that is flagged."""
    tested = count(len(findings), "name")
    if flagged := names_with("flagged", findings):
        share = f"{len(flagged):,} of {tested} {'are' if flagged[1:] else 'is'}"
        return Point("flagged", f"{share} {topic}: {listing(flagged, 3)}.", evidence)
    if unsure := names_with("inconclusive", findings):
        doubt = f"{len(unsure):,} of {len(findings):,} could not be cleared"
        return Point("inconclusive", f"No name is shown to be {topic}, but {doubt}.")
    return Point(worst(findings), f"Of {tested} tested, none is {topic}.")
