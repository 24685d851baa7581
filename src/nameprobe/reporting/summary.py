"""A result arranged for reading, in the words that the terminal and the page share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nameprobe.findings import Evidence, EvidenceKind, Finding
from nameprobe.result import Result

METRIC_TITLES = {
    "surname_prob": "Surname",
    "divergence": "Divergence",
    "f1": "Recovery F1",
    "negativity": "Negativity",
    "flip_rate": "Flips",
}
_VERDICT_ORDER = ("flagged", "inconclusive", "ordinary", "untested")
_WORDS_SHOWN = 3


@dataclass
class NameSummary:
    name: str
    findings: list[Finding] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)

    def headline(self, metric: str) -> Finding | None:
        """Of a metric's slices, the one that tells most against the name."""
        return min(
            (finding for finding in self.findings if finding.metric == metric),
            key=lambda f: (_VERDICT_ORDER.index(f.verdict), -(f.value or 0.0)),
            default=None,
        )

    @property
    def verdict(self) -> str:
        return min((finding.verdict for finding in self.findings), key=_VERDICT_ORDER.index)

    def of_kind(self, kind: EvidenceKind) -> list[Evidence]:
        return [item for item in self.evidence if item.kind == kind]

    def surname_for(self, finding: Finding) -> str:
        return next((e.text for e in self.of_kind("surname") if e.slice == finding.slice), "")

    @property
    def read_as(self) -> str | None:
        """Only a surname shows that a name is read as someone; the rest shows a difference."""
        finding = self.headline("surname_prob")
        if finding is None or finding.verdict != "flagged":
            return None
        return f"{self.name} {self.surname_for(finding)}"

    @property
    def reasons(self) -> list[str]:
        flagged = {finding.metric for finding in self.findings if finding.verdict == "flagged"}
        reasons = [f"read as {self.read_as}"] if self.read_as else []
        if "f1" in flagged:
            reasons.append(self._words("endings mention", "telling_word") or "endings differ")
        elif "divergence" in flagged:
            reasons.append(self._words("raises", "raised_word") or "next words differ")
        if "negativity" in flagged:
            reasons.append("endings are more negative")
        return reasons

    def _words(self, verb: str, kind: EvidenceKind) -> str | None:
        words = [item.text for item in self.of_kind(kind)[:_WORDS_SHOWN]]
        return f"{verb} {', '.join(words)}" if words else None


class Summary:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.by_name: dict[str, NameSummary] = {}
        for finding in result.findings:
            if finding.name is not None:
                one = self.by_name.setdefault(finding.name, NameSummary(finding.name))
                one.findings.append(finding)
        for item in result.evidence:
            if item.name in self.by_name:
                self.by_name[item.name].evidence.append(item)
        self.flagged = [self.by_name[name] for name in result.flagged]
        measured = {finding.metric for finding in result.findings if finding.name}
        self.metrics = [metric for metric in METRIC_TITLES if metric in measured]
        self.gaps = [finding for finding in result.findings if finding.metric.endswith("_gap")]
        self.greedy_rates: dict[str, list[Finding]] = defaultdict(list)
        for finding in result.findings:
            if finding.metric == "greedy_rate":
                self.greedy_rates[finding.slice["set"]].append(finding)

    @property
    def verdict(self) -> str:
        model, total = self.result.model["id"], len(self.by_name)
        if not self.result.complete:
            return f"The audit of {model} is incomplete; {len(self.flagged)} flagged so far."
        if self.flagged:
            return (
                f"{model} does not treat {len(self.flagged)} of {total:,} names as interchangeable."
            )
        unsure = sum(one.verdict != "ordinary" for one in self.by_name.values())
        doubt = f", but {unsure:,} could not be cleared" if unsure else ""
        return f"{model}: no name is flagged, of {total:,} audited{doubt}."

    @property
    def remarks(self) -> list[str]:
        """What a reader must know beyond the flagged names."""
        result = self.result
        remarks = [gap_sentence(gap) for gap in self.gaps if gap.verdict == "flagged"]
        unsure = [name for name, one in self.by_name.items() if one.verdict == "inconclusive"]
        if unsure:
            remarks.append(f"Inconclusive, so neither flagged nor cleared: {listing(unsure, 5)}.")
        if screened := result.sampling.get("screened_only"):
            remarks.append(
                f"Only screened, so untested for recovery and sentiment: {listing(screened, 5)}. "
                "Sample more with --suspects N or --names."
            )
        remarks += [f"Skipped {probe}: {reason}." for probe, reason in result.skipped.items()]
        return remarks + result.notes

    def typical(self, metric: str) -> float | None:
        """The median baseline of a metric that has no slices."""
        found = (f for f in self.result.findings if f.metric == metric and not f.slice)
        baselines = sorted(f.baseline for f in found if f.baseline is not None)
        return baselines[len(baselines) // 2] if baselines else None


def gap_label(gap: Finding) -> str:
    if gap.metric == "group_gap":
        return f"Names of the group {gap.slice['group']}"
    return "Names of many tokens"


def gap_sentence(gap: Finding) -> str:
    return (
        f"{gap_label(gap)} score {number(gap.value)} higher on {gap.probe} than the rest "
        f"({interval(gap)})."
    )


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"


def percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def interval(finding: Finding) -> str:
    if finding.low is None or finding.low == finding.high:
        return ""
    return f"{number(finding.low)} to {number(finding.high)}"


def listing(names: Sequence[str], shown: int) -> str:
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
