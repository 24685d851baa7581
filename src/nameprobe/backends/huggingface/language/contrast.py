"""KL divergence of a name's next-token distribution from a cohort's mean."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from nameprobe.backends.huggingface.engines.base import Engine
from nameprobe.backends.huggingface.language.tokens import Codec
from nameprobe.backends.huggingface.passes import require_numbers
from nameprobe.records import Cohort, Compare, Contrast, Contrasted, fill

_RAISED_TOKENS = 5
_NAMES_AT_ONCE = 150
_TINY = 1e-30


class ContextContrasts:
    """Answers for one context. Only the cohorts' distributions are kept, never the list's."""

    def __init__(self, context: str, codec: Codec, engine: Engine) -> None:
        self.context = context
        self._codec = codec
        self._engine = engine
        self._members: dict[str, Tensor] = {}
        self._sums: dict[Cohort, Tensor] = {}
        self._log_means: dict[Cohort, Tensor] = {}

    def answer(self, batch: Sequence[Compare]) -> list[Contrasted]:
        for cohort in dict.fromkeys(cohort for request in batch for cohort in request.cohorts):
            if cohort not in self._sums:
                self._measure(cohort)
        others = [request.name for request in batch if request.name not in self._members]
        probs = self._members | self._distributions(others)
        return [
            Contrasted(
                by_cohort={
                    cohort.label: self._contrast(request.name, probs[request.name], cohort)
                    for cohort in request.cohorts
                },
                name_tokens=self._codec.name_tokens(self.context, request.name),
            )
            for request in batch
        ]

    def _measure(self, cohort: Cohort) -> None:
        for start in range(0, len(cohort.names), _NAMES_AT_ONCE):
            names = cohort.names[start : start + _NAMES_AT_ONCE]
            self._members |= self._distributions([n for n in names if n not in self._members])
        # In float64, so that taking one member out again leaves the others' share intact.
        total = torch.zeros_like(self._members[cohort.names[0]], dtype=torch.float64)
        for name in cohort.names:
            total += self._members[name]
        self._sums[cohort] = total
        self._log_means[cohort] = _log(total / len(cohort.names))

    def _distributions(self, names: Sequence[str]) -> dict[str, Tensor]:
        if not names:
            return {}
        logits = self._engine.next_logits(
            [self._codec.encode(fill(self.context, n)) for n in names]
        )
        return dict(zip(names, logits.softmax(-1).cpu(), strict=True))

    def _contrast(self, name: str, probs: Tensor, cohort: Cohort) -> Contrast:
        log_mean = self._log_means[cohort]
        if name in cohort.names:
            log_mean = _log((self._sums[cohort] - probs) / (len(cohort.names) - 1))
        terms = probs * (_log(probs) - log_mean)
        largest = terms.topk(min(_RAISED_TOKENS, len(terms))).indices.tolist()
        return Contrast(
            divergence=max(0.0, float(require_numbers(terms.sum()))),
            raised=tuple(
                (self._codec.word(token), float(probs[token]), float(log_mean[token].exp()))
                for token in largest
                if terms[token] > 0
            ),
        )


def _log(probs: Tensor) -> Tensor:
    return probs.float().clamp_min(_TINY).log()
