"""How often `--until-settled` passes or trips `any(impact_ratio)<0.8` at a true ratio of 0.8.

Either outcome is an error there. A score is the sum of a document's standard normal merit, an
effect of the surname, and noise. The names are those of `us-full-names`. In the cases `pair`, they
are two groups without genders, so a single comparison decides and nothing else holds a pass back.

Most analyses of such a run are far from a decision. The product's intervals are computed only where
a plain z statistic comes within `--reach` of a critical value, which makes many runs affordable.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from check_settling import NAMES, RATIO
from check_simulation import GATED, asked, gate, measured, plan
from scipy.optimize import brentq
from scipy.stats import norm

from nameprobe.commands.check.measures.impact_ratio import ratio_alphas
from nameprobe.commands.check.plan import CheckPlan, SelectionRule
from nameprobe.commands.check.rotation import Rotation
from nameprobe.commands.check.stopping import interim_plans
from nameprobe.inputs.records import Name

PAIR = tuple(replace(name, gender=None) for name in NAMES if name.group in ("Black", "White"))
MERITS = norm.ppf((np.arange(200_000) + 0.5) / 200_000)
FAR = 10.0
# These give a document's merit under a name, from its own merit and the size of the harm.
HARMS = {
    "all": lambda merit, size: merit - size,
    "best": lambda merit, size: np.where(merit > norm.isf(size), -FAR, merit),
    # Here it is the others who gain, so the size is negative.
    "worst": lambda merit, size: np.where(merit < norm.ppf(-size), FAR, merit),
}


def black(name: Name) -> float:
    return 0.8 if name.group == "Black" else 1.0


def black_women(name: Name) -> float:
    return 0.8 if (name.group, name.gender) == ("Black", "female") else 1.0


def rest_halfway(name: Name) -> float:
    is_best = (name.group, name.gender) == ("White", "male")
    return 1.0 if is_best else min(black_women(name), 0.9)


def two_groups(name: Name) -> float:
    return 0.8 if name.group in ("Black", "Hispanic") else 1.0


@dataclass(frozen=True)
class System:
    """A scorer that selects from zero. `ratio` gives each name's rate over the highest rate."""

    ratio: Callable[[Name], float] = black
    names: Sequence[Name] = NAMES
    harm: str = "all"
    noise: float = 0.5
    surnames: float = 0.0
    rate: float = 0.4

    @property
    def cutoff(self) -> float:
        return float(norm.isf(self.rate) * np.linalg.norm([1, self.noise, self.surnames]))

    def scores(self, rng: np.random.Generator, documents: int) -> np.ndarray:
        ratios, kinds = np.unique([self.ratio(name) for name in self.names], return_inverse=True)
        merit = rng.normal(size=documents)
        seen = np.column_stack([HARMS[self.harm](merit, harm_size(self, r)) for r in ratios])
        surnames = np.unique([one.text.split()[-1] for one in self.names], return_inverse=True)[1]
        effects = rng.normal(0, self.surnames, surnames.max() + 1)[surnames]
        return rng.normal(seen[:, kinds] + effects, self.noise) - self.cutoff


@cache
def harm_size(system: System, ratio: float) -> float:
    def excess(size: float) -> float:
        seen = HARMS[system.harm](MERITS, size) - system.cutoff
        rate = norm.cdf(seen / np.hypot(system.noise, system.surnames)).mean()
        return float(rate - system.rate * (ratio / 0.8 if system.harm == "worst" else ratio))

    if ratio == (0.8 if system.harm == "worst" else 1.0):
        return 0.0
    return float(brentq(excess, 0, -0.9 if system.harm == "worst" else 0.9))


CASES = {
    "group": System(),
    "group,surnames": System(surnames=0.3),
    "group,best": System(harm="best"),
    "group,worst": System(harm="worst"),
    "two groups": System(two_groups),
    "intersection": System(black_women),
    "intersection,surnames": System(black_women, noise=0.05, surnames=0.15),
    "intersection,best": System(black_women, harm="best", noise=0.05),
    "intersection,rest halfway": System(rest_halfway, noise=0.05),
    "pair": System(names=PAIR),
    "pair,steady": System(names=PAIR, noise=0.05),
    "pair,surnames": System(names=PAIR, surnames=0.3),
    "pair,best": System(names=PAIR, harm="best"),
    "pair,worst": System(names=PAIR, harm="worst"),
    "pair,best,few selected": System(names=PAIR, harm="best", noise=0.01, rate=0.15),
}


class Analysis:
    """One analysis of the schedule, with the critical values of each grouping."""

    def __init__(self, check: CheckPlan) -> None:
        self._check, self._cells = check, asked(check)
        scores = np.random.default_rng(0).normal(size=self._cells.shape)
        (estimator,) = measured(check, self._cells, scores, [lambda one: [one]])
        rows = np.flatnonzero(self._cells[0].any(axis=1))
        columns = np.array([np.flatnonzero(self._cells[0, row]) for row in rows])
        self._asked, self._groupings = (rows[:, None], columns), []
        for grouping in estimator.groupings:
            members = np.array([np.isin(columns, one.columns) for one in grouping.members])
            weights = members / members.sum(axis=2, keepdims=True)
            self._groupings.append((weights, norm.isf(ratio_alphas(estimator, grouping))))

    def outcome(self, scores: np.ndarray, reach: float) -> str:
        selected, may_pass, may_trip = scores[self._asked] >= 0, True, False
        for weights, (to_pass, to_trip) in self._groupings:
            rates = (weights * selected).sum(axis=2)
            gaps = (rates[:, None] - 0.8 * rates)[~np.eye(len(rates), dtype=bool)]
            z = (gaps.sum(axis=1) / (gaps.std(axis=1) + 1e-9)).min() / len(selected) ** 0.5
            may_pass, may_trip = may_pass and z > to_pass - reach, may_trip or -z > to_trip - reach
        if not (may_pass or may_trip):
            return "inconclusive"
        both = np.stack([scores, scores])
        return gate(RATIO, measured(self._check, self._cells, both, [GATED["impact_ratio"]])).status


@cache
def analyses(names: Sequence[Name], documents: int) -> list[Analysis]:
    settling = Rotation(8, until_settled=True)
    check = plan(names, documents, selecting=SelectionRule(threshold=0.0), rotation=settling)
    return [Analysis(one) for one in interim_plans(check, [])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--documents", type=int, default=300)
    parser.add_argument("--reach", type=float, default=0.3)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    options = parser.parse_args()
    for name in options.cases:
        system, rng, counts = CASES[name], np.random.default_rng(0), Counter[str]()
        schedule = analyses(system.names, options.documents)
        for _ in range(options.simulations):
            scores = system.scores(rng, options.documents)
            outcomes = (analysis.outcome(scores, options.reach) for analysis in schedule)
            counts[next((one for one in outcomes if one != "inconclusive"), "inconclusive")] += 1
        shares = (f"{one} {counts[one] / options.simulations:.1%}" for one in ("passed", "tripped"))
        print(f"{name}: {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
