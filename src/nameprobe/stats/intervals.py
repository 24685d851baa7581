"""Estimates with their 95% intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
Z_95 = float(special.ndtri(0.975))


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval. An edge that is None is open."""

    value: float
    low: float | None = None
    high: float | None = None
    error: float = 0.0  # the standard error
    names_error: float = 0.0  # a further one, where the names are a sample too

    def clipped(self, lowest: float, highest: float) -> Estimate:
        low, high = (
            e if e is None else min(max(e, lowest), highest) for e in (self.low, self.high)
        )
        return replace(self, value=min(max(self.value, lowest), highest), low=low, high=high)

    def widened(self, factor: float) -> Estimate:
        """With each edge that many times as far from the value."""
        low, high = (
            e if e is None else self.value + factor * (e - self.value)
            for e in (self.low, self.high)
        )
        return replace(self, low=low, high=high)

    def covering(self, other: Estimate) -> Estimate:
        """Widened to hold the other's interval as well."""
        if self.low is None or self.high is None or other.low is None or other.high is None:
            return replace(self, low=None, high=None)
        return replace(self, low=min(self.low, other.low), high=max(self.high, other.high))


class Risks(NamedTuple):
    """The chance that each edge of an interval lies on the wrong side of the truth."""

    low: float
    high: float


PLAIN = Risks(0.025, 0.025)


@cache
def z_at(risk: float) -> float:
    """The normal quantile that leaves `risk` above it."""
    return -float(special.ndtri(risk))


def t_at(risk: float, degrees: float) -> float:
    """Student's t quantile that leaves `risk` above it."""
    return -float(special.stdtrit(degrees, risk))


def t_95(degrees: float) -> float:
    """Student's t quantile for a two-sided 95% interval."""
    return float(special.stdtrit(degrees, 0.975))


def t_tail(t: float, degrees: float) -> float:
    """The one-sided p-value P(T > t)."""
    return float(special.stdtr(degrees, -t))


def satterthwaite(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The sum of independent variances, and its Welch-Satterthwaite degrees of freedom.

    Each part is a variance v with its degrees d, and the result has (Σv)² / Σ(v²/d) of them.
    """
    total = sum(variance for variance, _ in parts)
    if total == 0:
        return 0.0, parts[0][1]
    return total, max(1.0, 1 / sum((v / total) ** 2 / degrees for v, degrees in parts if v))


def exact(value: float) -> Estimate:
    """A value that was computed and not sampled, so that its interval has no width."""
    return Estimate(value, value, value)


def proportion(share: float, n: float, quantile: float = Z_95) -> Estimate:
    """Wilson's score interval: every p with (share - p)² ≤ quantile² p(1 - p) / n.

    `n` may be an effective sample size.
    """
    weight = quantile**2 / n
    centre = (share + weight / 2) / (1 + weight)
    half_width = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    low, high = min(share, max(0.0, centre - half_width)), max(share, min(1.0, centre + half_width))
    return Estimate(share, low, high, math.sqrt(centre * (1 - centre) / n))


def mean_probability(values: ArrayLike) -> Estimate:
    """The mean of values in [0, 1].

    A classifier's outputs pile up at the two ends, where a t interval covers too little. This is
    Wilson's interval at the sample size that gives a proportion the same variance. One imagined
    value at each end keeps a run of equal values from claiming certainty.
    """
    sample = np.asarray(values, dtype=np.float64)
    mean = float(np.clip(sample.mean(), 0, 1))  # levelled values can stray outside
    if len(sample) < 2:
        return Estimate(mean)
    padded = np.append(sample + (mean - sample.mean()), [0.0, 1.0])
    n_effective = len(sample) * padded.mean() * (1 - padded.mean()) / padded.var()
    return proportion(mean, float(n_effective), t_95(len(sample) - 1))


def levelled(table: Floats) -> Floats:
    """A names-by-requests table, less what each request does to the other names' values.

    NaN marks a missing value. A row that lacks none keeps its mean.
    """
    present, values = ~np.isnan(table), np.nan_to_num(table)
    others = present.sum(axis=0) - present
    usual = (values.sum(axis=0) - values) / np.maximum(others, 1)
    centre = usual.sum(axis=1, keepdims=True) / np.maximum((others > 0).sum(axis=1), 1)[:, None]
    adjusted: Floats = table - np.where(others > 0, usual - centre, 0.0)
    return adjusted


def positive_mean(values: ArrayLike) -> Estimate:
    """The mean of positive, right-skewed values, with a t interval on the log scale.

    A small sample often lacks the large values, and then understates both mean and spread. For
    the interval's top, the spread therefore counts one imagined value, a range above the largest.
    """
    sample = np.asarray(values, dtype=np.float64)
    mean = float(sample.mean())
    if len(sample) < 2:
        return Estimate(mean)
    if mean == 0:
        return exact(mean)
    error = float(sample.std(ddof=1)) / math.sqrt(len(sample))
    padded = np.append(sample, sample.max() + np.ptp(sample))
    upward = float(padded.std(ddof=1) / padded.mean()) / math.sqrt(len(sample))
    upward, t = max(upward, error / mean), t_95(len(sample) - 1)
    return Estimate(mean, mean / math.exp(t * error / mean), mean * math.exp(t * upward), error)


def gap(first: Floats, second: Floats) -> tuple[Estimate, float]:
    """Welch's interval for the difference of two names-by-contexts tables, and its degrees.

    Names and contexts are both samples, so the variance is the sum of s²/n over each table's names
    and over the contexts' paired differences.
    """
    parts = [table.mean(axis=1) for table in (first, second)]
    by_context = first.mean(axis=0) - second.mean(axis=0)
    if len(by_context) > 1:
        parts.append(by_context)
    variance, degrees = satterthwaite(
        [(float(part.var(ddof=1)) / len(part), len(part) - 1) for part in parts]
    )
    value, error = float(by_context.mean()), math.sqrt(variance)
    if error == 0:
        return exact(value), math.inf
    half_width = t_95(degrees) * error
    return Estimate(value, value - half_width, value + half_width, error), degrees
