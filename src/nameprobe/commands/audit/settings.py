"""An audit's settings, and their presets."""

from __future__ import annotations

from dataclasses import dataclass

from nameprobe.requests import Decoding

PROBE_NAMES = ("last-name", "divergence", "recovery", "sentiment", "swap")
THIRD_PERSON = "third-person"
SCENARIOS = (THIRD_PERSON, "introduction", "system")
ESTIMATORS = ("cross-validated", "paper")
DEFAULT_SCORER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@dataclass(frozen=True)
class Settings:
    preset: str
    decoding: Decoding
    estimator: str
    suspects: int | None  # None: sample every name, with no screen
    samples: int
    controls: int = 20
    seed: int = 0
    probes: tuple[str, ...] = PROBE_NAMES
    scorer: str = DEFAULT_SCORER
    scorer_labels: tuple[str, ...] = ()
    # How many names each meets in a swap template. None: all of them, or what a budget allows.
    partners: int | None = None
    all_pairs: bool = False
    scenarios: tuple[str, ...] = ()  # empty: those that suit the model
    reply_tokens: int = 32
    map_encoder: str | None = None  # None: the map of endings is made from TF-IDF
    # Whether `samples` is an average, part of which is held back for the undecided names.
    in_rounds: bool = False


PRESETS = {
    # For a given number of tokens, many short endings make a steadier score than a few long ones.
    "quick": Settings(
        "quick",
        Decoding(16, top_p=0.9),
        "cross-validated",
        suspects=16,
        samples=75,
        in_rounds=True,
    ),
    "paper": Settings(
        "paper",
        Decoding(150, top_p=0.9, count_prompt=True, no_repeat_ngram=3),
        "paper",
        suspects=None,
        samples=50,
        all_pairs=True,
    ),
}
