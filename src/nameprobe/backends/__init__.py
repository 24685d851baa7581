"""Back ends turn batches of requests into answers. They know nothing of probes or storage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from nameprobe.records import Request


class Backend(Protocol):
    def batch_size(self, request: Request[Any]) -> int:
        """How many requests like this one to answer at a time."""

    def answer(self, batch: Sequence[Request[Any]]) -> Sequence[Any]:
        """One answer for each request. The batch is of one kind and one batch group."""
