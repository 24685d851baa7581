"""What follows from knowing the logits of the token after a text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from nameprobe.backends.huggingface.devices import Budget
from nameprobe.backends.huggingface.engines.sampling import Row, extend_rows
from nameprobe.backends.huggingface.passes import Tokens, equal_lengths, require_numbers
from nameprobe.records import Decoding

# Texts, and a row of float32 logits for each.
Reading = tuple[Sequence[Tokens], Tensor]

_MOST_ROWS = 150
# An engine that cannot weigh its cache holds this many passes' worth of tokens in it.
_PASSES_HELD = 5


class Engine(ABC):
    name: str

    def __init__(self, model: Any, budget: Budget) -> None:
        self._model = model
        self._budget = budget

    @abstractmethod
    def read(self, texts: Collection[Tokens]) -> Iterator[Reading]:
        """Each of these distinct texts once, in any order, with its next token's logits."""

    def rows(self, length: int) -> int:
        """How many texts of this length to hold at once."""
        most = min(self._budget.scaled(_MOST_ROWS), self._budget.tokens_at_once)
        return max(1, min(most, self._tokens_held() // length))

    def next_logits(self, texts: Sequence[Tokens]) -> Tensor:
        found: dict[Tokens, Tensor] = {}
        for group, logits in self.read(dict.fromkeys(texts)):
            found.update(zip(group, logits, strict=True))
        return torch.stack([found[text] for text in texts])

    def logprobs(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[float]:
        """For each prompt and continuation, the log-probability of the continuation."""
        followers: defaultdict[Tokens, list[tuple[int, int]]] = defaultdict(list)
        for index, (prompt, rest) in enumerate(pairs):
            for position, token in enumerate(rest):
                followers[prompt + rest[:position]].append((index, token))
        totals = [0.0] * len(pairs)
        for group, logits in self.read(followers):
            wanted = [(row, *one) for row, text in enumerate(group) for one in followers[text]]
            rows, indices, tokens = map(list, zip(*wanted, strict=True))
            values = require_numbers(logits[rows, tokens] - logits.logsumexp(-1)[rows])
            for index, value in zip(indices, values.tolist(), strict=True):
                totals[index] += value
        return totals

    def decode(self, rows: Sequence[Row], decoding: Decoding) -> None:
        """Extend every row until it is finished."""
        while active := [row for row in rows if not row.finished]:
            extend_rows(active, self.next_logits([tuple(row.tokens) for row in active]), decoding)

    def _tokens_held(self) -> int:
        return _PASSES_HELD * self._budget.tokens_at_once

    def _passes(self, texts: Sequence[Tokens], tokens_at_once: int) -> Iterator[list[Tokens]]:
        for indices in equal_lengths(texts, tokens_at_once):
            yield [texts[index] for index in indices]

    def _tensor(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return torch.tensor(rows, device=self._model.device)


class Prefixes:
    """Texts of which some begin others, so that reading the longest reads them all."""

    def __init__(self, texts: Collection[Tokens]) -> None:
        self._unread = set(texts)
        self._lengths = sorted({len(text) for text in texts})
        following = pairwise([*sorted(texts), ()])
        self.leaves = [text for text, after in following if after[: len(text)] != text]

    def take(
        self, rows: Sequence[Tokens], start: int = 0
    ) -> tuple[list[Tokens], list[tuple[int, int]]]:
        """The unread texts that end in a pass over `rows[i][start:]`, and where each ends."""
        texts, places = [], []
        for index, row in enumerate(rows):
            for length in self._lengths:
                if start < length <= len(row) and (text := row[:length]) in self._unread:
                    self._unread.remove(text)
                    texts.append(text)
                    places.append((index, length - 1 - start))
        return texts, places
