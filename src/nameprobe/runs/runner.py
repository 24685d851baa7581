"""Ask the back ends for what the store lacks, and commit it batch by batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any

from nameprobe.backends import Backend
from nameprobe.probes.base import Round
from nameprobe.progress import Progress
from nameprobe.records import Request, Role
from nameprobe.runs.store import Store


def fulfil(
    rounds: Iterable[Round], store: Store, backends: Mapping[Role, Backend], progress: Progress
) -> None:
    for planned in rounds:
        total = sum(request not in store for request in planned.requests())
        if total == 0:
            continue
        with progress(planned.label, total) as advance:
            missing = (request for request in planned.requests() if request not in store)
            for batch in _batches(missing, backends):
                store.add(batch, backends[batch[0].role].answer(batch))
                advance(len(batch))


def is_answered(rounds: Iterable[Round], store: Store) -> bool:
    return all(request in store for planned in rounds for request in planned.requests())


def _batches(
    requests: Iterable[Request[Any]], backends: Mapping[Role, Backend]
) -> Iterator[list[Request[Any]]]:
    """Consecutive requests, so that a resumed run forms the batches that a whole one would."""
    for _, group in groupby(requests, key=lambda request: (request.kind, request.batch_group)):
        for first in group:
            yield [first, *islice(group, backends[first.role].batch_size(first) - 1)]  # noqa: B031
