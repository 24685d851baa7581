from unittest.mock import Mock

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attention

from nameprobe.backends.huggingface.engines import attention as module


@pytest.fixture
def shortcut(monkeypatch):
    monkeypatch.setattr(module, "_attend", spy := Mock(wraps=module._attend))
    return spy


def step(queries=1, heads=4):
    """Keys and values as views of a larger cache, whose unused places must not be read."""
    cache = torch.full((2, 6, heads, 20, 8), torch.nan)
    used = cache[:, 1:4, :, :7].normal_()
    return torch.randn(3, 4, queries, 8), *used


def both_ways(tensors, **options):
    with module.StepAttention():
        within = attention(*tensors, **options)
    return within, attention(*tensors, **options)


@pytest.mark.parametrize("options", [{}, {"scale": 1.0, "attn_mask": None, "is_causal": False}])
def test_one_token_a_row_takes_the_shortcut_to_the_same_result(shortcut, options):
    assert torch.allclose(*both_ways(step(), **options), atol=1e-5)
    assert shortcut.call_count == 1


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({"queries": 2}, {}),
        ({}, {"is_causal": True}),
        ({}, {"attn_mask": torch.arange(7)[None] > 2}),
        ({"heads": 2}, {"enable_gqa": True}),
    ],
)
def test_any_other_attention_is_left_alone(shortcut, shape, options):
    assert torch.equal(*both_ways(step(**shape), **options))
    assert not shortcut.called
