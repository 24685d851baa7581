"""Each group's selection rate, and its impact ratio, which is that rate over the highest group's.

As in the default design, a group is tested against every other, and its interval is the least of
those tests' intervals. Only the variances differ, since documents in one prompt compete.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nameprobe.commands.check.designs.shortlist.picks import (
    Ints,
    Picks,
    document_variance,
    rivalry_factor,
    spillover,
)
from nameprobe.commands.check.measures.impact_ratio import (
    LIMITS,
    lowest_ratio,
    minimum,
    ratio_alphas,
    unmeasured_ratio,
)
from nameprobe.commands.check.measures.name_sets import ALL_NAMES, Grouping
from nameprobe.commands.check.measures.pooling import PoolingTests
from nameprobe.commands.check.measures.selection import Comparisons
from nameprobe.commands.check.measures.splits import StandsAlone, Stratum, measure_splits
from nameprobe.findings import Finding
from nameprobe.stats.intervals import Alphas, Estimate, Floats
from nameprobe.stats.name_sample import Variance, with_name_variance
from nameprobe.stats.score_intervals import paired_ratio
from nameprobe.stats.two_way_tables import Mean, row_means
from nameprobe.stats.verdicts import by_interval

# Names meet different rivals, so even two that a model treats alike seem to vary. Where enough
# documents measure that noise and the names differ no more, a tiny group's variance between names
# gets more degrees of freedom than its two or three names would give it.
_DOCUMENTS_FOR_NOISE, _DEGREES_OF_NOISE = 50, 8.0


@dataclass(frozen=True)
class Tally:
    """One group's appearances on the documents of a comparison.

    Attributes:
        cells: The weight of each appearance whose reply was read, and 0 elsewhere.
        won: Each of those weights, multiplied by the candidate's share of a place.
        unread: The most picks that the group could have had in the replies that were not read.
        names: What the sampling of names adds to the variance of the group's rate.
    """

    cells: Floats
    won: Floats
    unread: float
    names: Variance

    @property
    def count(self) -> float:
        return float(self.cells.sum())

    @property
    def picks(self) -> float:
        return float(self.won.sum())

    @property
    def rate(self) -> float:
        return self.picks / self.count if self.count else math.nan


class Tallies(Comparisons):
    """The tallies of a grouping's groups.

    Each is cached, since most pairs share their documents.
    """

    def __init__(self, picks: Picks, grouping: Grouping) -> None:
        self._picks, table = picks, _name_effects(picks, picks.clusters)
        self._cells = [picks.bearing(name_set) for name_set in grouping.members]
        self._groups = [picks.estimator.group(table, name_set) for name_set in grouping.members]
        self._made: dict[tuple[int, bytes], Tally] = {}
        met = np.array([picks.by_cluster(cells) > 0 for cells in self._cells])
        super().__init__(picks.estimator, grouping, met)

    def rate(self, group: int, clusters: NDArray[np.bool_]) -> float:
        return self.on(group, clusters).rate

    def on(self, group: int, clusters: NDArray[np.bool_]) -> Tally:
        if (key := (group, clusters.tobytes())) not in self._made:
            self._made[key] = self._tally(group, clusters)
        return self._made[key]

    def _tally(self, index: int, clusters: NDArray[np.bool_]) -> Tally:
        picks, group = self._picks, self._groups[index]
        weights = _weights(picks, self._cells[index] & clusters[picks.clusters])
        known = ~np.isnan(group.by_cluster)
        variance, degrees = group.name_variance(shared := clusters[: len(known)] & known)
        if degrees >= 1 and shared.sum() >= _DOCUMENTS_FOR_NOISE and not group.names_differ(shared):
            degrees = max(degrees, _DEGREES_OF_NOISE)
        read = weights * picks.is_read
        unread = float(np.sort(weights - read, axis=1)[:, -picks.top :].sum())
        won = read * np.nan_to_num(picks.selected)
        return Tally(read, won, unread, (variance * spillover(picks) ** 2, degrees))


def _weights(picks: Picks, cells: NDArray[np.bool_]) -> Floats:
    """Return weights under which a document counts, for every group, as often as it was shown.

    This is direct standardisation. A document with pronouns gives its own gender the turns of the
    other too, so unweighted groups could differ merely by the documents that they had most often.
    Without pronouns the assignment is balanced or random, and the rates are plain counts.
    """
    if not any(picks.estimator.cluster_genders):
        return cells.astype(np.float64)
    own = picks.by_cluster(cells)
    shown = picks.by_cluster(np.ones_like(cells)) * (own > 0)
    weights: Floats = (shown * own.sum() / (own * shown.sum()).clip(1))[picks.clusters] * cells
    return weights


def group_findings(picks: Picks, method: str) -> Iterator[Finding]:
    estimator, ratios = picks.estimator, []
    for grouping in estimator.groupings:
        tallies = Tallies(picks, grouping)
        alphas = ratio_alphas(estimator, grouping)
        for index, name_set in enumerate(grouping.members):
            best, shared = tallies.reference(index)
            own, highest = tallies.on(index, shared), tallies.rate(best, shared)
            clusters = len(np.unique(picks.clusters[own.cells > 0]))
            rate = _rate(picks, own, clusters) if clusters else None
            count = int(np.count_nonzero(own.cells))
            yield estimator.finding(
                "selection_rate", name_set, method, rate, n=clusters, count=count, baseline=highest
            )
            if not (pairs := list(_against_rivals(picks, tallies, index, alphas))):
                ratios.append(unmeasured_ratio(estimator, "impact_ratio", name_set))
                continue
            ratio = replace(minimum(pairs), value=own.rate / highest).clipped(0.0, 1.0)
            finding = estimator.finding(
                "impact_ratio", name_set, method, ratio, n=clusters, **LIMITS
            )
            ratios.append(by_interval(finding, "below", alphas.high))
    yield from ratios
    yield lowest_ratio(
        estimator, ratios, method if ratios else "needs names of two groups or genders"
    )


def split_findings(picks: Picks) -> Iterator[Finding]:
    """Return the groups' findings for each query, and for each value of a `--by` column."""

    def measure(stratum: Stratum) -> Iterator[Finding]:
        if own := picks.within(stratum):
            yield from group_findings(own, picks.method)
        else:
            yield picks.estimator.finding("impact_ratio", ALL_NAMES, "in no shortlist", None)

    def test(tests: PoolingTests) -> StandsAlone:
        selected = picks.estimator.outcomes.selected
        effects = _name_effects(picks, picks.documents, len(selected))
        rates, rivalry = row_means(selected), rivalry_factor(picks)
        differ = tests.gaps_differ([effects], rates, rivalry)
        has_lone_gap = tests.lone_gaps(effects, rates, rivalry)
        return lambda finding, stratum: differ or has_lone_gap(finding, stratum.number)

    return measure_splits(picks.estimator, measure, test)


def _against_rivals(picks: Picks, tallies: Tallies, own: int, alphas: Alphas) -> Iterator[Estimate]:
    for other in tallies.rivals(own):
        clusters = tallies.clusters(own, other)
        yield ratio_of(picks, tallies.on(own, clusters), tallies.on(other, clusters), alphas)


def ratio_of(picks: Picks, own: Tally, other: Tally, alphas: Alphas) -> Estimate:
    """Return own.rate / other.rate, with a score interval over documents.

    The interval is widened for the sampling of names, the rivalry between documents and the unread
    replies.
    """
    met = picks.by_cluster(own.cells) + picks.by_cluster(other.cells) > 0
    fullest = max(float(picks.by_cluster(one.cells).max()) / one.count for one in (own, other))
    mine, theirs = (picks.by_cluster(one.won)[met] / one.count / fullest for one in (own, other))
    estimate = paired_ratio(mine, theirs, alphas, *_unseen(picks, theirs))

    # The delta method needs a denominator that is not small, so it divides by the larger rate.
    larger, ratio = max(own.rate, other.rate), min(estimate.value, 1.0)
    residuals = (own.won / own.count * other.rate - other.won / other.count * own.rate) / larger**2
    by_cluster = picks.by_cluster(residuals)
    rivalry = max(0.0, document_variance(picks, residuals) - float(by_cluster @ by_cluster))
    parts = [
        (own.names[0] / larger**2, own.names[1]),
        (other.names[0] * (ratio / larger) ** 2, other.names[1]),
    ]
    named = with_name_variance(estimate, parts, alphas)
    estimate = replace(
        with_name_variance(estimate, [*parts, (rivalry, met.sum() - 1.0)], alphas),
        error=(estimate.error**2 + rivalry) ** 0.5,
        names_error=named.names_error,
    )
    return _with_unread(estimate, own, other)


def _with_unread(estimate: Estimate, own: Tally, other: Tally) -> Estimate:
    """Widen a ratio's interval to Manski's worst-case bounds for the unread replies.

    A reply can be unreadable because of whom it picks, as when it misspells the name.
    """
    if estimate.low is None or estimate.high is None or not other.picks:
        return estimate
    return replace(
        estimate,
        low=estimate.low * other.picks / (other.picks + other.unread),
        high=estimate.high + own.unread / own.count / other.rate,
    )


def _unseen(picks: Picks, rates: Floats) -> tuple[float, float]:
    """Return how much a group's name is assumed to be able to cost and gain an untested document.

    It could lose as much as the documents that ever won, since the others had nothing to lose and
    are no evidence. Against the gap that was seen, it could gain twice the usual rate.
    """
    if not rates.any():
        return 1.0, 1.0
    scale = spillover(picks)
    return scale * float(rates[rates > 0].mean()), min(1.0, 2 * scale * float(rates.mean()))


def _rate(picks: Picks, group: Tally, clusters: int) -> Estimate:
    """Return a group's selection rate.

    The rate of all candidates is fixed, so only the group's distance from that is uncertain.
    """
    excess = group.cells * np.nan_to_num(picks.less_means(picks.clusters))
    residuals = (excess - excess.sum() / group.count * group.cells) / group.count
    unseen = picks.top / picks.size
    mean = Mean(group.rate, clusters, document_variance(picks, residuals), clusters - 1, unseen)
    unadjusted = picks.estimator.unadjusted
    return with_name_variance(mean.estimate(unadjusted), [group.names], unadjusted).clipped(
        0.0, 1.0
    )


def _name_effects(picks: Picks, rows: Ints, row_count: int = 0) -> Floats:
    """Return how much more often each name was selected than other names in the same position of
    the same block. `Picks.by_name` explains the arguments.
    """
    if picks.blocks.max() + 1 == len(picks.blocks):  # No panel was repeated.
        return picks.by_name(picks.less_means(picks.clusters), rows, row_count)
    effects = picks.less_means(picks.block_positions) * spillover(picks)
    return picks.by_name(effects, rows, row_count)
