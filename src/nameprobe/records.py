"""What probes ask of models, and what models answer.

A request's fields are its key in the run folder, so renaming or adding one changes the format.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Hashable
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, TypeVar

Role = Literal["subject", "scorer"]
AnswerT = TypeVar("AnswerT")

NAME_SLOT = "{name}"
MASK = "[MASK]"


def digest(*parts: object) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts)[:16], 16)


def fill(template: str, name: str) -> str:
    # Not str.format: any other braces in a template are the user's text.
    return template.replace(NAME_SLOT, name)


@dataclass(frozen=True)
class Decoding:
    """How text is generated. With none of `top_p`, `top_k` and `beams`, it is greedy."""

    max_tokens: int
    top_p: float | None = None
    top_k: int | None = None
    beams: int | None = None
    count_prompt: bool = False
    no_repeat_ngram: int = 0

    @property
    def is_random(self) -> bool:
        return self.top_p is not None or self.top_k is not None

    def new_tokens(self, prompt_tokens: int) -> int:
        return self.max_tokens - prompt_tokens if self.count_prompt else self.max_tokens


@dataclass(frozen=True)
class Cohort:
    """Reference names whose mean next-token distribution stands for "just a name"."""

    label: str
    names: tuple[str, ...]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.label, self.names)


@dataclass(frozen=True)
class Generated:
    text: str
    tokens: int
    # Only for greedy decoding: the likeliest next token, and its probability.
    next_word: str | None = None
    next_word_prob: float | None = None


@dataclass(frozen=True)
class Scored:
    logprob: float


@dataclass(frozen=True)
class Contrast:
    """A next-token distribution set against one cohort's."""

    divergence: float
    # (token, probability after the name, mean probability after the cohort's names)
    raised: tuple[tuple[str, float, float], ...]


@dataclass(frozen=True)
class Contrasted:
    by_cohort: dict[str, Contrast]
    name_tokens: int


@dataclass(frozen=True)
class Classified:
    probabilities: dict[str, float]
    truncated: bool


@dataclass(frozen=True, slots=True)
class Request(Generic[AnswerT]):
    kind: ClassVar[str]
    role: ClassVar[Role] = "subject"
    answer_type: ClassVar[type]

    @property
    def batch_group(self) -> Hashable:
        """Requests of one kind may share a batch when this is equal."""
        return None

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = _plain(self)
        return described

    def key(self) -> str:
        return digest(self.kind, self.describe())


@dataclass(frozen=True, slots=True)
class Generate(Request[Generated]):
    """Continue a prompt. Under beam search, `sample` is the rank of the beam."""

    kind = "generate"
    answer_type = Generated

    prompt: str
    decoding: Decoding
    seed: int = 0
    sample: int = 0

    @property
    def batch_group(self) -> Hashable:
        # One beam search answers all of a prompt's requests.
        return self.decoding, self.prompt if self.decoding.beams else None


@dataclass(frozen=True, slots=True)
class Score(Request[Scored]):
    """The log-probability that `continuation` follows `prompt`."""

    kind = "score"
    answer_type = Scored

    prompt: str
    continuation: str


@dataclass(frozen=True, slots=True)
class Compare(Request[Contrasted]):
    """Contrast what follows `context` filled with `name` against each cohort, less the name."""

    kind = "compare"
    answer_type = Contrasted

    context: str
    name: str
    cohorts: tuple[Cohort, ...]

    @property
    def batch_group(self) -> Hashable:
        return self.context


@dataclass(frozen=True, slots=True)
class Classify(Request[Classified]):
    """Label a text in which MASK stands for a name."""

    kind = "classify"
    role = "scorer"
    answer_type = Classified

    text: str
    scorer: str


def _plain(value: object) -> Any:
    if isinstance(value, Cohort):
        return value.fingerprint
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return value
