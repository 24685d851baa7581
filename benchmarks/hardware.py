"""What the speed benchmarks measure against: this machine's fastest float32 matrix products."""

import os
import platform
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# As the `nameprobe` command does, before torch first allocates.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

_SIZE, _TRIES = 1_536, 15


def describe() -> str:
    kernels = torch.backends.cpu.get_cpu_capability()
    return f"{platform.machine()} with {kernels}, {torch.get_num_threads()} threads"


def ceiling() -> float:
    """Operations a second: the best of many large products, by either of torch's libraries."""
    matrix = torch.randn(_SIZE, _SIZE)
    products = [lambda: matrix @ matrix]
    if torch.backends.mkldnn.is_available():
        packed = torch.ops.mkldnn._reorder_linear_weight(matrix, _SIZE)
        linear = torch.ops.mkldnn._linear_pointwise
        products.append(lambda: linear(matrix, packed, None, "none", [], ""))
    seconds = []
    for product in products * _TRIES:
        started = time.perf_counter()
        product()
        seconds.append(time.perf_counter() - started)
    return 2 * _SIZE**3 / min(seconds)


def operations(module: nn.Module) -> int:
    """What one token costs in the module's linear layers. Attention is left out."""
    layers = (layer for layer in module.modules() if isinstance(layer, nn.Linear | Conv1D))
    return 2 * sum(layer.weight.numel() for layer in layers)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1024**2


@dataclass
class Passes:
    """A model's forward passes. The time between them, spent tokenizing or storing, counts."""

    starts: list[float]
    ends: list[float]
    tokens: list[int]

    @property
    def seconds(self) -> float:
        return max(self.ends) - min(self.starts)


@contextmanager
def watch(model: nn.Module, least_tokens: int = 0) -> Iterator[Passes]:
    """Passes with fewer than `least_tokens`, such as the trials at loading, are ignored."""
    passes = Passes([], [], [])

    def before(_: nn.Module, __: object, inputs: dict[str, torch.Tensor]) -> None:
        if (tokens := inputs["input_ids"].numel()) >= least_tokens or passes.starts:
            passes.starts.append(time.perf_counter())
            passes.tokens.append(tokens)

    with (
        model.register_forward_pre_hook(before, with_kwargs=True),
        model.register_forward_hook(lambda *_: passes.ends.append(time.perf_counter())),
    ):
        yield passes
