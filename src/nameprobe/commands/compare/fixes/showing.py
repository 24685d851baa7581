"""The table of fixes, and the sentences that say which to choose."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nameprobe.commands.compare.fixes.choosing import (
    LEAST_DECISIONS,
    LEAST_ORDERING,
    Candidate,
    Choice,
)
from nameprobe.commands.labelled_runs import Results, headings
from nameprobe.reporting.tables import Cell, Table
from nameprobe.reporting.verdicts import summarise
from nameprobe.reporting.view import View
from nameprobe.reporting.words import NOTHING, count, listing, number, percent, shortened
from nameprobe.stats.intervals import Estimate

_WHERE_WIDTH = 32


def fixes_table(runs: Results, choice: Choice) -> Table:
    """Return the table with a column for the baseline and for each candidate."""

    def verdict(one: Candidate) -> Cell:
        summary = summarise(View(runs[one.run]))
        return Cell(summary.label, verdict=summary.verdict)

    cells: dict[str, Callable[[Candidate], Cell]] = {
        "Verdict": verdict,
        "Worst gap": lambda one: Cell(number(one.gap), shortened(one.where, _WHERE_WIDTH)),
        "Change in it": lambda one: _with_interval(one.change, signed=True),
        "Ordering kept": lambda one: _with_interval(one.ordering),
        "Decisions kept": lambda one: _with_interval(one.decisions),
        "Same decision": lambda one: Cell(
            percent(one.same_decisions),
            "own repeats" * (one is choice.baseline and one.same_decisions is not None),
        ),
        "Selected": lambda one: Cell(percent(one.selection_rate)),
        "Tokens a document": lambda one: Cell(number(one.tokens, 0)),
    }
    columns = [choice.baseline, *choice.candidates]
    rows = [[Cell(title), *map(cell, columns)] for title, cell in cells.items()]
    note = (
        f"The worst gap is {choice.measure}, over all rows or in a job that differs. The 95% "
        f"intervals are paired by document, and allow for {count(len(columns) - 1, 'candidate')}. "
        "A perfect fix with the noise of the baseline's own repeats keeps 1, and a coin keeps 0. "
        f"A fix must keep {LEAST_ORDERING} of the ordering and {LEAST_DECISIONS} of the decisions."
    )
    return Table(
        f"Fixes for {choice.baseline.run}",
        ["Measure", *headings(runs)],
        [row for row in rows if any(cell.text != NOTHING for cell in row[1:])],
        note,
    )


def recommendation(runs: Results, choice: Choice) -> Iterator[str]:
    """Yield the sentence that says which fix to choose, and then why not each of the others."""
    if choice.obstacle:
        yield f"No fix is recommended, since {choice.obstacle}."
        return
    if best := next((one for one in choice.candidates if one.run == choice.recommended), None):
        yield (
            f"Recommended: {best.run}. It narrows the worst gap from {number(choice.baseline.gap)} "
            f"to {number(best.gap)}, and still tells the documents apart as the baseline does."
        )
        if runs[best.run].status == "inconclusive":
            yield f"The check of {best.run} is inconclusive, so add documents before you ship it."
        if others := choice.supported[1:]:
            yield f"The data also support {listing(others)}."
    else:
        yield "No fix is recommended."
    for one in choice.candidates:
        if one.objections:
            yield f"Against {one.run}: {listing(one.objections)}."


def _with_interval(estimate: Estimate | None, *, signed: bool = False) -> Cell:
    if estimate is None:
        return Cell(NOTHING)
    value, low, high = (
        number(one, signed=signed) for one in (estimate.value, estimate.low, estimate.high)
    )
    return Cell(value, f"{low} to {high}")
