"""Read a whole tree of short texts in one pass.

The tree's tokens are laid out in one row. Each gets its position in its own text, and a mask lets
it see only what comes before it there. So a shared prefix is read once, with no cache or padding.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from nameprobe.backends.huggingface.engines.prefixes import forks
from nameprobe.backends.huggingface.passes import Tokens, logits_at

# Attention is over the whole row, so its cost for each token grows with the width.
_WIDTH = 448
# The entries of a config that limit how far back a token sees, which our mask would override.
_WINDOWS = ("max_position_embeddings", "sliding_window", "window_size", "attention_chunk_size")


def widest_row(model: Any) -> int:
    config = model.config.get_text_config()
    limits = (getattr(config, entry, None) for entry in _WINDOWS)
    return min([_WIDTH, *(limit for limit in limits if isinstance(limit, int) and limit > 0)])


def read_packed(model: Any, texts: Collection[Tokens]) -> tuple[Sequence[Tokens], Tensor]:
    ordered = sorted(texts)
    tokens: list[int] = []
    positions: list[int] = []
    paths: list[list[int]] = [[]]  # where each text's tokens stand in the row
    for text, fork in zip(ordered, forks(ordered), strict=True):
        paths.append([*paths[-1][:fork], *range(len(tokens), len(tokens) + len(text) - fork)])
        tokens += text[fork:]
        positions += range(fork, len(text))
    # In this order, the tokens that may see a token are those from it to the end of its subtree.
    last = {place: path[-1] for path in paths for place in path}
    places = torch.arange(len(tokens))[:, None]
    visible = (places >= places.T) & (places <= torch.tensor([*last.values()]))
    mask = torch.where(visible, 0.0, torch.finfo(model.dtype).min).to(model.device, model.dtype)
    return ordered, logits_at(
        model,
        [(0, path[-1]) for path in paths[1:]],
        input_ids=torch.tensor([tokens], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        attention_mask=mask[None, None],
        use_cache=False,
    )
