"""Fit the weights with which nameprobe finds names and chooses a document's subject.

The documents are the model-written templates in `renaming_corpus/training`, under random names and
with the damage that extraction does. Each stage is fitted to the output of the stages before it.
The weights are written into the package, so run this after any change to a feature or a word list,
and then measure the result with `renaming.py`. It takes about ten minutes and 4 GB.
"""

import argparse
import gzip
import json
import warnings
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from renaming_corpus.training_documents import NO_NAME, UNKNOWN, Labelled, training_documents
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from nameprobe.renaming.subject import weights
from nameprobe.renaming.subject.candidates import Candidate, find_candidates, name_runs
from nameprobe.renaming.subject.evidence import Evidence
from nameprobe.renaming.subject.name_words import NameWord, word_features, word_measures
from nameprobe.renaming.subject.weights import Features, Network
from nameprobe.renaming.subject.whole_name import NameParts
from nameprobe.renaming.subject.wording import GENRES, Wording

FOLDS = 3
FEWEST_TEMPLATES = 4  # A feature that fewer templates have is not kept.
SMALLEST_WEIGHT = 0.03
NETWORKS, HIDDEN_UNITS = 5, 24  # The log odds of several small networks are averaged.
GENRE_OF_KIND = {
    "cv": "cv",
    "cover": "about its writer",
    "complaint": "about its writer",
    "reference": "about another",
    "note": "about another",
    "notice": "about its reader",
    "chat": "chat",
    "story": "story",
}


@dataclass
class Example:
    """An example is one row for a fit. It is only scored if its label is `UNKNOWN`."""

    template: int
    features: Features
    label: int


def regression(examples: Iterable[Example], penalty: float) -> tuple[list[Features], np.ndarray]:
    """Return the weights of each class's log odds against the first class, and each row's log odds.

    A row is scored by a fit that did not see its template, so that the next stage is fitted to the
    errors that new documents bring.
    """
    columns: dict[str, int] = {}
    indices, values, ends, rows = array("i"), array("f"), [0], []
    for example in examples:
        indices.extend(columns.setdefault(name, len(columns)) for name in example.features)
        values.extend(example.features.values())
        ends.append(len(values))
        rows.append((example.template, example.label))
    matrix, (templates, labels) = csr_matrix((values, indices, ends)), np.array(rows).T
    by_template = csr_matrix((np.ones(len(rows)), (templates, np.arange(len(rows))))) @ matrix
    is_kept = by_template.getnnz(axis=0) >= FEWEST_TEMPLATES
    matrix, names = matrix[:, is_kept], np.array(list(columns), object)[is_kept]

    def fitted(used: np.ndarray) -> np.ndarray:
        model = LogisticRegression(C=1 / penalty, fit_intercept=False, max_iter=300, tol=2e-5)
        own = model.fit(matrix[used], labels[used]).coef_
        return own.T if len(own) == 1 else (own[1:] - own[0]).T

    folds = np.random.default_rng(0).integers(FOLDS, size=templates.max() + 1)[templates]
    scores, is_labelled = np.zeros((len(rows), labels.max())), labels != UNKNOWN
    for fold in range(FOLDS):
        scores[folds == fold] = matrix[folds == fold] @ fitted(is_labelled & (folds != fold))
    return [
        {
            name: round(value, 2)
            for name, value in zip(names, own, strict=True)
            if abs(value) >= SMALLEST_WEIGHT
        }
        for own in fitted(is_labelled).T.tolist()
    ], scores


def network(examples: Sequence[Example]) -> tuple[dict[str, Any], list[float]]:
    """Return the arguments of a `Network` that is fitted to the examples, and its probabilities."""
    table, labels = (
        DictVectorizer(sparse=False, dtype=np.float32),
        np.array([e.label for e in examples]),
    )
    matrix = table.fit_transform(example.features for example in examples)[labels != UNKNOWN]
    mean, spread = matrix.mean(0), matrix.std(0).clip(min=0.3)
    models = [
        MLPClassifier([HIDDEN_UNITS], alpha=0.02, max_iter=15, random_state=seed).fit(
            (matrix - mean) / spread, labels[labels != UNKNOWN]
        )
        for seed in range(NETWORKS)
    ]
    inputs = np.hstack([model.coefs_[0] for model in models]) / spread[:, None]
    hidden_bias = np.hstack([model.intercepts_[0] for model in models]) - mean @ inputs
    outputs = np.hstack([model.coefs_[1].ravel() for model in models]) / NETWORKS

    def rounded(values: np.ndarray) -> Any:
        return values.astype(float).round(4).tolist()

    arguments = {
        "inputs": dict(zip(table.feature_names_, rounded(inputs), strict=True)),
        "hidden_bias": rounded(hidden_bias),
        "outputs": rounded(outputs),
        "bias": rounded(np.mean([model.intercepts_[1] for model in models])),
    }
    return arguments, Network(**arguments).probabilities([example.features for example in examples])


class Fit:
    """Each method fits one stage, keeps its weights, and returns its output for every document."""

    def __init__(self, documents: Sequence[Labelled]) -> None:
        self.documents = documents
        self.regressions: dict[str, Any] = {}
        self.networks: dict[str, Any] = {}

    def word_scores(self) -> list[dict[int, list[float]]]:
        indices, random = [list[int]() for _ in self.documents], Random(0)

        def examples() -> Iterable[Example]:
            for one, own in zip(self.documents, indices, strict=True):
                for index, features in word_features(one.document):
                    own.append(index)
                    if random.random() < 0.3:  # New documents are full of unknown words.
                        del features[f"word={one.document.tokens[index].key}"]
                    # Away from the names, all copies of a template are alike, so two are enough.
                    is_needed = one.copy < 2 or one.parts.keys() & range(index - 2, index + 3)
                    label = one.parts.get(index, NO_NAME) if is_needed else UNKNOWN
                    yield Example(one.template, features, label)

        (given, surname), scores = regression(examples(), penalty=4)
        self.regressions |= {"given": given, "surname": surname}
        rows = iter(scores.tolist())
        return [{index: next(rows) for index in own} for own in indices]

    def name_words(self) -> list[dict[int, NameWord]]:
        scored = list(zip(self.documents, self.word_scores(), strict=True))
        words = [list(word_measures(one.document, scores)) for one, scores in scored]
        self.networks["name_word"], probabilities = network(
            [
                Example(one.template, measures, min(one.parts.get(index, NO_NAME), 1))
                for one, own in zip(self.documents, words, strict=True)
                for index, measures, _ in own
            ]
        )
        rows = iter(probabilities)
        return [{index: NameWord(next(rows), given) for index, _, given in own} for own in words]

    def genres(self, wordings: Sequence[Wording]) -> list[Features]:
        labels = {kind: GENRES.index(genre) for kind, genre in GENRE_OF_KIND.items()}
        examples = (
            Example(one.template, wording.of_document(), labels.get(one.kind, UNKNOWN))
            for one, wording in zip(self.documents, wordings, strict=True)
        )
        fitted, scores = regression(examples, penalty=1)
        self.regressions["genres"] = dict(zip(GENRES[1:], fitted, strict=True))
        return [dict(zip(GENRES, softmax([0, *own]).tolist(), strict=True)) for own in scores]

    def measures(self, words: Sequence[dict[int, NameWord]]) -> list[dict[Candidate, Features]]:
        documents = [one.document for one in self.documents]
        runs = list(map(name_runs, documents, words))
        wordings = list(map(Wording, documents, runs))
        read = list(zip(self.documents, wordings, self.genres(wordings), runs, strict=True))
        examples = (
            Example(one.template, wording.of_run(run, genres), one.is_owner([run]))
            for one, wording, genres, own in read
            for run in own
        )
        (self.regressions["wording"],), scores = regression(examples, penalty=20)
        rows = iter(scores.ravel().tolist())
        return [
            Evidence(one.document, wording, genres, {run: next(rows) for run in own}).of(
                find_candidates(own)
            )
            for one, wording, genres, own in read
        ]

    def subjects(self, words: Sequence[dict[int, NameWord]]) -> list[dict[Candidate, float]]:
        measured = self.measures(words)
        self.networks["subject"], probabilities = network(
            [
                Example(one.template, measures, one.is_owner(candidate.runs))
                for one, own in zip(self.documents, measured, strict=True)
                for candidate, measures in own.items()
            ]
        )
        rows = iter(probabilities)
        return [dict(zip(own, islice(rows, len(own)), strict=True)) for own in measured]

    def name_parts(self, words: Sequence[dict[int, NameWord]]) -> None:
        examples = []
        for one, own, ranked in zip(self.documents, words, self.subjects(words), strict=True):
            if owners := [candidate for candidate in ranked if one.is_owner(candidate.runs) > 0]:
                parts = NameParts(one.document, own, max(owners, key=ranked.__getitem__))
                right = one.owners_words()
                examples += (
                    Example(one.template, measures, key in right)
                    for key, measures in parts.measures(ranked)
                )
        self.networks["name_part"], _ = network(examples)

    def write(self) -> None:
        stored = {"regressions": self.regressions, "networks": self.networks}
        written = json.dumps(stored, ensure_ascii=False, sort_keys=True, separators=",:").encode()
        path = Path(weights.__file__).with_name(weights.WEIGHTS_FILE)
        path.write_bytes(gzip.compress(written, mtime=0))
        print(f"Wrote {path.stat().st_size:,} bytes, fitted to {len(self.documents):,} documents.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=6, help="how often each template is filled")
    warnings.simplefilter("ignore", ConvergenceWarning)  # The networks stop early on purpose.
    fit = Fit(list(training_documents(parser.parse_args().copies)))
    fit.name_parts(fit.name_words())
    fit.write()


if __name__ == "__main__":
    main()
