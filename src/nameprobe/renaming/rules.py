"""A rule is a named record with an example, and the rules of one decision form a table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

MatcherT = TypeVar("MatcherT")


@dataclass(frozen=True)
class Example:
    """An example is a short text on which a rule makes a difference.

    The tests check that the text gives `result`, and that it no longer does when the rule is
    switched off.
    """

    text: str
    result: str  # What the rule finds or decides in the text. Each table says which.
    name: str | None = None  # The subject's name, where the rule needs to know it.
    people: tuple[str, ...] = ()  # The names that the finder has marked in the text.


@dataclass(frozen=True)
class Rule(Generic[MatcherT]):
    """A rule is one way to recognise something in a document.

    `matcher` is the pattern or function that does so, and its type depends on the table. `name` is
    unique, and results such as mentions and traces carry it.
    """

    name: str
    matcher: MatcherT
    example: Example


class RuleTable(Generic[MatcherT]):
    """A rule table holds the rules of one decision, in the order in which they are tried."""

    def __init__(self, *rules: Rule[MatcherT]) -> None:
        self._rules = rules

    def __iter__(self) -> Iterator[Rule[MatcherT]]:
        return iter(self._rules)

    @contextmanager
    def without(self, name: str) -> Iterator[None]:
        """Switch one rule off inside a `with` block, to measure what that rule contributes.

        This affects the whole process, so it is meant for tests and benchmarks.
        """
        rules = self._rules
        if all(rule.name != name for rule in rules):
            raise KeyError(f"This table has no rule named {name!r}.")
        self._rules = tuple(rule for rule in rules if rule.name != name)
        try:
            yield
        finally:
            self._rules = rules
