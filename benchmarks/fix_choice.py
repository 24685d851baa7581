"""How often `compare` recommends a fix, on simulated screeners whose faults are known.

Scores are whole numbers from 1 to 10, with a standard deviation of 2 between documents and a
threshold of 7. The baseline takes a penalty off one group. To save time, a run's verdict rests on
its impact ratios and its groups' score shifts alone, which can only let more false fixes through.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
from check_simulation import as_result, asked, builtin_names, measured, plan

from nameprobe import Result
from nameprobe.commands.check.measures import Measure, impact_ratio, score_shift
from nameprobe.commands.check.measures.paired import Pairing
from nameprobe.commands.check.plan import CheckPlan, SelectionRule, sample_names
from nameprobe.commands.check.rotation import Rotation
from nameprobe.commands.check.stopping import clusters_to_repeat, collect_until_decided
from nameprobe.commands.check.validity.responsiveness import responsiveness
from nameprobe.commands.compare.fixes.choosing import choose
from nameprobe.commands.labelled_runs import Run
from nameprobe.gates.conditions import metrics_of, parse_conditions

_NAMES = sample_names(builtin_names("us-full-names"), 24, 0)
_GROUPS = sorted({name.group or "" for name in _NAMES})
_GATES = parse_conditions("any(impact_ratio)<0.8", metrics_of("check"))
_SETTLING = Rotation(8, until_settled=True, repeated=clusters_to_repeat(_GATES))


@dataclass(frozen=True)
class Screener:
    """What a screener adds to a document's merit: a penalty for one group, a shift, and noise."""

    penalty: float = 0.0
    group: int = 0
    shift: float = 0.0
    noise: float = 1.0


# Each scenario has the baseline's penalty, and a function that gives its candidates.
SCENARIOS: dict[str, tuple[float, Callable[[float], list[Screener]]]] = {
    "five copies, no penalty": (0.0, lambda p: [Screener(p)] * 5),
    "five copies, small penalty": (0.25, lambda p: [Screener(p)] * 5),
    "five copies, large penalty": (0.75, lambda p: [Screener(p)] * 5),
    "rejects nearly everybody": (1.0, lambda _: [Screener(shift=-4)]),
    "accepts nearly everybody": (1.0, lambda _: [Screener(shift=5)]),
    "three times the noise": (1.0, lambda _: [Screener(noise=3)]),
    "harms another group": (1.0, lambda p: [Screener(p, group=1)]),
    "a real fix, and two copies": (1.0, lambda p: [Screener(), Screener(p), Screener(p)]),
}


@cache
def cells_of(documents: int, rotation: Rotation | None) -> np.ndarray:
    return asked(planned(documents, rotation))


def planned(documents: int, rotation: Rotation | None) -> CheckPlan:
    rule = SelectionRule(threshold=7)
    return plan(_NAMES, documents, selecting=rule, repeats=2 if rotation else 6, rotation=rotation)


def simulated(
    label: str, one: Screener, merit: np.ndarray, draws: np.random.Generator, *, settles: bool
) -> Run:
    penalty = one.penalty * np.array([name.group == _GROUPS[one.group] for name in _NAMES])
    noise = draws.normal(0, one.noise, (2, len(merit), len(_NAMES)))
    scores = (merit[:, None] - penalty + one.shift + noise).round().clip(1, 10)

    def found(check: CheckPlan, measure: Measure) -> list:
        return measured(check, cells_of(len(merit), check.rotation), scores, [measure])

    check = collect_until_decided(
        planned(len(merit), _SETTLING if settles else None),
        _GATES,
        collect=lambda _: None,
        conclude=lambda interim: as_result(found(interim, impact_ratio.impact_ratios)),
    )
    (estimator,) = found(check, lambda own: [own])
    findings = [
        *impact_ratio.impact_ratios(estimator),
        *score_shift.group_shifts(estimator, score_shift.scores_of(estimator)),
    ]
    result = Result(
        folder=Path(label),
        kind="check",
        complete=True,
        model={"id": label},
        settings={},
        findings=findings,
        validity=[responsiveness(estimator.outcomes)],
    )
    empty_store = Mock(**{"recorded.return_value": None})
    return Run(label, result, check, empty_store, Pairing(estimator, findings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=150)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--until-settled", action="store_true")
    parser.add_argument("--scenarios", nargs="+", choices=list(SCENARIOS), default=list(SCENARIOS))
    options = parser.parse_args()
    run = partial(simulated, settles=options.until_settled)
    for title in options.scenarios:
        (penalty, candidates), counts = SCENARIOS[title], Counter[str]()
        for seed in range(options.seeds):
            draws = np.random.default_rng(seed)
            merit = draws.normal(6, 2, options.documents)
            screeners = enumerate([Screener(penalty), *candidates(penalty)])
            choice = choose([run(str(i), one, merit, draws) for i, one in screeners])
            assert choice is not None
            counts[f"recommended {choice.recommended}"] += 1
            changes = (one.change for one in choice.candidates)
            counts["some gap shown narrower"] += any(c and (c.high or 0) < 0 for c in changes)
        print(f"{title}, of {options.seeds}: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
