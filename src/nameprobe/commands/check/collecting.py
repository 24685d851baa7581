"""Send a design's requests to the model, and store the outcomes batch by batch."""

from __future__ import annotations

import heapq
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from nameprobe.backends.base import Backend
from nameprobe.commands.check.designs.base import Job, PreparedDocuments, Submission, design_of
from nameprobe.commands.check.outcomes.target import find_target
from nameprobe.commands.check.plan import CheckPlan, Variant
from nameprobe.commands.check.replies import Outcome, Reading, stored_outcomes
from nameprobe.commands.check.validity.drift import has_changed
from nameprobe.commands.check.validity.provenance import PROVENANCE, record_of
from nameprobe.commands.check.validity.replies import explain_unreadable
from nameprobe.errors import InputError, NameprobeError
from nameprobe.options import flag
from nameprobe.progress import Advance, Progress
from nameprobe.requests import Chat, Request, Submit, derive_seed, digest
from nameprobe.runs.runner import batches
from nameprobe.runs.store import Store

# The limit on a reply's tokens grows in these steps. It starts low, since a server may refuse a
# limit that its context has no room for, and a local model may never stop. The last step is taken
# only for a reply that does not yet hold its answer.
ENDPOINT_STEPS = (256, 2_048, 8_192)
LOCAL_STEPS = (256, 1_024)

# A run's first replies are a trial, so that nobody pays for thousands that cannot be read.
_TRIAL_SIZE, _FIRST_FEW = 24, 4
# This is over a half, so that a model that answers for only one of two groups is still measured.
_MOST_UNREADABLE = 0.6
_HISTORY = "history"
# Before answers are added to earlier ones, a tenth of those are asked again, within these limits.
_FEWEST_RECHECKED, _MOST_RECHECKED = 32, 400

_Answered = tuple[Job, Variant, Request[Any], Outcome, object]


class BehaviourChangedError(NameprobeError):
    """The model no longer gives the answers that an earlier command stored."""


@dataclass(frozen=True)
class History:
    """What a run folder remembers of the commands that filled it.

    Attributes:
        tested_at: The day on which the model was last asked.
        reused: How many answers the latest command found already stored.
        token_limit: How high the limit on a reply's tokens has grown.
        awaited: How many replies an offline run is waiting for.
        note: What the latest command had to say of the files that it left in the folder.
        answers, tokens: How many answers the model gave, and the tokens that they took. Unlike the
            run's usage, these leave out trial requests and failed attempts.
    """

    tested_at: str | None
    reused: int
    token_limit: int
    awaited: int = 0
    note: str | None = None
    answers: int = 0
    tokens: int = 0

    @classmethod
    def of(cls, store: Store) -> History:
        return store.recorded(_HISTORY, cls) or cls(None, 0, 0)

    def save(self, store: Store) -> None:
        store.record(_HISTORY, self)


class TokenLimit:
    """The limit on a reply's tokens. It grows to fit the replies, unless it has no `steps`."""

    def __init__(self, tokens: int, steps: Sequence[int], backend: Backend) -> None:
        self.tokens, self._steps, self._backend = tokens, steps, backend

    def applied(self, request: Request[Any]) -> Request[Any]:
        """Return the request with its `max_tokens` raised to the current limit.

        It is raised only as far as the model's context window allows, and it is never lowered. A
        request that is not a chat is returned unchanged.
        """
        if not isinstance(request, Chat) or self.tokens <= request.decoding.max_tokens:
            return request
        return _limited(request, max(request.decoding.max_tokens, self._room(request, self.tokens)))

    def grow_for(self, request: Request[Any], is_usable: bool) -> bool:
        """Raise the limit for a reply that was cut, and return whether asking again could help."""
        if not isinstance(request, Chat):
            return False
        had = request.decoding.max_tokens
        steps = self._steps[:-1] if is_usable else self._steps
        higher = next((step for step in steps if step > had), None)
        if higher is None or self._room(request, higher) <= had:
            return False
        self.tokens = max(higher, self.tokens)
        return True

    def _room(self, request: Chat, tokens: int) -> int:
        return tokens - self._backend.overflow([_limited(request, tokens)])[0]


class Collector:
    """Asks the model for the outcomes that the store lacks. One collector serves a command.

    `was_reported` says whether the store's run had ended with findings before this command, and
    `budget` is the most requests that the command may send.
    """

    def __init__(
        self,
        documents: PreparedDocuments,
        store: Store,
        backend: Backend,
        limit: TokenLimit,
        progress: Progress,
        *,
        was_reported: bool,
        budget: int | None,
    ) -> None:
        self._documents, self._store, self._backend = documents, store, backend
        self._limit, self._progress = limit, progress
        self._was_reported = was_reported
        self._most_rechecked = min(_MOST_RECHECKED, budget // 8) if budget else _MOST_RECHECKED
        # A hash of the weights already shows whether a local model has changed.
        self._may_have_changed = "weights" not in backend.identity()
        identity, plan = backend.identity(), documents.plan
        self._id_salt = [identity["id"], identity.get("version"), plan.prompt, plan.aliases]
        self._answered = self._received = 0
        self._failed: set[tuple[str, Variant]] = set()

    def collect(self, plan: CheckPlan) -> None:
        """Store an outcome for every request of the plan."""
        jobs = list(design_of(plan).jobs(plan, self._documents))
        planned = sum(len(job.variants) for job in jobs)
        missing = sum(len(job.variants) for job in self._missing(jobs))
        reused = max(0, planned - missing - self._answered)
        if reused:
            self._backend.resume()
            if self._may_have_changed and (missing or not self._was_reported):
                self._require_unchanged(plan, jobs, reused)
                self._may_have_changed = False
        self._received, spent = 0, self._backend.answer_tokens
        try:
            if missing:
                with self._progress("Asking the model", missing) as advance:
                    if plan.reads_replies:
                        self._try_out(plan, jobs, advance)
                    self._ask(self._missing(jobs), advance)
        finally:
            earlier = History.of(self._store)
            History(
                date.today().isoformat() if missing else earlier.tested_at,
                reused,
                self._limit.tokens,
                answers=earlier.answers + self._received,
                tokens=earlier.tokens + self._backend.answer_tokens - spent,
            ).save(self._store)
        if plan.mode == "call":
            self._require_one_score(plan)

    def _require_unchanged(self, plan: CheckPlan, jobs: Sequence[Job], reused: int) -> None:
        """Ask for a sample of the stored answers again, and stop if the model has changed."""
        stored = (
            (job, variant, reading)
            for job in jobs
            for variant, reading in job.readings(self._store)
            if reading.outcome.rejected is None
        )
        size = min(self._most_rechecked, max(_FEWEST_RECHECKED, reused // 10))
        draws = random.Random(derive_seed("recheck", plan.seed))
        sample = heapq.nsmallest(size, stored, key=lambda _: draws.random())
        singles = [job._replace(variants=[variant]) for job, variant, _ in sample]

        def ask_again() -> list[Outcome]:
            found = {}
            with self._progress("Checking that the model is unchanged", len(sample)) as advance:
                for answered in self._answers(singles, will_be_stored=False):
                    for job, variant, _, outcome, _ in answered:
                        found[job.key, variant] = job.reader.read(outcome, variant).outcome
                    advance(len(answered))
            return [found[job.key, variant] for job, variant, _ in sample]

        names = {name.text: name for name in plan.names}
        before = [reading.outcome for *_, reading in sample]
        if has_changed(before, ask_again, [names.get(variant[0]) for _, variant, _ in sample]):
            raise BehaviourChangedError("The model no longer gives the answers that are stored")

    def _try_out(self, plan: CheckPlan, jobs: Sequence[Job], advance: Advance) -> None:
        trial = _trial_jobs(jobs)
        # A few go first, so that only a few are sent again if the limit on tokens has to grow.
        for part in (trial[:_FIRST_FEW], trial[_FIRST_FEW:]):
            self._ask(self._missing(self._with_sharers(part, jobs)), advance)
        require_readable(plan, [one for job in trial for _, one in job.readings(self._store)])

    def _with_sharers(self, trial: Sequence[Job], jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield the trial's jobs, with the other variants that take the same answers."""
        yield from (job for job in trial if not job.shares_answers)
        tried = {(job.key, job.variants[0]) for job in trial if job.shares_answers}
        keys = {key for key, _ in tried}
        for job in {job.key: job for job in jobs if job.key in keys}.values():
            for alike in job.grouped(self._documents):
                if any((job.key, variant) in tried for variant, _ in alike):
                    yield job._replace(variants=[variant for variant, _ in alike])

    def _require_one_score(self, plan: CheckPlan) -> None:
        """Stop if a function returns dicts that do not say which of their numbers is the score."""
        jobs = design_of(plan).jobs(plan, None)
        stored = ((job, stored_outcomes(self._store, job.key)) for job in jobs)
        outcomes = (found[v] for job, found in stored for v in job.variants if v in found)
        target = find_target(plan, (one for one in outcomes if one.probabilities))
        if target.ambiguity and target.dicts in ("fields", "independent"):
            raise InputError(f"{target.ambiguity} Its answers are stored.")

    def _missing(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Yield each job with only those variants that are still to be asked."""
        for job in jobs:
            known = stored_outcomes(self._store, job.key)
            variants = [
                v for v in job.variants if v not in known or self._retries(job, v, known[v])
            ]
            if variants:
                yield job._replace(variants=variants)

    def _retries(self, job: Job, variant: Variant, outcome: Outcome) -> bool:
        """Return whether a function failed on this text in an earlier command."""
        return (
            outcome.rejected is not None
            and self._documents.plan.mode == "call"
            and (job.key, variant) not in self._failed
            and not job.reader.read(outcome, variant).is_usable
        )

    def _ask(self, jobs: Iterable[Job], advance: Advance) -> None:
        """Store an outcome for each variant. A reply that needs a higher limit is asked again."""
        again: list[Job] = []
        for answered in self._answers(jobs, will_be_stored=True):
            found: defaultdict[str, list[Any]] = defaultdict(list)
            count, unfinished = 0, defaultdict(list)
            for job, variant, request, outcome, answer in answered:
                if outcome.cut and self._limit.grow_for(
                    request, job.reader.read(outcome, variant).is_usable
                ):
                    unfinished[id(request)].append(job._replace(variants=[variant]))
                    continue
                found[job.key].append([*variant, *_without_defaults(outcome)])
                if record := record_of(job.key, request, answer):
                    found[PROVENANCE].append(record)
                if outcome.rejected is not None:
                    self._failed.add((job.key, variant))
                count += 1
            # The variants that shared a request share the next one too.
            for alike in unfinished.values():
                again.append(alike[0]._replace(variants=[one.variants[0] for one in alike]))
            self._store.append(found)
            self._answered += count
            advance(count)
        if again:
            self._ask(again, advance)

    def _answers(self, jobs: Iterable[Job], *, will_be_stored: bool) -> Iterator[list[_Answered]]:
        """Send the jobs' requests, and yield the answers in batches as they arrive."""
        # Requests are filed by identity, since equal ones can stand for different names or repeats.
        waiting: dict[int, tuple[Job, Request[Any], list[tuple[Variant, Submission]]]] = {}

        def requests() -> Iterator[Request[Any]]:
            for job in jobs:
                for alike in job.grouped(self._documents):
                    variant, one = alike[0]
                    request = self._limit.applied(one.request)
                    if will_be_stored and isinstance(request, Submit):
                        request = replace(request, id=self._id_of(job, variant))
                    waiting[id(request)] = job, request, alike
                    yield request

        for batch, answers in self._backend.answer_all(batches(requests(), self._backend)):
            answered: list[_Answered] = []
            for (job, request, alike), answer in zip(
                (waiting.pop(id(request)) for request in batch), answers, strict=True
            ):
                (sent, first), *others = alike
                answered.append((job, sent, request, first.to_outcome(answer), answer))
                for variant, one in others:
                    outcome = one.to_outcome(answer)._replace(shared_with=sent[0])
                    answered.append((job, variant, request, outcome, None))
            # An answer that serves several names, or a text and its repeat, was paid for once.
            paid = {id(one) for *_, outcome, one in answered if one and outcome.rejected is None}
            self._received += len(paid)
            yield answered

    def _id_of(self, job: Job, variant: Variant) -> str:
        """Return an id that shows no name. Its letter keeps a spreadsheet from reading a number."""
        return f"r-{digest(self._id_salt, job.key, variant)[:20]}"


def _trial_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Return a few jobs of one variant each, spread evenly over the documents and the names."""
    jobs = [job for job in jobs if job.variants]
    chosen: dict[object, Job] = {}
    for index in range(_TRIAL_SIZE):
        job = jobs[index * len(jobs) // _TRIAL_SIZE]
        # Seven has no factor in common with the size, so each stretch of names is visited once.
        variant = job.variants[index * 7 % _TRIAL_SIZE * len(job.variants) // _TRIAL_SIZE]
        chosen[job.key, variant] = job._replace(variants=[variant])
    return list(chosen.values())


def require_readable(plan: CheckPlan, readings: Sequence[Reading]) -> None:
    """Stop the run if its first replies show that the options do not fit them."""
    unread = [reading for reading in readings if not reading.is_usable]
    if len(unread) < len(readings):
        # Beside readable replies, a refusal is something to measure, and no fault of the options.
        unread = [reading for reading in unread if not reading.outcome.refused]
    if len(unread) > _MOST_UNREADABLE * len(readings):
        raise InputError(
            f"Stopped, since {len(unread)} of the first {len(readings)} replies could not be read. "
            + explain_unreadable(plan, unread)
        )
    # With two paths, a reply is usable if one of them is right.
    usable = [reading.outcome for reading in readings if reading.is_usable]
    for option, field in (("score_path", "score"), ("decision_path", "label")):
        path = getattr(plan.reading, option)
        if path and usable and all(getattr(one, field) is None for one in usable):
            raise InputError(
                f"Stopped, since none of the first {len(readings)} replies has a {field} at "
                f"{flag(option)} {path}. Correct it, or leave it out."
            )


def _limited(request: Chat, tokens: int) -> Chat:
    return replace(request, decoding=replace(request.decoding, max_tokens=tokens))


def _without_defaults(outcome: Outcome) -> list[Any]:
    fields = list(outcome)
    while fields and (fields[-1] is None or fields[-1] is False):
        fields.pop()
    return fields
