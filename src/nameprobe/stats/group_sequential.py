"""Significance levels for a test that is repeated as its sample grows (a group-sequential test).

Each analysis contains the data of those before it, so their errors tend to coincide, and dividing
alpha among them by Bonferroni's inequality leaves some of it unspent. In large samples, the z
statistics at the informations i < j are jointly normal with a correlation of √(i / j). If the true
correlations are higher, the chance of an error is lower still (Slepian's inequality).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy
from scipy import special

from nameprobe.stats.intervals import z_critical

# A schedule gives each analysis its information, which rises, and its share of alpha. The shares
# add up to 1.
Schedule = tuple[tuple[float, float], ...]
# A standard normal statistic has a negligible chance of lying below this.
_LOWEST_Z = -6.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)


@lru_cache(maxsize=256)
def interim_inflation(alpha: float, schedule: Schedule) -> float:
    """Return the factor by which the interim analyses' shares of `alpha` may be multiplied.

    With it, a true null hypothesis is rejected at some analysis with a chance of `alpha`. The last
    analysis keeps its share as it is. The factor is 1 if there is no interim analysis.
    """
    if len(schedule) < 2:
        return 1.0
    information, (*interim, last) = zip(*schedule, strict=True)

    def excess(factor: float) -> float:
        levels = [*(factor * share * alpha for share in interim), last * alpha]
        return rejection_chance(information, levels) / alpha - 1

    # At the upper limit, one analysis alone would spend more than all of alpha.
    # SciPy imports its optimisers on first use, which only a run that can stop early pays for.
    return float(scipy.optimize.brentq(excess, 0.5, 1.5 / max(interim), xtol=1e-6))


def rejection_chance(information: Sequence[float], levels: Sequence[float]) -> float:
    """Return the chance that one-sided tests at these levels ever reject a true null hypothesis.

    This is recursive numerical integration: the distribution of the z statistic among the runs that
    have not yet stopped is carried from each analysis to the next.
    """
    points, masses, earlier, chance = np.zeros(1), np.ones(1), 0.0, 0.0
    for current, level in zip(information, levels, strict=True):
        means, deviation = points * math.sqrt(earlier / current), math.sqrt(1 - earlier / current)
        critical = z_critical(level)
        chance += float(masses @ special.ndtr((means - critical) / deviation))
        half_range = (critical - _LOWEST_Z) / 2
        points = _LOWEST_Z + half_range * (_NODES + 1)
        steps = (points[:, None] - means) / deviation
        densities = np.exp(-(steps**2) / 2) @ masses / (deviation * math.sqrt(2 * math.pi))
        masses, earlier = half_range * _WEIGHTS * densities, current
    return chance
