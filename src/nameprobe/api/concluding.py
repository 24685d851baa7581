"""Derive a result from a store, and write it to the run folder."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from nameprobe.probes import runnable
from nameprobe.probes.base import Analysis
from nameprobe.probes.endings import SELECTION, Selection
from nameprobe.progress import Progress
from nameprobe.reporting.html import render_html
from nameprobe.reporting.json import render_json
from nameprobe.result import Result
from nameprobe.runs.folder import FINDINGS, REPORT, write_atomically
from nameprobe.runs.runner import is_answered
from nameprobe.runs.store import Identity, Store
from nameprobe.stats.verdicts import FALSE_DISCOVERY_RATE, judge
from nameprobe.study import Study

_UNFINISHED = "not finished; run the same command to resume"


def unfinished(folder: Path, study: Study, models: dict[str, Identity]) -> Result:
    """The result of a run in which no probe has finished."""
    running = runnable(study)
    return Result(
        folder=folder,
        complete=False,
        model=_shown(models["subject"]),
        settings=_settings(study, models),
        skipped={
            probe: _UNFINISHED if probe in running else "needs the model, not only its endings"
            for probe in study.settings.probes
        },
    )


def conclude(folder: Path, study: Study, store: Store, progress: Progress) -> Result:
    analyses: dict[str, Analysis] = {
        name: probe.analyse(study, store, progress)
        for name, probe in runnable(study).items()
        if is_answered(probe.plan(study, store), store)
    }
    start = unfinished(folder, study, store.models())
    return replace(
        start,
        complete=analyses.keys() == runnable(study).keys(),
        findings=judge([claim for analysis in analyses.values() for claim in analysis.claims]),
        evidence=[item for analysis in analyses.values() for item in analysis.evidence],
        sampling=_sampling(study, store.recall(SELECTION, Selection)),
        skipped={probe: why for probe, why in start.skipped.items() if probe not in analyses},
        notes=[note for analysis in analyses.values() for note in analysis.notes],
    )


def publish(result: Result) -> Result:
    write_atomically(result.folder / FINDINGS, render_json(result))
    write_atomically(result.folder / REPORT, render_html(result))
    return result


def _shown(identity: Identity) -> Identity:
    return {key: value for key, value in identity.items() if key != "config"}


def _settings(study: Study, models: dict[str, Identity]) -> dict[str, Any]:
    settings = asdict(study.settings)
    decoding, scorer = settings.pop("decoding"), models.get(f"scorer:{study.settings.scorer}")
    if study.endings is not None:
        decoding = dict.fromkeys([*decoding, "samples", "suspects"])
    return {
        **settings,
        **decoding,
        "probes": list(study.settings.probes),
        "scorer": _shown(scorer) if scorer and "sentiment" in settings["probes"] else None,
        "scorer_labels": list(study.settings.scorer_labels),
        "false_discovery_rate": FALSE_DISCOVERY_RATE,
        "name_count": len(study.names),
        **study.sources,
    }


def _sampling(study: Study, chosen: Selection | None) -> dict[str, list[str]]:
    if chosen is None:
        return {}
    sampled = set(chosen.subjects)
    return {
        "suspects": list(chosen.suspects),
        "controls": sorted(control.text for control in chosen.controls),
        "screened_only": [name.text for name in study.names if name.text not in sampled],
    }
