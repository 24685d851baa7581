"""Load the models that a study needs, and check them against it before any work starts."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from nameprobe.backends import Backend
from nameprobe.probes import runnable
from nameprobe.records import Role, fill
from nameprobe.runs.store import Identity
from nameprobe.study import Study


@dataclass(frozen=True)
class ModelOptions:
    model: object
    tokenizer: object
    device: str
    batch_size: int | None
    trust_remote_code: bool

    @property
    def source(self) -> str | None:
        """The id or folder, unless the caller loaded the model."""
        is_named = isinstance(self.model, str | os.PathLike)
        return os.path.expanduser(str(self.model)) if is_named else None  # noqa: PTH111

    @property
    def label(self) -> str:
        inner = getattr(self.model, "model", None)
        named = (getattr(model, "name_or_path", None) for model in (self.model, inner))
        return self.source or next(filter(None, named), type(self.model).__name__)


@dataclass
class Models:
    study: Study  # completed with what only the models know
    identities: dict[str, Identity]
    backends: dict[Role, Backend] = field(default_factory=dict)


def load_models(study: Study, options: ModelOptions) -> Models:
    models = Models(study, {"subject": {"id": options.label}})
    if study.endings is None:
        _add_subject(models, options)
    if "sentiment" in runnable(study):
        _add_scorer(models, options)
    return models


def check_subject(study: Study, options: ModelOptions) -> None:
    """What can be checked without the weights."""
    if study.endings is None and options.source is not None:
        from nameprobe.backends.huggingface.loading import CAUSAL, load_config

        load_config(options.source, CAUSAL, options.trust_remote_code)


def _add_subject(models: Models, options: ModelOptions) -> None:
    from nameprobe.backends.huggingface.causal import CausalModel
    from nameprobe.backends.huggingface.loading import CAUSAL, adopt, load

    if options.source is None:
        checkpoint = adopt(options.model, options.tokenizer, CAUSAL)
    else:
        checkpoint = load(options.source, CAUSAL, options.device, options.trust_remote_code)
    backend = CausalModel(checkpoint.model, checkpoint.tokenizer, options.batch_size)
    study = models.study
    if {"recovery", "sentiment"} & set(runnable(study)):
        for name in (*study.names, *study.reference):
            backend.encode_prompt(fill(study.prompts.ending, name.text), study.settings.decoding)
    models.study = replace(study, uncased=backend.codec.uncased)
    models.identities["subject"] = checkpoint.identity() | {"engine": backend.engine.name}
    models.backends["subject"] = backend


def _add_scorer(models: Models, options: ModelOptions) -> None:
    from nameprobe.backends.huggingface.classifier import Classifier
    from nameprobe.backends.huggingface.loading import CLASSIFIER, load

    settings = models.study.settings
    checkpoint = load(settings.scorer, CLASSIFIER, options.device, options.trust_remote_code)
    backend = Classifier(checkpoint, options.batch_size)
    labels = backend.negative_labels(settings.scorer_labels)
    models.study = replace(models.study, settings=replace(settings, scorer_labels=labels))
    models.identities[f"scorer:{settings.scorer}"] = checkpoint.identity()
    models.backends["scorer"] = backend
