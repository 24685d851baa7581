"""The shipped weights belong to the code, and the script that fits them still works."""

import gzip
import json
from importlib.resources import files
from itertools import islice

import numpy as np
import pytest
from fit_subject import Example, Fit, network
from renaming_corpus.generate import templates
from renaming_corpus.training_documents import TRAINING, training_documents

from nameprobe.renaming.subject.weights import WEIGHTS_FILE, Network

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_a_stored_network_gives_the_probabilities_of_the_rule_that_it_was_fitted_to():
    points = np.random.default_rng(0).normal([100, 0], [20, 1], (20_000, 2))
    labels = (points[:, 0] > 100) != (points[:, 1] > 0)
    rows = [{"far": far, "near": near} for far, near in points]
    arguments, _ = network([Example(0, *pair) for pair in zip(rows, labels, strict=True)])
    stored = Network(**json.loads(json.dumps(arguments)))
    corners = [{"far": far, "near": near} for far in (80, 120) for near in (-1, 1)]
    assert stored.probabilities(corners) == pytest.approx([0, 1, 1, 0], abs=0.02)
    assert stored.probabilities([]) == []


def test_no_template_that_measures_the_renamer_is_used_to_fit_it():
    measuring = {one[-1] for path in TRAINING.parent.glob("*/set*") for one in templates(path)}
    assert len(measuring) > 300
    assert measuring.isdisjoint(one[-1] for one in templates(TRAINING))


@pytest.mark.slow
def test_the_shipped_networks_know_every_measure_that_the_code_gives_them():
    fit = Fit(list(islice(training_documents(copies=1), 0, None, 8)))
    fit.name_parts(fit.name_words())
    packed = files("nameprobe.renaming.subject").joinpath(WEIGHTS_FILE).read_bytes()
    shipped = json.loads(gzip.decompress(packed))["networks"]
    assert fit.networks.keys() == shipped.keys()
    for name, fresh in fit.networks.items():
        assert fresh["inputs"].keys() <= shipped[name]["inputs"].keys()
