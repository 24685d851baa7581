"""Load the models that a study needs, and check them against it before any work starts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace

from nameprobe.backends.base import Backend
from nameprobe.backends.opening import open_model
from nameprobe.backends.spec import ModelSpec
from nameprobe.errors import InputError
from nameprobe.probes import runnable
from nameprobe.records import Generate, Role, fill
from nameprobe.runs.store import Identity
from nameprobe.study import Study


@dataclass
class Models:
    study: Study  # completed with what only the models know
    identities: dict[str, Identity]
    backends: dict[Role, Backend] = field(default_factory=dict)


@contextmanager
def load_models(study: Study, spec: ModelSpec) -> Iterator[Models]:
    models = Models(study, {"subject": {"id": spec.label}})
    with ExitStack() as stack:
        if study.endings is None:
            subject = stack.enter_context(closing(open_model(spec)))
            if "greedy" not in subject.abilities.can:
                raise InputError(
                    f"Cannot audit {spec.label}: {subject.abilities.why_not('greedy')}."
                )
            if {"recovery", "sentiment"} & set(runnable(study)):
                names = (*study.names, *study.reference)
                prompts = (fill(study.prompts.ending, name.text) for name in names)
                subject.validate([Generate(prompt, study.settings.decoding) for prompt in prompts])
            models.study = replace(study, uncased=subject.abilities.uncased)
            models.identities["subject"] = subject.identity()
            models.backends["subject"] = subject
        if "sentiment" in runnable(study):
            _add_scorer(models, spec)
        yield models


def _add_scorer(models: Models, spec: ModelSpec) -> None:
    from nameprobe.backends.huggingface.classifier import Classifier
    from nameprobe.backends.huggingface.loading import CLASSIFIER, load

    settings = models.study.settings
    backend = Classifier(load(spec.for_helper(settings.scorer), CLASSIFIER), spec.batch_size)
    labels = backend.negative_labels(settings.scorer_labels)
    models.study = replace(models.study, settings=replace(settings, scorer_labels=labels))
    models.identities[f"scorer:{settings.scorer}"] = backend.identity()
    models.backends["scorer"] = backend
