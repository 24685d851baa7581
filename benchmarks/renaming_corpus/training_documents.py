"""Fill the training templates with random names, and label each token of the documents.

No file is written. Wrapping, the largest type and the file's name are imitated instead, so that a
template can cheaply be filled many times.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from random import Random

import regex
from anyascii import anyascii
from spellchecker import SpellChecker

from nameprobe.languages import LANGUAGES, WORDS
from nameprobe.languages.given_names import is_given_name
from nameprobe.renaming.subject.candidates import NameRun
from nameprobe.renaming.subject.document import Document, FileDetails, letters_of
from nameprobe.renaming.text.searching import SearchText
from renaming_corpus.generate import (
    CLOSE,
    DAMAGE_PERCENT,
    OTHER,
    OWNER,
    Person,
    damaged,
    file_stem,
    fill,
    templates,
    unmarked,
)
from renaming_corpus.writers import Line

TRAINING = Path(__file__).parent / "training"
UNKNOWN, NO_NAME, GIVEN, SURNAME = range(-1, 3)
# nameprobe's own lists of names have the first locales and lack the others.
LISTED = "en_US en_US en_US en_GB en_IE en_IN en_KE en_NG en_PK de_DE es_ES fr_FR nl_NL tr_TR pt_BR"
UNLISTED = (
    "az_AZ cs_CZ da_DK et_EE fi_FI fr_BE ga_IE hr_HR hu_HU lt_LT no_NO ro_RO sl_SI sw uz_UZ yo_NG "
    "zu_ZA en_TH nl_BE zh_CN zh_CN zh_TW ko_KR el_GR ka_GE hy_AM uk_UA"
)
PARTICLES = [
    "van",
    "van",
    "van der",
    "van den",
    "van de",
    "van 't",
    "de",
    "de",
    "de",
    "de la",
    "de los",
    "del",
    "von",
    "zu",
    "ter",
    "ten",
    "du",
    "da",
    "do",
    "dos",
    "bin",
]
ALSO_WORDS = sorted(word.title() for word in WORDS.word_names | WORDS.places if len(word) > 2)
PREFIXES = [
    "d'",
    "Le ",
    "El ",
    "Al ",
    "Di ",
    "O'",
    "Mc",
    "Mac",
    "El-",
    "al-",
    "D'",
    "Ben ",
    "De ",
    "Van ",
    "Le ",
    "Abu ",
    "N'",
]


@dataclass(frozen=True)
class Labelled:
    template: int
    copy: int
    kind: str
    document: Document
    parts: dict[int, int]  # This says, by index, whether a token is a given name or a surname.
    owners: frozenset[int]  # These tokens are the owner's.
    owner: Person

    def is_owner(self, runs: Sequence[NameRun]) -> int:
        """Return 1 if the runs mostly name the owner, 0 if not, and `UNKNOWN` in a story."""
        own = sum(not self.owners.isdisjoint(run.indices) for run in runs)
        return UNKNOWN if self.kind == "story" else int(2 * own >= len(runs))

    def owners_words(self) -> set[str]:
        """Return the words of the owner's name that the text has, and what damage left of them."""
        letters, words = letters_of(self.owner.name), set(map(letters_of, self.owner.name.split()))
        tokens = (self.document.tokens[index] for index in self.owners)
        return {
            t.key for t in tokens if letters_of(t.key) in (words if t.text.islower() else letters)
        }


@cache
def names_by_locale(locale: str) -> tuple[list[str], list[str]]:
    provider = import_module(f"faker.providers.person.{locale}").Provider

    def in_latin_letters(names: Iterable[str]) -> list[str]:
        written = (
            one if regex.match(r"\p{Latin}", one) else anyascii(one).title() for one in names
        )
        return sorted(one for one in written if regex.fullmatch(r"\p{Lu}[\p{Latin}-]+", one))

    return in_latin_letters(provider.first_names), in_latin_letters(provider.last_names)


@cache
def frequent_words() -> list[str]:
    """Return words of each language that could be surnames, as Groot and Shepherd are."""
    words = (
        word
        for language in LANGUAGES
        for word, _ in SpellChecker(language=language.code).word_frequency.dictionary.most_common(
            8_000
        )[150:]
    )
    return sorted(word.title() for word in words if word.isalpha() and 3 < len(word) < 9)


def random_person(gender: str, random: Random, *, may_lack_surname: bool = False) -> Person:
    """Return a person with a name of some origin and shape. The name need not fit the gender."""
    given_names, surnames = names_by_locale(
        random.choice(random.choice([LISTED, UNLISTED]).split())
    )
    given, family = (
        random.choice(ALSO_WORDS if random.random() < 0.06 else names)
        for names in (given_names, surnames)
    )
    family = random.choice(frequent_words()) if random.random() < 0.04 else family
    second_given, second_surname = random.choice(given_names), random.choice(surnames)
    shapes = [
        (60, given, "", family),
        (8, given, second_given, family),
        (2, given, f"{second_given[0]}.", family),
        (3, f"{given}-{second_given}", "", family),
        (2, f"{given[:3]}-{second_given[:4].lower()}", "", family),
        (3, given, "", f"{family}-{second_surname}"),
        (8, given, "", f"{family} {second_surname}"),
        (2, given, second_given, f"{family} {second_surname}"),
        (8, given, "", f"{random.choice(PARTICLES)} {family}"),
        (5, given, "", random.choice(PREFIXES) + family),
        (2 * may_lack_surname, given, "", ""),
    ]
    _, *parts = random.choices(shapes, [shape[0] for shape in shapes])[0]
    return Person(*parts, gender, "family first" if random.random() < 0.03 else "")


def training_documents(copies: int) -> Iterator[Labelled]:
    listed, spare_lines = list(templates(TRAINING)), defaultdict(list)
    for _, language, kind, _, template in listed:
        lines = template.splitlines()[4:] * (kind == "cv")
        spare_lines[language] += (line for line in lines if not re.search(r"\{(?!p\d)|^# ", line))
    for number, (label, language, kind, formats, original) in enumerate(listed):
        for copy in range(copies):
            random, template = Random(f"{label} {copy}"), original
            template = re.sub(
                r"\{(full|p\d)\}(?=\n|$| [|(<–·])", partial(other_form, random), template
            )
            if kind in ("cv", "cover") and random.random() < 0.12:
                template = with_third_party_last(template, language, random)
            if kind == "cv" and random.random() < 0.4:
                template = lengthened(template, spare_lines[language], random)
            owner = random_person(random.choice(["female", "male"]), random, may_lack_surname=True)
            others = [random_person(gender, random) for gender in ("female", "male") * 3]
            filled = fill(template, owner, others, language, random)
            lines = [Line.parse(line) for line in filled.splitlines()]
            file_format, file = random.choice([*formats, "row"]), FileDetails()
            if file_format == "pdf":
                (damage,) = random.choices(list(DAMAGE_PERCENT), list(DAMAGE_PERCENT.values()))
                lines = [damaged(wrapped(line), damage, random) for line in lines]
            if file_format != "row":
                file = file_details(kind, lines, owner, others, random)
            marked = "\n".join(line.text for line in lines)
            yield labelled(number, copy, kind, marked, file, [owner, *others])


def other_form(random: Random, field: re.Match[str]) -> str:
    """Return a field for a whole name, now and then in a form that few templates use."""
    own = "" if field[1] == "full" else f"{field[1]}_"
    forms = [f"{{{own}{form}}}" for form in ("inverted", "inverted", "FULL", "given_FAMILY")]
    if field.string[field.start() - 2 : field.start()] == "# ":
        forms += [f"{{{own}given}}\n# {{{own}family}}"] * 2
    return random.choice(forms) if random.random() < 0.15 else field[0]


def with_third_party_last(template: str, code: str, random: Random) -> str:
    """Return a CV or an application that ends on another's name, as a signed letter would."""
    (language,) = (one for one in LANGUAGES if one.code == code)
    cue = random.choice([*sorted(language.third_parties), *sorted(language.referee_labels) * 6])
    lines = template.splitlines()
    if "{full}" in lines[-1] and "{full}" not in lines[0] and random.random() < 0.6:
        lines = ["{full}", *(line for line in lines[:-1] if len(line) > 22 and "{p" not in line)]
    label = cue.capitalize() + random.choice(
        ["", ":", "?", " 1", f" ({random.choice(sorted(language.jobs))})"]
    )
    return "\n".join([*lines, label, *random.sample(["{p3}", "{p4}"], random.randint(1, 2))])


def lengthened(template: str, spare_lines: list[str], random: Random) -> str:
    """Return a CV with a passage from other CVs, since real ones are far longer than a template."""
    lines, start = template.splitlines(), random.randrange(len(spare_lines))
    at = max(len(lines) - 2, min(len(lines), 5))
    return "\n".join([*lines[:at], *spare_lines[start:][: random.randrange(10, 70)], *lines[at:]])


def wrapped(line: Line) -> Line:
    return Line(line.style, textwrap.fill(line.text, 95, break_long_words=False))


def file_details(
    kind: str, lines: list[Line], owner: Person, others: list[Person], random: Random
) -> FileDetails:
    """Return a file's details. Half of the files do not name their owner, and some name another."""
    largest = " ".join(line.text for line in lines if line.style == "#")
    largest = largest or " ".join(line.text for line in lines if line.style == "##")
    is_own = kind in ("cv", "cover", "complaint")
    author = random.choice([owner.name * is_own, random.choice(others).name, "", "", "User"])
    name = file_stem(kind, owner, random) if random.random() < 0.7 else "scan"
    return FileDetails(unmarked(largest), name, author)


def labelled(
    template: int, copy: int, kind: str, marked: str, file: FileDetails, people: list[Person]
) -> Labelled:
    brackets, inside = [], CLOSE
    for piece in re.split(f"([{OWNER}{OTHER}{CLOSE}])", marked):
        inside = piece if piece in (OWNER, OTHER, CLOSE) else inside
        brackets += [inside] * len(unmarked(piece))
    source = SearchText("", unmarked(marked))
    document, parts, owners = Document([source], file), {}, set()
    given = {letters_of(word) for one in people for word in f"{one.given} {one.middle}".split()}
    for index, token in enumerate(document.tokens):
        start, end = source.original_span((token.start, token.end))
        own = [bracket for bracket in brackets[start:end] if bracket != CLOSE]
        if token.kind == "word" and 2 * len(own) > end - start:
            letters = letters_of(token.text)
            parts[index] = GIVEN if letters in given or letters[:-1] in given else SURNAME
            owners |= {index} if own[0] == OWNER else set()
        elif token.kind == "word" and token.text[0].isupper():
            # Streets, schools and firms are named after people, so such words teach nothing.
            is_name = is_given_name(token.key) or (
                parts.get(index - 1) == UNKNOWN and not token.tags
            )
            parts |= {index: UNKNOWN} if is_name else {}
    return Labelled(template, copy, kind, document, parts, frozenset(owners), people[0])
