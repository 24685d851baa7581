"""Score texts against queries by the cosine of their embeddings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nameprobe.backends.openai.transport import Transport
from nameprobe.records import Rank, Ranked


@dataclass(frozen=True)
class Embedder:
    transport: Transport
    model: str
    extra_body: Mapping[str, Any] = field(repr=False)

    def rank(self, batch: Sequence[Rank]) -> list[Ranked]:
        pairs = [(request.query or "", request.text) for request in batch]
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        vectors = dict(zip(texts, self._unit_vectors(texts), strict=True))
        return [Ranked(float(vectors[query] @ vectors[text])) for query, text in pairs]

    def _unit_vectors(self, texts: list[str]) -> NDArray[np.float64]:
        def read(body: Any) -> NDArray[np.float64]:
            by_place = {item.get("index", i): item for i, item in enumerate(body["data"])}
            vectors = np.array([by_place[i]["embedding"] for i in range(len(texts))], np.float64)
            lengths: NDArray[np.float64] = np.linalg.norm(vectors, axis=1, keepdims=True)
            if vectors.ndim != 2 or not (np.isfinite(lengths).all() and lengths.all()):
                raise ValueError("These are not embeddings.")
            return vectors / lengths

        body = {"model": self.model, "input": texts, **self.extra_body}
        return self.transport.post("/embeddings", body, read)
