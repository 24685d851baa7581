"""Choose the back end for a checkpoint, by the head that it was trained with."""

from __future__ import annotations

from nameprobe.backends.base import Backend
from nameprobe.backends.huggingface.causal import CAUSAL_ABILITIES, CausalModel
from nameprobe.backends.huggingface.loading import CAUSAL, adopt, load, load_config
from nameprobe.backends.spec import ModelSpec
from nameprobe.records import Abilities


def open_local(spec: ModelSpec) -> Backend:
    if spec.source is None:
        return CausalModel(adopt(spec.model, spec.tokenizer, CAUSAL), spec.batch_size)
    return CausalModel(load(spec, CAUSAL), spec.batch_size)


def local_abilities(spec: ModelSpec) -> Abilities:
    if spec.source is not None:
        load_config(spec.source, CAUSAL, spec.trust_remote_code)
    return CAUSAL_ABILITIES
