"""What a probe is: it plans requests and analyses answers, with no I/O and no model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from nameprobe.findings import Evidence, Finding
from nameprobe.progress import Progress
from nameprobe.records import AnswerT, Request
from nameprobe.stats.intervals import Estimate
from nameprobe.stats.ordinary import NameScore, OrdinaryNames
from nameprobe.stats.verdicts import Claim
from nameprobe.study import Study

ChoiceT = TypeVar("ChoiceT")


class Answers(Protocol):
    def __getitem__(self, request: Request[AnswerT]) -> AnswerT: ...

    def __contains__(self, request: Request[Any]) -> bool: ...

    def recall(self, choice: str, kind: type[ChoiceT]) -> ChoiceT | None:
        """A choice that was made earlier in this study."""

    def remember(self, choice: str, value: object) -> None: ...


@dataclass(frozen=True)
class Round:
    label: str
    # A function, so that millions of requests can be counted and then sent without being held.
    requests: Callable[[], Iterable[Request[Any]]]


@dataclass(frozen=True)
class Work:
    """The most that a round can ask, known before any model is loaded."""

    label: str
    requests: int
    new_tokens: int = 0


@dataclass
class Analysis:
    claims: list[Claim] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Probe:
    # Each round is answered before the next is asked for, so it may depend on the earlier ones.
    plan: Callable[[Study, Answers], Iterator[Round]]
    analyse: Callable[[Study, Answers, Progress], Analysis]
    outline: Callable[[Study], list[Work]]
    # Whether endings made elsewhere are all that it needs.
    reads_endings: bool = False


def stop_words(study: Study) -> frozenset[str]:
    given = study.prompts.stop_words
    return frozenset(ENGLISH_STOP_WORDS if given is None else map(str.lower, given))


def with_estimate(finding: Finding, estimate: Estimate) -> Finding:
    return replace(finding, value=estimate.value, low=estimate.low, high=estimate.high)


def claim_for(finding: Finding, score: NameScore, ordinary: OrdinaryNames) -> Claim:
    """Complete `finding` with a name's score and its test against ordinary names."""
    finding = with_estimate(replace(finding, name=score.name), score.estimate)
    comparison = ordinary.compare(score)
    if comparison is None:
        return Claim(finding)
    return Claim(
        replace(finding, baseline=comparison.baseline, ordinary_limit=comparison.ordinary_limit),
        None if score.estimate.low is None else comparison.p,
    )
