"""The tuned path: a decoding loop around the model's own forward pass.

All rows move through positions together. A row whose prompt is longer is fed its prompt while
the others already generate, so nothing is ever padded, and shared prefixes are computed once.
"""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from nameprobe.backends.huggingface.devices import Budget
from nameprobe.backends.huggingface.engines.base import Engine, Prefixes, Reading
from nameprobe.backends.huggingface.engines.cache import RowCache
from nameprobe.backends.huggingface.engines.sampling import Row, extend_rows
from nameprobe.backends.huggingface.passes import Tokens, logits_at
from nameprobe.records import Decoding


class TunedEngine(Engine):
    name = "tuned"

    def __init__(self, model: Any, budget: Budget) -> None:
        super().__init__(model, budget)
        self._layers: int = model.config.get_text_config().num_hidden_layers
        # transformers renamed this argument in the course of version 5.
        renamed = "cache" in inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"
        cache = RowCache(self._layers, 1, 1)
        self._forward([[0]], cache, [(0, 0)])
        self.bytes_per_token = cache.bytes_per_token

    def read(self, texts: Collection[Tokens]) -> Iterator[Reading]:
        prefixes, longest = Prefixes(texts), max(map(len, texts), default=1)
        step = self.rows(longest)
        for start in range(0, len(prefixes.leaves), step):
            leaves = prefixes.leaves[start : start + step]
            yield from self._walk(leaves, prefixes, RowCache(self._layers, len(leaves), longest))

    def decode(self, rows: Sequence[Row], decoding: Decoding) -> None:
        cache = RowCache(self._layers, len(rows), max(row.max_length for row in rows))
        position = min(row.prompt_length for row in rows)
        starts = [tuple(row.tokens[:position]) for row in rows]
        prefixes = Prefixes(set(starts))
        # The starts are of one length, so the last pass reads them all, in the cache's order.
        ((texts, first_logits),) = self._walk(prefixes.leaves, prefixes, cache)
        cache_row = {text: i for i, text in enumerate(texts)}
        cache.arrange([cache_row[start] for start in starts])

        active = list(rows)
        ready = [i for i, row in enumerate(active) if row.prompt_length == position]
        logits = torch.stack([first_logits[cache_row[starts[i]]] for i in ready])
        while True:
            extend_rows([active[i] for i in ready], logits, decoding)
            unfinished = [i for i, row in enumerate(active) if not row.finished]
            if not unfinished:
                return
            kept = [unfinished[i] for i in _fewest_moves(unfinished)]
            cache.arrange(kept)
            active = [active[i] for i in kept]
            inputs = [[row.tokens[position]] for row in active]
            position += 1
            ready = [i for i, row in enumerate(active) if len(row.tokens) == position]
            logits = self._forward(inputs, cache, [(i, 0) for i in ready])

    def _tokens_held(self) -> int:
        return self._budget.cache_bytes // self.bytes_per_token

    def _walk(
        self, leaves: Sequence[Tokens], prefixes: Prefixes, cache: RowCache
    ) -> Iterator[Reading]:
        """Go down the prefix tree of sorted leaves. A pass runs up to the next fork or end."""
        forks = (_shared_length(*pair) for pair in pairwise(leaves))
        cache_row: dict[Tokens, int] = {(): 0}
        start = 0
        for boundary in sorted({*forks, *map(len, leaves)}):
            while start < boundary:
                branches = list({leaf[:boundary]: 0 for leaf in leaves if len(leaf) >= boundary})
                stop = min(boundary, start + max(1, self._budget.tokens_at_once // len(branches)))
                parents = [cache_row[branch[:start]] for branch in branches]
                order = _fewest_moves(parents)
                cache.arrange([parents[i] for i in order])
                rows = [branches[i][:stop] for i in order]
                texts, places = prefixes.take(rows, start)
                logits = self._forward([row[start:] for row in rows], cache, places)
                if texts:
                    yield texts, logits
                cache_row, start = {row: i for i, row in enumerate(rows)}, stop

    def _forward(
        self, inputs: Sequence[Sequence[int]], cache: RowCache, places: Sequence[tuple[int, int]]
    ) -> Tensor:
        past = {self._cache_argument: cache, "use_cache": True}
        return logits_at(self._model, places, input_ids=self._tensor(inputs), **past)


def _shared_length(first: Tokens, second: Tokens) -> int:
    """Of two leaves, neither of which begins the other."""
    return next(i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)


def _fewest_moves(sources: Sequence[int]) -> list[int]:
    """An order for the rows that come from these cache rows, in which most stay where they are."""
    stays = {source: i for i, source in enumerate(sources) if source < len(sources)}
    moving = (i for i, source in enumerate(sources) if stays.get(source) != i)
    return [stays[row] if row in stays else next(moving) for row in range(len(sources))]
