"""Estimate each candidate's probability of being the subject, and say whether one stands out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import regex
from scipy.special import softmax

from nameprobe.languages.given_names import is_listed_name
from nameprobe.renaming.language.person_names import PersonName, parse_name
from nameprobe.renaming.subject.candidates import (
    Candidate,
    find_candidates,
    is_plain_word,
    may_mean,
    name_runs,
)
from nameprobe.renaming.subject.document import Document
from nameprobe.renaming.subject.evidence import Evidence
from nameprobe.renaming.subject.name_words import name_words
from nameprobe.renaming.subject.weights import fitted_weights, log_odds
from nameprobe.renaming.subject.whole_name import NameParts
from nameprobe.renaming.subject.wording import GENRES, Wording

# The subject's probability must exceed everyone else's by this much. A smaller lead would send more
# documents, and more of them under the wrong subject.
_LEAD = 0.6
# A word with the first probability is a part of the name. With the second, it may be one.
_PART, _DOUBTFUL_PART = 0.45, 0.15
# A candidate could well be the subject above the first probability, and is ruled out below the
# second.
_POSSIBLE, _CONCEIVABLE = 0.25, 0.1
# A text is read as a story above the first probability, and may be one above the second.
_STORY, _MAY_BE_STORY = 0.6, 0.3
_LONGEST_NOTE = 40  # This is a number of tokens.
_PURPOSES = {"own_business", "readers_business"}
# This matches a line such as "Label: Jane Doe", in any language.
_FIELD = regex.compile(
    r"(?m)^[^\n:：]{1,30}[:：] ?(\p{Lo}{2,4}|\p{Lu}\p{L}+(?: \p{Lu}\p{L}+){1,2})\s*$"
)
_LOST_SPACES = regex.compile(r"\p{Ll}{20}")  # No word of a name is this long.
_ANY_SHORT_TEXT = {"heading", "last lines"}  # Any name in a single line may have these positions.
_WORDING = "wording"
_LAYOUT = ("largest type", "heading", "labelled field")
_SPELLINGS = ("address", "file name or metadata")
_POSITIONS = ("last lines", "self-introduction", "speaker", "greeted")


class Ranking:
    """This holds the probability of each genre and of each candidate, with the likeliest first."""

    def __init__(self, document: Document) -> None:
        self._document, weights = document, fitted_weights()
        self._words = name_words(document, weights)
        runs = name_runs(document, self._words)
        wording = Wording(document, runs)
        whole = wording.of_document()
        odds = [log_odds(weights.genres.get(genre, {}), whole) for genre in GENRES]
        self.genres = dict(zip(GENRES, map(float, softmax(odds)), strict=True))
        scores = {run: log_odds(weights.wording, wording.of_run(run, self.genres)) for run in runs}
        self._measures = Evidence(document, wording, self.genres, scores).of(find_candidates(runs))
        probabilities = weights.subject.probabilities(list(self._measures.values()))
        ranked = zip(self._measures, probabilities, strict=True)
        self.candidates = dict(sorted(ranked, key=lambda item: -item[1]))
        # Plain words can head a line or spell an address, but they do not compete with a name.
        names = {one: own for one, own in self.candidates.items() if not is_plain_word(one.name)}
        if max(names.values(), default=0) > _CONCEIVABLE:
            self.candidates = names

    @cached_property
    def _laid_out(self) -> list[Candidate]:
        """Return the full names that the layout gives as the owner's, and that nothing contradicts.

        That outweighs the wording, because a real CV holds much that no training document does.
        """
        headed = [
            candidate
            for candidate, probability in self.candidates.items()
            if len(candidate.name.words) > 1
            and probability > _CONCEIVABLE
            and self._has(candidate, _LAYOUT)
        ]
        likely = [one for one in headed if self.candidates[one] > _POSSIBLE]
        spelled = [one for one in likely if self._has(one, _SPELLINGS)]
        if spelled and self.genres["cv"] > 0.5:
            return spelled
        others = [
            one for one, own in self.candidates.items() if own > _CONCEIVABLE and one not in headed
        ]
        # A CV is full of single words that look like names, such as those of tools and towns.
        leads = any(self.candidates[one] >= max(_LEAD, *self.candidates.values()) for one in likely)
        if leads and self.genres["cv"] > 0.5 and all(len(one.name.words) < 2 for one in others):
            return likely
        # In a letter, a name on the last lines is a signature. Elsewhere, it is a referee's.
        is_letter = any(
            {"greetings", "closings"} & {*token.tags} for token in self._document.tokens
        )
        if others and not is_letter and all(self._kinds(one) == ["last lines"] for one in others):
            return headed
        return likely if len(headed) == 1 and not others and (spelled or not is_letter) else []

    def _has(self, candidate: Candidate, kinds: Sequence[str]) -> bool:
        return any(map(self._measures[candidate].get, kinds))

    def _kinds(self, candidate: Candidate) -> list[str]:
        return list(filter(self._measures[candidate].get, (*_LAYOUT, *_POSITIONS, *_SPELLINGS)))

    @property
    def best(self) -> Candidate:
        return next(iter(self._laid_out or self.candidates))

    @cached_property
    def _parts(self) -> tuple[NameParts, dict[str, float]]:
        """Return the words that could be in the best candidate's name, and their probabilities."""
        parts = NameParts(self._document, self._words, self.best)
        measures = dict(parts.measures(self.candidates))
        chances = fitted_weights().name_part.probabilities(list(measures.values()))
        return parts, dict(zip(measures, chances, strict=True))

    @cached_property
    def name(self) -> PersonName:
        """Return the whole name of the best candidate."""
        parts, chances = self._parts
        keys = [key for key, chance in chances.items() if chance > _PART]
        return (
            parts.name({*keys, *parts.rest_of_line(keys), *parts.both_halves(keys)})
            if keys
            else self.best.name
        )

    @cached_property
    def rivals(self) -> list[PersonName]:
        """Return the other people who are likely enough to put the choice in doubt."""
        # Anyone else could be the other half of a name that lacks one.
        is_whole = len(self.name.words) > 1
        least = max(self.candidates[self.best] - _LEAD, 0.05) if is_whole else _CONCEIVABLE
        likely = (one for one, probability in self.candidates.items() if probability > least)
        others = [one.name for one in self._laid_out or likely if one is not self.best]
        if self.genres["cv"] > 0.5 and len(self.name.words) < 2 and "address" not in self.evidence:
            others += (one.name for one, own in self._measures.items() if own["first address"])
        others += [*self._others_in_a_note(), *self._others_in_fields()]
        if not (self.name.given and self.name.surname):
            doubtful = {key for key, chance in self._parts[1].items() if chance > _DOUBTFUL_PART}
            others += (
                one.name
                for one in self.candidates
                if one.name.words & doubtful and not is_plain_word(one.name)
                if self.candidates[one] > _CONCEIVABLE or one.name not in self.parties
            )
        return [name for name in dict.fromkeys(others) if not may_mean(name, self.name)]

    def _others_in_a_note(self) -> list[PersonName]:
        """Return who else a very short letter could be about, in place of its writer or reader.

        So few words do not show a letter's purpose, unless they include a phrase that states it.
        """
        tokens = self._document.tokens
        states_purpose = any(not _PURPOSES.isdisjoint(token.tags) for token in tokens)
        is_party = self._kinds(self.best) in (["last lines"], ["greeted"])
        if states_purpose or not is_party or len(tokens) > _LONGEST_NOTE:
            return []
        return [
            one.name
            for one, own in self._measures.items()
            if len(one.name.words) > 1 and own["is a name"] > 0.5 and not own.get("greeted")
            if not any("readers_possessives" in t.tags for t in tokens[: one.runs[0].first][-3:])
        ]

    def _others_in_fields(self) -> list[PersonName]:
        """Return the values of the first fields, if the best name may be a title such as "CV".

        In an unknown language, nothing tells that title from a name, or a label for a name from any
        other label.
        """
        is_only_heading = {*self._kinds(self.best)} in ({"heading"}, {"largest type", "heading"})
        if not is_only_heading or (
            all(map(is_listed_name, self.name.words)) and len(self.name.words) > 1
        ):
            return []
        values = (parse_name(field[1]) for field in _FIELD.finditer(self._document.text, 0, 300))
        people = [
            one.name
            for one, own in self._measures.items()
            if own["is a name"] > 0.5 and not own.get("third party")
        ]
        return [name for name in values if name in people or name.is_family_first]

    @property
    def is_sure(self) -> bool:
        is_likely = self._laid_out or max(self.candidates.values(), default=0) >= _LEAD
        return bool(is_likely) and not self.rivals and not _LOST_SPACES.search(self.name.whole)

    @property
    def has_subject(self) -> bool:
        """Return whether any candidate could well be the subject."""
        return max(self.candidates.values(), default=0) >= _POSSIBLE

    @property
    def _story(self) -> float:
        """Return the probability of a story, which is none if an address or file spells a name."""
        is_spelled = self.has_subject and self._has(self.best, _SPELLINGS)
        return 0 if is_spelled else self.genres["story"]

    @property
    def is_story(self) -> bool:
        return self._story > _STORY

    @property
    def may_be_remark(self) -> bool:
        """Return whether the text may be a story or a remark, in which nobody has a role."""
        if not self.has_subject:
            return self.genres["cv"] < 0.5
        is_bare = len(self._document.lines) == 1 and {*self._kinds(self.best)} <= _ANY_SHORT_TEXT
        return is_bare or self._story > _MAY_BE_STORY

    @property
    def subjects_of_remark(self) -> list[PersonName]:
        """Return the first person named and, unless this is surely a story, any likely subject."""
        first = sorted(self.candidates, key=lambda one: one.runs[0])[:1]
        likely = (one for one, own in self.candidates.items() if own > 0.5 and not self.is_story)
        return [one.name for one in (*first, *likely) if one.runs[0].probability > 0.5]

    @property
    def parties(self) -> list[PersonName]:
        """Return those who speak, sign or are greeted, and so have a role in the text."""
        roles = ("self-introduction", "speaker", "greeted", "after a closing")
        return [one.name for one in self.candidates if self._has(one, roles)]

    @property
    def evidence(self) -> tuple[str, ...]:
        """Return the kinds of evidence for the best candidate, as `--dry-run` shows them."""
        return tuple(self._kinds(self.best)) or (_WORDING,)
