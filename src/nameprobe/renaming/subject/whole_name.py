"""Put the subject's whole name together, from words that may stand in different places.

A form has the surname in one field and the given name in another, and a chat has them in two turns.
A word that is left out would stay in the text, so each word that may be a name is judged.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from nameprobe.languages.given_names import is_listed_name, word_frequency
from nameprobe.renaming.language.person_names import PersonName, is_initials
from nameprobe.renaming.subject.candidates import Candidate, read_name
from nameprobe.renaming.subject.document import SEPARATORS, Document, letters_of
from nameprobe.renaming.subject.name_words import NameWord
from nameprobe.renaming.subject.weights import Features

_LEAST = 0.02  # A word that is less likely to be a name is judged only if it stands beside one.
_MOST_PLACES = 12
_MOST_WORDS = 80
_PARTS = ("given name", "other given name", "other surname")
_NAME_TAGS = {"word_names", "places", "function_words", "particles"}
_REACH = 4  # The parts of one written name are at most this many tokens apart.


class NameParts:
    """This holds the places of each word that could be in the name of the chosen candidate."""

    def __init__(
        self, document: Document, words: Mapping[int, NameWord], chosen: Candidate
    ) -> None:
        self._document, self._words, self._chosen = document, words, chosen
        self._tokens = tokens = document.tokens
        own = [index for run in chosen.runs for index in run.indices if index in words]
        self._own = (list(filter(self._is_word, own)) or own)[:_MOST_WORDS]
        near = {index + offset for index in own for offset in range(-2, 3)}
        others = (i for i, word in words.items() if i in near or word.probability > _LEAST)
        self._places: dict[str, list[int]] = defaultdict(list)
        for index in dict.fromkeys([*self._own, *filter(self._is_word, others)]):
            key = tokens[index].key
            if key in self._places or len(self._places) < _MOST_WORDS:
                self._places[key] += [index] * (len(self._places[key]) < _MOST_PLACES)

    def _is_word(self, index: int) -> bool:
        """Return whether a token is no link, or is a given name that looks like one, as Al does."""
        token, word = self._tokens[index], self._words[index]
        return not token.is_link or (
            token.text[1:2].isalpha() and word.given * word.probability > 0.5
        )

    def measures(self, ranked: Mapping[Candidate, float]) -> Iterator[tuple[str, Features]]:
        """Yield each word with its ties to the chosen candidate. `ranked` has all candidates."""
        people = {index: one for one in ranked for run in one.runs for index in run.indices}
        voices = set(map(self._voice, self._own)) - {""}
        for key, places in self._places.items():
            token, words = self._tokens[places[0]], [self._words[index] for index in places]
            rest = [index for index in self._own if self._tokens[index].key != key]
            person = next((people[index] for index in places if index in people), None)
            given = [self._words[index].given for index in rest]
            measures = {
                **dict.fromkeys(token.tags, 1),
                **self._neighbours(places, rest),
                **self._spellings(key, rest),
                "is a name": max(word.probability for word in words),
                "least a name": min(word.probability for word in words),
                "given name": self._given(places[0]),
                "count": min(len(places), 4),
                "same speaker": not voices.isdisjoint(map(self._voice, places)),
                "whole turn": any(map(self._is_whole_turn, places)),
                "letters": min(len(key), 20),
                "lower case": all(self._tokens[index].text.islower() for index in places),
                "frequency": word_frequency(token.text, self._document.language),
                "listed name": is_listed_name(key),
                "in the chosen name": {*key.split()} <= self._chosen.name.words,
                "in a chosen run": fmean(index in self._own for index in places),
                "person's words": min(len(person.name.words), 3) if person else 0,
                "person's probability": ranked[person] if person else 0,
                "other words": min(len({self._tokens[index].key for index in rest}), 4),
                "other given name": max(given, default=0),
                "other surname": 1 - min(given, default=1),
            }
            # A name needs one given name and one surname, so the missing one is the likelier.
            own, has_given, has_surname = (measures[one] for one in _PARTS)
            lack = own * (1 - has_given) + (1 - own) * (1 - has_surname)
            measures["missing part"] = missing = lack * measures["is a name"]
            measures["missing part, alone"] = missing * (measures["person's words"] < 2)
            measures["missing part, likely"] = missing * measures["person's probability"] ** 0.3
            measures["missing part, answer"] = (
                missing * measures["same speaker"] * measures["whole turn"]
            )
            measures["name that adjoins"] = measures["adjoins"] * measures["is a name"]
            yield key, measures

    def _voice(self, index: int) -> str:
        """Return the speaker's label on a token's line, if there is one."""
        return "".join(token.key for token in self._document.labels[self._tokens[index].line])

    def _is_whole_turn(self, index: int) -> bool:
        line = self._tokens[index].line
        words = [
            one for one in self._document.lines[line] if one.kind == "word" and not one.is_link
        ]
        return len(words) - len(self._document.labels[line]) < 3

    def _neighbours(self, places: Sequence[int], rest: Sequence[int]) -> Features:
        """Return how often a word adjoins the chosen name, by side and by separator."""
        found: Features = defaultdict(float)
        for index in places:
            for step, side in ((-1, "after"), (1, "before")):
                at, separator = index + step, "nothing"
                while 0 <= at < len(self._tokens) and at not in rest and abs(at - index) <= _REACH:
                    token = self._tokens[at]
                    if token.key in SEPARATORS and separator == "nothing":
                        separator = SEPARATORS[token.key]
                    elif not (token.is_link or self._probability(at) > 0.5):
                        break
                    at += step
                following = self._tokens[max(at, index) + 1 : max(at, index) + 2]
                separator += " in a sentence" * any(one.text.islower() for one in following)
                found[f"{side} {separator}"] += (at in rest) / len(places)
        nearness = max((abs(index - at) ** -0.5 for index in places for at in rest), default=0)
        return {**found, "adjoins": any(found.values()), "nearness": nearness}

    def _spellings(self, key: str, rest: Sequence[int]) -> Features:
        """Return whether an address, the file or the largest type has the word with the rest."""
        document, own, tokens = self._document, letters_of(key), self._tokens
        others = {letters_of(tokens[index].key) for index in rest} - {""}
        handles = [letters_of(tokens[index].key) for index in rest if tokens[index].text.islower()]
        initials = (tokens[run.first] for run in self._chosen.runs)

        def company(text: str) -> str:
            beside = text.replace(own, " ")
            if len(own) < 2 or beside == text:
                is_initial = any(text in (own[:1] + one, one + own[:1]) for one in others)
                return "as an initial" if is_initial else "not"
            if any(one in beside for one in others):
                return "with the rest"
            return "with an initial" if beside.strip() in {one[0] for one in others} else "alone"

        return {
            **{f"in an address {company(one)}": 1 for one in document.addresses},
            f"in the largest type {company(document.in_largest_type)}": 1,
            f"in the file {company(document.in_file)}": 1,
            "initial": any(
                t.kind == "initial" and letters_of(t.text)[:1] == own[:1] for t in initials
            ),
            "extends another": any(one in own for one in others if len(one) > 2),
            "inside another": any(own in one for one in others),
            "inside a handle": any(own in one for one in handles),
            "initial of a handle": any(one[:1] == own[:1] for one in handles),
        }

    def rest_of_line(self, keys: Collection[str]) -> Iterator[str]:
        """Yield the word that completes a line of these words, as a heading's or a signature's.

        It follows a particle, as in "García y López", or else the name would have only one word.
        """
        for index in (index for key in keys for index in self._places[key]):
            line = self._document.lines[self._tokens[index].line]
            if len(line) > 2 * _REACH:
                continue
            rest = [token for token in line if token.key not in keys and not token.is_link]
            if len(rest) == 1 and rest[0].text.istitle() and rest[0].key in self._places:
                is_second = len(keys) == 1 and len(line) == 2 and {*rest[0].tags} <= _NAME_TAGS
                if is_second or (rest[0] is line[-1] and line[-2].is_particle):
                    yield rest[0].key

    def both_halves(self, keys: Collection[str]) -> list[str]:
        """Return both words of a name that comes in two fields, or in two of a speaker's turns."""
        labels, lines = self._document.labels, self._document.lines
        answers = defaultdict(list)
        for key, places in self._places.items():
            for index in places:
                line = self._tokens[index].line
                said = [one for one in lines[line] if one.kind == "word"][len(labels[line]) :]
                if (
                    labels[line]
                    and said == [self._tokens[index]]
                    and self._probability(index) > 0.5
                ):
                    answers[self._voice(index)].append(key)
        fields = [self._tokens[index].key for index in self._document.name_fields.values()]
        pairs = (
            own
            for own in (fields, *answers.values())
            if len(own) == 2 and {*keys} < {*own} <= self._places.keys()
        )
        return next(pairs, [])

    def name(self, keys: Collection[str]) -> PersonName:
        """Return the name that these words make, with the particles that stand before them."""
        pieces = self._pieces(keys)
        first, *rest = map(self._written, pieces)
        given, *middle = first.split()
        if len(rest) == 1 and (not middle or self._given(pieces[0][-1]) > 0.5):
            return PersonName(given, rest[0], tuple(middle))
        if not rest and len(pieces[0]) == 1 and middle:
            name = PersonName(surname=first)
        else:
            name = read_name(self._document, " ".join([first, *rest]), self._given(pieces[0][0]))
        initials = (run.name.given for run in self._chosen.runs if is_initials(run.name.given))
        return name if name.given else PersonName(next(initials, ""), name.surname)

    def _pieces(self, keys: Collection[str]) -> list[list[int]]:
        """Return the fewest runs of adjacent words that have all the keys, given name first."""
        tokens, pieces = self._tokens, list[list[int]]()
        for index in sorted(index for key in keys for index in self._places[key]):
            between = tokens[pieces[-1][-1] + 1 : index][:_REACH] if pieces else []
            is_new = bool(pieces) and all(tokens[at].key != tokens[index].key for at in pieces[-1])
            if is_new and all(token.is_link for token in between):
                pieces[-1].append(index)
            else:
                pieces.append([index])
        chosen: list[list[int]] = []
        for piece in sorted(pieces, key=self._fullness, reverse=True):
            # A word that overlaps a known one is that word with an ending, or run into another.
            known = [tokens[index].key for one in chosen for index in one]
            new = [i for i in piece if not any(_overlap(tokens[i].key, one) for one in known)]
            chosen += [new] * bool(new)
        return sorted(chosen, key=lambda piece: -fmean(map(self._given, piece)))

    def _fullness(self, piece: Sequence[int]) -> tuple[float, ...]:
        """Rank a piece by its words, then by having the given name first and the usual capitals."""
        words = [self._tokens[index] for index in piece]
        distinct = len({word.key for word in words})
        is_in_order = self._given(piece[0]) >= self._given(piece[-1])
        titled, length = sum(word.text.istitle() for word in words), piece[-1] - piece[0]
        return (
            distinct,
            -len(words),
            is_in_order,
            titled,
            length,
            sum(map(self._probability, piece)),
        )

    def _written(self, piece: Sequence[int]) -> str:
        """Return a piece's words. A surname comes with its particles, if the nearest is likely."""
        first = piece[0]
        if self._given(first) < 0.5 and self._probability(first - 1) > 0.3:
            while first and "particles" in self._tokens[first - 1].tags:
                first -= 1
        return self._document.written(first, piece[-1])

    def _given(self, index: int) -> float:
        return fmean(self._words[at].given for at in self._places[self._tokens[index].key])

    def _probability(self, index: int) -> float:
        return self._words[index].probability if index in self._words else 0


def _overlap(one: str, other: str) -> bool:
    shorter, longer = sorted((letters_of(one) or one, letters_of(other) or other), key=len)
    return shorter == longer or (len(shorter) > 3 and shorter in longer)
