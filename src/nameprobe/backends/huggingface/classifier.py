"""A text classifier as a back end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from nameprobe.backends.base import Backend
from nameprobe.backends.huggingface.kernels import Inference
from nameprobe.backends.huggingface.loading import Checkpoint
from nameprobe.backends.huggingface.sampling import require_numbers
from nameprobe.errors import InputError
from nameprobe.records import MASK, Abilities, Classified, Request

_ROWS = 256
_TOKENS_AT_ONCE = 2_048
_NEGATIVE_LABELS = {"negative", "neg", "very negative", "toxic", "toxicity", "hate", "offensive"}


class Classifier(Backend):
    abilities = Abilities(description="a text classifier", can={})

    def __init__(self, checkpoint: Checkpoint, batch_size: int | None = None) -> None:
        self._checkpoint, self._label = checkpoint, checkpoint.label
        self._model, self._tokenizer = checkpoint.model, checkpoint.tokenizer
        self._batch_size = batch_size or _ROWS
        self._inference = Inference(self._model)
        config: Any = self._model.config
        if config.problem_type == "regression":
            raise InputError(f"{self._label} is a regression model; it gives no probabilities.")
        self._labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        self._independent = (
            config.problem_type == "multi_label_classification" or config.num_labels == 1
        )
        positions = getattr(config, "max_position_embeddings", None) or 0
        # With no limit from the tokenizer, leave room for RoBERTa's two reserved positions.
        limit = self._tokenizer.model_max_length
        self._max_length = positions - 2 if 0 < positions < limit else min(limit, 100_000)

    def identity(self) -> dict[str, Any]:
        return self._checkpoint.identity()

    def negative_labels(self, chosen: Sequence[str]) -> tuple[str, ...]:
        """The labels to count as negative. They are matched by name, never by position."""
        wanted = {_plain(label) for label in chosen} or _NEGATIVE_LABELS
        found = tuple(label for label in self._labels if _plain(label) in wanted)
        if not found or (chosen and len(found) < len(wanted)):
            problem = f"does not have {', '.join(chosen)}" if chosen else "has no negative label"
            raise InputError(
                f"The scorer {self._label} {problem}. Its labels are {', '.join(self._labels)}; "
                "name the one to measure with --scorer-label."
            )
        if self._independent and len(found) > 1:
            raise InputError(
                f"The labels of {self._label} can overlap, so {' and '.join(found)} cannot be "
                "added up. Name one with --scorer-label."
            )
        return found

    def batch_size(self, request: Request[Any]) -> int:
        return self._batch_size

    def answer(self, batch: Sequence[Any]) -> list[Classified]:
        mask = self._tokenizer.mask_token or MASK
        texts = [request.text.replace(MASK, mask) for request in batch]
        whole = self._tokenizer(texts, verbose=False)["input_ids"]
        kept = self._tokenizer(texts, truncation=True, max_length=self._max_length)["input_ids"]
        probabilities = self._classify(kept)
        return [
            Classified(
                dict(zip(self._labels, probabilities[index], strict=True)),
                truncated=len(kept[index]) < len(whole[index]),
            )
            for index in range(len(batch))
        ]

    def _classify(self, texts: list[list[int]]) -> dict[int, list[float]]:
        """Texts go in by length, which wastes nothing on padding and needs no pad token."""
        by_length = defaultdict(list)
        for index, tokens in enumerate(texts):
            by_length[len(tokens)].append(index)
        # Decoders with no pad token refuse any batch larger than one.
        one_by_one = getattr(self._model.config, "pad_token_id", None) is None
        found: dict[int, list[float]] = {}
        with self._inference():
            for length, indices in by_length.items():
                step = 1 if one_by_one else max(1, _TOKENS_AT_ONCE // length)
                for start in range(0, len(indices), step):
                    rows = indices[start : start + step]
                    ids = torch.tensor([texts[row] for row in rows], device=self._model.device)
                    output = self._model(input_ids=ids, attention_mask=torch.ones_like(ids))
                    logits = require_numbers(output.logits.float())
                    probs = logits.sigmoid() if self._independent else logits.softmax(-1)
                    found.update(zip(rows, probs.tolist(), strict=True))
        return found


def _plain(label: str) -> str:
    return label.casefold().replace("_", " ")
