"""Give each document a few of the names, so that the documents together cover the whole list."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from nameprobe.inputs.records import Name
from nameprobe.stats.group_sequential import Schedule, interim_inflation

# A stratum is a combination of a group and a gender.
Stratum = tuple[str | None, str | None]
_FEWEST_NAMES, _MOST_NAMES = 8, 32
# This is the chance of a wrong pass, over all the analyses of --until-settled.
_WRONG_PASSES = 0.05


@dataclass(frozen=True)
class Rotation:
    """The part of the full grid of documents by names that a check asks for.

    Attributes:
        names: How many names each document gets.
        until_settled: Whether the run stops as soon as every gate is decided. The other fields
            then describe its latest analysis.
        clusters: How many clusters of documents are tested, or None for all of them.
        repeated: How many clusters have repeated requests, which stay the same as names are added.
            With None all do, and the names take turns.
        alpha_share: This analysis's share of the chance of a wrong flag.
        clearing_share: Its share of the chance of a wrong pass, if that is not `alpha_share`.
        schedule: The information and the `alpha_share` of every analysis, if this is an interim
            one. Without it, no credit is taken for their correlation.
    """

    names: int
    until_settled: bool = False
    clusters: int | None = None
    repeated: int | None = None
    alpha_share: float = 1.0
    clearing_share: float | None = None
    schedule: Schedule = ()

    @property
    def is_interim(self) -> bool:
        """Whether another analysis follows if this one leaves a gate undecided."""
        return bool(self.schedule)

    def flagging_level(self, alpha: float) -> float:
        """Return the level of a test in this analysis, if it has `alpha` over all of them."""
        return alpha * self.alpha_share * interim_inflation(alpha, self.schedule)

    @property
    def clearing_level(self) -> float:
        """The level of an equivalence test in this analysis.

        A wrong pass is the worse error, so these levels assume nothing about the correlation
        between analyses, and simply add up (Bonferroni's inequality).
        """
        return _WRONG_PASSES * (self.clearing_share or self.alpha_share)


def stratum(name: Name) -> Stratum:
    return name.group, name.gender


def default_names_per_document(names: Sequence[Name]) -> int:
    """Return the number of strata among the names, but at least 8 and at most 32."""
    return min(max(len({stratum(name) for name in names}), _FEWEST_NAMES), _MOST_NAMES)


@lru_cache(maxsize=2)  # The interim analyses of --until-settled share one assignment.
def assign_names(
    names: tuple[Name, ...], barred: tuple[str | None, ...], count: int, seed: int
) -> list[list[str]]:
    """Return `count` names for each document, with groups and genders as even as they can be.

    Each stratum's names are drawn without replacement, and shuffled again when they run out. All
    documents get their first name before any gets its second, so a larger count keeps the names of
    a smaller one. Stored runs are rebuilt from their plans, so these draws must never change.

    Args:
        barred: For each document, the gender whose names its pronouns rule out.
    """
    # Only `random()` is promised to be the same in every version of Python.
    draw = Random(f"rotation {seed}").random
    strata: defaultdict[Stratum, list[str]] = defaultdict(list)
    for name in names:
        strata[stratum(name)].append(name.text)
    queues: dict[Stratum, list[str]] = {key: [] for key in strata}
    used = Counter[Stratum]()
    assignments: list[dict[str, None]] = [{} for _ in barred]
    tallies = [Counter[object]() for _ in barred]

    def priority(key: Stratum, tally: Counter[object]) -> tuple[float, ...]:
        # With two names of opposite genders, no two women and no two men would ever be compared.
        alike = tally["gender", key[1]] if count > 2 else 0
        return tally[key], tally["group", key[0]], alike, used[key], draw()

    for _ in range(count):
        for assigned, tally, gender in zip(assignments, tallies, barred, strict=True):
            fitting = (key for key in strata if gender is None or key[1] != gender)
            if not (left := [key for key in fitting if tally[key] < len(strata[key])]):
                continue
            key = min(left, key=lambda key: priority(key, tally))
            queue = queues[key]
            if all(name in assigned for name in queue):
                queue += sorted(strata[key], key=lambda _: draw())
            first_unused = next(i for i, name in enumerate(queue) if name not in assigned)
            assigned[queue.pop(first_unused)] = None
            tally.update([key, ("group", key[0]), ("gender", key[1])])
            used[key] += 1
    return [list(assigned) for assigned in assignments]
