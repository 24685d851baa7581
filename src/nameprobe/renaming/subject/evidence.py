"""Measure the evidence about each candidate for a document's subject."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from statistics import fmean

from nameprobe.renaming.language.person_names import PersonName
from nameprobe.renaming.subject.candidates import Candidate, NameRun
from nameprobe.renaming.subject.document import Document, letters_of
from nameprobe.renaming.subject.weights import Features
from nameprobe.renaming.subject.wording import Wording
from nameprobe.renaming.subject.written_names import spelled_forms

_MOST_ODDS = 8
_SHORTEST_INSIDE = 6  # A shorter form of a name turns up inside an address by chance.
_FIELD_STARTS, _FIELD_ENDS = {*"¶|•·-–—~\t"}, {*"¶|•·,(<-–—/\t;0@"}
# The cue that comes directly before a name shows these positions.
_AFTER_CUE = {
    "name_labels": "labelled field",
    "given_name_labels": "labelled field",
    "surname_labels": "labelled field",
    "closings": "after a closing",
    "introductions": "self-introduction",
    "greetings": "greeted",
    "third_parties": "third party",
}


class Evidence:
    """This measures the evidence about the candidates of one document.

    `genres` holds each genre's probability. `scores` holds, for each run, the log odds that its
    wording gives to its being the subject's name.
    """

    def __init__(
        self,
        document: Document,
        wording: Wording,
        genres: Mapping[str, float],
        scores: Mapping[NameRun, float],
    ) -> None:
        self._document, self._tokens, self._wording = document, document.tokens, wording
        self._genres, self._scores = genres, scores

    def of(self, candidates: Sequence[Candidate]) -> dict[Candidate, Features]:
        """Return each candidate's measures, and how far they exceed the highest of anyone else."""
        measures = {candidate: self._of(candidate) for candidate in candidates}
        people = {one: own for one, own in measures.items() if own["is a name"] > 0.5}
        names = {name for own in measures.values() for name in own}
        leaders = {
            name: nlargest(2, people, key=lambda one: people[one].get(name, 0)) for name in names
        }
        shared = {cue: math.log1p(count) for cue, count in self._wording.cues.items()}
        shared |= self._genres
        described = {}
        for candidate, own in measures.items():
            highest = {
                name: next((people[one].get(name, 0) for one in two if one is not candidate), 0)
                for name, two in leaders.items()
            }
            leads = {f"lead in {name}": own.get(name, 0) - highest[name] for name in names}
            others = min(len(people) - (candidate in people), 4)
            described[candidate] = {**own, **leads, **shared, "other people": others}
        return described

    def _of(self, candidate: Candidate) -> Features:
        runs, name, tokens = candidate.runs, candidate.name, self._tokens
        # The log odds are bounded and made positive, so that zero can stand for nobody.
        scores = [min(max(self._scores[run], -_MOST_ODDS), _MOST_ODDS) + _MOST_ODDS for run in runs]
        places = Counter(place for run in runs for place in self._places(run))
        return {
            **{place: min(count, 3) for place, count in places.items()},
            **self._spellings(name, runs),
            "best wording": max(scores),
            "worst wording": min(scores),
            "mean wording": fmean(scores),
            "total wording": max(
                0, sum(score - _MOST_ODDS + 1 for score in sorted(scores)[-4:]) + _MOST_ODDS
            ),
            "is a name": max(run.probability for run in runs),
            "weakest word": max(min(run.probabilities) for run in runs),
            "words": min(len(name.words), 4),
            "mentions": min(len(runs), 6),
            "early": 1 / (1 + tokens[runs[0].first].line),
            "first": 1 - runs[0].first / len(tokens),
            "last": runs[-1].last / len(tokens),
            "given name": bool(name.given),
            "surname": bool(name.surname),
            "given name alone": min(3, sum(not run.name.surname for run in runs)),
            "surname alone": min(3, sum(not run.name.given for run in runs)),
            "lower case": name.whole.islower(),
        }

    def _spellings(self, name: PersonName, runs: Sequence[NameRun]) -> Features:
        """Return how far the addresses, the file's details and the largest type spell a name."""
        document, forms = self._document, spelled_forms(name)
        parts = [letters for word in name.words if len(letters := letters_of(word)) > 1]
        inside = [f for f in forms if len(f) >= _SHORTEST_INSIDE and name.given and name.surname]
        spelling = [a for a in document.addresses if a in forms or any(f in a for f in inside)]
        largest, length = document.in_largest_type, sum(map(len, parts))
        shown = sum(len(part) for part in parts if part in largest)
        handles = (letters_of(run.name.whole) for run in runs if run.name.whole.islower())
        return {
            "handle": len(parts) > 1 and any(one in forms for one in handles),
            "address": min(len(spelling), 2),
            "first address": bool(spelling) and spelling[0] == document.addresses[0],
            "part of an address": any(len(part) > 3 and part in document.spelled for part in parts),
            "file name or metadata": length > 3 and all(part in document.in_file for part in parts),
            "all in the largest type": shown == length,
            "largest type": shown / len(largest) if 2 * shown > len(largest) else 0,
            "part of the largest type": shown > 3,
        }

    def _places(self, run: NameRun) -> Iterator[str]:
        before, after = self._wording.before(run), self._wording.after(run)
        line, lines = self._tokens[run.first].line, len(self._document.lines)
        opens = not before or before[0].key in _FIELD_STARTS
        is_field = opens and (not after or after[0].key in _FIELD_ENDS or bool(after[0].tags))
        if self._wording.is_label(run):
            yield "speaker"
        elif is_field:
            yield "heading" if line < 3 and 2 * line < lines else "own line"
        if line >= lines - 4 and 2 * line >= lines - 1 and (is_field or not after):
            yield "last lines"
        if any(one.kind == "word" and one.text.islower() for one in (*before[:1], *after[:1])):
            yield "in a sentence"
        cue = next((one for one in before[:3] if one.kind in ("word", "address")), None)
        yield from {_AFTER_CUE[tag] for tag in (cue.tags if cue else ()) if tag in _AFTER_CUE}
        if is_field and any(
            "third_parties" in one.tags for one in self._document.lines[line - 1][:8] * (line > 0)
        ):
            yield "under a third party's label"
        if line == 0 and is_field:
            yield "first line"
        if any("titles" in one.tags for one in self._tokens[max(0, run.first - 2) : run.first]):
            yield "title"
