"""Spend the endings that the first round held back on the names that it left undecided.

The controls get no more, so a name's test still allows for the noise of one batch. Further batches
make its figure less noisy, and narrow its interval.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from nameprobe.commands.audit.plan import AuditPlan
from nameprobe.commands.audit.probes import endings, scenarios
from nameprobe.commands.audit.probes.base import Analysis, Answers
from nameprobe.commands.audit.probes.scenarios import Scenario
from nameprobe.requests.rounds import Round, Work
from nameprobe.stats.verdicts import PendingFinding

_MOST_BATCHES_A_NAME = 3


def outline(probe: str, plan: AuditPlan) -> list[Work]:
    spare = _spare(endings.most_names(plan))
    return [
        replace(endings.work(scenario, spare), label=_label(probe))
        for scenario in scenarios.possible(plan)
        if scenario.is_in_rounds and spare
    ]


def rounds(
    probe: str, plan: AuditPlan, answers: Answers, first_look: Callable[[Scenario], Analysis]
) -> Iterator[Round]:
    """Draw these once all that `first_look` reads is answered."""
    for scenario in (one for one in scenarios.possible(plan) if one.is_in_rounds):
        if answers.recall(_choice(probe), dict[str, int]) is None:
            chosen = endings.selection(answers)
            controls = {control.text for control in chosen.controls}
            undecided = [n for n in _undecided(first_look(scenario).pending) if n not in controls]
            spare = _spare(len(controls.union(chosen.subjects)))
            allotted = Counter(islice(undecided * _MOST_BATCHES_A_NAME, spare))
            answers.remember(_choice(probe), dict(sorted(allotted.items())))
        more = further_batches(probe, scenario, answers)
        yield endings.sampling(_label(probe), scenario, list(more), more)


def further_batches(probe: str, scenario: Scenario, answers: Answers) -> dict[str, int]:
    """How many each name gets. Empty until the first round is over."""
    allotted = answers.recall(_choice(probe), dict[str, int]) if scenario.is_in_rounds else None
    return allotted or {}


def _undecided(pending: Iterable[PendingFinding]) -> list[str]:
    """The names whose interval holds the ordinary limit, those with the figure nearest it first."""
    distances = {}
    for finding in (one.finding for one in pending if one.p is not None):
        value, low, high, limit = finding.value, finding.low, finding.high, finding.ordinary_limit
        if value is None or low is None or high is None or limit is None:
            continue
        if finding.name and low <= limit < high:
            distances[finding.name] = abs(value - limit) / (high - low)
    return sorted(distances, key=lambda name: (distances[name], name))


def _spare(sampled_names: int) -> int:
    return sampled_names // scenarios.NAMES_A_SPARE_BATCH


def _choice(probe: str) -> str:
    return f"further batches for {probe}"


def _label(probe: str) -> str:
    return f"Sampling undecided names ({probe})"
