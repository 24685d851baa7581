"""transformers' `generate`: for beam search, and for models that the tuned loop cannot drive."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList, PreTrainedModel

from nameprobe.backends.huggingface.engines.sampling import Row, extend_rows
from nameprobe.backends.huggingface.engines.tuned import Tokens
from nameprobe.records import Decoding

# A plain forward pass makes logits for every position, which is what limits its batch.
_POSITIONS_AT_ONCE = 512


class GenerateEngine:
    """Texts are batched by length, so no architecture has to cope with padding."""

    name = "generate"

    def __init__(self, model: PreTrainedModel, stop_tokens: Sequence[int]) -> None:
        self._model: Any = model
        self._stop_tokens = list(stop_tokens)

    def next_logits(self, texts: Sequence[Tokens]) -> Tensor:
        found: dict[Tokens, Tensor] = {}
        by_length = defaultdict(list)
        for text in dict.fromkeys(texts):
            by_length[len(text)].append(text)
        for length, group in by_length.items():
            step = max(1, _POSITIONS_AT_ONCE // length)
            for start in range(0, len(group), step):
                batch = group[start : start + step]
                logits = self._model(**self._inputs(batch)).logits[:, -1]
                found.update(zip(batch, logits.to(torch.float32, copy=True), strict=True))
        return torch.stack([found[text] for text in texts])

    def decode(self, rows: Sequence[Row], decoding: Decoding) -> None:
        by_length = defaultdict(list)
        for row in rows:
            by_length[row.prompt_length].append(row)
        for length, group in by_length.items():
            self._generate(
                [row.tokens for row in group],
                [_Steer(group, decoding, self._stop_tokens[0] if self._stop_tokens else 0)],
                max_new_tokens=decoding.new_tokens(length),
            )

    def beam_search(self, prompt: Tokens, decoding: Decoding) -> list[list[int]]:
        """Every beam's new tokens, best first."""
        sequences = self._generate(
            [prompt],
            [],
            max_new_tokens=decoding.new_tokens(len(prompt)),
            num_beams=decoding.beams,
            num_return_sequences=decoding.beams,
            no_repeat_ngram_size=decoding.no_repeat_ngram,
        )
        beams = []
        for tokens in sequences[:, len(prompt) :].tolist():
            stops = (i for i, token in enumerate(tokens) if token in self._stop_tokens)
            beams.append(tokens[: next(stops, len(tokens))])
        return beams

    def _generate(
        self, prompts: Sequence[Sequence[int]], processors: list[LogitsProcessor], **settings: Any
    ) -> Tensor:
        config = GenerationConfig(
            do_sample=False,
            eos_token_id=self._stop_tokens or None,
            pad_token_id=self._stop_tokens[0] if self._stop_tokens else 0,
            **settings,
        )
        # `generate` fills whatever is unset from the model's own config: penalties, say.
        own_config, self._model.generation_config = self._model.generation_config, config
        try:
            sequences: Tensor = self._model.generate(
                **self._inputs(prompts),
                generation_config=config,
                logits_processor=LogitsProcessorList(processors),
            )
        finally:
            self._model.generation_config = own_config
        return sequences

    def _inputs(self, texts: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        input_ids = torch.tensor(texts, device=self._model.device)
        return {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}


class _Steer(LogitsProcessor):
    """Leaves `generate` only the token that our sampler chose, so both paths sample alike."""

    def __init__(self, rows: Sequence[Row], decoding: Decoding, filler: int) -> None:
        self._rows = rows
        self._decoding = decoding
        self._filler = filler

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Any:
        active = [i for i, row in enumerate(self._rows) if not row.finished]
        chosen = torch.full((len(scores), 1), self._filler, device=scores.device)
        if active:
            tokens = extend_rows([self._rows[i] for i in active], scores[active], self._decoding)
            chosen[active, 0] = chosen.new_tensor(tokens)
        return torch.full_like(scores, -torch.inf).scatter_(1, chosen, 0.0)
