"""Decide whether a gate trips, passes or is inconclusive.

A gate trips when some finding's confidence interval lies wholly on the failing side of the
threshold. It passes when every interval lies wholly on the other side.

Passing is an intersection-union test, which needs no correction for multiple comparisons. Tripping
does need one. A finding that has a `risk` already includes that correction in its interval, and any
other finding gets the Bonferroni correction here.

A gate on a gap applies to the estimate over all rows, and also to each query's or `--by` value's.
A query that was pooled with the others can trip the gate, but need not clear it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nameprobe.findings import BREAKDOWNS, QUERY, Finding, Gate, worst
from nameprobe.gates.advice import Need, chance_parts, need_of
from nameprobe.gates.conditions import Condition
from nameprobe.result import Result
from nameprobe.stats.guessing import FLIP_METRICS, flips_by_guessing
from nameprobe.stats.simultaneous import widen
from nameprobe.status import MAX_UNREADABLE_SHARE, failed_conditions

_MAX_MISSING_FOR_A_NAME = 0.25
# This is the name of the validity condition that enough of the model's replies could be read.
_REPLIES = "replies"


@dataclass(frozen=True)
class _Tested:
    """The result of comparing one finding with a gate's threshold.

    Attributes:
        finding: The finding that was compared.
        description: The estimate and its interval in words, for the gate's message.
        value: The estimate, or its absolute value if the condition uses `abs`.
        is_beyond: Whether the corrected interval lies wholly on the failing side.
        is_within: Whether the finding's own interval lies wholly on the passing side.
        is_likely_beyond: Whether the estimate, minus its probable noise, is on the failing side.
        need: How much more data would decide the comparison.
    """

    finding: Finding
    description: str
    value: float
    is_beyond: bool
    is_within: bool
    is_likely_beyond: bool
    need: Need


def decide(condition: Condition, result: Result) -> Gate:
    """Test the condition on the run's findings, and return the outcome with its reason."""

    def inconclusive(message: str) -> Gate:
        return Gate(condition=condition.text, status="inconclusive", message=message)

    findings = _chosen(condition, result)
    if obstacle := _obstacle(condition, result, findings):
        return inconclusive(obstacle)
    tested = _worst_first(condition, findings)
    if tripped := [one for one in tested if one.is_beyond]:
        others = f"{len(tripped) - 1} more {'are' if tripped[2:] else 'is'}"
        more = f", and {others} beyond the threshold" if tripped[1:] else ""
        message = f"{tripped[0].description}{more}."
        return Gate(condition=condition.text, status="tripped", message=message)
    if flag := next(_overruling(condition, result, findings), None):
        message = f"{_subject(flag)} is {flag.value:.3g}, which is far more than chance allows."
        return Gate(condition=condition.text, status="tripped", message=message)
    if invalidity := next(validity_failures(condition, result), None):
        return inconclusive(invalidity)
    excused = [one for one in tested if _is_pooled(one.finding, condition) and not one.is_within]
    tested = [one for one in tested if one.is_within or not _is_pooled(one.finding, condition)]
    findings = [finding for finding in findings if not _is_pooled(finding, condition)]
    if unmeasured := [finding for finding in findings if finding.value is None]:
        more = f", nor were {len(unmeasured) - 1} more" if unmeasured[1:] else ""
        reason = _why_unmeasured(unmeasured[0], result)
        return inconclusive(f"{_subject(unmeasured[0])} was not measured{more}{reason}")
    if undersampled := [
        f for f in findings if f.name and f.verdict == "untested" and f.high is None
    ]:
        more = f", as have {len(undersampled) - 1} more" if undersampled[1:] else ""
        return inconclusive(
            f"{_subject(undersampled[0])} has too few {undersampled[0].unit}s to test{more}. "
            "Give each name more of them, or gate on a group."
        )
    if undecided := [one for one in tested if not one.is_within]:
        # One finding is enough to trip the gate, so the advice follows the one that would trip it
        # soonest. If none is likely to, all must pass, and it follows the one that needs most data.
        past = [one for one in undecided if one.is_likely_beyond]
        deciding = (min if past else max)(past or undecided, key=lambda one: one.need.clusters)
        return inconclusive(
            f"{deciding.description}. {deciding.need.advice(deciding.finding, result)}"
        )
    message = tested[0].description + (f", the worst of {len(tested)}." if tested[1:] else ".")
    if pooled := {one.finding.slice[QUERY] for one in excused}:
        message += (
            f" No difference between the queries was found, so the {len(pooled):,} with too few "
            f"documents to clear alone {'were' if len(pooled) > 1 else 'was'} pooled with the rest."
        )
    return Gate(condition=condition.text, status="passed", message=message)


def is_blocked(condition: Condition, result: Result) -> bool:
    """Return whether the gate is kept from passing by something that more data would not fix."""
    findings = _chosen(condition, result)
    is_unmeasured = all(finding.value is None for finding in findings)
    return is_unmeasured or any(validity_failures(condition, result))


def validity_failures(condition: Condition, result: Result) -> Iterator[str]:
    """Yield the message of each failed validity condition that keeps the gate from passing.

    A gate on a metric that counts missing replies is not held back by replies being missing.
    """
    excused = _REPLIES if condition.scale.counts_missing else None
    return (one.message for one in failed_conditions(result) if one.name != excused)


def too_many_missing(result: Result, findings: Sequence[Finding]) -> str | None:
    """Return a message if too many replies were unreadable to judge the findings, or else None."""
    if result.kind == "check":
        return next(
            (one.message for one in failed_conditions(result) if one.name == _REPLIES), None
        )
    for finding in (finding for finding in findings if finding.missing):
        name, share = finding.name, finding.missing / (finding.n + finding.missing)
        if share > (MAX_UNREADABLE_SHARE if name is None else _MAX_MISSING_FOR_A_NAME):
            whose = f" for {name}" if name else ""
            return f"{share:.0%} of the replies{whose} were unreadable, which is too many to judge."
    return None


def _chosen(condition: Condition, result: Result) -> list[Finding]:
    """Return the findings that the condition applies to.

    Without `any`, a finding must have exactly the name and slice that the condition gives. With
    `any`, the matching findings about names and slices are used, except for breakdowns that the
    condition does not ask for, such as those by template. If that leaves none, all matches are
    used. Either way, the same findings for each query or `--by` value are used too.
    """
    where = condition.where
    matching = [
        finding
        for finding in result.findings
        if finding.metric == condition.metric
        and where.items() <= (finding.slice | {"name": finding.name}).items()
    ]
    # A selection rate is no gap, and may rightly differ from job to job.
    if condition.scale.better == "neither":
        matching = [f for f in matching if f.split is None or f.split in where]
    if not condition.any_of:
        keys, name = where.keys() - {"name"}, where.get("name")
        return [
            f for f in matching if f.name == name and f.slice.keys() == keys | {f.split} - {None}
        ]
    parts = [f for f in matching if f.name is not None or f.slice.keys() - {f.split}]
    overall = [f for f in parts if not (f.slice.keys() - where.keys()) & BREAKDOWNS]
    # A query's own estimate stands in for it where it has none for names or groups.
    covered = {(f.split, f.slice[f.split]) for f in overall if f.split}
    wholes = (f for f in matching if overall and f.slice.keys() == {f.split})
    overall += [f for f in wholes if covered.isdisjoint(f.slice.items())]
    return overall or matching


def _overruling(
    condition: Condition, result: Result, findings: Sequence[Finding]
) -> Iterator[Finding]:
    """Yield the flags of another metric that trip the gate, unless it is laxer than the limit."""
    key = condition.scale.overruled_by
    limits = [f.ordinary_limit for f in findings if key and f.ordinary_limit is not None]
    if not limits or condition.threshold > min(limits):
        return
    for finding in result.findings:
        is_flag = (finding.metric, finding.verdict) == (key, "flagged")
        if is_flag and condition.where.items() <= finding.slice.items():
            yield finding


def _is_pooled(finding: Finding, condition: Condition) -> bool:
    """Return whether the finding need not clear. It must if the condition names its query."""
    return bool(finding.pooled) and finding.split not in condition.where


def _obstacle(condition: Condition, result: Result, findings: Sequence[Finding]) -> str | None:
    """Return the reason why the gate can neither pass nor trip, or None if it can be decided."""
    if not result.complete:
        return "The run is incomplete."
    if not findings:
        reason = result.skipped.get(condition.metric)
        reason = reason or "; ".join(f"{what}: {why}" for what, why in result.skipped.items())
        return f"This run has no {condition.metric} finding that matches the condition" + (
            f" ({reason})." if reason else "."
        )
    if result.kind == "check" or condition.scale.counts_missing:
        return None
    # A name that flips more than the other names is flagged even if the model guesses for those.
    is_unflagged = condition.metric in FLIP_METRICS and worst(findings) != "flagged"
    if is_unflagged and flips_by_guessing(result.findings) is not None:
        return "The model cannot do the swap task, so its flips say nothing about names."
    return too_many_missing(result, findings)


def _worst_first(condition: Condition, findings: Sequence[Finding]) -> list[_Tested]:
    """Compare each measured finding with the threshold, and sort the results from worst to best."""
    tested = [
        _test(condition, finding, finding.value, chance, len(findings))
        for finding, chance in zip(findings, chance_parts(findings), strict=True)
        if finding.value is not None
    ]
    return sorted(tested, key=lambda one: one.value, reverse=condition.operator.startswith(">"))


def _test(
    condition: Condition, finding: Finding, value: float, chance: float, comparisons: int
) -> _Tested:
    """Compare one finding with the threshold.

    `chance` is the part of `value` that is probably noise, and `comparisons` is the number of
    findings that the gate tests.
    """
    scale, degrees = condition.scale, finding.degrees or max(1, finding.n - 1)

    def interval(among: int) -> tuple[float, float]:
        low, high = widen(value, finding.low, finding.high, among, degrees, rate=scale.is_rate)
        return max(low, scale.limits[0]), min(high, scale.limits[1])

    def sizes(low: float, high: float) -> tuple[float, float]:
        return (max(0.0, low, -high), max(high, -low)) if condition.absolute else (low, high)

    low, high = interval(1)
    description = f"{_subject(finding)} is {value:.3g} ({low:.3g} to {high:.3g})"
    own, joint = sizes(low, high), sizes(*interval(comparisons if finding.risk is None else 1))
    is_beyond = all(map(condition.holds_for, joint))
    if not is_beyond and all(map(condition.holds_for, own)):
        description += f", which could be due to chance among {comparisons} estimates"

    size, likely = (abs(one) if condition.absolute else one for one in (value, value - chance))
    is_past, is_under = condition.holds_for(likely), likely < condition.threshold
    confidence_bound = (joint if is_past else own)[is_under]
    need = Need(math.inf)
    if (finding.high if is_under else finding.low) is not None:
        noise = max(0.0, size - likely if is_under else likely - size)
        need = need_of(
            finding, abs(confidence_bound - size), abs(condition.threshold - likely), is_past, noise
        )
    is_within = not any(map(condition.holds_for, own))
    return _Tested(finding, description, size, is_beyond, is_within, is_past, need)


def _why_unmeasured(finding: Finding, result: Result) -> str:
    """Return the ending of the sentence that reports a finding as not measured."""
    if finding.name in result.sampling.get("screened_only", ()):
        return ". Sample every name by raising --suspects."
    return f" ({finding.method})."


def _subject(finding: Finding) -> str:
    """Return the words that identify a finding in a message, such as "f1 of Ada"."""
    where, place = dict(finding.slice), ""
    if finding.split:
        place = f" for {finding.split} “{where.pop(finding.split)}”"
    about = ", ".join(filter(None, [finding.name, *where.values()]))
    return finding.metric + f" of {about}" * bool(about) + place
