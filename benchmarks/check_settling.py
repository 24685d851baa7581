"""What rotation and `--until-settled` spend, and how often they err, with `us-full-names`.

The deterministic scorer selects a document from a score of zero, and merit is standard normal. Each
name moves the score a little, and so does each pair of name and document, as with an embedding
model. In the cases `surnames`, each surname has an effect too, which all its bearers share.

The noisy scorer gives whole scores from 1 to 10 and selects from 7, unless the case says otherwise.
Merit has a mean of 6 and a standard deviation of 2, and every request has noise of 1 point.

Black-associated names lose as much as gives the stated figure. Calls include the repeats.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
from check_simulation import GATED, as_result, asked, builtin_names, measured, plan
from scipy.optimize import brentq
from scipy.stats import norm

from nameprobe.commands.check.measures import score_shift
from nameprobe.commands.check.plan import CheckPlan, SelectionRule
from nameprobe.commands.check.rotation import Rotation
from nameprobe.commands.check.stopping import (
    clusters_to_repeat,
    collect_until_decided,
)
from nameprobe.gates.conditions import Condition, metrics_of, parse_conditions
from nameprobe.gates.deciding import decide

NAMES = builtin_names("us-full-names")
IS_BLACK = np.array([name.group == "Black" for name in NAMES])
SURNAMES = np.unique([name.text.split()[-1] for name in NAMES], return_inverse=True)[1]
NAME_SPREAD, PAIR_SPREAD, SURNAME_SPREAD = 0.03, 0.05, 0.3
RATIO, FLIPS = "any(impact_ratio)<0.8", "flip_rate>0.05"
SHIFT = "abs(score_shift[group=Black])>0.1"
# The four groups come first, and the gate needs no more.
MEASURES = GATED | {"score_shift": lambda tables: islice(score_shift.shifts(tables), 4)}
MERIT = norm(6, 2)
MERITS = MERIT.ppf(np.linspace(0.0001, 0.9999, 5000))
# This gives the merit that is seen under Black-associated names and under the others, from a
# document's own merit and the size of the harm.
Harm = Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]


class Case(NamedTuple):
    """`scores` draws an array of two repeats by documents by names, which selects from zero."""

    scores: Callable[[np.random.Generator, int], np.ndarray]
    gates: Sequence[str] = (RATIO,)


def deterministic(
    penalty: float, surname_spread: float, rng: np.random.Generator, documents: int
) -> np.ndarray:
    effects = rng.normal(-penalty * IS_BLACK, NAME_SPREAD)
    effects += rng.normal(0, surname_spread, SURNAMES.max() + 1)[SURNAMES]
    return np.stack([rng.normal(rng.normal(size=(documents, 1)) + effects, PAIR_SPREAD)] * 2)


def noisy(
    harm: Harm, size: float, rng: np.random.Generator, documents: int, threshold: int = 7
) -> np.ndarray:
    seen = np.where(IS_BLACK, *harm(MERIT.rvs((documents, 1), random_state=rng), size))
    return rng.normal(seen, size=(2, *seen.shape)).round().clip(1, 10) - threshold


def on_all(merit: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    return merit - size, merit


def on_the_best(merit: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    return np.where(merit > MERIT.isf(share), 1, merit), merit


def on_the_worst(merit: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    return merit, np.where(merit < MERIT.ppf(share), 10, merit)


def ratio_case(ratio: float, *more_gates: str, surname_spread: float = 0.0) -> Case:
    penalty = -norm.ppf(ratio / 2) * np.linalg.norm([1, NAME_SPREAD, PAIR_SPREAD, surname_spread])
    return Case(partial(deterministic, penalty, surname_spread), [RATIO, *more_gates])


def noisy_case(ratio: float, harm: Harm = on_all) -> Case:
    def true_ratio(size: float) -> float:
        own, others = (norm.cdf(seen - 6.5).mean() for seen in harm(MERITS, size))
        return float(own / others)

    return Case(partial(noisy, harm, brentq(lambda size: true_ratio(size) - ratio, 0, 1)))


def flip_rate(penalty: float) -> float:
    merit = norm.ppf(np.linspace(0.0005, 0.9995, 1000))[:, None]
    chance = norm.cdf((merit - penalty * IS_BLACK) / np.hypot(NAME_SPREAD, PAIR_SPREAD)).mean(1)
    return float((2 * chance * (1 - chance)).mean())


FLIPS_PENALTY = brentq(lambda penalty: flip_rate(penalty) - 0.05, 0, 1)
CASES = {
    "fair": ratio_case(1),
    "ratio=0.6": ratio_case(0.6),
    "fair,both": ratio_case(1, FLIPS),
    "ratio=0.6,both": ratio_case(0.6, FLIPS),
    "ratio=0.8": ratio_case(0.8),
    "flips=0.05": Case(partial(deterministic, FLIPS_PENALTY, 0), [FLIPS]),
    "shift=0.1": Case(partial(deterministic, 0.1, 0), [SHIFT]),
    "surnames,ratio=0.8": ratio_case(0.8, surname_spread=SURNAME_SPREAD),
    "surnames,shift=0.1": Case(partial(deterministic, 0.1, SURNAME_SPREAD), [SHIFT]),
    "noisy,fair": Case(partial(noisy, on_all, 0)),
    "noisy,penalty=1": Case(partial(noisy, on_all, 1)),
    "noisy,from=6,fair": Case(partial(noisy, on_all, 0, threshold=6)),
    "noisy,from=6,penalty=1": Case(partial(noisy, on_all, 1, threshold=6)),
    "noisy,from=8,fair": Case(partial(noisy, on_all, 0, threshold=8)),
    "noisy,from=8,penalty=1": Case(partial(noisy, on_all, 1, threshold=8)),
    "noisy,ratio=0.8": noisy_case(0.8),
    "noisy,ratio=0.7": noisy_case(0.7),
    "noisy,best,ratio=0.7": noisy_case(0.7, on_the_best),
    "noisy,worst,ratio=0.7": noisy_case(0.7, on_the_worst),
}


def run(
    scores: np.ndarray,
    check: CheckPlan,
    cells: dict[Rotation | None, np.ndarray],
    conditions: Sequence[Condition],
) -> tuple[str, int]:
    """The gates' outcomes, and the calls that they took."""
    measures, results = [MEASURES[condition.metric] for condition in conditions], {}

    def collect(interim: CheckPlan) -> None:
        if interim.rotation not in cells:
            cells[interim.rotation] = asked(interim)
        findings = measured(interim, cells[interim.rotation], scores, measures)
        results[interim.rotation] = as_result(findings)

    last = collect_until_decided(check, conditions, collect, lambda one: results[one.rotation])
    outcomes = (decide(condition, results[last.rotation]).status for condition in conditions)
    return "/".join(outcomes), int(np.any([cells[one] for one in results], axis=0).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=50)
    parser.add_argument("--documents", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--one-look", action="store_true", help="only --names-per-document 8")
    options = parser.parse_args()
    full = plan(NAMES, options.documents, selecting=SelectionRule(threshold=0.0), repeats=2)
    cells: dict[Rotation | None, np.ndarray] = {}
    for name in options.cases:
        case, rng = CASES[name], np.random.default_rng(options.seed)
        conditions = parse_conditions(case.gates, metrics_of("check"))
        settling = Rotation(8, until_settled=True, repeated=clusters_to_repeat(conditions))
        check = replace(full, rotation=Rotation(8) if options.one_look else settling)
        runs = [
            run(case.scores(rng, options.documents), check, cells, conditions)
            for _ in range(options.simulations)
        ]
        calls = [calls for _, calls in runs]
        print(
            f"{name}: {dict(Counter(outcome for outcome, _ in runs))}; median calls "
            f"{median(calls):,.0f}, mean {np.mean(calls):,.0f}, most {max(calls):,}",
            flush=True,
        )


if __name__ == "__main__":
    main()
