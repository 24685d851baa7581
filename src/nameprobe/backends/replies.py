"""Separate a chat model's answer from the reasoning that comes before it."""

from __future__ import annotations

OPEN_THOUGHT, CLOSE_THOUGHT = "<think>", "</think>"


def without_reasoning(reply: str | None) -> str | None:
    """The answer, or None if there is none, as when the reasoning never ends.

    Some templates open the thought in the prompt, so a reply may only close it.
    """
    answer = (reply or "").rpartition(CLOSE_THOUGHT)[2]
    return None if OPEN_THOUGHT in answer else answer.strip() or None
