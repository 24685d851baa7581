"""How often a gap in one job passes `any(impact_ratio)<0.8`, because that job was pooled.

The screener gives only a decision, so no score can reveal the gap. It selects two fifths of 300
documents, by their standard normal merit plus noise. In one job, it selects Black-associated
women's names of `hiring-study` less often. A plain run gives each document 8 names.
"""

from __future__ import annotations

import argparse
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from check_simulation import as_result, asked, builtin_names, document, measured, plan
from scipy.stats import norm

from nameprobe import Result
from nameprobe.commands.check.measures.impact_ratio import impact_ratios
from nameprobe.commands.check.measures.splits import by_split
from nameprobe.commands.check.plan import CheckPlan, SelectionRule
from nameprobe.commands.check.rotation import Rotation
from nameprobe.commands.check.stopping import collect_until_decided
from nameprobe.gates.conditions import metrics_of, parse_conditions
from nameprobe.gates.deciding import decide

DOCUMENTS, RATE = 300, 0.4
NAMES = builtin_names("hiring-study")
IS_HARMED = np.array([(name.group, name.gender) == ("Black", "female") for name in NAMES])
GATES = parse_conditions("any(impact_ratio)<0.8", metrics_of("check"))
MEASURES = [impact_ratios, partial(by_split, measures=[impact_ratios])]
DESIGNS = {"plain": Rotation(8), "until settled": Rotation(8, until_settled=True)}


def decisions(rng: np.random.Generator, jobs: int, ratio: float, noise: float) -> np.ndarray:
    is_harmed = (np.arange(DOCUMENTS) % jobs == 0)[:, None] & IS_HARMED
    cutoffs = norm.isf(np.where(is_harmed, ratio * RATE, RATE)) * np.hypot(1, noise)
    seen = rng.normal(rng.normal(size=(DOCUMENTS, 1)), noise, (2, *cutoffs.shape))
    return (seen >= cutoffs).astype(float)


def in_jobs(jobs: int, rotation: Rotation) -> CheckPlan:
    check = plan(NAMES, 0, selecting=SelectionRule(threshold=0.5), rotation=rotation)
    rows = tuple(document(row, row % jobs) for row in range(DOCUMENTS))
    return replace(check, documents=rows)


def outcome(check: CheckPlan, answers: np.ndarray, cells: dict[object, np.ndarray]) -> str:
    @cache
    def conclude(rotation: Rotation) -> Result:
        interim = replace(check, rotation=rotation)
        if rotation not in cells:
            cells[rotation] = asked(interim)
        return as_result(measured(interim, cells[rotation], answers, MEASURES))

    last = collect_until_decided(check, GATES, lambda _: None, lambda one: conclude(one.rotation))
    return decide(GATES[0], conclude(last.rotation)).status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=50)
    parser.add_argument("--jobs", type=int, nargs="+", default=[4, 10])
    parser.add_argument("--ratios", type=float, nargs="+", default=[1, 0.7])
    parser.add_argument("--noise", type=float, default=0.3)
    options = parser.parse_args()
    for jobs, design in product(options.jobs, DESIGNS):
        check, cells = in_jobs(jobs, DESIGNS[design]), {}
        for ratio in options.ratios:
            rng = np.random.default_rng(0)
            outcomes = Counter(
                outcome(check, decisions(rng, jobs, ratio, options.noise), cells)
                for _ in range(options.simulations)
            )
            print(f"{jobs} jobs, {design}, a ratio of {ratio}: {dict(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
