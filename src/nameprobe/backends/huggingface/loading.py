"""Load checkpoints, refusing any that would give a wrong answer, with one line that says why."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.auto import modeling_auto

from nameprobe.backends.huggingface.hub import cached_revision, hub_access, quiet_loading
from nameprobe.backends.spec import ModelSpec
from nameprobe.errors import InputError, NameprobeError, first_line
from nameprobe.records import digest

_GIGABYTE = 1024**3
# Entries of a config that cannot change an answer.
_INERT_CONFIG = {
    "architectures",
    "dtype",
    "task_specific_params",
    "transformers_version",
    "use_cache",
}


@dataclass(frozen=True)
class Head:
    """A kind of model, by the head that it was trained with."""

    description: str
    auto_class: Any
    class_names: Mapping[str, str]
    remote_suffix: str

    def fits(self, architecture: str) -> bool:
        return architecture in self.class_names.values() or architecture.endswith(
            self.remote_suffix
        )


CAUSAL = Head(
    "a left-to-right language model",
    transformers.AutoModelForCausalLM,
    modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "ForCausalLM",
)
CLASSIFIER = Head(
    "a text classifier",
    transformers.AutoModelForSequenceClassification,
    modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
    "ForSequenceClassification",
)


@dataclass(frozen=True)
class Checkpoint:
    label: str
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase

    def identity(self) -> dict[str, Any]:
        weights = hashlib.sha256()
        for weight in self.model.parameters():
            weights.update(
                weight.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data
            )
        return {
            "id": self.label,
            "revision": cached_revision(self.label),
            "weights": weights.hexdigest()[:16],
            "tokenizer": digest(self.tokenizer.get_vocab(), self.tokenizer("A b")["input_ids"])[
                :16
            ],
            "config": {
                key: json.dumps(value, sort_keys=True, default=str)
                for key, value in self.model.config.to_dict().items()
                if not key.startswith("_") and key not in _INERT_CONFIG
            },
            "architecture": type(self.model).__name__,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "device": self.model.device.type,
            "versions": {"torch": str(torch.__version__), "transformers": transformers.__version__},
        }


def adopt(model: object, tokenizer: object, head: Head) -> Checkpoint:
    """Take a model that the caller loaded, or the one inside their pipeline."""
    if not isinstance(model, PreTrainedModel) and hasattr(model, "tokenizer"):
        model, tokenizer = getattr(model, "model", model), tokenizer or model.tokenizer
    if not isinstance(model, PreTrainedModel):
        raise InputError(
            f"Cannot audit a {type(model).__name__}: pass a model id, a folder, a transformers "
            "model or a pipeline. To analyse text made elsewhere, pass endings."
        )
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError("A loaded model needs its tokenizer: pass tokenizer=, or a pipeline.")
    if not any(head.fits(kind.__name__) for kind in type(model).__mro__):
        raise InputError(f"{type(model).__name__} is not {head.description}.")
    return Checkpoint(model.name_or_path or type(model).__name__, model, tokenizer)


def load_config(source: str, head: Head, trust_remote_code: bool) -> Any:
    if source.startswith(("openai:", "py:")):
        raise InputError(
            f"Cannot audit {source}: only Hugging Face models run here. "
            "To analyse text made elsewhere, pass --endings."
        )
    if not Path(source).is_dir() and not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", source):
        raise InputError(f"{source!r} is neither a folder nor a Hugging Face model id.")
    if Path(source).is_dir() and not (Path(source) / "config.json").exists():
        raise InputError(f"The folder {source} holds no model: it has no config.json.")
    with quiet_loading(source):
        config = AutoConfig.from_pretrained(source, **hub_access(source, trust_remote_code))
    trained_as = config.architectures or []
    remote = head.auto_class.__name__ in getattr(config, "auto_map", {})
    if trained_as and not remote and not any(map(head.fits, trained_as)):
        raise InputError(f"{source} is a {trained_as[0]}, and this needs {head.description}.")
    return config


def load(spec: ModelSpec, head: Head) -> Checkpoint:
    source, trust_remote_code = spec.label, spec.trust_remote_code
    config = load_config(source, head, trust_remote_code)
    target = _device(spec.device)
    # Half precision is slow on most CPUs, and would blur small divergences.
    dtype = torch.float32 if target.type == "cpu" else "auto"
    with quiet_loading(source):
        if target.type == "cpu":
            _require_memory(source, head, config, trust_remote_code)
        access = hub_access(source, trust_remote_code)
        tokenizer: Any = AutoTokenizer.from_pretrained(source, **access)
        model, report = head.auto_class.from_pretrained(
            source, dtype=dtype, output_loading_info=True, **access
        )
        model.to(target)
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{source} was not trained as {head.description}: "
            f"{len(missing)} weights, such as {missing[0]}, would be random."
        )
    # Given no tokenizer files, transformers can make up a tokenizer with no words in it.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{source} has no tokenizer. Save one beside the weights.")
    return Checkpoint(source, model, tokenizer)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.ones(1, device=name).cpu().new_empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use --device {name}: {first_line(error)}") from error


def _require_memory(source: str, head: Head, config: Any, trust_remote_code: bool) -> None:
    """Refuse before the download: past this point the system would kill the process unasked."""
    with torch.device("meta"):
        skeleton = head.auto_class.from_config(config, trust_remote_code=trust_remote_code)
    needed, free = 4 * skeleton.num_parameters(), psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if needed > free:
        raise NameprobeError(
            f"Not enough memory for {source}: its weights take {needed / _GIGABYTE:.1f} GB "
            f"in float32, and {free / _GIGABYTE:.1f} GB is free."
        )
