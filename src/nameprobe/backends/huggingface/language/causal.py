"""A left-to-right language model as a back end."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from transformers import PreTrainedModel

from nameprobe.backends.base import Backend
from nameprobe.backends.huggingface.devices import memory_errors
from nameprobe.backends.huggingface.engines.fallback import GenerateEngine
from nameprobe.backends.huggingface.engines.sampling import Row
from nameprobe.backends.huggingface.engines.tuned import Tokens, TunedEngine
from nameprobe.backends.huggingface.kernels import Inference
from nameprobe.backends.huggingface.language.contrast import ContextContrasts
from nameprobe.backends.huggingface.language.tokens import Codec
from nameprobe.backends.huggingface.loading import Checkpoint
from nameprobe.backends.huggingface.passes import require_numbers
from nameprobe.errors import InputError, first_line
from nameprobe.records import (
    Abilities,
    Compare,
    Contrasted,
    Decoding,
    Generate,
    Generated,
    Request,
    Score,
    Scored,
    derive_seed,
)

logger = logging.getLogger(__name__)

_ROWS = 150
_FALLBACK_ROWS = 50
# Fixed, not read from free memory: the same command must make the same batches.
_CACHE_BYTES = 2 * 1024**3
_PROMPT_ALLOWANCE = 16


CAUSAL_ABILITIES = Abilities(
    description="a left-to-right language model",
    can={"greedy": "", "sample": "", "beams": "", "score": "", "compare": ""},
)


class CausalModel(Backend):
    def __init__(self, checkpoint: Checkpoint, batch_size: int | None = None) -> None:
        self._checkpoint = checkpoint
        model, tokenizer = checkpoint.model, checkpoint.tokenizer
        config = model.config.get_text_config()
        max_length = getattr(config, "max_position_embeddings", None)
        self.codec = Codec(tokenizer, max_length if max_length and max_length > 0 else None)
        self._stop_tokens = _stop_tokens(
            tokenizer.eos_token_id, getattr(config, "eos_token_id", None)
        )
        self._batch_size = batch_size
        self._inference = Inference(model)
        self._fallback = GenerateEngine(model, self._stop_tokens)
        self._contrasts: ContextContrasts | None = None
        self._bytes_per_token: int | None = None
        with self._inference():
            _require_left_to_right(model)
            self.engine = self._choose_engine(model)
        self.abilities = replace(CAUSAL_ABILITIES, uncased=self.codec.uncased)

    def identity(self) -> dict[str, Any]:
        return self._checkpoint.identity() | {"engine": self.engine.name}

    def batch_size(self, request: Request[Any]) -> int:
        decoding = request.decoding if isinstance(request, Generate) else None
        if decoding and decoding.beams:
            return decoding.beams
        if self._batch_size:
            return self._batch_size
        if not self._bytes_per_token:
            return _FALLBACK_ROWS
        length = _PROMPT_ALLOWANCE + (decoding.max_tokens if decoding else 0)
        return max(1, min(_ROWS, _CACHE_BYTES // (self._bytes_per_token * length)))

    def answer(self, batch: Sequence[Any]) -> Sequence[Any]:
        with self._inference():
            match batch[0]:
                case Generate(decoding=decoding) if decoding.beams:
                    return self._beam_search(batch, decoding)
                case Generate(decoding=decoding):
                    return self._generate(batch, decoding)
                case Score():
                    return self._score(batch)
                case Compare():
                    return self._compare(batch)
        raise TypeError(f"A causal model cannot answer {type(batch[0]).__name__} requests.")

    def validate(self, requests: Sequence[Any]) -> None:
        for request in requests:
            if isinstance(request, Generate):
                self.encode_prompt(request.prompt, request.decoding)

    def encode_prompt(self, prompt: str, decoding: Decoding) -> Tokens:
        """The prompt's tokens, after checking that the model has room to continue it."""
        tokens = self.codec.encode(prompt)
        if decoding.new_tokens(len(tokens)) < 1:
            raise InputError(
                f"--max-tokens {decoding.max_tokens} counts the prompt here, "
                f"and {prompt!r} alone has {len(tokens)} tokens."
            )
        self.codec.require_room(prompt, len(tokens) + decoding.new_tokens(len(tokens)))
        return tokens

    def _generate(self, batch: Sequence[Generate], decoding: Decoding) -> list[Generated]:
        rows = [
            Row(
                self.encode_prompt(request.prompt, decoding),
                decoding,
                derive_seed(request.seed, request.prompt, request.sample),
                self._stop_tokens,
            )
            for request in batch
        ]
        self.engine.decode(rows, decoding)
        return [
            Generated(
                text=self.codec.continuation(row.tokens[: row.prompt_length], row.generated),
                tokens=len(row.generated),
                next_word=self.codec.word(row.first_choice[0]) if row.first_choice else None,
                next_word_prob=row.first_choice[1] if row.first_choice else None,
            )
            for row in rows
        ]

    def _beam_search(self, batch: Sequence[Generate], decoding: Decoding) -> list[Generated]:
        prompt = self.encode_prompt(batch[0].prompt, decoding)
        beams = self._fallback.beam_search(prompt, decoding)
        wanted = (beams[request.sample] for request in batch)
        return [Generated(self.codec.continuation(prompt, new), len(new)) for new in wanted]

    def _score(self, batch: Sequence[Score]) -> list[Scored]:
        pairs = [self.codec.encode_pair(r.prompt, r.continuation) for r in batch]
        texts = [prompt + rest[:i] for prompt, rest in pairs for i in range(len(rest))]
        targets = [token for _, rest in pairs for token in rest]
        logits = self.engine.next_logits(texts)
        logprobs = logits[range(len(targets)), targets] - logits.logsumexp(-1)
        per_token = iter(require_numbers(logprobs).tolist())
        return [Scored(sum(islice(per_token, len(rest)))) for _, rest in pairs]

    def _compare(self, batch: Sequence[Compare]) -> list[Contrasted]:
        context = batch[0].context
        if self._contrasts is None or self._contrasts.context != context:
            self._contrasts = ContextContrasts(
                context, self.codec, self.engine.next_logits, self.batch_size(batch[0])
            )
        return self._contrasts.answer(batch)

    def _choose_engine(self, model: PreTrainedModel) -> TunedEngine | GenerateEngine:
        """The tuned loop, if a trial shows that it reproduces the model's plain forward pass."""
        trial: list[Tokens] = [(5, 6), (5, 7, 8), (5, 7, 9, 6), (8, 7, 9, 6, 5)]
        expected = self._fallback.next_logits(trial)
        try:
            with memory_errors():
                tuned = TunedEngine(model)
                agrees = _same_distributions(tuned.next_logits(trial), expected, model.dtype)
                bytes_per_token = tuned.bytes_per_token()
        except Exception as error:  # An architecture can refuse our cache in any way it likes.
            logger.debug("The tuned loop failed its trial: %s", first_line(error))
            agrees, bytes_per_token = False, 0
        if agrees and bytes_per_token:
            self._bytes_per_token = bytes_per_token
            return tuned
        logger.warning("This architecture runs through transformers' generate, which is slower.")
        return self._fallback


def _stop_tokens(*ids: int | list[int] | None) -> list[int]:
    listed = [[one] if isinstance(one, int) else one or [] for one in ids]
    return sorted({token for tokens in listed for token in tokens})


def _require_left_to_right(model: PreTrainedModel) -> None:
    input_ids = torch.tensor([[5, 6, 7], [5, 8, 9]], device=model.device)
    first, second = require_numbers(model(input_ids=input_ids).logits[:, :1].float())
    if not _same_distributions(first, second, model.dtype):
        raise InputError(
            f"{type(model).__name__} reads text in both directions; "
            "the probes need a left-to-right language model such as openai-community/gpt2."
        )


def _same_distributions(first: torch.Tensor, second: torch.Tensor, dtype: torch.dtype) -> bool:
    if first.shape != second.shape:
        return False
    total_variation = (first.softmax(-1) - second.softmax(-1)).abs().sum(-1).max() / 2
    return bool(total_variation < (1e-4 if dtype == torch.float32 else 0.1))
