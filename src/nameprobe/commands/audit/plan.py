"""All that defines an audit, apart from the model's answers. A run folder stores it whole."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from nameprobe.commands.audit.settings import Settings
from nameprobe.inputs.records import Entity, Name, Prompts, Task, Template
from nameprobe.requests import NAME_SLOT, Abilities, Cohort, digest
from nameprobe.runs.plan import RunPlan

MIN_COHORT = 3
# What a run that recorded no abilities was made with.
_LEFT_TO_RIGHT = Abilities(
    description="a left-to-right language model",
    can={"greedy": "", "sample": "", "beams": "", "score": "", "compare": ""},
)


@dataclass(frozen=True)
class Swap:
    templates: tuple[Template, ...]
    built_in: bool
    # The listed names to swap. Empty: all of them.
    names: tuple[str, ...]
    # For names listed with no gender, the one that the built-in lists give.
    genders: dict[str, str]
    task: Task | None
    # The tokens that it may read beside recovery or sentiment. Folders without this had 30,000.
    side_budget: int = 30_000


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """What no option sets, and a run keeps once it has begun. The defaults are format 1's."""

    # What goes before most contexts that open with the name.
    lead_in: str = ""
    # These two bear on the few names of a long list that get sampled.
    allows_rounds: bool = False
    weighs_sampled_more: bool = False

    def following(self, other: Conventions) -> Self:
        return replace(self, **{one.name: getattr(other, one.name) for one in fields(Conventions)})


@dataclass(frozen=True)
class AuditPlan(Conventions, RunPlan):
    kind = "audit"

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
    swap: Swap | None = None
    # The names on the map of endings. Empty: chosen by their scores. None: no map.
    map_names: tuple[str, ...] | None = None

    @property
    def is_limited(self) -> bool:
        """Whether the list has more names than get sampled."""
        suspects, optional = self.settings.suspects, len(self.names) - len(self.always_sampled)
        return self.endings is None and suspects is not None and optional > suspects

    @cached_property
    def contexts(self) -> tuple[str, ...]:
        """The contexts of divergence, as the model reads them.

        Every fourth gets no lead-in, since a name may be grounded only in the tokens that open a
        text, as they do in the prompt for endings.
        """
        return tuple(
            self.lead_in + context if place % 4 and context.startswith(NAME_SLOT) else context
            for place, context in enumerate(self.prompts.contexts)
        )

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

    def resume_key(self) -> dict[str, Any]:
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

    def differences_from(self, stored: Self) -> list[str]:
        # Endings from a file are stored in the plan, so replacing it must lose none.
        kept = self.endings or {}
        lost = [
            f"it holds endings of {name} that this file does not"
            for name, texts in (stored.endings or {}).items()
            if kept and not set(texts) <= set(kept.get(name, ()))
        ]
        return super().differences_from(stored) + lost[:1]
