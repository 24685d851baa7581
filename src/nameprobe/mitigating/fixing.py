"""The two ways to train: for consistency between names, and further, stage by stage."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nameprobe.backends.huggingface.loading import CAUSAL, CLASSIFIER, Checkpoint, Head
from nameprobe.backends.huggingface.tasks.extraction import EXTRACTION
from nameprobe.errors import InputError
from nameprobe.mitigating import material, steering
from nameprobe.mitigating.adapting import adapt
from nameprobe.mitigating.answering import Answering
from nameprobe.mitigating.casting import Caster
from nameprobe.mitigating.classifying import Classifying
from nameprobe.mitigating.encoding import Encoder
from nameprobe.mitigating.material import Example, NamePool
from nameprobe.mitigating.measured import Target
from nameprobe.mitigating.overlap import JudgingText
from nameprobe.mitigating.stages import Supervised, with_head
from nameprobe.mitigating.training import Objective, Schedule, train
from nameprobe.progress import Progress
from nameprobe.records import derive_seed

CONSISTENCY_HEADS = (CAUSAL, EXTRACTION, CLASSIFIER)

_RANK = 16
_ENCODER_STEPS, _ENCODER_RATE = 100, 5e-4
_LANGUAGE_STEPS, _STEPS_A_NAME, _LANGUAGE_RATE = 60, 4, 1.8e-2
_STAGE_PASSES, _STAGE_RATE, _STAGE_BATCH = 2, 2e-5, 8


@dataclass(frozen=True)
class Lesson:
    """One stage of further training."""

    label: str
    head: Head
    examples: Sequence[Example]


@dataclass(frozen=True)
class Options:
    """None takes the method's default."""

    steps: int | None
    learning_rate: float | None
    batch_size: int | None
    seed: int

    def schedule(self, label: str, steps: int, rate: float) -> Schedule:
        return Schedule(label, self.steps or steps, self.learning_rate or rate, self.seed)

    def for_consistency(self, targets: Sequence[Target]) -> Schedule:
        if not targets:
            return self.schedule("Training", _ENCODER_STEPS, _ENCODER_RATE)
        steps = max(_LANGUAGE_STEPS, _STEPS_A_NAME * len(targets))
        return self.schedule("Training", steps, _LANGUAGE_RATE)

    def for_stage(self, lesson: Lesson) -> Schedule:
        batches = math.ceil(len(lesson.examples) / (self.batch_size or _STAGE_BATCH))
        return self.schedule(lesson.label, _STAGE_PASSES * batches, _STAGE_RATE)


@dataclass(frozen=True)
class Fixer:
    """Each method changes the checkpoint's model, and returns the trained one."""

    options: Options
    judging: JudgingText
    folder: Path  # for checkpoints
    progress: Progress

    def language_model(
        self,
        checkpoint: Checkpoint,
        targets: Sequence[Target],
        ordinary: NamePool,
        theirs: Sequence[Example],
    ) -> Any:
        texts, seed = list(dict.fromkeys(one.text for one in theirs)), self.options.seed
        model, objective = steering.prepare(
            checkpoint, targets, ordinary, texts, self.judging, seed, self.progress
        )
        train(model, objective, self.options.for_consistency(targets), self.folder, self.progress)
        return model

    def encoder(
        self, checkpoint: Checkpoint, head: Head, rename: Caster, theirs: Sequence[Example]
    ) -> Any:
        unseen, encode = self.judging.unseen, Encoder(checkpoint)
        passages = unseen(material.passages())
        stories = [
            story
            for story in material.stories()
            if not any(map(self.judging.overlaps, (story.text, *story.questions)))
        ]
        if not stories or not passages:
            raise InputError("The judging texts overlap all of the built-in training text.")
        objective: Objective
        if head is EXTRACTION:
            objective = Answering(encode, stories, [*filter(None, [theirs, passages])], rename)
        else:
            told = [Example(story.text) for story in stories]
            own = [unseen(material.remarks()), told, unseen(material.remarks()), passages]
            sources = [source for one in own for source in (theirs, one) if source]
            objective = Classifying(encode, sources, rename)
        model = adapt(checkpoint.model, _RANK, self.options.seed)
        train(model, objective, self.options.for_consistency(()), self.folder, self.progress)
        return model

    def further(
        self, checkpoint: Checkpoint, head: Head, lessons: Sequence[Lesson], rename: Caster | None
    ) -> Any:
        options = self.options
        for number, lesson in enumerate(lessons, 1):
            seed = derive_seed(options.seed, number) % 2**32
            if lesson.head is not head:
                checkpoint, head = with_head(checkpoint, lesson.head, seed), lesson.head
            examples = random.Random(seed).sample(lesson.examples, len(lesson.examples))
            size = options.batch_size or _STAGE_BATCH
            objective = Supervised(checkpoint, head, examples, size, rename)
            model, folder = checkpoint.model.requires_grad_(True), self.folder / f"stage-{number}"
            train(model, objective, options.for_stage(lesson), folder, self.progress)
        return checkpoint.model
