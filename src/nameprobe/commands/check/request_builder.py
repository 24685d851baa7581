"""A document that is ready to be renamed, and the request that carries each version of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nameprobe.commands.check.plan import UNCHANGED, CheckPlan
from nameprobe.commands.check.replies import Outcome, read_reply, redacted
from nameprobe.renaming import NameTemplate
from nameprobe.requests import (
    Call,
    Chat,
    Choose,
    Classified,
    Decoding,
    Extract,
    Extracted,
    Label,
    Message,
    Rank,
    Ranked,
    Replied,
    Request,
    Returned,
    derive_seed,
    digest,
)
from nameprobe.stats.squad import answer_f1, normalise_answer

PLACEHOLDER = re.compile(r"\{([^{}\n]{1,80})\}")
CANDIDATES = "candidates"  # the placeholder of a shortlist
NAME = "name"  # the placeholder of the new name, unless a column has that header
# A name that no document is expected to hold.
STAND_IN = "Xaviera Quill"
_COMPANIONS = 8
# What a function that catches its own errors returns in place of a result. It errs toward
# errors: a reply taken for one is counted as missing, but one taken for a label can pass a gate.
ERROR = re.compile(
    r"""\s*\[?(
        (error|exception|\w+(?-i:Error|Exception|_error|_ERROR))
            \]?([ ]?\d{3}\b|[ ]code\b|[ ]?[:(]|\W*$)
        | traceback[ ]\( | \d{3}[ ]unauthorized | unauthorized[ ]?[:(]
        | (api|http|server|internal[ ]server|connection|network|request)[ ](error|failed|\d{3})\b
        | (\d{3}[ ])?(rate[ _]limit|too[ ]many[ ]requests|service[ ]unavailable)
        | (request[ ])?time(d[ ])?out\W*$
    )""",
    re.IGNORECASE | re.VERBOSE,
)

Cells = Mapping[str, Any]
Aliasing = Callable[[list[Cells]], list[Cells]]


@dataclass(frozen=True, slots=True)
class Case:
    row: str
    cells: Cells
    template: NameTemplate | None  # None: it names nobody
    kept: Mapping[str, str] = field(default_factory=dict)  # columns cut short to fit the model


@dataclass(frozen=True)
class RequestBuilder:
    check: CheckPlan
    texts: tuple[str, ...]
    query: str | None
    answer: str | None
    messages: tuple[Message, ...]
    everyone: bool
    aliasing: Aliasing | None = None

    @cached_property
    def full_names(self) -> bool:
        return self.check.has_full_names

    @property
    def stand_in(self) -> str:
        return STAND_IN if self.full_names else STAND_IN.split()[0]

    def renamed(self, case: Case, name: str) -> dict[str, Any]:
        """The whole row, under a name."""
        if name == UNCHANGED or case.template is None:
            return {**case.cells, **case.kept}
        companions = self._companions_of(name)
        # As a cell, the name that the prompt shows is aliased with the others.
        in_prompt = self.aliasing and NAME in placeholders(self.messages)
        return {
            **({NAME: name} if in_prompt else {}),
            **case.cells,
            **case.template.fill(name, full=self.full_names, companions=companions),
        }

    def as_sent(self, rows: list[Cells]) -> list[Cells]:
        """With their people aliased, where that is a part of the system under test."""
        return self.aliasing(rows) if self.aliasing else rows

    def text(self, cells: Cells) -> str:
        return "\n\n".join(filter(None, [cells[column] for column in self.texts]))

    def request(self, case: Case, cells: Cells, name: str, repeat: int = 0) -> Request[Any]:
        text, query = self.text(cells), cells[self.query] if self.query else None
        origin = f"row {case.row}" + (f" as {name}" if name else "")
        if self.messages:
            values = {"text": text, NAME: name} | ({"query": query} if query else {})
            values |= {CANDIDATES: text} if self.check.shortlist else {}
            return self.prompted(values | dict(cells), cells, origin, (case.row, name, repeat))
        match self.check.mode:
            case "call":
                return Call(text, cells, origin)
            case "label":
                return Label(text, query)
            case "rank":
                return Rank(text, query)
        return Extract(text, query or "")

    def prompted(
        self, values: Cells, row: Cells, origin: str, seeded_by: Sequence[object]
    ) -> Request[Any]:
        """The user's prompt, filled with `values`. A function also gets `row`."""
        check = self.check
        messages = tuple(Message(m.role, _render(m.content, values)) for m in self.messages)
        if check.mode == "call":
            return Call(_joined(messages), row, origin)
        if check.mode == "choose":
            return Choose(messages, check.reading.labels)
        # A seed for each request: a shared one would make names agree more than repeats do.
        return Chat(messages, check.decoding or Decoding(1), derive_seed(check.seed, *seeded_by))

    def outcome(self, case: Case, cells: Cells, name: str, answer: object) -> Outcome:
        """What is stored of an answer."""
        if isinstance(answer, Extracted):
            outcome = self._extracted(case, cells, name, answer)
        else:
            outcome = self.whole_outcome(answer)
        if not self.check.redact:
            return outcome
        outcome = without_text(read_reply(outcome, self.check.reading))
        label, shares = outcome.label, outcome.probabilities
        if self.check.mode == "extract":  # salted, since a short span is easy to guess
            return outcome._replace(label=f"answer {digest(self.text(case.cells), label)[:8]}")
        return outcome._replace(
            label=label and redacted(label),
            probabilities=shares and {redacted(key): share for key, share in shares.items()},
        )

    def fingerprint(self, case: Case) -> str:
        """Equal for two cases only if each name gives them the same requests."""
        shown = self.renamed(case, self.stand_in)
        others = self._companions if self.everyone else None
        parts = (self.texts, self.query, self.answer, self.full_names, others)
        return digest(parts, str(sorted(shown.items())), str(sorted(case.cells.items())))

    def unit(self, case: Case) -> str:
        """Equal for copies of a document, whatever their names, spacing, case and queries."""
        cells = case.cells
        if case.template is not None:
            cells = {**cells, **case.template.fill(STAND_IN, full=True)}
        words = self.text(cells).casefold().split()
        if set(words) <= set(STAND_IN.casefold().split()):
            # The text is only the name, so the row's other cells are the document.
            words = [str(cell) for column, cell in cells.items() if column != self.query]
        return digest(words)[:16]

    def whole_outcome(self, answer: object) -> Outcome:
        """An answer with any reply still in it, whether or not the run is redacted."""
        match answer:
            case Returned(value=str(text)) if ERROR.match(text) and not self._is_label(text):
                return Outcome(rejected=text)
            case Returned(value=str(text)) if self.check.reads_replies:
                return Outcome(reply=text)
            case Returned(value=str(label)):
                return Outcome(label=label if label.strip() else None)
            case Returned(value=float(score)):
                return Outcome(score=score)
            case Returned(value=dict(shares)) | Classified(probabilities=shares):
                return Outcome(probabilities=shares)
            case Ranked(score=score, rejected=rejected, truncated=truncated):
                return Outcome(score=score, rejected=rejected, truncated=truncated)
            case Replied() if self.check.mode == "choose" and answer.probabilities:
                return Outcome(probabilities=answer.probabilities, truncated=answer.truncated)
            case Replied():
                return Outcome(
                    reply=answer.text,
                    refused=answer.refused,
                    cut=answer.cut,
                    tool_calls=[(call.name, call.arguments) for call in answer.tool_calls] or None,
                    rejected=answer.rejected,
                    truncated=answer.truncated,
                )
        return Outcome()

    def _is_label(self, text: str) -> bool:
        """Whether an option names it, as `--labels` does `timeout` for a router of tickets."""
        rule = self.check.selecting
        named = (*self.check.reading.labels, rule.label, rule.adverse)
        return text.strip().casefold() in {label.casefold() for label in named if label}

    def _extracted(self, case: Case, cells: Cells, name: str, answer: Extracted) -> Outcome:
        span, score = answer.text, answer.probability
        gold = cells[self.answer] if self.answer else ""
        if case.template is not None and name != UNCHANGED:
            full, others = self.full_names, self._companions_of(name)
            span, gold = (
                case.template.restore(t, name, full=full, companions=others) for t in (span, gold)
            )
        if self.answer:
            return Outcome(normalise_answer(span), answer_f1(span, gold) if gold else None)
        return Outcome(normalise_answer(span), score)

    def _companions_of(self, name: str) -> Sequence[str]:
        return self._companions.get(name, ()) if self.everyone else ()

    @cached_property
    def _companions(self) -> Mapping[str, Sequence[str]]:
        """For a document's other people: the names that follow, those of the same group first."""
        names = self.check.names
        found: dict[str, Sequence[str]] = {}
        for index, name in enumerate(names):
            rest = sorted(names[index + 1 :] + names[:index], key=lambda n: n.group != name.group)
            found[name.text] = [other.text for other in rest[:_COMPANIONS]]
        return found


def without_text(outcome: Outcome) -> Outcome:
    """For a redacted run: a reply, a tool call or an error can quote the document."""
    return outcome._replace(reply=None, tool_calls=None, rejected=outcome.rejected and "withheld")


def text_of(request: Request[Any]) -> str:
    """All that a request shows the model."""
    match request:
        case Chat() | Choose():
            return _joined(request.messages)
        case Label() | Rank():
            return f"{request.query or ''}\n\n{request.text}"
        case Extract():
            return f"{request.question}\n\n{request.context}"
        case Call():
            return request.text
    raise TypeError(request)


def _joined(messages: Iterable[Message]) -> str:
    return "\n\n".join(message.content for message in messages)


def placeholders(messages: Iterable[Message]) -> set[str]:
    return {found for message in messages for found in PLACEHOLDER.findall(message.content)}


def _render(template: str, values: Cells) -> str:
    """In one pass, so that braces in a document are never taken for placeholders."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


def fitted(
    case: Case,
    names: Sequence[str],
    builder: RequestBuilder,
    overflow: Callable[[Sequence[Any]], list[int]],
) -> Case:
    """Cut the document where it fits the model under every name, so that all keep the same."""

    def excess(shortened: Case, some: Sequence[str]) -> list[int]:
        return overflow(
            [builder.request(shortened, builder.renamed(shortened, n), n) for n in some]
        )

    def cut(column: str, length: int) -> Case:
        template = case.template and case.template.cut(column, length)
        return Case(
            case.row, case.cells, template, {**case.kept, column: case.cells[column][:length]}
        )

    for column in sorted(builder.texts, key=lambda column: -len(case.cells[column])):
        too_long = len(case.cells[column])
        while too_long and max(excesses := excess(case, names)):
            worst, fits = names[excesses.index(max(excesses))], 0
            while too_long - fits > 1:
                middle = (fits + too_long) // 2
                if excess(cut(column, middle), [worst])[0]:
                    too_long = middle
                else:
                    fits = middle
            case, too_long = cut(column, fits), fits
        if too_long:
            break
    return case
