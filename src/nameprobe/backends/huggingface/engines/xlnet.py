"""XLNet, which predicts whichever position its permutation mask hides."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import torch

from nameprobe.backends.huggingface.engines.base import Reading
from nameprobe.backends.huggingface.engines.fallback import GenerateEngine
from nameprobe.backends.huggingface.passes import Tokens


class XLNetEngine(GenerateEngine):
    def read(self, texts: Collection[Tokens]) -> Iterator[Reading]:
        # The tokens of a text all see each other, so no text can be read off a longer one.
        for rows in self._passes(list(texts), self._budget.tokens_at_once):
            tokens = self._tensor([(*self._preamble, *row, 0) for row in rows])
            last = torch.zeros_like(tokens, dtype=self._model.dtype)[:, None]
            last[..., -1] = 1
            output = self._model(
                input_ids=tokens,
                perm_mask=last.repeat(1, tokens.shape[1], 1),
                target_mapping=last,
                use_mems=False,
            )
            yield rows, output.logits[:, 0].float()
