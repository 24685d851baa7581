"""Choose the back end for a model."""

from __future__ import annotations

from nameprobe.backends.base import Backend
from nameprobe.backends.function import FUNCTION, Function
from nameprobe.backends.openai.options import endpoint_abilities
from nameprobe.backends.spec import ModelSpec
from nameprobe.records import Abilities


def open_model(spec: ModelSpec) -> Backend:
    if spec.is_function:
        return Function(spec)
    if spec.is_endpoint:
        from nameprobe.backends.openai.endpoint import Endpoint

        return Endpoint(spec)
    from nameprobe.backends.huggingface.opening import open_local

    return open_local(spec)


def expected_abilities(spec: ModelSpec) -> Abilities:
    """The most that the model may do, found with no weights loaded and no request spent."""
    if spec.is_function:
        return FUNCTION
    if spec.is_endpoint:
        return endpoint_abilities(spec)
    from nameprobe.backends.huggingface.opening import local_abilities

    return local_abilities(spec)
