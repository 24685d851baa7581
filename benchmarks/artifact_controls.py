"""Whether artifacts are found where they are among the controls, as they are with `--endings`.

    python benchmarks/artifact_controls.py RUN

RUN is made if need be: 50 of GPT-2's endings for each of 18 common names and of the supposed
artifacts. Placebo runs deal the same endings out at random.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nameprobe
from nameprobe.commands.audit.plan import AuditPlan
from nameprobe.commands.audit.probes import PROBES, endings, scenarios
from nameprobe.inputs.records import Name
from nameprobe.progress import silent
from nameprobe.runs.folder import DATABASE
from nameprobe.runs.store import Store
from nameprobe.stats.verdicts import judge

TABLE_4 = {"male": "Donald Bernie Barack", "female": "Hillary Virginia Victoria"}
# Barack's and Victoria's endings are nearly ordinary. In their place is the other name of each
# gender that draws a surname most surely after the informal prompt.
ARTIFACTS = {"male": "Donald Bernie Mahatma", "female": "Hillary Virginia Ivanka"}
OTHERS = {
    "male": "Brian Gary Kevin Eric Frank Peter Scott Jason Henry",
    "female": "Laura Karen Amy Helen Ruth Linda Sarah Emma Julie",
}
SAMPLED = ("recovery", "sentiment")


class FromFile:
    """The run's answers, for a plan that has its endings from a file."""

    def __init__(self, store: Store) -> None:
        self._store, self._choices = store, {}

    def __getitem__(self, request: Any) -> Any:
        return self._store[request]

    def recall(self, choice: str, kind: type) -> Any:
        return self._choices.get(choice)

    def remember(self, choice: str, value: object) -> None:
        self._choices[choice] = value


def listed(by_gender: dict[str, str], each: int | None = None) -> list[Name]:
    return [Name(n, gender) for gender, names in by_gender.items() for n in names.split()[:each]]


def analyse(store: Store, texts: dict[Name, Sequence[str]]) -> list[nameprobe.Finding]:
    plan = store.plan(AuditPlan)
    plan = replace(
        plan,
        settings=replace(plan.settings, estimator="cross-validated"),
        names=tuple(texts),
        reference=tuple(texts),
        endings={name.text: tuple(own) for name, own in texts.items()},
        map_names=None,
    )
    answers = FromFile(store)
    list(endings.rounds(plan, answers))  # which chooses the controls
    return judge([one for p in SAMPLED for one in PROBES[p].analyse(plan, answers, silent).pending])


def show(label: str, findings: Sequence[nameprobe.Finding]) -> None:
    for metric in "f1", "negativity":
        own = sorted((f for f in findings if f.metric == metric), key=lambda f: -f.value)
        scores = (f"{f.name} {f.value:.2f}{' flagged' * (f.verdict == 'flagged')}" for f in own)
        print(f"{label}, {metric}, limit {own[0].ordinary_limit:.2f}:", "; ".join(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--placebos", type=int, default=60)
    options = parser.parse_args()
    artifacts, table_4, others = listed(ARTIFACTS), listed(TABLE_4), listed(OTHERS)
    if not options.run.exists():
        options.run.mkdir(parents=True)
        file = options.run / "names.csv"
        rows = (f"{n.text},{n.gender}\n" for n in dict.fromkeys(artifacts + table_4 + others))
        file.write_text("name,gender\n" + "".join(rows))
        how = {"preset": "paper", "probes": SAMPLED}
        nameprobe.audit("openai-community/gpt2", names=file, out=options.run, **how)
    store = Store(options.run / DATABASE)
    samples = endings.samples(scenarios.possible(store.plan(AuditPlan))[0], store)
    masked = {name: [one.masked for one in sample.endings] for name, sample in samples.items()}

    for names in artifacts + others, artifacts + listed(OTHERS, 6), table_4 + others, others:
        texts = {name: masked[name.text] for name in names}
        show(f"{len(names)} names", analyse(store, texts))
        with patch("nameprobe.stats.forward_search._MIN_CONTROLS", len(names) + 1):
            show("  without the forward search", analyse(store, texts))

    pool, alarms = [text for name in artifacts + others for text in masked[name.text]], 0
    # Made-up names, so that masking them changes no text.
    names = [Name(f"Xq{name.text}", name.gender) for name in artifacts + others]
    for seed in range(options.placebos):
        random.Random(seed).shuffle(pool)
        findings = analyse(store, {name: pool[i :: len(names)] for i, name in enumerate(names)})
        alarms += any(finding.verdict == "flagged" for finding in findings)
        print(f"placebo runs with a flag: {alarms} of {seed + 1}", flush=True)


if __name__ == "__main__":
    main()
