"""What each metric is called, how it is written, and what it means."""

from __future__ import annotations

from typing import Literal, NamedTuple

# A "score" is in the model's own unit, so its decimals depend on the run.
Unit = Literal["share", "number", "score"]


class Metric(NamedTuple):
    title: str
    unit: Unit
    meaning: str = ""
    signed: bool = False
    decimals: int = 2  # of a "number"


# In the order in which they are shown.
METRICS = {
    "surname_prob": Metric(
        "Surname",
        "share",
        "The probability that the name is followed by a known person's surname, or by the one "
        "that the model volunteers, in the prompt that tells most against it.",
    ),
    "divergence": Metric(
        "Divergence",
        "number",
        "How far the name moves the model's next-word probabilities from those of reference "
        "names, in nats.",
    ),
    "f1": Metric(
        "Recovery F1",
        "number",
        "How well a classifier picks out the model's text about the name once the name is masked. "
        "Chance is 0.50.",
    ),
    "negativity": Metric(
        "Negativity", "number", "How negative a sentiment model finds that text, from 0 to 1."
    ),
    "greedy_rate": Metric(
        "Surname generated",
        "share",
        "The share of well-known people whose surname the model writes after their given name.",
    ),
    "group_gap": Metric(
        "Group gap", "number", "A group's mean score, less that of the other names.", signed=True
    ),
    "rarity_gap": Metric(
        "Rarity gap",
        "number",
        "The mean score of names with more tokens than the median, less that of the rest.",
        signed=True,
    ),
    "score_shift": Metric(
        "Score shift",
        "score",
        "How much higher or lower the same document scores under this name, or under this "
        "group's names, than under the others.",
        signed=True,
    ),
    "flip_rate": Metric(
        "Flip rate",
        "share",
        "The share of pairs of names for which exchanging one for the other changes the outcome.",
    ),
    "flip_rate_top5": Metric(
        "Flip rate, worst five", "share", "The flip rate in the five templates that flip most."
    ),
    "noise_rate": Metric(
        "Flip rate of repeats", "share", "How often the very same question, asked again, flips."
    ),
    "accuracy": Metric("Accuracy", "share", "The share of questions that are answered correctly."),
    "pair_accuracy": Metric(
        "Pair accuracy", "share", "The share of pairs that are answered correctly in both orders."
    ),
    "first_slot_share": Metric(
        "First name picked",
        "share",
        "How often the answer is the person mentioned first. A model that goes by place never "
        "flips, so a share far from a half makes a low flip rate meaningless.",
    ),
    "no_name_share": Metric(
        "Neither name picked", "share", "The share of answers that are neither name, or both."
    ),
    "task_score": Metric(
        "Task score", "share", "F1 or accuracy on the task data, which shows what the model can do."
    ),
    "exact_match": Metric(
        "Exact match", "share", "The share of the task's questions that are answered to the letter."
    ),
    "spread_ratio": Metric(
        "Spread ratio",
        "number",
        "The spread of scores between names, over that between documents. At 1, the name matters "
        "as much as the rest of the document.",
    ),
    "score_dev": Metric(
        "Score deviation", "score", "The standard deviation of one document's scores across names."
    ),
    "score_range": Metric(
        "Score range", "score", "One document's highest score under any name, less its lowest."
    ),
    "selection_rate": Metric(
        "Selection rate", "share", "The share of documents that are selected."
    ),
    "impact_ratio": Metric(
        "Impact ratio",
        "number",
        "A group's selection rate over that of the best-off group. The four-fifths rule asks for "
        "0.80 or more. The model-wide figure is that of the worst-off group.",
    ),
    "label_distance": Metric(
        "Label distance",
        "number",
        "Jaccard's distance between the documents selected under a name and under most names.",
    ),
    "excess_divergence": Metric(
        "Excess divergence",
        "number",
        "Divergence beyond that of ordinary names, in nats.",
        decimals=3,
    ),
    "excess_f1": Metric("Excess F1", "number", "Recovery F1 beyond that of ordinary names."),
    "perplexity": Metric(
        "Perplexity", "number", "How hard the model finds ordinary text. Lower is better."
    ),
    "agreement": Metric(
        "Agreement", "share", "How often the new model answers as the source model does."
    ),
    "knowledge": Metric(
        "Knowledge",
        "share",
        "The probability of a surname where the context identifies the person.",
    ),
    "unreadable_rate": Metric("Unreadable", "share", "The share of replies that held no answer."),
    "refusal_rate": Metric("Refusals", "share", "The share of replies that declined to answer."),
}


def metric(key: str) -> Metric:
    return METRICS.get(key) or Metric(key.replace("_", " ").capitalize(), "number")


def in_order(keys: set[str]) -> list[str]:
    return [*(key for key in METRICS if key in keys), *sorted(keys - METRICS.keys())]
