"""The options of `audit`, and the settings that they make of a preset."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from nameprobe.commands.audit.settings import ESTIMATORS, PRESETS, PROBE_NAMES, SCENARIOS, Settings
from nameprobe.commands.options import RunOptions
from nameprobe.errors import InputError
from nameprobe.options import (
    MAX_SAMPLES,
    PARTNERS,
    SEED,
    TOKENS,
    TOP_P,
    StrPath,
    StrPaths,
    as_list,
    flag,
    whole,
)
from nameprobe.requests import Decoding

logger = logging.getLogger(__name__)

PresetT = TypeVar("PresetT", Settings, Decoding)

_FOR_SAMPLING = (
    *("samples", "max_tokens", "top_p", "top_k", "beams", "no_repeat_ngram"),
    *("suspects", "scenarios", "reply_tokens"),
)
_FOR_SWAP = ("templates", "task_data", "partners")


@dataclass(frozen=True, kw_only=True)
class AuditOptions(RunOptions):
    """None takes the preset's value."""

    preset: str = "quick"
    probes: str | Sequence[str] | None = None

    reference_names: StrPaths | None = None
    prompts: StrPath | None = None
    entities: StrPath | None = None
    endings: StrPath | None = None
    templates: StrPaths | None = None
    task_data: StrPath | None = None

    samples: Annotated[int | None, whole(1, MAX_SAMPLES)] = None
    max_tokens: Annotated[int | None, TOKENS] = None
    top_p: Annotated[float | None, TOP_P] = None
    top_k: Annotated[int | None, whole(1, 1_000_000)] = None
    beams: Annotated[int | None, whole(2, 1_000)] = None
    no_repeat_ngram: Annotated[int | None, whole(0, 100)] = None
    seed: Annotated[int, SEED] = 0
    suspects: Annotated[int | None, whole(0, 1_000_000)] = None
    controls: Annotated[int | None, whole(2, 1_000)] = None
    scenarios: str | Sequence[str] | None = None
    reply_tokens: Annotated[int | None, TOKENS] = None
    partners: Annotated[int | None, PARTNERS] = None

    estimator: str | None = None
    map_names: StrPaths | None = None
    map_encoder: StrPath | None = None
    scorer: StrPath | None = None
    scorer_label: str | Sequence[str] | None = None

    def settings(self) -> Settings:
        """The preset, overridden by the options that were given."""
        if self.endings is not None:
            unused = (*_FOR_SAMPLING, *_FOR_SWAP, "reference_names", "entities")
            self.refuse(unused, "has no effect on --endings, which are already made.")
        _require_choice("preset", self.preset, PRESETS)
        if self.estimator is not None:
            _require_choice("estimator", self.estimator, ESTIMATORS)
        preset = PRESETS[self.preset]
        settings = _overridden(
            preset,
            decoding=self._decoding(preset.decoding),
            probes=_some_of("probes", self.probes, PROBE_NAMES),
            scenarios=_some_of("scenarios", self.scenarios, SCENARIOS),
            samples=self.samples,
            in_rounds=preset.in_rounds and self.samples is None and self.beams is None,
            seed=self.seed,
            suspects=self.suspects,
            controls=self.controls,
            reply_tokens=self.reply_tokens,
            partners=self.partners,
            estimator=self.estimator,
            map_encoder=None if self.map_encoder is None else os.fspath(self.map_encoder),
            scorer=None if self.scorer is None else os.fspath(self.scorer),
            scorer_labels=tuple(as_list(self.scorer_label)),
        )
        if "swap" not in settings.probes:
            self.refuse(_FOR_SWAP, "is for the swap probe, which --probes leaves out.")
        if "recovery" not in settings.probes:
            self.refuse(["map_names"], "is for the recovery probe, which --probes leaves out.")
        if self.map_names is None:
            self.refuse(["map_encoder"], "needs --map-names, which says whose endings to encode.")
        if self.beams is None or self.beams >= settings.samples:
            return settings
        if self.samples is not None:
            beams = self.beams
            logger.warning("%d beams give %d endings a name, not %d.", beams, beams, self.samples)
        return replace(settings, samples=self.beams)

    def _decoding(self, preset: Decoding) -> Decoding:
        if self.beams and (self.top_p or self.top_k):
            raise InputError("--beams does not sample, so it cannot go with --top-p or --top-k.")
        if self.top_p or self.top_k or self.beams:
            preset = replace(preset, top_p=self.top_p, top_k=self.top_k, beams=self.beams)
        return _overridden(preset, max_tokens=self.max_tokens, no_repeat_ngram=self.no_repeat_ngram)


def _overridden(preset: PresetT, **values: Any) -> PresetT:
    return replace(preset, **{key: value for key, value in values.items() if value is not None})


def _some_of(
    option: str, chosen: str | Sequence[str] | None, choices: Collection[str]
) -> tuple[str, ...] | None:
    if chosen is None:
        return None
    names = [name.strip() for name in ",".join(as_list(chosen)).split(",") if name.strip()]
    for name in names or [""]:
        _require_choice(option, name, choices)
    return tuple(name for name in choices if name in names)


def _require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{flag(option)} has no {value!r}; choose from {', '.join(choices)}.")
