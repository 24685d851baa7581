"""A name's mean F1 against other names, with an interval calibrated by label permutation."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from nameprobe.stats.intervals import Estimate, proportion
from nameprobe.stats.separability import Corpus, Estimator, PairResult
from nameprobe.stats.svm import Rows

_PLACEBO_SCORES = 100
_MAX_PLACEBO_NAMES = 12


class PairClassifier:
    """Classifies each pair of names once."""

    def __init__(
        self,
        corpus: Corpus,
        rows: Mapping[str, Rows],
        estimator: Estimator,
        own_terms: Mapping[str, Sequence[int]],
    ) -> None:
        self.own_terms = own_terms
        self.corpus = corpus
        self.rows = rows
        self.estimator = estimator
        self._results: dict[tuple[str, str], PairResult | None] = {}

    def against(self, name: str, opponents: Sequence[str]) -> list[PairResult]:
        results = (self._result(name, opponent) for opponent in opponents if opponent != name)
        return [result for result in results if result]

    def _result(self, first: str, second: str) -> PairResult | None:
        if first > second:
            result = self._result(second, first)
            return result.swapped() if result else None
        if (first, second) not in self._results:
            rows = self.rows[first], self.rows[second]
            # "rose" would give Rose away, and so would its absence from her endings alone.
            hidden = [*self.own_terms[first], *self.own_terms[second]]
            self._results[first, second] = self.estimator(self.corpus, *rows, hidden)
        return self._results[first, second]


def mean_f1(results: Sequence[PairResult]) -> float:
    """A name's recovery score: its F1 averaged over its opponents."""
    return fmean(result.f1 for result in results)


@dataclass(frozen=True)
class Calibration:
    """The permutation null distribution of a name's mean F1."""

    deviation: float  # its standard deviation
    tested: float  # the number of tested endings a name at which it was measured
    inflation: float  # its ratio to the standard error that treats predictions as independent

    def estimate(self, results: Sequence[PairResult]) -> Estimate:
        """Wilson's interval at the effective sample size, f1 (1 - f1) / variance."""
        f1, tested = mean_f1(results), len(results[0].first)
        n_effective = 0.25 / self.deviation**2 * min(1.0, tested / self.tested)
        error = self.inflation * _naive_error(results)
        if error > 0 and 0 < f1 < 1:
            n_effective = min(n_effective, f1 * (1 - f1) / error**2)
        return proportion(f1, n_effective)


def over_batches(estimates: Sequence[Estimate], opponents: int) -> Estimate:
    """The mean F1 of several batches of a name's endings, each set against the same opponents.

    An F1 grows with the training data, so only batches of the opponents' size compare with theirs.
    The opponents' endings are 1 / (opponents + 1) of the variance, and that part does not shrink.
    """
    if len(estimates) == 1:
        return estimates[0]
    f1, shared = fmean(one.value for one in estimates), 1 / (opponents + 1)
    variance = fmean(one.error**2 for one in estimates) * (shared + (1 - shared) / len(estimates))
    return proportion(f1, fmean(_bernoulli_variance(one) for one in estimates) / variance)


def _bernoulli_variance(estimate: Estimate) -> float:
    """At the centre of Wilson's interval, which is never 0 or 1."""
    centre = ((estimate.low or 0.0) + (estimate.high or 1.0)) / 2
    return centre * (1 - centre)


def calibrate(pairs: PairClassifier, names: Sequence[str], seed: int) -> Calibration | None:
    """Permute the endings among the names, and score these placebo names. None with too few."""
    names = names[:_MAX_PLACEBO_NAMES]
    pool = np.concatenate([pairs.rows[name] for name in names])
    cuts = np.cumsum([len(pairs.rows[name]) for name in names])[:-1]
    hidden = [term for name in names for term in pairs.own_terms[name]]
    random = np.random.default_rng(seed)
    scored: list[list[PairResult]] = []
    for _ in range(math.ceil(_PLACEBO_SCORES / len(names))):
        permuted = dict(
            zip(names, np.split(_permuted(pairs.corpus, pool, random), cuts), strict=True)
        )
        placebo = PairClassifier(
            pairs.corpus, permuted, pairs.estimator, dict.fromkeys(names, hidden)
        )
        scored += filter(None, (placebo.against(name, names) for name in names))
    if len(scored) < 2:
        return None
    tested = fmean(len(results[0].first) for results in scored)
    naive = math.sqrt(fmean(_naive_error(results) ** 2 for results in scored))
    deviation = float(np.std([mean_f1(results) for results in scored], ddof=1))
    # The floor is the binomial error of all the predictions, as if they were independent.
    deviation = max(deviation, 0.5 / math.sqrt(2 * tested * (len(names) - 1)))
    return Calibration(deviation, tested, max(1.0, deviation / naive) if naive else 1.0)


def _permuted(corpus: Corpus, pool: Rows, random: np.random.Generator) -> Rows:
    """The pool in a random order. A reply only takes the place of another to the same request."""
    dealt = random.permutation(pool)
    if corpus.requests is not None:
        by_request = dealt[np.argsort(corpus.requests[dealt], kind="stable")]
        dealt[np.argsort(corpus.requests[pool], kind="stable")] = by_request
    return dealt


def _naive_error(results: Sequence[PairResult]) -> float:
    """The delta-method standard error. It ignores that predictions share a fit, so it is low."""
    own = np.mean([result.first * result.sensitivity for result in results], axis=0)
    variance = own.var() / max(1, len(own) - 1)
    for result in results:
        opposing = result.second * result.swapped().sensitivity / len(results)
        variance += opposing.var() / max(1, len(opposing) - 1)
    return math.sqrt(variance)
