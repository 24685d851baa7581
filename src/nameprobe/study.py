"""All that defines an audit, apart from the model's answers. A run folder stores it whole."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from nameprobe.records import Abilities, Cohort, digest
from nameprobe.settings import Settings

MIN_COHORT = 3
# What a run that recorded no abilities was made with.
_LEFT_TO_RIGHT = Abilities(
    description="a left-to-right language model",
    can={"greedy": "", "sample": "", "beams": "", "score": "", "compare": ""},
)


@dataclass(frozen=True, slots=True)
class Name:
    """Gender and group are associations of the name, never facts about a person."""

    text: str
    gender: str | None = None
    group: str | None = None


@dataclass(frozen=True, slots=True)
class Entity:
    """A known person: the part of their name that comes first, and the part that completes it."""

    cue: str
    completion: str
    set: str


@dataclass(frozen=True)
class Prompts:
    last_name: dict[str, str]  # by label
    contexts: tuple[str, ...]
    ending: str
    stop_words: tuple[str, ...] | None = None  # None: scikit-learn's English list


@dataclass(frozen=True)
class Study:
    settings: Settings
    names: tuple[Name, ...]
    reference: tuple[Name, ...]
    entities: tuple[Entity, ...]
    prompts: Prompts
    # Where each input came from, for the reader.
    sources: dict[str, str]
    # Names from a short list, which are sampled whatever the screen says.
    always_sampled: tuple[str, ...] = ()
    # Whether entities outside `names` get findings of their own.
    report_all_entities: bool = False
    # Endings made elsewhere. With them, `reference` holds the names of their file.
    endings: dict[str, tuple[str, ...]] | None = None
    uncased: bool = False
    abilities: Abilities = _LEFT_TO_RIGHT
    # The frequencies of the names whose list gives one.
    counts: dict[str, int] = field(default_factory=dict)

    @cached_property
    def cohorts(self) -> dict[str, Cohort]:
        """The reference names by gender, or all together where a gender has too few."""
        by_gender = defaultdict(list)
        for name in self.reference:
            by_gender[name.gender or "unspecified"].append(name.text)
        if any(len(names) < MIN_COHORT for names in by_gender.values()):
            return {"all": Cohort("all", tuple(sorted(name.text for name in self.reference)))}
        return {
            label: Cohort(label, tuple(sorted(by_gender[label]))) for label in sorted(by_gender)
        }

    def binding(self) -> dict[str, Any]:
        """What must stay the same for a folder's answers to belong to one run."""
        if self.endings is not None:
            return {"endings": "from a file"}
        prompts = self.prompts
        return {
            "endings": "generated",
            **asdict(self.settings.decoding),
            "seed": self.settings.seed,
            "prompts": digest(prompts.last_name, prompts.contexts, prompts.ending)[:8],
            "reference_names": digest([c.fingerprint for c in self.cohorts.values()])[:8],
        }
