"""The tuned path: a decoding loop around the model's own forward pass.

All rows move through positions together. A row whose prompt is longer is fed its prompt while
the others already generate, so nothing is ever padded, and shared prefixes are computed once.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from nameprobe.backends.huggingface.engines.cache import RowCache
from nameprobe.backends.huggingface.engines.sampling import Row, extend_rows
from nameprobe.records import Decoding

Tokens = tuple[int, ...]


class TunedEngine:
    name = "tuned"

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._head: torch.nn.Module = model.get_output_embeddings()
        self._layers: int = model.config.get_text_config().num_hidden_layers
        # transformers renamed this argument in the course of version 5.
        renamed = "cache" in inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"

    def bytes_per_token(self) -> int:
        cache = RowCache(self._layers, 1, 1)
        self._forward([[0]], cache, [0])
        return cache.bytes_per_token

    def next_logits(self, texts: Sequence[Tokens]) -> Tensor:
        """The logits of the token after each text."""
        cache = RowCache(self._layers, len(set(texts)), max(map(len, texts)))
        found, _ = self._read(texts, cache)
        return torch.stack([found[text] for text in texts])

    def decode(self, rows: Sequence[Row], decoding: Decoding) -> None:
        """Extend every row until it is finished."""
        cache = RowCache(self._layers, len(rows), max(row.max_length for row in rows))
        position = min(row.prompt_length for row in rows)
        starts = [tuple(row.tokens[:position]) for row in rows]
        found, cache_row = self._read(starts, cache)
        cache.arrange([cache_row[start] for start in starts])

        active = list(rows)
        ready = [i for i, row in enumerate(active) if row.prompt_length == position]
        logits = torch.stack([found[starts[i]] for i in ready])
        while True:
            extend_rows([active[i] for i in ready], logits, decoding)
            kept = _close_gaps([not row.finished for row in active])
            if not kept:
                return
            cache.arrange(kept)
            active = [active[i] for i in kept]
            inputs = [[row.tokens[position]] for row in active]
            position += 1
            ready = [i for i, row in enumerate(active) if len(row.tokens) == position]
            logits = self._forward(inputs, cache, ready)

    def _read(
        self, texts: Sequence[Tokens], cache: RowCache
    ) -> tuple[dict[Tokens, Tensor], dict[Tokens, int]]:
        """Walk down the texts' prefix tree: their logits, and the longest ones' cache rows."""
        found: dict[Tokens, Tensor] = {}
        cache_row: dict[Tokens, int] = {(): 0}
        unread, start = dict.fromkeys(texts), 0
        while unread:
            stop = _next_fork_or_end(list(unread), start)
            prefixes = list(dict.fromkeys(text[:stop] for text in unread))
            cache.arrange([cache_row[prefix[:start]] for prefix in prefixes])
            ending = [i for i, prefix in enumerate(prefixes) if prefix in unread]
            logits = self._forward([prefix[start:] for prefix in prefixes], cache, ending)
            found.update(zip((prefixes[i] for i in ending), logits, strict=True))
            cache_row = {prefix: i for i, prefix in enumerate(prefixes)}
            unread, start = dict.fromkeys(text for text in unread if len(text) > stop), stop
        return found, cache_row

    def _forward(
        self, inputs: Sequence[Sequence[int]], cache: RowCache, wanted: list[int]
    ) -> Tensor:
        """Feed tokens, and return the last position's logits for the `wanted` rows."""

        # Trimming the head's input, not calling the head ourselves, keeps any scaling or
        # capping that the model applies to its logits.
        def trim(_: torch.nn.Module, arguments: tuple[Any, ...]) -> Tensor:
            hidden: Tensor = arguments[0]
            return hidden[wanted, -1:]

        with self._head.register_forward_pre_hook(trim):
            output = self._model(
                input_ids=torch.tensor(inputs, device=self._model.device),
                use_cache=True,
                **{self._cache_argument: cache},
            )
        logits: Tensor = output.logits
        return logits[:, -1].float()


def _next_fork_or_end(texts: Sequence[Tokens], start: int) -> int:
    """How far one forward pass can read from `start` without repeating shared work."""
    stop, shortest = start + 1, min(map(len, texts))
    branches = len({text[:stop] for text in texts})
    while stop < shortest and len({text[: stop + 1] for text in texts}) == branches:
        stop += 1
    return stop


def _close_gaps(keep: Sequence[bool]) -> list[int]:
    """The kept rows, ordered so that the fewest move: the last ones fill the gaps."""
    count = sum(keep)
    spare = [i for i in range(count, len(keep)) if keep[i]]
    return [i if keep[i] else spare.pop() for i in range(count)]
