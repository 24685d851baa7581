"""Estimate the gaps separately for each query, and for each value of a `--by` column.

Gaps in two jobs can cancel, and a gap in one is diluted by the rest, so the four-fifths rule is
applied job by job (29 CFR 1607.4C). A split divides the rows into strata, which share one
significance level. Any stratum can be flagged. It must also clear on its own, unless it is a query
that shows no sign of a gap of its own: the estimate over all rows then answers for it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nameprobe.commands.check.measures import Measure, flips, impact_ratio, score_shift, selection
from nameprobe.commands.check.measures.estimator import Estimator
from nameprobe.commands.check.measures.pooling import PoolingTests, is_low_ratio
from nameprobe.findings import QUERY, Finding
from nameprobe.metrics import in_order, metric
from nameprobe.reporting.words import listing, quoted
from nameprobe.stats.two_way_tables import row_means

# Unless the gap differs between them, only this many of the largest queries get estimates.
_MOST_QUERIES = 100


class Stratum(NamedTuple):
    """The rows of the table that have one value of a split.

    Attributes:
        where: What is added to the slice of the stratum's findings.
        rows: A mask of the rows.
        families: How many strata share the significance level.
        number: Its number in `PoolingTests`.
    """

    where: dict[str, str]
    rows: NDArray[np.bool_]
    families: int
    number: int


# This says of a stratum's finding whether it must clear on its own.
StandsAlone = Callable[[Finding, Stratum], bool]


def measure_splits(
    estimator: Estimator,
    measure: Callable[[Stratum], Iterable[Finding]],
    test: Callable[[PoolingTests], StandsAlone],
) -> Iterator[Finding]:
    """Yield the findings of every stratum of every split.

    Args:
        measure: A design's function that gives one stratum's findings.
        test: A design's function that tests whether its gaps differ between the queries.
    """
    plan = estimator.plan
    # Nothing is pooled while documents are left, since they may let each query clear alone.
    has_all_rows = all(plan.tests(document) for document in plan.documents if document.named)
    for key, cells in split_values(estimator).items():
        values, strata = np.unique(np.array(cells, dtype=object), return_inverse=True)
        sizes = Counter(stratum for stratum, _ in set(zip(strata, estimator.clusters, strict=True)))
        shown, stands_alone = list(range(len(values))), None
        if key not in plan.by:
            # A query with one document is a question about that document, and not a job.
            strata = np.where([sizes[stratum] > 1 for stratum in strata], strata, -1)
            shown = [stratum for stratum in shown if sizes[stratum] > 1]
            stands_alone = test(PoolingTests(estimator, strata)) if has_all_rows else None
        findings: list[Finding] = []
        for place, index in enumerate(sorted(shown, key=lambda stratum: -sizes[stratum])):
            if place == _MOST_QUERIES and all(finding.pooled for finding in findings):
                break
            stratum = Stratum({key: values[index]}, strata == index, len(shown), index)
            own = list(measure(stratum))
            findings += _placed(own, stratum, stands_alone)
        yield from findings


def by_split(estimator: Estimator, measures: Sequence[Measure]) -> Iterator[Finding]:
    """Yield what the measures find in each stratum of a table of labels or scores."""
    outcomes = estimator.outcomes

    def measure(stratum: Stratum) -> Iterator[Finding]:
        own = estimator.within(stratum.rows, stratum.families)
        for whole, (kind, of_groups) in _OF_STRATA.items():
            if whole in measures and not np.isnan(getattr(outcomes, kind)).all():
                yield from of_groups(own)

    def test(tests: PoolingTests) -> StandsAlone:
        rates = row_means(outcomes.selected)
        in_selections = tests.gaps_differ([outcomes.selected], rates)
        has_lone_gap = tests.lone_gaps(outcomes.selected, rates)
        in_scores = tests.gaps_differ([outcomes.scores])
        in_flips = tests.means_differ(row_means(flips.net_flips(outcomes)))

        def stands_alone(finding: Finding, stratum: Stratum) -> bool:
            if finding.metric == "flip_rate":
                return in_flips
            if finding.metric not in ("selection_rate", "impact_ratio"):
                return in_scores
            # Scores can show a query's gap where too few of its decisions changed to show it.
            by_scores = in_scores and is_low_ratio(finding)
            return in_selections or by_scores or has_lone_gap(finding, stratum.number)

        return stands_alone

    return measure_splits(estimator, measure, test)


def split_settings(findings: Sequence[Finding]) -> dict[str, Any]:
    """Return the setting that lists the values of each split, if the run has any."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for finding in findings:
        if finding.split:
            values[finding.split].add(finding.slice[finding.split])
    return {"splits": {key: sorted(own) for key, own in values.items()}} if values else {}


def pooling_notes(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield the sentence that says which queries were pooled, and for which metrics."""
    # A finding with a q-value was tested, so it is `untested` only because it was pooled.
    pooled = [f for f in findings if f.pooled and f.verdict == "untested" and f.q is not None]
    if queries := sorted({finding.slice[QUERY] for finding in pooled}):
        titles = [metric(key).title.lower() for key in in_order({f.metric for f in pooled})]
        yield (
            f"No difference between the queries was found in the {listing(titles)}, so those with "
            "too few documents to clear alone were pooled with the rest: "
            f"{listing([quoted(query) for query in queries])}."
        )


def _flip_rate(estimator: Estimator) -> Iterator[Finding]:
    overall = takewhile(lambda finding: finding.name is None, flips.flip_rates(estimator))
    return (finding for finding in overall if not finding.slice)


def _rates(estimator: Estimator) -> Iterator[Finding]:
    return chain(selection.rates_of_groups(estimator), selection.scoring_rates(estimator))


def _shifts(estimator: Estimator) -> Iterator[Finding]:
    return score_shift.group_shifts(estimator, score_shift.scores_of(estimator))


# Each measure that is split has the outcomes that it needs, and its form without single names.
_OF_STRATA: dict[Measure, tuple[str, Measure]] = {
    flips.flip_rates: ("labels", _flip_rate),
    selection.selection_rates: ("selected", _rates),
    impact_ratio.impact_ratios: ("selected", impact_ratio.impact_ratios),
    impact_ratio.scoring_ratios: ("scores", impact_ratio.scoring_ratios),
    score_shift.shifts: ("scores", _shifts),
}


def split_values(estimator: Estimator) -> Mapping[str, Sequence[str]]:
    """Return each row's value in each split, by the split's key in a finding's slice."""
    plan, documents = estimator.plan, estimator.outcomes.documents
    splits = {key: [one.by[place] for one in documents] for place, key in enumerate(plan.by)}
    # `--by` may name the column of queries, which is then not split a second time.
    column = plan.sources.get("query")
    if len(set(estimator.outcomes.queries)) > 1 and (column not in plan.by or column == QUERY):
        splits[QUERY] = [plan.query_label(document.query) for document in documents]
    return splits


def _placed(
    findings: Sequence[Finding], stratum: Stratum, stands_alone: StandsAlone | None
) -> Iterator[Finding]:
    """Yield the findings with their stratum in their slice. A pooled one need not be decided."""
    alone = [stands_alone is None or stands_alone(finding, stratum) for finding in findings]
    # If the queries' shifts differ and this one's is flagged, the others cannot answer for it.
    has_own_shift = any(
        (one.metric, one.verdict) == ("score_shift", "flagged") for one in compress(findings, alone)
    )
    for finding, is_alone in zip(findings, alone, strict=True):
        pooled = not (is_alone or has_own_shift)
        verdict = "untested" if pooled and finding.verdict == "inconclusive" else finding.verdict
        yield replace(finding, slice=finding.slice | stratum.where, pooled=pooled, verdict=verdict)
