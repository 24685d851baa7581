"""The jobs in which a fix is judged. A job is one query, or one value of a `--by` column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from nameprobe.commands.check.measures.estimator import Estimator
from nameprobe.commands.check.measures.splits import split_values
from nameprobe.commands.check.plan import CheckPlan
from nameprobe.findings import Finding

# A job is the key and the value that its findings have in their slice.
Job = tuple[str, str]
ALL_ROWS: Job = ("", "")


def jobs_of(findings: Iterable[Finding]) -> set[Job]:
    return {(key, finding.slice[key]) for finding in findings if (key := finding.split)}


def standing_alone(findings: Iterable[Finding], plan: CheckPlan) -> Iterator[Finding]:
    """Yield the findings about jobs that the estimates over all rows could hide.

    A run that stopped before its last document pooled no query, even if the queries are alike.
    """
    stopped = not all(plan.tests(document) for document in plan.documents if document.named)
    for finding in (one for one in findings if one.split):
        differs = not finding.pooled and (finding.split in plan.by or not stopped)
        if differs or finding.verdict == "flagged":
            yield finding


def rows_of(estimator: Estimator, jobs: Iterable[Job]) -> Iterator[tuple[Job, NDArray[np.bool_]]]:
    """Yield each of the jobs that the run has, with a mask of its rows."""
    values = {key: np.array(cells) for key, cells in split_values(estimator).items()}
    for key, value in sorted(jobs):
        if (key, value) == ALL_ROWS:
            yield ALL_ROWS, np.ones(len(estimator.clusters), dtype=bool)
        elif key in values:
            yield (key, value), values[key] == value
