"""`nameprobe.report`."""

from __future__ import annotations

import os
from pathlib import Path

from nameprobe.api.checks.results import conclude_check
from nameprobe.api.concluding import conclude
from nameprobe.api.mitigation.results import Plan, conclude_mitigation
from nameprobe.api.publishing import publish
from nameprobe.checking.plan import Check
from nameprobe.errors import InputError
from nameprobe.reporting.progress import progress_display
from nameprobe.result import Result
from nameprobe.runs.folder import DATABASE, MITIGATION, open_run


def report(run: str | os.PathLike[str], *, progress: bool = True) -> Result:
    """Rebuild a run folder's findings.json and report.html from its stored answers.

    No model is loaded. An interrupted run gives what it has measured, with `complete` False.
    """
    folder = Path(run).expanduser()
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {DATABASE}.")
    with open_run(folder) as store:
        if mitigation := store.recall(MITIGATION, Plan):
            return conclude_mitigation(folder, mitigation, store)
        plan = store.plan()
        if plan is None:
            raise InputError(f"The run in {folder} stopped before it stored anything.")
        if isinstance(plan, Check):
            return publish(conclude_check(folder, plan, store), store)
        return publish(conclude(folder, plan, store, progress_display(progress)), store)
