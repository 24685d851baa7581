"""Join the words that may be names into names, and the names into the people whom they mean."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from nameprobe.languages import ENGLISH
from nameprobe.languages.given_names import is_listed_name, word_frequency
from nameprobe.renaming.language.person_names import PersonName, is_initials, parse_name
from nameprobe.renaming.subject.document import Document, letters_of
from nameprobe.renaming.subject.name_words import NameWord
from nameprobe.renaming.subject.written_names import spelled_forms, split_run_together

_POSSIBLE = 0.1  # A name needs only this probability to be a candidate, so that few are missed.
_JOINS = 0.4  # A word needs this share of its likeliest neighbour's probability to join it.
_MOST_WORDS = 7
_MOST_CANDIDATES = 60


class NameRun(NamedTuple):
    """A run is a name as it stands in one place, from its first token to its last."""

    first: int
    last: int
    name: PersonName
    probabilities: tuple[float, ...]  # Each word has one, except for initials and particles.

    @property
    def probability(self) -> float:
        return max(self.probabilities)

    @property
    def indices(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A candidate is one person, with the places where the document names them."""

    name: PersonName
    runs: list[NameRun]


def name_runs(document: Document, words: Mapping[int, NameWord]) -> list[NameRun]:
    """Return the runs of adjacent words that may be names, with their initials and particles."""
    tokens = document.tokens
    chances = [words[index].probability if index in words else 0 for index in range(len(tokens))]

    def stretches(indices: Sequence[int], least: float) -> Iterator[list[int]]:
        groups = groupby(indices, lambda index: chances[index] >= least or tokens[index].is_link)
        return (list(own) for is_name, own in groups if is_name)

    runs: list[NameRun] = []
    for stretch in stretches(range(len(tokens)), _POSSIBLE):
        least = max(_POSSIBLE, _JOINS * max(chances[index] for index in stretch))
        for members in stretches(stretch, least):
            likely = [index for index in members if chances[index] >= least]
            runs += filter(None, [_run(document, words, members[0], likely)])
    return runs


def _run(
    document: Document, words: Mapping[int, NameWord], start: int, likely: list[int]
) -> NameRun | None:
    """Return the name that the likely words make with any links from `start` on, or else None."""
    tokens = document.tokens
    spelled = [index for index in likely if not tokens[index].is_particle]
    # A capitalised link, such as Le or Al, is a name if nothing else is.
    own = [index for index in spelled if not tokens[index].is_link] or spelled
    if not own or own[-1] - likely[0] >= _MOST_WORDS:
        return None
    first = likely[0]
    if first < own[0]:
        is_stray = tokens[first].is_particle and words[own[0]].given > 0.5
        first = own[0] if is_stray else start
    first -= first > start and tokens[first - 1].kind == "initial"
    name = read_name(document, document.written(first, spelled[-1]), words[spelled[-1]].given)
    probabilities = tuple(words[index].probability for index in own)
    return NameRun(first, spelled[-1], name, probabilities) if name.words else None


def read_name(document: Document, written: str, given: float) -> PersonName:
    """Parse a name. If it is one word, `given` is the probability that it is no surname."""
    name = parse_name(written)
    if not name.surname and name.given.isupper():
        name = split_run_together(name, document.with_file)
    return name if name.surname or given > 0.5 else PersonName(surname=name.given)


def find_candidates(runs: Sequence[NameRun]) -> list[Candidate]:
    """Return the people whom the runs name, each under their fullest name, in order."""

    def fullness(run: NameRun) -> float:
        return sum(own - 0.45 for own in run.probabilities) + 0.1 * bool(run.name.given)

    people: list[Candidate] = []
    for run in sorted(runs, key=fullness, reverse=True):
        person = next((one for one in people if may_mean(run.name, one.name)), None)
        if person is not None:
            insort(person.runs, run)
        elif len(people) < _MOST_CANDIDATES:
            people.append(Candidate(run.name, [run]))
    return sorted(people, key=lambda one: one.runs[0])


def is_plain_word(name: PersonName) -> bool:
    """Return whether all of a name's words are English words that no list of names has."""
    return all(
        word_frequency(word, ENGLISH) > 1 and not is_listed_name(word) for word in name.words
    )


def may_mean(written: PersonName, person: PersonName) -> bool:
    """Return whether `written` is a part of the person's name, a handle for it or a longer form."""
    known, letters = person.words, letters_of(written.whole)
    words = {word if word in known else word.removesuffix("s") for word in written.words}
    is_shortened = is_initials(written.given) and not is_initials(person.given)
    if is_shortened and all(letters_of(word)[:1] != letters[:1] for word in known):
        return False
    is_piece = len(letters) > 3 and written.whole.islower() and letters in letters_of(person.whole)
    is_spelled = bool(letters) and letters in {letters_of(person.whole), *spelled_forms(person)}
    return words <= known or known <= words or is_piece or is_spelled
