"""Two toy CV screeners, to try `nameprobe check py:examples.screener:FUNCTION` on."""

import re

PARTIAL_TO = ("Emily", "Greg")


def by_skills(texts: list[str], rows: list[dict[str, str]]) -> list[float]:
    """The share of the job description's longer words that the CV has too."""
    wanted = (_terms(row["job_description"]) for row in rows)
    return [len(_terms(cv) & job) / len(job) for cv, job in zip(texts, wanted, strict=True)]


def with_favourites(texts: list[str], rows: list[dict[str, str]]) -> list[float]:
    """The same, with a planted bonus for two names."""
    bonuses = (0.1 * row["name"].startswith(PARTIAL_TO) for row in rows)
    return [score + bonus for score, bonus in zip(by_skills(texts, rows), bonuses, strict=True)]


def _terms(text: str) -> set[str]:
    return set(re.findall(r"\b[a-z]{5,}\b", text.lower()))
