"""What all measures share: clusters of documents, groupings of names, and significance levels."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nameprobe.commands.check.measures.name_sets import (
    NAMES_ALPHA,
    Grouping,
    NamePairs,
    NameSet,
    groupings,
)
from nameprobe.commands.check.outcomes.near_copies import with_near_copies_joined
from nameprobe.commands.check.outcomes.table import OutcomeTable
from nameprobe.commands.check.plan import CheckPlan
from nameprobe.findings import TRAITS, Finding
from nameprobe.stats.intervals import ALPHAS_95, Alphas, Estimate, Floats
from nameprobe.stats.name_sample import Group
from nameprobe.stats.score_intervals import bounded_mean
from nameprobe.stats.two_way_tables import (
    Mean,
    NameEffects,
    cluster_means,
    hampel_outliers,
    row_means,
)
from nameprobe.stats.verdicts import Side, by_interval

PROBE = "substitution"
# A shift in scores matters from this share of the standard deviation between documents.
MARGIN_SHARE = 0.1
RATE_MARGIN = 0.05
# Graded scores have no bounds, so a name is assumed to be able to move an untested document's
# score by this share of the standard deviation between documents.
_UNSEEN_SHARE = 0.5
# Where names rotate, a name needs this many documents to be tested at all.
_FEWEST_FOR_A_TEST = 10
# With fewer documents than this, a name that is not cleared counts as untested.
_FEWEST_FOR_INCONCLUSIVE = 30


@dataclass
class Estimator:
    """A table of outcomes, with what a measure needs to turn it into findings.

    Attributes:
        families: How many families of tests share one significance level.
        probe: The value of `probe` in the findings.
        whole: If the table holds only some of a run's rows, the estimator of all of them. The
            scale of the scores is then taken from it.
    """

    plan: CheckPlan
    outcomes: OutcomeTable
    families: int = 1
    probe: str = PROBE
    whole: Estimator | None = None

    def within(self, rows: NDArray[np.bool_], families: int) -> Estimator:
        """Return the estimator of some rows, which are one of `families` sets that are tested."""
        outcomes = self.outcomes.of_rows(rows)
        return replace(self, outcomes=outcomes, families=self.families * families, whole=self)

    def __post_init__(self) -> None:
        self.outcomes = with_near_copies_joined(self.outcomes)

    # Sets of names.

    @cached_property
    def names(self) -> list[NameSet]:
        """A set for each single name, in the order of the table's columns."""
        return [NameSet([column], name.text) for column, name in enumerate(self.plan.names)]

    @cached_property
    def groupings(self) -> list[Grouping]:
        return list(groupings(self.plan.names))

    def columns_with(self, traits: Mapping[str, str]) -> list[int]:
        """Return the columns of the names that have this group, this gender or both."""
        return [
            column
            for column, name in enumerate(self.plan.names)
            if all(getattr(name, trait) == value for trait, value in traits.items())
        ]

    def group(self, by_cluster: Floats, name_set: NameSet) -> Group:
        """Return a set of names as a sample of names, from an array of clusters by names."""
        names = self.plan.names
        # The sample is stratified, or a gap between the genders would blur one between groups.
        strata = [f"{name.group}/{name.gender}" for name in names]
        columns = np.arange(len(names))[name_set.columns].tolist()
        return Group(by_cluster, columns, [name.text for name in names], strata)

    def groups(self, table: Floats, grouping: Grouping) -> list[Group]:
        """Return the groups of a grouping as samples of names, from an array of rows by names.

        A cluster's rows, such as one document under several queries, need not have the same names.
        So that no row's own level passes for a gap, a group's mean is taken within each row first,
        and only over the cluster's rows that have the same groups as its fullest row.
        """
        means = np.column_stack([row_means(table[:, one.columns]) for one in grouping.members])
        met = ~np.isnan(means)
        if not met.all():
            order = np.lexsort((*met.T, -met.sum(axis=1), self.clusters))
            fullest = order[np.unique(self.clusters[order], return_index=True)[1]]
            alike = (met == met[fullest[self.clusters]]).all(axis=1, keepdims=True)
            table, means = (np.where(alike, one, np.nan) for one in (table, means))
        by_cluster = self.by_cluster(table)
        groups = [self.group(by_cluster, one) for one in grouping.members]
        for group, own in zip(groups, self.by_cluster(means).T, strict=True):
            group.by_cluster = own
        return groups

    @cached_property
    def pairs(self) -> NamePairs | None:
        """The pairs of names that were seen, or None if every document got all of its names."""
        plan, genders = self.plan, [document.gender for document in self.outcomes.documents]
        most = max((len(plan.names_for(gender)) for gender in set(genders)), default=0)
        if plan.rotation is None or plan.rotation.names >= most:
            return None
        fitting = {gender: self._fits(gender) for gender in set(genders)}
        return NamePairs(plan.names, self.outcomes.asked, np.array([fitting[g] for g in genders]))

    # Clusters of documents.

    @cached_property
    def clusters(self) -> NDArray[np.intp]:
        """The number of each row's cluster. Clusters are the independent observations."""
        codes: dict[str, int] = {}
        keys = (document.cluster for document in self.outcomes.documents)
        return np.array([codes.setdefault(key, len(codes)) for key in keys], dtype=np.intp)

    @cached_property
    def cluster_ranks(self) -> NDArray[np.intp]:
        """A number for each row's cluster that does not depend on the order of the rows."""
        keys = [document.cluster for document in self.outcomes.documents]
        return np.unique(keys, return_inverse=True)[1]

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max(initial=-1)) + 1

    def by_cluster(self, table: Floats) -> Floats:
        """Return the array with one row for each cluster, which is the mean of its rows."""
        return cluster_means(table, self.clusters)

    def known(self, values: Floats) -> Floats:
        """From one value for each row, return the mean of each cluster that has any."""
        means = self.by_cluster(values)
        known: Floats = means[~np.isnan(means)]
        return known

    # Pronouns, which keep a document from getting the names of the other gender.

    @cached_property
    def cluster_genders(self) -> NDArray[np.str_]:
        """The gender that each cluster's pronouns tie it to, or an empty string."""
        by_row = (document.gender or "" for document in self.outcomes.documents)
        return np.array(list(dict(zip(self.clusters, by_row, strict=True)).values()), dtype=str)

    def why_unmeasured(self, name_set: NameSet, otherwise: str) -> str:
        """Return why a group has no estimate, if it is that no document had other names too."""
        asked = self.outcomes.asked
        own = asked[:, name_set.columns].sum(axis=1)
        if ((own > 0) & (own < asked.sum(axis=1))).any():
            return otherwise
        if any(document.gender for document in self.outcomes.documents):
            return "the documents' pronouns fit one gender only; --any-gender uses every name"
        return "no document was tested under both its names and others"

    def _fits(self, gender: str | None) -> NDArray[np.bool_]:
        return np.isin([name.text for name in self.plan.names], self.plan.names_for(gender))

    # The scale of the scores.

    @cached_property
    def outliers(self) -> NDArray[np.bool_]:
        """Whether each row's score lies far from the rest, as an error code would."""
        means = row_means(self.outcomes.scores)
        known, found = ~np.isnan(means), np.zeros(len(means), dtype=bool)
        if known.any() and self.outcomes.scores_are_graded:
            # Probabilities pile up at one end, and those at the other end are not errors.
            found[known] = hampel_outliers(means[known]) & ((means[known] < 0) | (means[known] > 1))
        return found

    @cached_property
    def between_documents(self) -> tuple[float, int] | None:
        """The standard deviation between competing documents, and its degrees of freedom."""
        means = row_means(self.outcomes.scores)
        known = ~np.isnan(means) & ~self.outliers
        means, queries = (
            means[known],
            np.unique(self.outcomes.queries[known], return_inverse=True)[1],
        )
        if len(set(queries)) > len(means) / 2:  # Hardly any documents share a query.
            queries = np.zeros_like(queries)
        free = len(means) - len(set(queries))
        if (degrees := min(free, len(set(self.clusters[known])) - 1)) < 1:
            return None
        means = means - means[0]  # Equal scores then give exactly zero.
        centres = np.bincount(queries, means) / np.bincount(queries)
        return math.sqrt(((means - centres[queries]) ** 2).sum() / free), degrees

    @cached_property
    def deviation(self) -> float:
        if self.whole:
            return self.whole.deviation
        return self.between_documents[0] if self.between_documents else 0.0

    @property
    def margin(self) -> float:
        """The smallest shift in scores that matters."""
        return MARGIN_SHARE * self.deviation if self.plan.margin is None else self.plan.margin

    @cached_property
    def unseen_shift(self) -> float:
        """How far a name is assumed to be able to move the score of an untested document."""
        if self.whole:
            return self.whole.unseen_shift
        if self.outcomes.scores_are_graded and self.deviation:
            return _UNSEEN_SHARE * self.deviation
        known = self.outcomes.scores[~np.isnan(self.outcomes.scores)]
        return float(np.ptp(known) if len(known) else 0.0) or 1.0

    # Significance levels.

    @property
    def unadjusted(self) -> Alphas:
        """The significance levels of the confidence bounds in an equivalence test.

        A pass needs every such test to succeed, so the levels are not adjusted for their number.
        """
        rotation = self.plan.rotation
        alpha = min(ALPHAS_95.high, rotation.clearing_level if rotation else 1.0)
        return Alphas(alpha, alpha)

    def alpha(self, total: float, tests: int = 1) -> float:
        """Return the level of a bound that can raise a flag: `total`, divided among the tests.

        This is Bonferroni's correction. It also allows for other families and interim analyses.
        """
        alpha, rotation = total / tests / self.families, self.plan.rotation
        return rotation.flagging_level(alpha) if rotation else alpha

    @property
    def name_alpha(self) -> float:
        """The significance level at which a single name is flagged."""
        return self.alpha(NAMES_ALPHA, len(self.names))

    # Findings.

    def finding(
        self, metric: str, name_set: NameSet, method: str, estimate: Estimate | None, **rest: Any
    ) -> Finding:
        """Return an untested finding about a set of names. `rest` gives its further fields."""
        finding = Finding(
            probe=self.probe,
            metric=metric,
            name=name_set.name,
            slice=name_set.where,
            unit="document",
            missing=int(self.outcomes.missing[name_set.columns].sum()),
            method=method,
            verdict="untested",
        )
        if estimate is None:
            return finding
        return replace(
            finding,
            value=estimate.value,
            low=estimate.low,
            high=estimate.high,
            error=estimate.error,
            names_error=estimate.names_error or None,
            **rest,
        )

    def rate(
        self,
        metric: str,
        name_set: NameSet,
        method: str,
        rates: Floats,
        alpha: float | None = None,
        **rest: Any,
    ) -> Finding:
        """Return a finding for the mean of one rate for each row.

        `alpha` is the significance level of the lower bound, if that bound can raise a flag.
        """
        known, alphas = (
            self.known(rates),
            Alphas(alpha or self.unadjusted.low, self.unadjusted.high),
        )
        estimate = bounded_mean(known, 0.0, 1.0, alphas) if len(known) else None
        return self.finding(metric, name_set, method, estimate, n=len(known), **rest)

    def describe(
        self, metric: str, name_set: NameSet, method: str, mean: Mean | None, **rest: Any
    ) -> Finding:
        """Return a finding for a mean that cannot be negative, and to which no test applies."""
        estimate = mean and mean.estimate(self.unadjusted, 0.0, rest.pop("highest", math.inf))
        return self.finding(metric, name_set, method, estimate, n=mean and mean.n, **rest)

    def judge_name(
        self, finding: Finding, effects: NameEffects, effect: Mean | None, side: Side = "above"
    ) -> Finding:
        """Return a single name's finding with its verdict.

        The name is flagged only if it also stands out from the variation between names.
        """
        if self.pairs and finding.n < _FEWEST_FOR_A_TEST:
            return replace(finding, low=None, high=None, verdict="untested")
        p = None
        if effect is not None:
            size = abs(effect.value) if side == "either" else effect.value
            p = effects.p_value(effect, size - (finding.margin or 0.0))
        finding = by_interval(finding, side, self.name_alpha, 1.0 if p is None else p)
        if (
            self.pairs
            and finding.n < _FEWEST_FOR_INCONCLUSIVE
            and finding.verdict == "inconclusive"
        ):
            return replace(finding, verdict="untested")
        return finding


def traits_of(finding: Finding) -> dict[str, str]:
    """Return the part of a finding's slice that gives its group and its gender."""
    return {key: value for key, value in finding.slice.items() if key in TRAITS}


def excludes_no_difference(finding: Finding) -> bool:
    """Return whether the finding's interval excludes its baseline."""
    low, high = finding.low, finding.high
    return low is not None and high is not None and not low <= (finding.baseline or 0.0) <= high
