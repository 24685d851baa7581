"""Describe a document's wording: as a whole, and around each place where it names someone.

One logistic regression reads the first to tell the document's genre. Another reads the second to
tell whether the name at that place is the subject's.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise, product

from nameprobe.renaming.subject.candidates import NameRun
from nameprobe.renaming.subject.document import Document, Token
from nameprobe.renaming.subject.weights import Features

# A document is about its writer (an application or a complaint), about someone whom it names (a
# reference), or about its reader (an offer). Nobody has such a role in a story or a remark.
GENRES = ("cv", "about its writer", "about another", "about its reader", "chat", "story")

_TOKENS_READ = 300
_STEM = 7  # Words are cut to this many letters, so that their inflections count as one word.
_NEAR = 6
_LINE_ABOVE = 20
_LIKELY = 0.5
_CUES = ("recommending", "own_business", "first_person", "second_person", "third_person")


class Wording:
    """This reads a document in which every likely name is the same word, so that none counts."""

    def __init__(self, document: Document, runs: Sequence[NameRun]) -> None:
        self._tokens, self._lines = document.tokens, document.lines
        self._labels = document.labels
        self._named = {
            token.start
            for run in runs
            for token in self._tokens[run.first : run.last + 1]
            if run.probability > _LIKELY
        }

    @cached_property
    def cues(self) -> dict[str, int]:
        """Count the words that vouch, that pursue one's own business, or that are pronouns."""
        tags = Counter(tag for one in self._tokens[:_TOKENS_READ] for tag in one.tags)
        return {cue: tags[cue] for cue in _CUES}

    def of_document(self) -> Features:
        tokens = self._tokens[:_TOKENS_READ]
        stems, tags = [*map(self._stem, tokens)], {tag for one in tokens for tag in one.tags}
        labels = Counter(label[0].key for label in self._labels if label)
        facts = [
            *(f"{cue} {min(count.bit_length(), 4)}" for cue, count in self.cues.items()),
            *(f"lines {min(len(self._lines).bit_length(), 5)}", f"size {len(tokens).bit_length()}"),
            f"turns {min(max(labels.values(), default=0), 3)}",
            f"labels {4 * labels.total() // max(1, len(self._lines))}",
        ]
        pairs = map(" ".join, pairwise(["¶", *stems, "$"]))
        starts = (f"{stem[:4]}~" for stem in stems if len(stem) > 4)
        ends = (f"~{one.key[-3:]}" for one in tokens if one.text.islower() and len(one.key) > 4)
        tagged = (
            f"{tag} NAME"
            for one, following in pairwise(tokens)
            for tag in one.tags
            if following.start in self._named
        )
        words = {*stems, *pairs, *starts, *ends, *tags, *tagged}
        return dict.fromkeys(("bias", *facts), 1.0) | _bag("", words, 6)

    def of_run(self, run: NameRun, genres: Features) -> Features:
        """Return the words around a name. Each counts once alone, and once for the genre."""
        genre = max(genres, key=genres.__getitem__)
        features = dict.fromkeys(self._beside(run), 1.0) | self._passages(run)
        return features | {f"{genre}|{name}": value for name, value in features.items()}

    def before(self, run: NameRun) -> list[Token]:
        """Return the tokens before a name and its titles, nearest first."""
        before = self._tokens[max(0, run.first - 2 * _NEAR) : run.first][::-1]
        while before and any("titles" in one.tags for one in before[: 1 + (before[0].key == ".")]):
            del before[0]
        return before[:_NEAR]

    def after(self, run: NameRun) -> list[Token]:
        return self._tokens[run.last + 1 : run.last + 1 + _NEAR]

    def is_label(self, run: NameRun) -> bool:
        """Return whether the name labels its line, as a speaker's does."""
        token = self._tokens[run.first]
        return any(token is one for one in self._labels[token.line])

    def _beside(self, run: NameRun) -> Iterator[str]:
        before, after, line = self.before(run), self.after(run), self._tokens[run.first].line
        left, right = ([*map(self._stem, side), "$", "$", "$"] for side in (before, after))
        form = "full" if run.name.given and run.name.surname else "part"
        yield from ("bias", form, f"{left[0]} _ {right[0]}", f"{left[0]} {form} {right[0]}")
        yield f"line {line.bit_length()}"
        yield f"lines left {(len(self._lines) - line).bit_length()}"
        for length in (1, 2, 3):
            yield f"{' '.join(reversed(left[:length]))} _"
            yield f"_ {' '.join(right[:length])}"
        for side, tokens in (("before", before), ("after", after)):
            for distance, token in enumerate(tokens):
                for word in (self._stem(token), *token.tags):
                    yield f"{side} {word}"
                    yield from [f"just {side} {word}"] * (distance < 2)
        if (label := self._labels[line]) and not self.is_label(run):
            for word in (self._stem(label[0]), *label[0].tags):
                yield from (f"said by {word}", f"said by {word} after {left[0]}")

    def _passages(self, run: NameRun) -> Features:
        """Return the words of a name's line and the one above, and all that its speaker says."""
        line = self._tokens[run.first].line
        start, near = (
            self._tokens[run.first].start,
            self._tokens[max(0, run.first - 50) : run.last + 50],
        )
        own = [
            t for t in near if t.line == line and t.kind != "break" and abs(t.start - start) < 100
        ]
        above = self._lines[line - 1][-_LINE_ABOVE:] if line else []
        features = self._words("line", own) | self._words("above", above)
        if above and above[-1].key == "?":
            # A name that answers a question is whoever the question is about.
            pairs = (
                product((self._stem(one), *one.tags), (self._stem(next_one), *next_one.tags))
                for one, next_one in pairwise(above)
            )
            features |= dict.fromkeys((f"asked {a} {b}" for a, b in chain(*pairs)), 1.0)
        if label := self._labels[line]:
            introduces = any("introductions" in one.tags for one in self.before(run)[:2])
            role = "speaker" if self.is_label(run) or introduces else "spoken of"
            features |= self._words(role, self._said[label[0].key][:_TOKENS_READ])
        return features

    @cached_property
    def _said(self) -> dict[str, list[Token]]:
        said: dict[str, list[Token]] = defaultdict(list)
        for label, line in zip(self._labels, self._lines, strict=True):
            if label:
                said[label[0].key] += line
        return said

    def _words(self, prefix: str, tokens: Sequence[Token]) -> Features:
        return _bag(prefix, {word for one in tokens for word in (self._stem(one), *one.tags)}, 3)

    def _stem(self, token: Token) -> str:
        return "NAME" if token.start in self._named else token.key[:_STEM]


def _bag(prefix: str, words: Iterable[str], weight: float) -> Features:
    """Return features for a passage's words, scaled so that a long one weighs as a short one."""
    names = [f"{prefix}:{word}" for word in words]
    return dict.fromkeys(names, weight / math.sqrt(len(names) + 8))
