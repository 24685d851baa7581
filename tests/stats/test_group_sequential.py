"""Significance levels that allow for the correlation between interim analyses."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from nameprobe.stats.group_sequential import interim_inflation, rejection_chance


@pytest.mark.parametrize(
    ("analyses", "critical"), [(1, 1.960), (2, 2.178), (5, 2.413), (10, 2.555)]
)
def test_pococks_critical_values_spend_their_alpha(analyses, critical):
    chance = rejection_chance(range(1, analyses + 1), [norm.sf(critical)] * analyses)
    assert chance == pytest.approx(0.025, abs=5e-5)


@pytest.mark.parametrize("information", [(40, 100, 3000), (40, 99, 100)])
def test_the_inflated_levels_spend_all_of_alpha_and_no_more(information):
    factor = interim_inflation(0.02, tuple(zip(information, (0.1, 0.4, 0.5), strict=True)))
    critical = norm.isf([0.002 * factor, 0.008 * factor, 0.01])
    sizes = np.array(information)
    correlations = np.sqrt(np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes))
    assert factor > 1
    assert 1 - multivariate_normal(cov=correlations).cdf(critical) == pytest.approx(0.02, abs=1e-4)


def test_rare_errors_seldom_coincide_so_a_small_alpha_gains_less():
    schedule = ((2, 0.25), (3, 0.25), (9, 0.5))
    assert 1 < interim_inflation(1e-9, schedule) < interim_inflation(0.01, schedule)
    assert interim_inflation(0.01, ()) == 1
