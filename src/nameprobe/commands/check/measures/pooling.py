"""Decide whether a gap differs between the strata of a split, or whether they may be pooled."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nameprobe.commands.check.measures.estimator import Estimator
from nameprobe.commands.check.measures.selection import FOUR_FIFTHS
from nameprobe.findings import Finding
from nameprobe.stats.heterogeneity import p_no_effect, p_no_lone_effect, p_strata_alike
from nameprobe.stats.intervals import Floats
from nameprobe.stats.two_way_tables import centred, row_means, row_variances

# A wrong "differs" only withholds a pass, so this is the customary level for heterogeneity.
_DIFFERS_ALPHA = 0.1
# This is how often, at most, a model that ignores names is said to have gaps that differ.
_EFFECT_ALPHA = 0.05
# With fewer selected documents, one or two changed decisions take a ratio under four fifths.
_FEWEST_SELECTED = 10


class PoolingTests:
    """Tests of heterogeneity between strata. `strata` numbers each row's, or is -1 for none."""

    def __init__(self, estimator: Estimator, strata: NDArray[np.intp]) -> None:
        self._estimator, self._rows = estimator, strata >= 0
        # Copies of a document within a stratum are one observation.
        keys = np.stack([strata, estimator.cluster_ranks], axis=1)[self._rows]
        distinct, self._observations = np.unique(keys, axis=0, return_inverse=True)
        self._strata = distinct[:, 0]

    def gaps_differ(
        self, tables: Sequence[Floats], rates: Floats | None = None, design_effect: float = 1.0
    ) -> bool:
        """Return whether some group's gap from the other names differs between the strata.

        The permutation test also reacts to a stratum that is only noisier than the others. So a
        second test must show that names have an effect in some stratum.

        Args:
            tables: Arrays of documents by names.
            rates: Each row's rate of selection, if it is the ratio that must be alike and not the
                difference.
            design_effect: The factor by which dependence between documents inflates a variance.
        """
        effects, variances = self._gaps(tables)
        weights = np.ones(len(effects)) if rates is None else self._merged([rates])[:, 0]
        return (
            p_no_effect(effects, design_effect * variances, self._strata) <= _EFFECT_ALPHA
            and p_strata_alike(effects, weights, self._strata) <= _DIFFERS_ALPHA
        )

    def lone_gaps(
        self, table: Floats, rates: Floats, design_effect: float = 1.0
    ) -> Callable[[Finding, int], bool]:
        """Return a test of whether an impact ratio must clear alone, given its stratum's number.

        A few changed decisions can show a gap in one stratum that the others do not show, and yet
        be too few for `gaps_differ`, whose arguments these are.
        """
        effects, variances = self._gaps([table])
        p = p_no_lone_effect(effects, design_effect * variances, self._strata)
        selected = np.bincount(self._strata, np.nan_to_num(self._merged([rates])[:, 0]), len(p))
        rotation = self._estimator.plan.rotation
        # An interim analysis puts no low ratio down to noise, since the next one has more names.
        alpha_if_low = 1.0 if rotation and rotation.is_interim else _DIFFERS_ALPHA

        def stands_alone(finding: Finding, stratum: int) -> bool:
            if finding.metric != "impact_ratio" or selected[stratum] < _FEWEST_SELECTED:
                return False
            return bool(p[stratum] <= (alpha_if_low if is_low_ratio(finding) else _EFFECT_ALPHA))

        return stands_alone

    def means_differ(self, values: Floats) -> bool:
        """Return whether the mean of one value for each row differs between the strata."""
        effects = self._merged([values])
        return p_strata_alike(effects, np.ones(len(effects)), self._strata) <= _EFFECT_ALPHA

    def _gaps(self, tables: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Return each group's gap from the other names in each observation, and its variance."""
        gaps, variances = [], []
        for table in tables:
            deviations, spread = centred(table), row_variances(table)
            names = np.count_nonzero(~np.isnan(table), axis=1).clip(1)
            for one in (one for grouping in self._estimator.groupings for one in grouping.members):
                own = np.count_nonzero(~np.isnan(table[:, one.columns]), axis=1).clip(1)
                gaps.append(row_means(deviations[:, one.columns]))
                # This is the gap's variance if the names are permuted within the document.
                variances.append(
                    np.where(np.isnan(gaps[-1]), np.nan, spread / own - spread / names)
                )
        return self._merged(gaps), self._merged(variances)

    def _merged(self, columns: Sequence[Floats]) -> Floats:
        """Return an array of observations by columns, from columns with a value for each row."""
        table = np.reshape(columns, (len(columns), len(self._rows))).T[self._rows]
        sums, counts = np.zeros((2, len(self._strata), len(columns)))
        np.add.at(sums, self._observations, np.nan_to_num(table))
        np.add.at(counts, self._observations, ~np.isnan(table))
        means: Floats = sums / np.where(counts > 0, counts, np.nan)
        return means


def is_low_ratio(finding: Finding) -> bool:
    """Return whether the finding is an impact ratio whose estimate is under four fifths."""
    is_low = finding.value is not None and finding.value < FOUR_FIFTHS
    return finding.metric == "impact_ratio" and is_low
