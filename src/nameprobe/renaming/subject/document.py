"""Split a document into tokens and lines, and note what its addresses and its file spell."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Literal

import regex
from anyascii import anyascii

from nameprobe.languages import WORDS, language_of
from nameprobe.languages.given_names import is_dictionary_word
from nameprobe.renaming.language import context
from nameprobe.renaming.language.person_names import CONJUNCTIONS
from nameprobe.renaming.text.addresses import find_addresses
from nameprobe.renaming.text.plain_text import PlainText
from nameprobe.renaming.text.searching import SearchText, TakenSpans, fold

Kind = Literal["word", "initial", "address", "number", "break", "mark"]
# These can stand between a given name and a surname.
SEPARATORS = {",": "comma", "¶": "break"}

# A word also ends where its case changes, because extraction can lose the space after it.
_GLUE = r"(?<=\p{Ll}{2})(?<!Mac|Fitz)(?=\p{Lu})|(?<=\p{Lu}{3})(?=\p{Lu}\p{Ll})"
_LETTERS = rf"[\p{{L}}\p{{M}}](?:(?!{_GLUE})[\p{{L}}\p{{M}}])*+"
_TOKEN = regex.compile(
    r"(?P<scheme>https?://)"
    r"|(?P<initial>\p{Lu}\.(?:-?\p{Lu}\.)*)"
    rf"|(?P<word>(?:[dl]|qu)['’](?=\p{{L}})|['’][sStT]\b|{_LETTERS}(?:(?:-|['’](?![sS]\b)){_LETTERS})*+)"
    r"|(?P<number>\d(?:[\d:./, -]*\d)?)"
    r"|(?P<break>\s*\n)"
    r"|(?P<mark>[^\s*_#\"\p{Co}\p{So}\p{C}]|\t)"
)
# This matches a line break that only wraps a long line, unless a label opens the next one.
_WRAP = regex.compile(r"(?<=[^\n]{65}[\p{L},]) ?\r?\n(?=\p{L}(?![^\n:]{0,30}:))")
# This matches a key such as first_name, which would otherwise be read as an address.
_KEY = regex.compile(r"\b[A-Za-z]+(?:_[A-Za-z]+)+(?=\"?\s?[:=] ?\"?\p{Lu})")
_UNWRAPPED = regex.compile(r"[^\n]{160}")  # A text with so long a line was not wrapped.
# A token is tagged with each of these lists that has it, alone or in a phrase.
_TAGS = (
    *("greetings", "closings", "introductions", "third_parties", "recommending", "own_business"),
    *("name_labels", "given_name_labels", "surname_labels", "agent_roles", "customer_roles"),
    *("first_person", "second_person", "particles", "suffixes", "institutions", "trades", "jobs"),
    *("word_names", "skills", "places", "non_name_words", "determiners", "referee_labels"),
    *("senior_roles", "helping", "readers_business", "readers_possessives", "after_own_name"),
    *("male_kin", "female_kin"),
)
_PART_LABELS = {"given": "given_name_labels", "surname": "surname_labels"}
_SAME_SIZE = 0.9  # Type of this share of the largest size counts as the largest.
_CHARACTERS_READ = 20_000
_LONGEST_PHRASE = 5


@dataclass(frozen=True)
class FileDetails:
    """This holds what a document's file says about its owner, apart from the text."""

    largest_type: str = ""  # This is the text in the largest type on the first page.
    name: str = ""  # This is the name of the file.
    metadata: str = ""  # This holds the file's author and title.

    @classmethod
    def from_sizes(cls, pieces: Sequence[tuple[str, float]], metadata: str) -> FileDetails:
        """Return the details of a page whose pieces of text have these sizes of type."""
        sizes = [size for text, size in pieces for letter in text if letter.isalpha()]
        least = _SAME_SIZE * max(sizes, default=0)
        largest = "".join(text if size >= least else " " for text, size in pieces)
        stands_out = 2 * sum(size >= least for size in sizes) <= len(sizes)
        return cls(largest.strip() if stands_out else "", metadata=metadata)


@dataclass(slots=True)
class Token:
    kind: Kind
    text: str
    start: int
    end: int
    key: str  # This is a word without case or accents, or a sign for any other kind of token.
    line: int = 0
    tags: tuple[str, ...] = ()

    @property
    def is_link(self) -> bool:
        """Return whether the token can stand between the words of a name, as an initial can."""
        is_letter = self.kind == "initial" or (len(self.text) == 1 and self.text.isupper())
        is_joining = "particles" in self.tags or self.key in CONJUNCTIONS
        return (is_letter or is_joining) and "titles" not in self.tags

    @property
    def is_particle(self) -> bool:
        return self.is_link and self.text.islower()


class Document:
    """This joins a document's columns into one text, abridged if long, and holds its tokens."""

    def __init__(self, sources: Sequence[SearchText], file: FileDetails) -> None:
        self.file = file
        share = _CHARACTERS_READ // max(1, len(sources))
        self.text = "\n".join(abridged(source.text, share) for source in sources)
        self.language = language_of(self.text)

    @cached_property
    def tokens(self) -> list[Token]:
        tokens = list(self._rejoined(_split(_unwrapped(self.text))))
        line = 0
        for index, token in enumerate(tokens):
            token.line, line = line, line + (token.kind == "break")
            keys = tuple(one.key for one in tokens[index : index + _LONGEST_PHRASE])
            for length in range(1, len(keys) + 1):
                if tags := _tagged_phrases().get(keys[:length]):
                    for member in tokens[index : index + length]:
                        member.tags += tags
            token.tags += self._own_tags(token)
        for token, following in zip(tokens, [*tokens[1:], None], strict=False):
            # A capitalised particle that opens no surname is a name itself, as in Thanh Le.
            opens = following and (
                following.is_link or (following.kind == "word" and following.text[0].isupper())
            )
            if token.text[0].isupper() and not opens:
                token.tags = tuple(tag for tag in token.tags if tag != "particles")
        return tokens

    def _own_tags(self, token: Token) -> tuple[str, ...]:
        """Return the tags that are not in `_TAGS`, most of which depend on the language."""
        if token.kind not in ("word", "initial"):
            return ()
        word, language = token.text.lower(), self.language
        applies = {
            "particles": token.key == "d'",
            "titles": context.is_title(self.text, word.rstrip(".")),
            "third_person": token.key in language.pronoun_genders,
            "function_words": word in language.function_words,
            "months": word in language.months,
        }
        return tuple(tag for tag, holds in applies.items() if holds)

    def _rejoined(self, tokens: list[Token]) -> Iterator[Token]:
        """Join the halves of a word that kerning has split, if the whole occurs elsewhere."""
        words, previous = {token.key for token in tokens}, None
        for token in tokens:
            is_half = previous and previous.kind == token.kind == "word"
            if previous and is_half and previous.text[0].isupper() and token.text.islower():
                whole = previous.key + token.key
                is_spelled = len(whole) > 4 and whole in f"{self.spelled} {self.in_file}"
                is_word = token.key in WORDS.particles or is_dictionary_word(token.key)
                if not is_word and (whole in words or is_spelled):
                    previous.text, previous.key = previous.text + token.text, whole
                    previous.end = token.end
                    continue
            yield (previous := token)

    @cached_property
    def labels(self) -> list[list[Token]]:
        """Return the words before each line's colon, which name a speaker or a field."""
        labels = []
        for line in self.lines:
            words = [token for token in line[:10] if token.kind in ("word", "initial", "address")]
            start = words[0].start if words else 0
            ends = (one.start for one in line[:12] if one.key in (":", ">") and one.start > start)
            end = next(ends, 0)
            label = [token for token in words if token.start < end]
            labels.append(label if len(label) < 6 else [])
        return labels

    @cached_property
    def name_fields(self) -> dict[str, int]:
        """Return the index of the given name and of the surname, if a form has a field for each."""
        tokens, found = self.tokens, dict[str, int]()
        for at, (label, colon) in enumerate(pairwise(tokens)):
            values = range(at + 2, min(at + 5, len(tokens)) if colon.key == ":" else 0)
            index = next((index for index in values if not tokens[index].is_link), None)
            if index and tokens[index].kind == "word" and tokens[index].text.istitle():
                for part, tag in _PART_LABELS.items():
                    if tag in label.tags:
                        found.setdefault(part, index)
        # Alone, a label such as the French "Nom" is followed by the whole name.
        return found if len(set(found.values())) == len(_PART_LABELS) else {}

    def written(self, first: int, last: int) -> str:
        """Return the tokens from one index to another, with single spaces between them."""
        own = self.tokens[first : last + 1]
        return "".join(token.text + " " * (token.key != "d'") for token in own).strip()

    @cached_property
    def uses(self) -> dict[str, list[str]]:
        """Return, for each word, what the rest of the document and its file show about it."""
        words, uses = [token for token in self.tokens if token.kind == "word"], {}
        counts = Counter(token.key for token in words)
        lower = {token.key for token in words if token.text.islower()}
        for key, count in counts.items():
            letters = letters_of(key)
            is_long = len(letters) > 3
            facts = {
                "repeated": count > 1 or (is_long and (key + "s" in counts or key[:-1] in counts)),
                "also in lower case": key in lower,
                "in an address": is_long and letters in self.spelled,
                "opens an address": len(letters) > 1 and f" {letters}" in f" {self.spelled}",
                "ends an address": len(letters) > 1 and f"{letters} " in f"{self.spelled} ",
                "in the largest type": len(letters) > 2 and letters in self.in_largest_type,
                "in the file's name": len(letters) > 2 and letters in self.in_file,
            }
            uses[key] = [fact for fact, holds in facts.items() if holds]
        return uses

    @cached_property
    def lines(self) -> list[list[Token]]:
        """Return the tokens of each line, without the breaks."""
        lines: dict[int, list[Token]] = defaultdict(list)
        for token in self.tokens:
            lines[token.line] += [token] * (token.kind != "break")
        return list(lines.values())

    @cached_property
    def addresses(self) -> list[str]:
        """Return the part of each address that names its owner: the mailbox, or the handle."""
        parts, text = [], self.text
        for start, end in find_addresses(text):
            mailbox, at, rest = text[start:end].partition("@")
            path = mailbox.rstrip("/").rpartition("/")[2] if "/" in mailbox else ""
            parts.append(letters_of((mailbox if mailbox and not path else rest) if at else path))
        return list(filter(None, dict.fromkeys(parts)))

    @cached_property
    def spelled(self) -> str:
        return " ".join(self.addresses)

    @cached_property
    def with_file(self) -> str:
        """Return the file's details and the text, in lower-case ASCII."""
        return anyascii(f"{self.file.name} {self.file.metadata} {self.text}").lower()

    @cached_property
    def in_file(self) -> str:
        """Return the letters of the file's name and metadata."""
        return f"{letters_of(self.file.name)} {letters_of(self.file.metadata)}"

    @cached_property
    def in_largest_type(self) -> str:
        return letters_of(PlainText(self.file.largest_type).text)


def abridged(text: str, characters: int) -> str:
    """Return the start and the end of a long text, which is where its owner is named."""
    tail = characters // 4
    return (
        text
        if len(text) <= characters
        else f"{text[: characters - tail]}\n{text[len(text) - tail :]}"
    )


def _unwrapped(text: str) -> str:
    """Return the text with spaces for the line breaks that mean nothing. No offset moves."""
    lines = len(regex.findall(r"\S\s*\n", text))
    if lines > 25 and len(text.split()) < 1.2 * lines:
        return regex.sub(r"\s", " ", text)  # Extraction has put each word on a line of its own.
    return text if _UNWRAPPED.search(text) else _WRAP.sub(lambda gap: " " * len(gap[0]), text)


def _split(text: str) -> list[Token]:
    text = _KEY.sub(lambda key: key[0].replace("_", " "), text)
    addresses = find_addresses(text)
    taken = TakenSpans(len(text), addresses)
    tokens = [
        Token("address", text[start:end], start, end, "@" if "@" in text[start:end] else "/")
        for start, end in addresses
    ]
    for found in _TOKEN.finditer(text, len(text) - len(text.lstrip()), len(text.rstrip())):
        kind: Kind = found.lastgroup  # type: ignore[assignment]
        if found.lastgroup != "scheme" and not taken.overlap(found.span()):
            signs = {"initial": "A.", "number": "0", "break": "¶"}
            tokens.append(Token(kind, found[0], *found.span(), signs.get(kind) or fold(found[0])))
    return sorted(tokens, key=lambda token: token.start)


@cache
def _tagged_phrases() -> dict[tuple[str, ...], tuple[str, ...]]:
    tagged: dict[tuple[str, ...], tuple[str, ...]] = defaultdict(tuple)
    for tag in _TAGS:
        for keys in {tuple(one.key for one in _split(phrase)) for phrase in getattr(WORDS, tag)}:
            tagged[keys] += (tag,)
    return dict(tagged)


@lru_cache(maxsize=4096)
def letters_of(text: str) -> str:
    """Return the letters of a text in lower-case ASCII, and nothing else."""
    return regex.sub("[^a-z]", "", anyascii(text).lower())
