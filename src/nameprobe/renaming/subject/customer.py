"""Find the customer of a conversation whose roles are known, as a log of messages has them.

What the two sides say is weighed as any chat is. A log adds the fields of its tool calls, tool
results and instructions, which `customer_fields` reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from nameprobe.languages import WORDS, any_of
from nameprobe.languages.given_names import are_variants
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import PersonName
from nameprobe.renaming.subject.candidates import is_plain_word
from nameprobe.renaming.subject.customer_fields import (
    Passage,
    names_in_fields,
    names_in_own_addresses,
)
from nameprobe.renaming.subject.document import Document, FileDetails, abridged
from nameprobe.renaming.subject.people import group_names
from nameprobe.renaming.subject.ranking import Ranking
from nameprobe.renaming.text.searching import SearchText

_LONGEST_TURN = 2_000
_NAME = any_of(WORDS.name_slots | WORDS.given_name_slots | WORDS.surname_slots)
# These match what comes before a name: "my name is", "Name:" or a question about "your name", and
# then an assistant's turn, a question or a closing.
_STATED = regex.compile(
    rf"(?ri)(?:\bmy {_NAME}(?: is|['’]s)|\nuser: {_NAME}:|^user: {_NAME}:"
    rf"|\b{any_of(WORDS.second_person)} (?:\w+ )?{_NAME}[^\n]{{0,30}}\nuser:) "
)
_ADDRESSED = regex.compile(
    r"(?r)(?:^|\n)assistant: [^\n]*|\?\s*\nuser: [^\n]{0,30}|[.,!?]\s*\n[-– ]*"
)
_HERE = regex.compile(rf"(?i),? {any_of(WORDS.after_own_name)}\b")


@dataclass(frozen=True)
class Customer:
    """The customer's name, the kinds of evidence for it, and anyone else who could be meant."""

    name: PersonName
    evidence: tuple[str, ...]
    rivals: tuple[str, ...]

    @property
    def cells(self) -> str | tuple[str, str]:
        """The name as a name column would give it."""
        name = self.name
        if not (name.given and name.surname):
            return name.given or f"Mx {name.surname}"
        given = [name.given, *name.middle, *(f'"{nickname}"' for nickname in name.nicknames)]
        return " ".join(given), name.surname


def find_customer(passages: Sequence[Passage]) -> Customer | None:
    """Return the customer, or None if nothing shows that any name is theirs.

    A name that merely occurs is never taken, since it could be the agent's or a third person's.
    """
    fields = list(names_in_fields(passages))
    claims = [(name, "customer in a chat") for name in _spoken(passages)]
    claims += [(name, "customer's field") for name, is_own in fields if is_own]
    claims = claims or [(name, "own address") for name in names_in_own_addresses(passages)]
    if not claims:
        return None
    names = [name for name, _ in (*claims, *fields)]
    fullest = group_names(names)
    claimed = [fullest[name] for name, _ in claims]
    # A given name alone does not say which of two people who share it is the customer.
    namesakes = [one for one in fullest.values() if all(one.covers(name) for name, _ in claims)]
    first, *rest = sorted(dict.fromkeys([*claimed, *namesakes]), key=lambda one: not one.surname)
    short = [one for one in rest if not one.surname and are_variants(one.given, first.given)]
    return Customer(
        replace(first, nicknames=tuple(one.given for one in short)),
        tuple(dict.fromkeys(rule for _, rule in claims)),
        tuple(one.whole for one in rest if one not in short or not first.surname),
    )


def _spoken(passages: Sequence[Passage]) -> list[PersonName]:
    """Return the likeliest subject of the dialogue, if a turn treats them as the customer."""
    said = (one for one in passages if one.role in {"user", "assistant"} and not one.keys)
    text = "\n".join(f"{one.role}: {abridged(one.text, _LONGEST_TURN)}" for one in said)
    document = Document([SearchText("", text)], FileDetails())
    ranking = Ranking(document)
    if not ranking.candidates:
        return []
    tokens = document.tokens
    places = [(tokens[run.first].start, tokens[run.last].end) for run in ranking.best.runs]
    if any(_STATED.match(document.text, 0, start) for start, _ in places):
        return [ranking.name]
    is_addressed = ranking.best.name in ranking.parties or any(
        _ADDRESSED.match(document.text, 0, start) or _HERE.match(document.text, end)
        for start, end in places
    )
    is_titled = any(context.title_before(document.text, start) for start, _ in places)
    is_person = is_titled or not is_plain_word(ranking.name) or "address" in ranking.evidence
    return [ranking.name] if ranking.is_sure and is_addressed and is_person else []
