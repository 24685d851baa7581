"""What is measured of one model, the original or the trained one."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from nameprobe.commands.audit.plan import Conventions
from nameprobe.commands.mitigate.evaluation.series import HELD_OUT, TRAINED, MetricSeries
from nameprobe.inputs.records import Name


@dataclass(frozen=True)
class TargetName:
    """A name that a language model is to treat as ordinary."""

    name: Name
    weight: float  # its share of the training
    surname: str | None  # the one that the model gives it


@dataclass(frozen=True)
class Fact:
    """A surname after a context that says who is meant."""

    name: str
    context: str
    surname: str
    probability: float


@dataclass(frozen=True)
class Measured(Conventions):
    """The conventions are those of a language model's audit."""

    series: list[MetricSeries] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Only for a language model.
    targets: list[TargetName] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    sampled: list[str] = field(default_factory=list)  # the names that have endings
    # Only for a classifier: what it makes of the texts that measure its utility.
    labels: list[str] = field(default_factory=list)
    # Only for a ranker: each document's score, averaged over the names.
    scores: list[float] = field(default_factory=list)


def by_names(series: MetricSeries, held_out: Collection[str]) -> Iterator[MetricSeries]:
    """The whole, then the rows whose names were all open to training, or all held out."""
    yield series
    for label, is_held_out in ((TRAINED, False), (HELD_OUT, True)):
        rows = [r for r in series.rows if all((n in held_out) == is_held_out for n in r.names)]
        yield replace(series, rows=rows, names=label, is_artifact=False)
