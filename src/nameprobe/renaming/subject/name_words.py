"""Estimate which words of a document are given names or surnames.

A logistic regression reads each word's spelling, the lists that have it and the words around it. A
network then weighs that against the word's neighbours and its other occurrences.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from scipy.special import expit

from nameprobe.languages import ENGLISH, Language
from nameprobe.languages.given_names import (
    is_dictionary_word,
    is_frequent_surname,
    is_given_name,
    is_listed_name,
    word_frequency,
)
from nameprobe.renaming.subject.document import SEPARATORS, Document, Token
from nameprobe.renaming.subject.weights import Features, Weights, log_odds

_NAME_LISTS = {"given": is_given_name, "surname": is_frequent_surname, "listed": is_listed_name}
_UNLIKELY = -4.0  # A word with lower log odds is no name, unless it stands beside one.
_NO_NAME = (-12.0, -12.0)


class NameWord(NamedTuple):
    probability: float  # This is the probability that the word is a part of a name.
    given: float  # If it is, this is the probability that it is a given name and no surname.


def name_words(document: Document, weights: Weights) -> dict[int, NameWord]:
    """Return each token that may be a part of a name, by its index."""
    scores = {
        index: (log_odds(weights.given, features), log_odds(weights.surname, features))
        for index, features in word_features(document)
    }
    words = list(word_measures(document, scores))
    probabilities = weights.name_word.probabilities([measures for _, measures, _ in words])
    estimated = {
        index: NameWord(probability, given)
        for (index, _, given), probability in zip(words, probabilities, strict=True)
    }
    # The value of a field such as "Surname:" is a name, whatever it looks like.
    fields = document.name_fields.items()
    return estimated | {index: NameWord(1.0, float(part == "given")) for part, index in fields}


def word_features(document: Document) -> Iterator[tuple[int, Features]]:
    """Yield the index and the features of each token that could be a part of a name."""
    tokens, language, uses = document.tokens, document.language, document.uses
    # Two more entries stand for what lies beyond the text, at either end of it.
    outlines = [*(_outline(token, language) for token in tokens), "¶", "¶"]
    shapes = [*(outline.partition("/")[0] for outline in outlines)]
    for index, token in enumerate(tokens):
        if not _could_be_name(token, language):
            continue
        key, own, shape = token.key, outlines[index], shapes[index]
        before, after = outlines[index - 1], outlines[index + 1]
        between = f"{shapes[index - 1]}<{shape}>{shapes[index + 1]}"
        features = [
            *("bias", f"word={key}", f"starts={key[:3]}", f"length={min(len(key), 16)}"),
            *(f"ends={key[-length:]}" for length in (2, 3, 4) if len(key) > length),
            *(f"is={own}", f"is={own}|{language.code}", f"is={shape}|{language.code}"),
            *(f"{before}<{own}", f"{own}>{after}", f"{before}<{shape}>{after}"),
            *(between, f"{shapes[index - 2]} {between} {shapes[index + 2]}"),
            *(f"{between}|{use}" for use in uses[key]),
            *(f"is={use}{also}" for use in (*uses[key], *token.tags) for also in ("", f"|{shape}")),
        ]
        for offset in (-2, -1, 1, 2):
            features.append(f"{offset}:{outlines[index + offset]}")
            if 0 <= index + offset < len(tokens):
                other = tokens[index + offset]
                features.append(f"{offset}:word={other.key}")
                features += (f"{offset}:{tag}" for tag in (*other.tags, *uses.get(other.key, ())))
        yield index, dict.fromkeys(features, 1.0)


def _could_be_name(token: Token, language: Language) -> bool:
    if token.kind != "word" or token.key == "'s":
        return False
    if not token.text.islower() or token.is_link:
        return True
    is_frequent = is_dictionary_word(token.key) or word_frequency(token.text, language) > 2
    return is_listed_name(token.key) or "word_names" in token.tags or not is_frequent


def _shape(word: str) -> str:
    if word.isupper():
        return "XX" if len(word) < 4 else "XXXX"
    is_plain = word.istitle() or word == word.capitalize()
    return ("x" if word.islower() else "Xx" if is_plain else "XxX") + "-" * ("-" in word)


def _outline(token: Token, language: Language) -> str:
    return _word_outline(token.text, language) if token.kind == "word" else token.key


@lru_cache(maxsize=65_536)
def _word_outline(word: str, language: Language) -> str:
    """Return a word's shape, which list of names has it, and how frequent it is as a word."""
    pieces = [word, *(piece for piece in word.split("-") if piece.istitle())]
    listed = next((name for name, has in _NAME_LISTS.items() if any(map(has, pieces))), "unlisted")
    frequency = word_frequency(word, language) or "English" * bool(word_frequency(word, ENGLISH))
    return f"{_shape(word)}/{listed}/{'common' if is_dictionary_word(word) else frequency}"


def word_measures(
    document: Document, scores: Mapping[int, Sequence[float]]
) -> Iterator[tuple[int, Features, float]]:
    """Yield the words that may be names, given each one's log odds of a given name and a surname.

    With the index come the word's measures, and the probability that it is a given name if it is a
    name at all.
    """
    tokens, places = document.tokens, defaultdict(list)
    for index in scores:
        places[tokens[index].key].append(index)
    for key, indices in places.items():
        odds = [max(scores[index]) for index in indices]
        leaning = fmean(scores[index][0] - scores[index][1] for index in indices)
        shared = dict.fromkeys(document.uses[key], 1.0)
        shared |= {"best": max(odds), "mean": fmean(odds), "leaning": leaning}
        shared |= {"count": min(len(indices), 5), "listed name": is_listed_name(key)}
        least = _UNLIKELY * (2 if "in the largest type" in shared else 1)
        for index in indices:
            token, (given, surname) = tokens[index], scores[index]
            nearest = {step: _next_word(tokens, index, step) for step in (-1, 1)}
            beside = max(max(scores.get(at, _NO_NAME)) for at in nearest.values())
            if max(given, surname, min(shared["best"], beside), beside + _UNLIKELY) < least:
                continue
            measures = shared | dict.fromkeys((_shape(token.text), *token.tags), 1.0)
            measures["frequency"] = word_frequency(token.text, document.language)
            measures["early"] = 1 / math.sqrt(1 + token.line)
            for label, at in (
                *((n, index + n) for n in range(-2, 3)),
                ("last", nearest[-1]),
                ("next", nearest[1]),
            ):
                own = (min(max(one, _NO_NAME[0]), 8) for one in scores.get(at, _NO_NAME))
                measures[f"given {label}"], measures[f"surname {label}"] = own
            for step in (-1, 1):
                if 0 <= index + step < len(tokens):
                    other = tokens[index + step]
                    measures[f"cased as {step}"] = _shape(other.text) == _shape(token.text)
                    measures[f"link {step}"] = other.is_link
                    measures[f"{SEPARATORS.get(other.key, 'other')} {step}"] = 1
            yield index, measures, float(expit((given - surname + leaning) / 2))


def _next_word(tokens: Sequence[Token], index: int, step: int) -> int:
    """Return the index of the nearest token on one side, past links and a comma or a line break."""
    for at in range(index + step, index + 4 * step, step):
        if not (0 <= at < len(tokens) and (tokens[at].is_link or tokens[at].key in SEPARATORS)):
            break
    return at
