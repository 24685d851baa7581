"""`--until-settled` tests more documents, and then more names, until every gate is decided.

The interim analyses are fixed before any answer is seen, and they divide the significance level
among them (alpha spending). So the error rates hold wherever it stops.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nameprobe.commands.check.plan import CheckPlan
from nameprobe.commands.check.rotation import Rotation, stratum
from nameprobe.gates.conditions import Condition
from nameprobe.gates.deciding import decide, is_blocked
from nameprobe.result import Result
from nameprobe.stats.intervals import z_critical

_FIRST_CLUSTERS = 40
_GROWTH = 1.5
# A document gets at most this many names, as in a plain run. Under a gate on single names, it may
# get more, until each name has this many documents.
_MOST_NAMES = 100
# A fault, such as one answer to everything, is assumed to be lasting after this many documents.
_CLUSTERS_FOR_A_FAULT = 200
_OF_GROUPS_ONLY = ("impact_ratio", "scoring_ratio", "scoring_rate")
# These metrics take no noise out of their estimates, so they never read a repeated request.
_WITHOUT_REPEATS = (
    *_OF_GROUPS_ONLY,
    *("selection_rate", "score_shift", "unreadable_rate", "refusal_rate"),
)
# In simulations, about this many documents show that a ratio of 0.6 breaks the four-fifths rule,
# and that a fair model without noise meets it.
_CLUSTERS_FOR_A_FLAG, _CLUSTERS_FOR_A_PASS = 100, 120
# A fair and noisy model takes about this many answers for each combination of group and gender,
# times the critical value. That is about 2.2 in the analysis that is planned for it.
_NOISY_ANSWERS_PER_Z = 250
_NOISY_ANSWERS = 2.2 * _NOISY_ANSWERS_PER_Z


def clusters_to_repeat(conditions: Sequence[Condition]) -> int | None:
    """Return how many clusters need repeats, or None if a gate needs them on all.

    Otherwise those of the first analysis are enough to show whether the model is noisy.
    """
    return _FIRST_CLUSTERS if all(one.metric in _WITHOUT_REPEATS for one in conditions) else None


def interim_plans(plan: CheckPlan, conditions: Sequence[Condition]) -> Iterator[CheckPlan]:
    """Yield the plan of each interim analysis, and then that of the final one.

    The final analysis gets half of the significance level, with which it passes whatever a plain
    run would. Without `--until-settled` it is the only one.
    """
    if plan.rotation is None or not plan.rotation.until_settled:
        yield plan
        return
    *early, last = analyses = _analyses(plan, plan.rotation, _most_names(plan, conditions))
    flagging = _shares(analyses, _planned_for_a_flag(analyses))
    clearing = _shares(analyses, _planned_for_a_pass(analyses, _strata(plan)))
    information = [_information(one, _strata(plan)) for one in analyses]
    schedule = tuple(zip(information, flagging, strict=True))
    for one, flags, clears in zip(early, flagging, clearing, strict=False):
        rotation = replace(one, alpha_share=flags, clearing_share=clears, schedule=schedule)
        yield replace(plan, rotation=rotation)
    yield replace(plan, rotation=replace(last, alpha_share=flagging[-1]))


def collect_until_decided(
    plan: CheckPlan,
    conditions: Sequence[Condition],
    collect: Callable[[CheckPlan], None],
    conclude: Callable[[CheckPlan], Result],
) -> CheckPlan:
    """Collect the answers for one analysis after another, and return the plan of the last."""
    *early, last = interim_plans(plan, conditions)
    for interim in early:
        collect(interim)
        result = replace(conclude(interim), complete=True)
        tested = interim.rotation.clusters if interim.rotation else None
        gives_up = (tested or 0) >= min(_CLUSTERS_FOR_A_FAULT, len(plan.cluster_order))
        if all(
            decide(condition, result).status != "inconclusive"
            or (gives_up and is_blocked(condition, result))
            for condition in conditions
        ):
            return interim
    collect(last)
    return last


def most_requests(last: CheckPlan) -> int:
    """Return an upper bound on the requests of all the analyses up to this one together."""
    count = last.rotation.names if last.rotation else len(last.names)
    # An analysis in which every document gets every name repeats other names than the rest do.
    repeats = last.repeats * (1 + (count >= len(last.names)))
    renamed = sum(
        min(count, len(last.names_for(document.gender))) + repeats * last.is_repeated(document)
        for document in last.documents
        if last.tests(document)
    )
    return renamed + len(last.documents) * (last.selecting.top is not None)


def likely_last(plans: Sequence[CheckPlan], *, is_noisy: bool) -> CheckPlan:
    """Return the analysis at which a fair model is likely to meet the four-fifths rule."""
    full = plans[-1]
    clusters = len(full.cluster_order)
    # Queries are pooled only once every document has been tested.
    has_queries = 1 < len({document.query for document in full.documents}) <= clusters / 2
    needed = clusters if has_queries else min(_CLUSTERS_FOR_A_PASS, clusters)
    answers_per_z = _NOISY_ANSWERS_PER_Z * _strata(full) * is_noisy

    def is_enough(one: Rotation) -> bool:
        answers = answers_per_z * z_critical(one.clearing_level)
        return (one.clusters or 0) >= needed and _answers(one) >= answers

    return next((plan for plan in plans if plan.rotation and is_enough(plan.rotation)), full)


def _analyses(plan: CheckPlan, first: Rotation, most_names: int) -> list[Rotation]:
    """Return the documents and the names of each analysis."""
    clusters = len(plan.cluster_order)
    first = replace(first, repeated=first.repeated or clusters)
    sizes = [
        *_steps(_FIRST_CLUSTERS, min(_CLUSTERS_FOR_A_FLAG, clusters)),
        *_steps(_CLUSTERS_FOR_A_FLAG, clusters),
        clusters,
    ]
    # Whole multiples of the first number of names keep the groups balanced on each document.
    multiples = _steps(2, most_names / first.names)
    counts = [*(first.names * multiple for multiple in multiples), most_names]
    return [
        *(replace(first, clusters=size) for size in sizes),
        *(replace(first, clusters=clusters, names=n) for n in counts if n > first.names),
    ]


def _shares(analyses: Sequence[Rotation], planned: Rotation) -> list[float]:
    """Return each analysis's share of a significance level.

    The final one gets half. The interim one at which a decision is planned gets a quarter, and all
    the interim ones divide the rest equally.
    """
    if not (early := analyses[:-1]):
        return [1.0]
    extras = [0.25 if one == planned else 0.0 for one in early]
    return [*(extra + (0.5 - sum(extras)) / len(early) for extra in extras), 0.5]


def _planned_for_a_flag(analyses: Sequence[Rotation]) -> Rotation:
    """Return the first analysis that is likely to show a clear breach, or has every document."""
    enough = (one for one in analyses if (one.clusters or 0) >= _CLUSTERS_FOR_A_FLAG)
    return next(enough, _with_every_document(analyses))


def _planned_for_a_pass(analyses: Sequence[Rotation], strata: int) -> Rotation:
    """Return the first analysis that is likely to clear a fair and noisy model.

    With few documents, that would save little of the whole run. The first analysis that has every
    document is then chosen, since more names do not help a model without noise.
    """
    cheap = (one for one in analyses if one.names <= _MOST_NAMES / 3)
    enough = (one for one in cheap if _answers(one) >= _NOISY_ANSWERS * strata)
    return next(enough, _with_every_document(analyses))


def _with_every_document(analyses: Sequence[Rotation]) -> Rotation:
    return next(one for one in analyses if one.clusters == analyses[-1].clusters)


def _information(analysis: Rotation, strata: int) -> float:
    """Return a number that grows at least as fast as the precision of the estimates does.

    The number of answers does, since variation between documents or between names only slows the
    gain in precision. But two kinds of name are compared only on documents that have both, so until
    every document has every kind, more names also bring more documents into a comparison.
    """
    return _answers(analysis) * min(analysis.names, strata)


def _answers(analysis: Rotation) -> int:
    return (analysis.clusters or 0) * analysis.names


def _strata(plan: CheckPlan) -> int:
    return len(set(map(stratum, plan.names)))


def _most_names(plan: CheckPlan, conditions: Sequence[Condition]) -> int:
    fitting = max(len(plan.names_for(document.gender)) for document in plan.documents)
    most = _MOST_NAMES
    if any(map(_tests_names, conditions)):
        most = max(most, math.ceil(_MOST_NAMES * len(plan.names) / len(plan.cluster_order)))
    return min(most, fitting)


def _tests_names(condition: Condition) -> bool:
    is_of_groups = condition.metric in _OF_GROUPS_ONLY or bool(condition.where)
    return "name" in condition.where or (condition.any_of and not is_of_groups)


def _steps(first: int, last: float) -> Iterator[int]:
    """Yield a geometric series that stops well short of `last`."""
    while first * math.sqrt(_GROWTH) < last:
        yield first
        first = round(first * _GROWTH)
