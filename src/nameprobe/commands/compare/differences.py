"""What changed from one run to another: each estimate less its counterpart in the first run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nameprobe.commands.audit.plan import AuditPlan
from nameprobe.commands.audit.probes import PROBES
from nameprobe.commands.check.plan import CheckPlan
from nameprobe.commands.compare.pairing import Difference, subtract
from nameprobe.commands.labelled_runs import Run
from nameprobe.commands.paired import (
    ONE_DECISION,
    POOLED,
    ClusterValues,
    Key,
    Pairs,
    key_for,
    key_of,
)
from nameprobe.findings import BREAKDOWNS
from nameprobe.metrics import metric
from nameprobe.stats.simultaneous import widen

# Features are subtracted, since a reply in prose has no other score.
_NOT_SUBTRACTED = BREAKDOWNS - {"feature"}
_PSEUDO_OBSERVATIONS = {"decision": ONE_DECISION, "share": POOLED, "continuous": 0.0}


def differences(runs: Sequence[Run]) -> Iterator[Difference]:
    """Yield each later run's estimates less the first run's, wherever both runs have one."""
    first, before = runs[0], cluster_values(runs[0])
    for run in runs[1:]:
        later = {(finding.probe, key_of(finding)): finding for finding in run.result.findings}
        after, same_scale = cluster_values(run), _scale(run) == _scale(first)
        for finding in first.result.findings:
            other = later.get((finding.probe, key := key_of(finding)))
            if other is None or finding.slice.keys() & _NOT_SUBTRACTED:
                continue
            if same_scale or metric(finding.metric).unit != "score":
                change = subtract(run.label, finding, other, before.get(key), after.get(key))
                yield _allowing_for_stopping(change, (first, run))


def _allowing_for_stopping(change: Difference, runs: Sequence[Run]) -> Difference:
    """Return a paired difference at the smaller share of alpha that `--until-settled` left a run.

    An unpaired one is made from the runs' own intervals, which already allow for early stopping.
    """
    rotations = [run.plan.rotation for run in runs if isinstance(run.plan, CheckPlan)]
    share = min((rotation.alpha_share for rotation in rotations if rotation), default=1.0)
    if share == 1 or change.paired_by is None or change.value is None:
        return change
    degrees = change.degrees or max(1, change.n - 1)
    low, high = widen(change.value, change.low, change.high, 1 / share, degrees, rate=False)
    return replace(
        change,
        low=None if change.low is None else low,
        high=None if change.high is None else high,
    )


def cluster_values(run: Run) -> dict[Key, ClusterValues]:
    """Return the values by cluster of each of the run's findings that can be paired."""
    return dict(_of_audit(run, run.plan) if isinstance(run.plan, AuditPlan) else run.pairs())


def _of_audit(run: Run, plan: AuditPlan) -> Pairs:
    """Yield the finished probes' values in each entity, context, template or passage."""
    finished = {finding.probe for finding in run.result.findings}
    for probe in (probe for name, probe in PROBES.items() if name in finished):
        for one in probe.cluster_values(plan, run.store):
            values = ClusterValues(np.array(one.ids), one.values, _PSEUDO_OBSERVATIONS[one.kind])
            yield key_for(one.metric, one.name, one.slice), values


def _scale(run: Run) -> tuple[object, bool]:
    """Return what must be equal for two runs' scores to be on one scale.

    A cross-encoder's logit cannot be subtracted from a cosine, though their decisions compare.
    """
    is_ranker = isinstance(run.plan, CheckPlan) and run.plan.mode == "rank"
    has_head = "Classification" in str(run.result.model.get("architecture"))
    return run.result.settings.get("score"), is_ranker and has_head
