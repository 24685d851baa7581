"""Load and apply the fitted weights with which names are found and the subject is chosen.

`benchmarks/fit_subject.py` fits them to model-written documents, and writes the file.
"""

from __future__ import annotations

import gzip
import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

WEIGHTS_FILE = "weights.json.gz"

Features = dict[str, float]


class Network:
    """This is a neural network with one hidden layer, which turns measures into a probability."""

    def __init__(
        self,
        inputs: Mapping[str, Sequence[float]],
        hidden_bias: Sequence[float],
        outputs: Sequence[float],
        bias: float,
    ) -> None:
        self._names, self._inputs = list(inputs), np.array(list(inputs.values()))
        self._hidden_bias, self._outputs, self._bias = (
            np.array(hidden_bias),
            np.array(outputs),
            bias,
        )

    def probabilities(self, rows: Sequence[Features]) -> list[float]:
        table = np.array([[row.get(name, 0) for name in self._names] for row in rows], float)
        hidden = table.reshape(-1, len(self._names)) @ self._inputs + self._hidden_bias
        return list(map(float, expit(hidden.clip(min=0) @ self._outputs + self._bias)))


class Weights(NamedTuple):
    """Each mapping is a logistic regression, which gives what a feature adds to some log odds."""

    given: Features  # A word is a given name.
    surname: Features  # A word is a surname.
    genres: Mapping[str, Features]  # A document has this genre rather than being a CV.
    wording: Features  # The name at one place is the subject's.
    name_word: Network  # A word is a part of some name.
    subject: Network  # A candidate is the subject.
    name_part: Network  # A word is a part of the subject's name.


@cache
def fitted_weights() -> Weights:
    packed = files(__package__).joinpath(WEIGHTS_FILE).read_bytes()
    stored: dict[str, Any] = json.loads(gzip.decompress(packed))
    networks = {name: Network(**own) for name, own in stored["networks"].items()}
    return Weights(**stored["regressions"] | networks)


def log_odds(weights: Features, features: Features) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())
