"""Ask whether the new name stands where an owner's name would, or whether another name does.

This needs no knowledge of the old name, so it also catches a subject who was chosen wrongly, and a
real name that was left beside a slot.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice, takewhile

import regex
from anyascii import anyascii

from nameprobe.languages import GERMAN, WORDS, any_of, language_of
from nameprobe.languages.given_names import (
    is_dictionary_word,
    is_frequent_surname,
    is_given_name,
    is_known_word,
    is_listed_name,
)
from nameprobe.renaming.rules import Example, Rule, RuleTable
from nameprobe.renaming.traces.reading import TITLES, AsciiText, Trace, letters

_Span = tuple[int, int]


def _any(words: frozenset[str]) -> str:
    return f"(?i:{any_of(map(anyascii, words))})"


_NAME = (
    r"(?P<name>[A-Z]\. [A-Za-z' ]{2,30}|[A-Z][A-Za-z'-]+(?: (?:[A-Z]\. )?[A-Z][A-Za-z'-]+){0,3})"
)
_LINE = re.compile(r"[^\r\n]*\S")
_NAME_LINE = regex.compile(
    rf"[^A-Za-z0-9]*(?P<label>{_any(WORDS.name_labels)}[* ]*:[* ]*)?{_NAME}[* ]*(?:$|[,|(\t])"
)
_ADDRESS = re.compile(r"(?<![\w.+-])([\w.+-]{1,64})@[\w-]+\.|/in/([\w-]+)")
_CUSTOMERS_MAILBOX = regex.compile(
    rf"\b{_any(WORDS.customer_roles | WORDS.name_labels)}:[^\n@]{{0,200}}?\s([\w.+-]{{1,64}})@"
)
_GREETING = regex.compile(rf"\b{_any(WORDS.greetings)}(?![a-z])[^\n]{{0,60}}")
_WRITER = regex.compile(
    rf"\b(?:{_any(WORDS.closings)}[,:]\s{{1,4}}|(?i:my name is) ){_NAME}[* ]*(?:$|[\r\n,.])"
)
_INTRODUCTION = regex.compile(rf"(?r)\b{_any(WORDS.introductions)} ")
_VOUCHING = regex.compile(rf"\b{_any(WORDS.recommending)}(?![a-z])")
_OWN_BUSINESS = regex.compile(rf"\b{_any(WORDS.own_business)}(?![a-z])")
_CLOSING = regex.compile(rf"(?r)\b{_any(WORDS.closings)}[^\n]{{0,20}}\s+")
_GREETED = regex.compile(rf"(?r)\b{_any(WORDS.greetings)} (?:[A-Za-z.]+ ){{0,3}}")
_STAFF = regex.compile(rf"\b{_any(WORDS.readers_possessives)} [A-Za-z]+,? [A-Z]")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")
_THIRD_PERSON = re.compile(r"(?i)\b(?:he|she|his|her|him)\b")
_NAME_COLUMN = regex.compile(
    _any(WORDS.name_labels | WORDS.given_name_labels | WORDS.surname_labels)
)
_OTHERS_COLUMN = regex.compile(_any(WORDS.third_parties | WORDS.agent_roles | {"manager"}))
# A gap is a slot in an unknown notation, such as {user} or XXXX, where a person would stand.
_GAP = r"(?<![\w`{$])(?:\{\w{0,30}\}|\[[A-Z_]{3,30}\]|X{3,20}|_{3,20}|%s|\$name|NAME)(?![\w`}])"
_UNKNOWN_SLOT = regex.compile(
    rf"(?<=\b(?i:met|dear|hi|hello|i am|name is) ){_GAP}"
    rf"|(?<=^|\n|[.!?] ){_GAP}(?= (?:is|was|has|met|[a-z]+ed)\b|'s\b)"
)
_PARTICLE = any_of(WORDS.particles | {"y"})
_LAST_WORD = regex.compile(r"(?r)([A-Z]?[a-z]{3,20})[ ._]?")
_OWN_LINE = regex.compile(r"(?<=(?:^|\n)\W*(?:\w+ )?)\w+(?: \w+){1,3}\W*?(?:$|\n)")
_WORD_BEFORE = regex.compile(rf"(?r)\b([A-Z][A-Za-z]+) (?:(?i:{any_of(WORDS.particles)}) ){{0,2}}")
_WORD_AFTER = regex.compile(rf" (?:(?i:{any_of(WORDS.particles)}) ){{0,2}}([A-Z][A-Za-z]+)\b")
_HEADER_LINES = 6
_LONGEST_GERMAN_NAME = 9
_PLACES_READ = 50
_LONGEST_LETTER = 6_000


def find_misplaced(
    texts: Mapping[str, str],
    new_name: str,
    *,
    has_slots: bool,
    known_name: str = "",
    kept_surname: str = "",
) -> list[Trace]:
    """Return the signs that the owner of these renamed texts is someone other than `new_name`.

    With `has_slots`, the owner's real name is unknown, so any personal address is suspect. If the
    user has given it as `known_name`, another name in their place must share a word with it.
    `kept_surname` is a surname that is not meant to change.
    """
    found: list[Trace] = []
    for column, text in texts.items():
        page = _Page(text, new_name, has_slots, known_name, kept_surname)
        for rule in PLACE_RULES:
            spans = islice(rule.matcher(page), 1)
            found += (Trace(column, page.excerpt(*span, margin=0), rule.name) for span in spans)
    return found


def find_personal_cells(cells: Mapping[str, str], new_name: str) -> list[Trace]:
    """Return the cells beside a document with slots that hold a name or a personal address."""
    found = []
    for column, cell in cells.items():
        page = _Page(cell, new_name, has_slots=True)
        is_name = _NAME_COLUMN.fullmatch(anyascii(column).replace("-", " ")) and letters(cell)
        is_personal = any(page.personal_addresses(len(page.text)))
        if not page.places and (is_name or (is_personal and not _OTHERS_COLUMN.search(column))):
            found.append(Trace(column, page.excerpt(0, min(len(page.text), 60)), "personal cell"))
    return found


class _Page(AsciiText):
    """This is one renamed text. Its rules yield spans of `text`."""

    def __init__(
        self,
        original: str,
        new_name: str,
        has_slots: bool,
        known_name: str = "",
        kept_surname: str = "",
    ) -> None:
        super().__init__(original)
        self._kept = {letters(word) for word in re.split(r"[ -]", kept_surname)}
        self._has_slots, self._known = has_slots, set(map(letters, known_name.split()))
        self._new = [letters(word) for word in new_name.split()]
        found = re.finditer(any_of(self._new), self.text, re.IGNORECASE)
        self.places = [one.span() for one in found]

    def _is_new(self, written: str) -> bool:
        return any(word in letters(written) for word in self._new)

    @cached_property
    def _header(self) -> list[re.Match[str]]:
        """Return the first lines, up to one that presents a referee or the like."""
        lines = islice(_LINE.finditer(self.text), _HEADER_LINES)
        return list(
            takewhile(lambda one: not self.follows_third_party(one.end(), len(one[0])), lines)
        )

    @cached_property
    def _vouches(self) -> bool:
        return len(_VOUCHING.findall(self.text)) > len(_OWN_BUSINESS.findall(self.text))

    def other_heading(self) -> Iterator[_Span]:
        """Yield another person's name at the head of the text, unless it is a letter's party."""
        greeting = _GREETING.search(self.text, 0, 1_000)
        is_letter = greeting and self.places and not self._is_new(greeting[0])
        if (self._vouches and self._stands_in_prose()) or (is_letter and not self._has_slots):
            return
        addresses = _ADDRESS.finditer(self.text, 0, self._header[-1].end() if self._header else 0)
        owners = [letters(found[1] or found[2]) for found in addresses]
        names = [_NAME_LINE.match(self.text, *line.span()) for line in self._header]
        is_headed = any(found and self._is_new(found["name"]) for found in names)
        for number, found in enumerate(names):
            words = [letters(word) for word in found["name"].split()] if found else []
            if not found or len(words) < 2 or self._is_new(found["name"]):
                continue
            is_unrelated = self._known and self._known.isdisjoint(words)
            if is_unrelated or (greeting and words[-1] in letters(greeting[0])):
                continue
            is_spelled = any(words[-1] in owner and owner[0] == words[0][0] for owner in owners)
            is_firm = words[-1] in WORDS.institutions | WORDS.trades | WORDS.ordinary
            is_first = number < 2 and (self._has_slots or not is_headed)
            is_known = is_first and is_given_name(words[0])
            if not is_firm and (is_spelled or is_known or (found["label"] and not is_headed)):
                yield found.span("name")

    def _stands_in_prose(self) -> bool:
        """Return whether the new name stands in a sentence other than a self-introduction."""
        return any(
            (
                self.word_before(start).islower()
                or self.word_after(end).islower()
                or self.text.startswith((", ", "'"), end)
            )
            and not _GREETED.match(self.text, 0, start)
            and not _INTRODUCTION.match(self.text, 0, start)
            for start, end in self.places[:_PLACES_READ]
        )

    def other_writer(self) -> Iterator[_Span]:
        """Yield the signature of a text whose writer has the new name, if it is another name."""
        start, end = self.places[0] if self.places else (0, 0)
        opens = self._header and end <= self._header[0].end() and not self.word_before(start)
        is_heading = opens and not _THIRD_PERSON.search(self.text) and "," not in self._header[0][0]
        if self._has_slots and end and (is_heading or _INTRODUCTION.match(self.text, 0, start)):
            for found in _WRITER.finditer(self.text):
                is_phrase = all(map(is_dictionary_word, found["name"].split()))
                if not is_phrase and not self._is_new(found["name"]):
                    yield found.span("name")

    def signed_reference(self) -> Iterator[_Span]:
        """Yield the new name where it only signs a letter that vouches for someone."""
        is_signed = self.places and _CLOSING.match(
            self.text, 0, self.places[-len(self._new) :][0][0]
        )
        if is_signed and self._vouches and not self._known and not self._stands_in_prose():
            yield self.places[-1]

    def other_person_named_more(self) -> Iterator[_Span]:
        """Yield a name to which a letter returns, where the new name only frames the letter."""
        is_chosen = not (self._known or self._has_slots)
        if not (is_chosen and self.places) or not self._is_only_framing:
            return
        seen: set[str] = set()
        for found in _CAPITALISED.finditer(self.text, 0, _LONGEST_LETTER):
            word, before = found[0].lower(), self.word_before(found.start())
            after = self.word_after(found.end())
            is_person = is_given_name(word) or before.lower() in TITLES
            is_in_sentence = before.islower() or after.islower() or before.lower() in TITLES
            is_greeted = _GREETED.match(self.text, 0, found.start())
            if is_in_sentence and not (
                self._is_new(word) or is_dictionary_word(word) or is_greeted
            ):
                if word in seen and is_person and not after.istitle():
                    yield found.span()
                seen.add(word)

    @cached_property
    def _is_only_framing(self) -> bool:
        """Return whether the new name only opens or signs a letter that states no business."""
        is_letter = _GREETING.search(self.text, 0, 1_000) or _CLOSING.match(
            self.text, 0, self.places[-len(self._new) :][0][0]
        )
        is_chat = any(self.text.startswith(":", end) for _, end in self.places)
        return bool(is_letter) and not (
            is_chat
            or _OWN_BUSINESS.search(self.text)
            or _STAFF.search(self.text)
            or self._stands_in_prose()
        )

    def customers_own_address(self) -> Iterator[_Span]:
        """Yield an address that a chat's customer gives, if it spells someone else who is named."""
        if self._known or self._has_slots:
            return
        mailboxes = list(islice(_CUSTOMERS_MAILBOX.finditer(self.text), _PLACES_READ))
        if mailboxes and not any(self._is_new(found[1]) for found in mailboxes):
            named = set(map(str.lower, _CAPITALISED.findall(self.text))) - self._kept
            for found in mailboxes:
                words = named.intersection(re.findall("[a-z]+", found[1].lower()))
                if not all(map(is_dictionary_word, words)):
                    yield found.span(1)

    def address_beside_slot(self) -> Iterator[_Span]:
        if (
            self._has_slots
            and self._header
            and self._is_new(" ".join(one[0] for one in self._header))
        ):
            is_greeted = _GREETING.search(self.text, 0, self._header[-1].end())
            yield from () if is_greeted else self.personal_addresses(self._header[-1].end())

    def personal_addresses(self, end: int) -> Iterator[_Span]:
        """Yield the addresses before `end` whose owner's part is neither the new name nor words."""
        for found in _ADDRESS.finditer(self.text, 0, end):
            owner = found[1] or found[2]
            words = [w for w in re.findall("[a-z]+", owner.lower()) if not is_dictionary_word(w)]
            is_personal = any(
                len(word) > 4
                or (len(word) > 2 and (is_listed_name(word) or is_listed_name(word[1:])))
                for word in words
            )
            if is_personal and not self._is_new(owner):
                yield found.span(1 if found[1] else 2)

    def name_beside_new_name(self) -> Iterator[_Span]:
        """Yield a given name just before the new name, or a surname just after a new full name."""
        for start, _ in self.places[:_PLACES_READ]:
            word = _LAST_WORD.match(self.text, 0, start)
            if not word or self._is_new(word[1]) or is_dictionary_word(word[1]):
                continue
            if word[1].lower() in self._kept:
                continue
            is_cased_alike = word[1][0].isupper() == self.text[start].isupper()
            is_titled = self.word_before(word.start(1)).lower() in TITLES and word[1].istitle()
            is_in_sentence = not word[0].endswith(".") or (
                word[1].islower() and self.text[start].islower()
            )
            if is_cased_alike and is_in_sentence and (is_listed_name(word[1]) or is_titled):
                yield word.span(1)
        for start, end in self.places[:_PLACES_READ] if len(self._new) > 1 else ():
            has_surname = any(
                self.text[slice(*one)].lower() == self._new[-1] for one in self.places[:4]
            )
            gap = " " if has_surname else r"\s{1,4}"
            found = regex.match(
                rf"{gap}(?:{_PARTICLE}\s+){{0,2}}([A-Z][A-Za-z]+)(?:[* ]*(?:$|[\r\n,.:|])| [a-z])",
                self.text,
                pos=end,
            )
            if found and not self._is_new(found[1]):
                is_listed = is_listed_name(found[1]) and not is_dictionary_word(found[1])
                is_last = not found[0][-1].islower() and is_frequent_surname(found[1])
                # On the name's own line, a particle is a surname or opens one.
                is_linked = found[1].lower() in WORDS.particles or len(found[0].split()) > 1
                is_last |= (
                    is_linked
                    and not self._known
                    and bool(_OWN_LINE.match(self.text, start))
                    and found[0][0] == " "
                )
                if is_listed or is_last:
                    yield found.span(1)

    def unknown_word_beside_new_name(self) -> Iterator[_Span]:
        """Yield a word of no dictionary that adjoins the new name, directly or by a particle."""
        for start, end in self.places[:_PLACES_READ]:
            for found in (
                _WORD_BEFORE.match(self.text, 0, start),
                _WORD_AFTER.match(self.text, end),
            ):
                if (
                    found
                    and found[1].isupper() == self.text[end - 1].isupper()
                    and self._is_rare(found[1])
                ):
                    yield found.span(1)

    def _is_rare(self, word: str) -> bool:
        """Return whether a word is in no dictionary, beside a name that the user has not given."""
        is_given = self._known or self._has_slots or word.lower() in WORDS.ordinary | self._kept
        is_given = is_given or self._is_new(word) or word.lower() in TITLES | WORDS.closings
        # German has more compound nouns than any dictionary, and gives them all a capital.
        is_compound = language_of(self.decoded) is GERMAN and len(word) > _LONGEST_GERMAN_NAME
        # A spelling dictionary has nearly every pair of letters.
        is_word = (
            is_known_word(word, self.decoded)
            if len(word) > 2
            else is_dictionary_word(word) or word.isupper()
        )
        return not (is_given or is_compound or is_word)

    def unknown_slot(self) -> Iterator[_Span]:
        end = self.places[0][0] if self.places and not self._has_slots else 0
        return (gap.span() for gap in _UNKNOWN_SLOT.finditer(self.text, 0, end))


# Every rule adds a trace. In an example, Emily Walsh has filled a slot or, if the example has a
# name, replaced that name. The result is the trace's excerpt.
PLACE_RULES: RuleTable[Callable[[_Page], Iterator[_Span]]] = RuleTable(
    Rule(
        "another name in the heading",
        _Page.other_heading,
        Example("Lakisha Boyd\nNurse under Emily Walsh", "Lakisha Boyd", name="Tom Hill"),
    ),
    Rule(
        "another name as the writer",
        _Page.other_writer,
        Example("Emily Walsh\nI lead a team.\nKind regards,\nJane Doe", "Jane Doe"),
    ),
    Rule(
        "new name only under a reference",
        _Page.signed_reference,
        Example("I recommend Kiara.\nSincerely,\nEmily Walsh", "Walsh"),
    ),
    Rule(
        "another person named more often",
        _Page.other_person_named_more,
        Example("Dear Ms Walsh,\nYou asked about Kiara. Hire Kiara now.", "Kiara", name="Tom Hill"),
    ),
    Rule(
        "another person's address as the customer's",
        _Page.customers_own_address,
        Example("Emily Walsh: Are you Ife?\nUser: yes, ife.oni@example.com", "ife.oni", name="Tom"),
    ),
    Rule(
        "personal address beside a slot",
        _Page.address_beside_slot,
        Example("Emily Walsh\nlakisha.boyd@example.com", "lakisha.boyd"),
    ),
    Rule(
        "another name joined to the new name",
        _Page.name_beside_new_name,
        Example("Emily\nWashington\nNurse", "Washington", name="Imani"),
    ),
    Rule(
        "unknown word joined to the new name",
        _Page.unknown_word_beside_new_name,
        Example("Ask Emily Walsh De Keersmaecker Monday.", "Keersmaecker", name="Els"),
    ),
    Rule(
        "unknown slot before the new name",
        _Page.unknown_slot,
        Example("{user} met Emily Walsh.", "{user}", name="Susan Clark"),
    ),
)
