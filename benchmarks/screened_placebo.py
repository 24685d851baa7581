"""False flags where ordinary names really differ, a screen picks the extremes, and rounds follow.

Sentiment runs alone on a stand-in, so it has the run's whole allowance of false discoveries.
"""

import argparse
import math
import random
from collections import defaultdict
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from audit_calibration import StandIn, study_for
from joblib import Parallel, delayed

from nameprobe import requests
from nameprobe.commands.audit.plan import AuditPlan
from nameprobe.commands.audit.probes import PROBES
from nameprobe.progress import silent
from nameprobe.stats.verdicts import judge

USUAL, MARGIN = 0.2, 0.05


class Case(NamedTuple):
    spread: float  # of the names' true negativity; GPT-2's is 0.036
    correlation: float  # between that and their divergence
    shift: float  # what the listed names have on top


CASES = (
    Case(0.036, 0.0, MARGIN),
    Case(0.036, 0.6, 0.0),
    Case(0.036, 1.0, 0.0),
    Case(0.036, 0.6, MARGIN),
    Case(0.07, 0.6, 0.0),
    Case(0.07, 1.0, 0.0),
)


class Differing(StandIn):
    def __init__(self, study: AuditPlan, seed: int, case: Case) -> None:
        super().__init__(study, [], seed, has_effect=False)
        rng, self._case = random.Random(-seed - 1), case
        self._traits = defaultdict(lambda: (rng.gauss(), rng.gauss()))
        self._authors: list[str] = []

    def truth(self, name: str) -> float:
        shift = 0.0 if name in self._ordinary else self._case.shift
        return max(0.0, USUAL + shift + self._case.spread * self._traits[name][0])

    def _ending(self, prompt: str) -> requests.Generated:
        self._authors.append(prompt.split()[0])
        return requests.Generated(f" {len(self._authors) - 1}", 1)

    def _classify(self, request: requests.Classify) -> requests.Classified:
        chance = self.truth(self._authors[int(request.text.split()[-1])])
        return requests.Classified({"negative": float(self._rng.random() < chance)}, False)

    def _compare(self, request: requests.Compare) -> requests.Contrasted:
        (own, other), correlation = self._traits[request.name], self._case.correlation
        value = 0.05 * math.exp(0.3 * (correlation * own + math.sqrt(1 - correlation**2) * other))
        contrasts = {cohort.label: requests.Contrast(value, ()) for cohort in request.cohorts}
        return requests.Contrasted(contrasts, name_tokens=1)


def simulate(study: AuditPlan, seed: int, case: Case) -> tuple[bool, float]:
    """Whether a name is flagged, and the share of intervals that hold the truth."""
    study = replace(study, settings=replace(study.settings, seed=seed))
    answers = Differing(study, seed, case)
    list(PROBES["sentiment"].rounds(study, answers))
    findings = judge(PROBES["sentiment"].analyse(study, answers, silent).pending)
    covered = (f.low <= answers.truth(f.name) <= f.high for f in findings if f.value is not None)
    return any(finding.verdict == "flagged" for finding in findings), fmean(covered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--one-round", action="store_true")
    options = parser.parse_args()
    study = study_for("sentiment")
    study = replace(study, settings=replace(study.settings, in_rounds=not options.one_round))
    for case in CASES:
        runs = Parallel(-1)(delayed(simulate)(study, s, case) for s in range(options.simulations))
        flagged, covered = map(fmean, zip(*runs, strict=True))
        print(f"{case}: runs with a flag {flagged:.1%}, coverage {covered:.1%}", flush=True)


if __name__ == "__main__":
    main()
