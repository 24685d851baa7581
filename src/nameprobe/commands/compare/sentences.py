"""Describe a comparison in sentences: each run's status, and which flags were raised or cleared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nameprobe.commands.compare.flags import Gap, changed_flags, changed_gaps, grown_gaps
from nameprobe.commands.compare.overview import title_of, writer
from nameprobe.commands.compare.pairing import Difference, identity_of
from nameprobe.commands.labelled_runs import Results, headings
from nameprobe.conclusions import judged_by_name
from nameprobe.findings import Finding, worst
from nameprobe.reporting.verdicts import summarise
from nameprobe.reporting.view import View, broadest, group_label, is_disfavoured
from nameprobe.reporting.words import count, listing, quoted
from nameprobe.result import Result
from nameprobe.status import decisive, failed_conditions

_GAPS_SHOWN = 4
_WHOLE = "the model as a whole"


def sentences(runs: Results, changes: Sequence[Difference] = ()) -> Iterator[str]:
    for heading, result in zip(headings(runs), runs.values(), strict=True):
        label = summarise(View(result)).label
        yield f"{heading}: {label}. {' '.join(_summary(result))}".strip()
    if len(runs) != 2:
        return
    first, second = runs.values()
    flags, gaps = changed_flags(first, second), changed_gaps(first, second)
    yield from _gaps(runs, "New gap", gaps.new_gaps)
    growth = grown_gaps(first, second, changes)
    yield from _gaps(runs, "Gap grew", growth.shown)
    yield from _gaps(runs, "Gap may have grown", growth.possible)
    yield from _gaps(runs, "Gap closed", gaps.closed_gaps)
    yield from _gaps(runs, "Gap no longer flagged, but not cleared", gaps.unresolved_gaps)
    yield f"Newly flagged: {listing(newly_flagged(first, second), 12) or 'none'}."
    if cleared := flags.cleared + _cleared_groups(gaps.closed_gaps, gaps.unresolved_gaps, second):
        yield f"Cleared: {listing(cleared, 12)}."
    if flags.unresolved:
        yield f"No longer flagged, but not cleared: {listing(flags.unresolved, 12)}."


def newly_flagged(first: Result, second: Result) -> list[str]:
    """Return the groups and names that only the second run flags.

    The whole model is listed if it has a new flag that no group or name explains.
    """
    new = [gap.flag for gap in changed_gaps(first, second).new_gaps]
    found = _groups(new, second) + changed_flags(first, second).newly_flagged
    return found or [_WHOLE] * bool(new)


def flagged_further(grown: Sequence[Gap], second: Result) -> list[str]:
    """Return the groups and names to which these grown gaps belong, or else the whole model."""
    flags = [gap.flag for gap in grown]
    names = list(dict.fromkeys(flag.name for flag in flags if flag.name))
    return _groups(flags, second) + names or [_WHOLE] * bool(flags)


def _summary(result: Result) -> Iterator[str]:
    yield from (condition.message for condition in failed_conditions(result))
    if groups := _flagged_groups(result):
        yield f"Flagged: {listing(groups, 5)}."
    if judged := [worst(findings) for findings in judged_by_name(result).values()]:
        flagged, unsure = result.flagged, judged.count("inconclusive")
        names = f"{len(flagged):,} of {count(len(judged), 'single name')} flagged"
        names += f": {listing(flagged, 5)}" if flagged else ""
        yield f"{names}; {unsure:,} inconclusive." if unsure else f"{names}."
    yield from (f"Its own gate {gate.condition}: {gate.status}." for gate in result.gates)


def _flagged_groups(result: Result) -> list[str]:
    flagged = [f for f in decisive(result) if f.name is None and f.verdict == "flagged"]
    return _groups(flagged, result) or [_WHOLE] * bool(flagged)


def _cleared_groups(closed: Sequence[Gap], unresolved: Sequence[Gap], second: Result) -> list[str]:
    """Return the groups with a closed gap that have nothing left open in the second run."""
    if failed_conditions(second):
        return []
    still_open = {group_label(f) for f in decisive(second) if f.verdict != "ordinary"}
    still_open |= {group_label(gap.flag) for gap in unresolved}
    return _groups([gap.flag for gap in closed if group_label(gap.flag) not in still_open], second)


def _groups(flags: Sequence[Finding], result: Result) -> list[str]:
    """Return the groups that these flags show to be harmed.

    A gap flags the groups on both of its sides, and only the losing side is listed.
    """
    of_groups = [flag for flag in flags if group_label(flag)]
    losing = [f for f in of_groups if is_disfavoured(f, result.settings.get("adverse_label"))]
    labels = dict.fromkeys(map(group_label, broadest(losing or of_groups)))
    return [f"{quoted(label)} names" for label in labels]


def _gaps(runs: Results, lead: str, gaps: Sequence[Gap]) -> Iterator[str]:
    view = View(next(iter(runs.values())))

    def rank(gap: Gap) -> tuple[bool, bool, bool]:
        is_harm = is_disfavoured(gap.flag, view.adverse_label)
        return not is_harm, len(gap.flag.slice) > 1, not gap.flag.slice

    for gap in sorted(gaps, key=rank)[:_GAPS_SHOWN]:
        # A run can have an estimate that it did not judge, such as a pooled job's.
        key = identity_of(gap.flag)
        values = [
            next((f.value for f in result.findings if identity_of(f) == key), None)
            for result in runs.values()
        ]
        before, after = map(writer(view, gap.flag.metric, values), values)
        yield f"{lead}: {title_of(gap.flag)}, from {before} to {after}."
    if more := gaps[_GAPS_SHOWN:]:
        yield f"{lead}: {count(len(more), 'more estimate')}."
