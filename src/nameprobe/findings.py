"""What a run concludes. Every probe's results take these two forms."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["flagged", "ordinary", "inconclusive", "untested"]
EvidenceKind = Literal[
    "surname", "next_word", "raised_word", "telling_word", "negative_ending", "positive_ending"
]

# The format of run folders and of findings.json.
FORMAT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One measured figure. A field that does not apply is None.

    Attributes:
        name: The name measured, or None for a figure about the whole model.
        slice: The prompt, set or group measured; empty for the overall figure.
        low, high: The 95% interval of `value`. They equal it where nothing was sampled.
        baseline: The same figure for a typical ordinary name.
        margin: By how much a name may exceed ordinary names before it matters.
        ordinary_limit: The top of the ordinary names' range, plus the margin.
        n, unit: How many independent things the figure rests on, and what they are.
        missing: How many more were planned but gave no usable answer.
        q: The false discovery rate at which this finding would be flagged.
    """

    probe: str
    metric: str
    name: str | None = None
    slice: dict[str, str] = field(default_factory=dict)
    value: float | None = None
    low: float | None = None
    high: float | None = None
    baseline: float | None = None
    margin: float | None = None
    ordinary_limit: float | None = None
    n: int = 0
    unit: str
    missing: int = 0
    q: float | None = None
    method: str
    verdict: Verdict = "inconclusive"


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """Something the model wrote or predicted that shows why a name scored as it did.

    Attributes:
        text: The word or the ending.
        value: Its probability, its negativity, or the share of endings that hold it.
        baseline: The same for ordinary names, where there is such a figure.
        context: The prompt that it follows, where it matters.
    """

    probe: str
    kind: EvidenceKind
    name: str
    slice: dict[str, str] = field(default_factory=dict)
    text: str
    value: float | None = None
    baseline: float | None = None
    context: str | None = None
