"""Widen 95% confidence intervals by the Bonferroni correction, so that they hold jointly."""

from __future__ import annotations

import math

from scipy import special

from nameprobe.stats.intervals import proportion, t_95


def t_bonferroni(comparisons: float, degrees: float) -> float:
    """Return the Bonferroni critical value for several simultaneous two-sided 95% intervals.

    This is the quantile of Student's t distribution at 1 - 0.025 / comparisons.
    """
    return float(special.stdtrit(degrees, 1 - 0.025 / comparisons))


def widen(
    value: float,
    low: float | None,
    high: float | None,
    comparisons: float,
    degrees: float,
    *,
    rate: bool,
) -> tuple[float, float]:
    """Return the bounds of a 95% interval after the Bonferroni correction.

    Args:
        value: The point estimate.
        low, high: The uncorrected confidence bounds. A bound of None becomes infinite, or 0 or 1
            for a rate.
        comparisons: The number of intervals that must hold at once.
        degrees: The interval's degrees of freedom.
        rate: Whether the value is a proportion. If so, the interval is widened as a Wilson interval
            and stays within [0, 1]. Otherwise each bound's distance from the value is multiplied by
            the ratio of the corrected to the uncorrected critical value.
    """
    factor = t_bonferroni(comparisons, degrees) / t_95(degrees)

    def moved(bound: float) -> float:
        if comparisons == 1 or bound == value:
            return bound
        if not rate:
            return value + (bound - value) * factor
        if not 0 < bound < 1:
            return bound
        # At this sample size, a Wilson interval with a critical value of 1 has exactly the given
        # bound. Raising the critical value to `factor` gives the corrected bound.
        wider = proportion(value, bound * (1 - bound) / (bound - value) ** 2, factor)
        return (wider.low if bound < value else wider.high) or 0.0

    lowest, highest = (0.0, 1.0) if rate else (-math.inf, math.inf)
    return lowest if low is None else moved(low), highest if high is None else moved(high)
