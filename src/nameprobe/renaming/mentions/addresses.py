"""Find people's names inside e-mail addresses, links, handles and file names."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import regex

from nameprobe.languages import WORDS
from nameprobe.languages.given_names import is_dictionary_word, is_listed_name
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import MOST_NAMESAKES, PersonName
from nameprobe.renaming.mentions.mention import Mention, format_field, format_literal
from nameprobe.renaming.text.plain_text import Span
from nameprobe.renaming.text.searching import LETTERS, UMLAUTS, SearchText, fold, overlaps, to_ascii

_SEGMENT = regex.compile(r"[^@/?&=#]+")
_HOST_LABEL = regex.compile(r"[^.]+")
_JOINERS = "._-+'’"


# An address is any sequence of the given name (G), the middle name (M) and the surname (S), of
# which all but one can be initials. These letters are the keys of `spellings`, small for initials.
_RULE = "name in an address"
_SHORTEST_PREFIX = 4  # A shorter name starts too many other words.
_FORMS = {
    "G": "given ascii",
    "g": "given ascii initial",
    "S": "surname ascii",
    "s": "surname ascii initial",
}


@dataclass(frozen=True)
class _AddressMatch:
    person: int
    pattern: str
    parts: tuple[Span, ...]

    @property
    def span(self) -> Span:
        return self.parts[0][0], self.parts[-1][1]


def address_mentions(
    source: SearchText,
    addresses: Sequence[Span],
    people: Sequence[PersonName],
    named: Sequence[Mention],
) -> Iterator[Mention]:
    """Yield the mentions of `people` inside the addresses.

    If two people fit equally, as Jane and John Doe both fit jdoe, the address belongs to the one
    who is `named` last before it.
    """
    text = source.text
    by_word, by_pair, starts = defaultdict(list), defaultdict(list), defaultdict(list)
    for person, name in enumerate(people if addresses else ()):
        ways = spellings(name)
        for word in ways["G"] + ways["M"] + ways["S"]:
            by_word[word].append(person)
        for pair in product(ways["G"], ways["S"]):
            by_pair[pair].append(person)
    for mention in named:
        starts[mention.person].append(mention.start)
    lengths = set(map(len, by_word))
    for address in addresses:
        folded = fold(text[slice(*address)])
        pieces = (folded[at : at + length] for length in lengths for at in range(len(folded)))
        words = {piece for piece in pieces if piece in by_word}
        last = bisect_left(named, address[0], key=lambda mention: mention.start)
        recent = {mention.person for mention in named[max(0, last - 2) : last] if words}
        spelled = {person for pair in product(words, words) for person in by_pair.get(pair, ())}
        most = 1 if spelled else MOST_NAMESAKES
        candidates = sorted(spelled.union(recent, *(by_word[word][:most] for word in words)))
        last_named = {
            person: starts[person][earlier - 1]
            for person in candidates
            if (earlier := bisect_left(starts[person], address[0]))
        }
        matches = [
            m for person in candidates for m in _matches(text, address, person, people[person])
        ]
        matches.sort(key=lambda m: (_fullness(m), last_named.get(m.person, -1)), reverse=True)
        yield from (_mention(source, match) for match in _best_matches(text, address, matches))


def _fullness(match: _AddressMatch) -> tuple[int, int, int]:
    whole = sum(map(str.isupper, match.pattern))
    return whole, match.span[1] - match.span[0], len(match.pattern)


def _best_matches(
    text: str, address: Span, matches: Sequence[_AddressMatch]
) -> list[_AddressMatch]:
    """Return the matches that overlap no earlier match. `matches` is sorted with the best first."""
    kept: list[_AddressMatch] = []
    for match in matches:
        is_free = not overlaps(match.span, [other.span for other in kept])
        if is_free and (len(match.pattern) > 1 or _stands_alone(text, address, match, kept)):
            kept.append(match)
    return kept


@lru_cache(maxsize=8192)
def spellings(name: PersonName) -> dict[str, list[str]]:
    """Return how an address may spell each letter of a pattern, longest spelling first."""

    def spell(*words: str) -> list[str]:
        found = []
        for word in filter(None, words):
            pieces = regex.split(r"[\s'’.-]+", word.lower().strip("."))
            for plain in (pieces, [piece.translate(UMLAUTS) for piece in pieces]):
                found += [
                    joiner.join(map(to_ascii, plain)).lower() for joiner in ("", " ", ".", "_")
                ]
        return sorted(dict.fromkeys(word for word in found if len(word) > 1), key=len, reverse=True)

    given = spell(name.given) + spell(*name.nicknames)
    surnames = spell(*name.surnames, *name.surname.split("-")) + spell(*name.birth_surnames)
    return {
        "G": given,
        "g": [to_ascii(name.given).lower()[:1]] if name.given else [],
        "M": spell(" ".join(name.middle), *name.middle),
        "m": [to_ascii(word).lower()[:1] for word in name.middle[:1] if to_ascii(word)],
        "S": surnames,
        "s": list(dict.fromkeys(surname[0] for surname in surnames)),
    }


def _matches(text: str, address: Span, person: int, name: PersonName) -> Iterator[_AddressMatch]:
    """Yield every way in which the address spells this person's name."""
    ways = spellings(name)
    folded = "".join(fold(character)[:1] or "\0" for character in text[slice(*address)])
    firsts = {way[:1] for spelled in ways.values() for way in spelled}
    for at in (at for at, character in enumerate(folded) if character in firsts):
        opens = not folded[at - 1 : at].isalpha()
        for pattern, parts in _spell_out(folded, at, "", ways):
            end = parts[-1][1]
            closes = not folded[end : end + 1].isalpha()
            whole = sum(map(str.isupper, pattern))
            is_inside = whole > 1 and end - at > 5
            is_single = pattern in {"G", "S"}
            is_word = opens and (closes or (is_single and _starts_handle(folded, at, end)))
            if whole and pattern != "M" and (is_inside or is_word):
                placed = tuple((address[0] + a, address[0] + b) for a, b in parts)
                yield _AddressMatch(person, pattern, placed)


def _starts_handle(folded: str, start: int, end: int) -> bool:
    """Return whether a longer word is a name's handle, as johnyd is and johnson is not."""
    word, part = LETTERS.match(folded, start), folded[start:end]
    is_other = is_dictionary_word(part) or not word or is_listed_name(word[0])
    return len(part) >= _SHORTEST_PREFIX and not is_other


def _spell_out(
    folded: str, at: int, used: str, ways: dict[str, list[str]]
) -> Iterator[tuple[str, tuple[Span, ...]]]:
    """Yield each pattern that matches at `at` without the parts in `used`, with its spans."""
    for letter, spelled in ways.items():
        if letter.lower() in used.lower():
            continue
        # Any letter between the given name and the surname can be a middle initial.
        is_unknown = letter == "m" and used in {"G", "g"} and folded[at : at + 1].isalpha()
        for way in [folded[at]] if is_unknown else spelled:
            if not folded.startswith(way, at):
                continue
            end = at + len(way)
            if not is_unknown:
                yield letter, ((at, end),)
            following = end + (folded[end : end + 1] in {" ", *_JOINERS})
            following += len("%20") * folded.startswith("%20", end)
            for pattern, rest in _spell_out(folded, following, used + letter, ways):
                if not is_unknown or pattern == "S":
                    yield letter + pattern, ((at, end), *rest)


def _stands_alone(
    text: str, address: Span, match: _AddressMatch, kept: Sequence[_AddressMatch]
) -> bool:
    """Return whether one part of a name means this person, as in /jane-care but not jane.smith@."""
    start, end = match.span
    opens, closes = _piece_around(_SEGMENT, text, address, start)
    is_path = "/" in text[address[0] : opens].rstrip("/")
    is_host = "." in text[opens:closes] and not (is_path or text.startswith("@", closes))
    if is_host:
        # The match is in a host name. doe.example belongs to Doe, unless the mailbox names someone
        # else or the name is also a word.
        is_shared = any(other.person != match.person for other in kept)
        if is_shared or end == closes or fold(text[start:end]) in WORDS.common_words | WORDS.places:
            return False
        opens, closes = _piece_around(_HOST_LABEL, text, (opens, closes), start)
    rest = LETTERS.findall(f"{text[opens:start]} {text[end:closes]}")
    if all(word.lower() in WORDS.ordinary for word in rest):
        return True
    is_word = is_host or is_dictionary_word(text[start:end])
    has_other_name = any(len(word) > 2 and is_listed_name(word) for word in rest)
    return not (is_word or has_other_name or context.cites_third_party(text, start - 80, start))


def _piece_around(piece: regex.Pattern[str], text: str, within: Span, at: int) -> Span:
    return next(found.span() for found in piece.finditer(text, *within) if found.end() > at)


def _mention(source: SearchText, match: _AddressMatch) -> Mention:
    text, (start, end) = source.text, match.span
    with_given = with_full = ""
    previous = start
    for letter, (opens, closes) in zip(match.pattern, match.parts, strict=True):
        joiner, written, previous = text[previous:opens], text[opens:closes], closes
        if letter == "M":
            continue
        joiner = joiner if with_full else ""
        new = format_field(_FORMS[letter], written) if letter in _FORMS else written
        with_given += joiner + (new if letter in "Gg" else format_literal(written))
        with_full += joiner + new
    return Mention(
        source.column,
        text[start:end],
        start,
        end,
        with_given,
        with_full,
        match.person,
        _RULE,
    )
