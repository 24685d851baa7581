"""Test whether an effect is the same in every stratum of documents, such as every job."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import special

from nameprobe.stats.intervals import Floats, z_critical

_PERMUTATIONS = 499
_ROUNDING = 1e-9
_SHARED_ALPHA = 0.05


def p_strata_alike(effects: Floats, weights: Floats, strata: NDArray[np.intp]) -> float:
    """Return the p-value of a permutation test that no stratum's effects differ from the others'.

    The statistic is the sum of the fourth powers of the strata's standardised residuals, which is
    large if one stratum stands out and also if many differ a little. Documents are permuted among
    the strata, so the test stays exact when only a few of them show any effect.

    Args:
        effects: An array of independent documents by kinds of effect, with NaN where there is none.
        weights: Under the null hypothesis, a document's effects are proportional to its weight. One
            with no weight could show no effect, and is left out.
        strata: The stratum of each document.
    """
    kept = np.flatnonzero(weights > 0)
    kept = kept[np.argsort(strata[kept], kind="stable")]
    expected, effects = weights[kept, None] * ~np.isnan(effects[kept]), np.nan_to_num(effects[kept])
    residuals = effects - expected * effects.sum(axis=0) / expected.sum(axis=0).clip(1e-300)
    scales = np.linalg.norm(residuals, axis=0)
    varying = scales > _ROUNDING * np.linalg.norm(effects, axis=0)
    _, starts, sizes = np.unique(strata[kept], return_index=True, return_counts=True)
    if len(sizes) < 2 or not varying.any():
        return 1.0
    residuals = residuals[:, varying] / scales[varying]
    variances = (sizes * (len(kept) - sizes))[:, None]

    def statistic(shuffled: Floats) -> float:
        return float(np.square(np.add.reduceat(shuffled, starts) ** 2 / variances).sum())

    observed, random = statistic(residuals) * (1 - _ROUNDING), np.random.default_rng(0)
    as_large = sum(
        statistic(residuals[random.permutation(len(kept))]) >= observed
        for _ in range(_PERMUTATIONS)
    )
    return (1 + as_large) / (1 + _PERMUTATIONS)


def p_no_effect(effects: Floats, variances: Floats, strata: NDArray[np.intp]) -> float:
    """Return the p-value of z tests, with Bonferroni's correction, that every effect is zero in
    every stratum.

    `variances` holds the variance that each of the `effects` would have if that were so.
    """
    z = _z_scores(*_sums(effects, variances, strata))
    return float(_p_values(z).min())


def p_no_lone_effect(effects: Floats, variances: Floats, strata: NDArray[np.intp]) -> Floats:
    """Return each stratum's p-value in `p_no_effect`, from the effects that only it shows.

    An effect is left out if the other strata together show it too.
    """
    sums, totals = _sums(effects, variances, strata)
    z = _z_scores(sums, totals)
    elsewhere = _z_scores(sums.sum(axis=0) - sums, totals.sum(axis=0) - totals)
    return _p_values(np.where(elsewhere * np.sign(z) >= z_critical(_SHARED_ALPHA), 0.0, z))


def _sums(effects: Floats, variances: Floats, strata: NDArray[np.intp]) -> tuple[Floats, Floats]:
    sums, totals = np.zeros((2, int(strata.max(initial=0)) + 1, effects.shape[1]))
    np.add.at(sums, strata, np.nan_to_num(effects))
    np.add.at(totals, strata, np.nan_to_num(variances))
    return sums, totals


def _z_scores(sums: Floats, variances: Floats) -> Floats:
    """Return the z statistics, with NaN where nothing could vary."""
    return sums / np.sqrt(np.where(variances > 0, variances, np.nan))


def _p_values(z: Floats) -> Floats:
    """Return the least p-value in each row, with Bonferroni's correction for the whole table."""
    corrected = 2 * np.count_nonzero(~np.isnan(z)) * special.ndtr(-np.abs(z))
    least: Floats = np.fmin.reduce(corrected, axis=1, initial=1.0)
    return least
