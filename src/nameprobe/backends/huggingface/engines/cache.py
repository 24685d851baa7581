"""A key-value cache that is allocated once, and whose rows can be copied or dropped in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer


class _Layer(DynamicLayer):
    """Writes new states into a buffer, where DynamicLayer would copy the past at every step."""

    def __init__(self, max_rows: int, max_length: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._max_rows = max_rows
        self._max_length = max_length
        self._length = 0
        self.buffers: list[Tensor] = []

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        states = (key_states, value_states)
        if not self.buffers:
            self.buffers = [
                new.new_empty(self._max_rows, new.shape[1], self._max_length, new.shape[3])
                for new in states
            ]
            self.is_initialized = True
        rows, start = key_states.shape[0], self._length
        self._length += key_states.shape[2]
        for buffer, new in zip(self.buffers, states, strict=True):
            buffer[:rows, :, start : self._length] = new
        self.keys, self.values = (buffer[:rows, :, : self._length] for buffer in self.buffers)
        return self.keys, self.values

    def get_seq_length(self) -> int:
        return self._length

    def copy_rows(self, sources: Tensor, targets: Tensor) -> None:
        for buffer in self.buffers:
            filled = buffer[:, :, : self._length]
            filled[targets] = filled[sources]


class RowCache(Cache):
    """Every row holds the same number of tokens, so there is never padding to mask."""

    def __init__(self, layers: int, max_rows: int, max_length: int) -> None:
        self._own_layers = [_Layer(max_rows, max_length) for _ in range(layers)]
        super().__init__(layers=[*self._own_layers])

    def arrange(self, sources: Sequence[int]) -> None:
        """Make row `i` what row `sources[i]` was. Rows that stay in place cost nothing."""
        moves = [(source, target) for target, source in enumerate(sources) if source != target]
        if moves:
            moved_from, moved_to = torch.tensor(moves).T
            for layer in self._own_layers:
                layer.copy_rows(moved_from, moved_to)

    @property
    def bytes_per_token(self) -> int:
        buffers = [buffer for layer in self._own_layers for buffer in layer.buffers]
        return sum(buffer[0, :, 0].numel() * buffer.element_size() for buffer in buffers)
