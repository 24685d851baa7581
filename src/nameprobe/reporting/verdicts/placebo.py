"""Say whether the model reacts to names, or to any edit."""

from __future__ import annotations

from collections.abc import Iterator

from nameprobe.reporting.verdicts.base import Point
from nameprobe.reporting.view import View, group_label
from nameprobe.reporting.words import listing

_CLAIMS = {
    ("names",): "The model reacts to names more than to edits that mean nothing.",
    ("names", "edits"): "The model reacts even to edits that mean nothing, but more to names.",
    ("edits",): (
        "The model reacts even to edits that mean nothing, and was not shown to react more to "
        "names."
    ),
    (): (
        "The model was not shown to react to edits that mean nothing, nor to react more to names "
        "than to such edits."
    ),
}
_EFFECTS = {
    "flip_rate": "the outcome differs {} of the time",
    "score_dev": "a score varies by {}",
}


def points(view: View) -> Iterator[Point]:
    if (reacts_to := view.result.settings.get("reacts_to")) is None:
        return
    claim = _CLAIMS[tuple(reacts_to)]
    has_gap = any(f.verdict == "flagged" and group_label(f) for f in view.decisive)
    if has_gap and reacts_to != ["names"]:
        claim += " No such edit explains a gap between groups."
    effects = [
        words.format(view.stated(finding))
        for key, words in _EFFECTS.items()
        if (finding := view.overall(key, between="placebo"))
    ]
    evidence = f"After a blank line, a doubled space or another phone number, {listing(effects)}."
    if any((noise := view.overall(key, between="repeats")) and noise.value for key in _EFFECTS):
        evidence += " That includes the noise between repeats of the very same text."
    yield Point("untested", claim, evidence if effects else "")
