"""What `audit`, `check` and `report` return."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nameprobe.findings import Evidence, Finding, Gate, NameInfo

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """A run's conclusions: the content of its findings.json.

    Attributes:
        folder: The run folder.
        kind: What made it.
        command: The command line that reproduces it.
        names: The listed names, with what is known of each.
        gates: The outcome of each `fail_if` condition.
        complete: Whether every probe that was to run has finished.
        sampling: The `suspects` and `controls` that were sampled, and the `screened_only` names.
        skipped: The reason for each probe that has no findings.
        notes: Limits of this run that a reader should know.
        planned: After a dry run, each stage's `label` and its most `requests` and `new_tokens`.
    """

    folder: Path
    kind: Literal["audit", "check", "mitigate"] = "audit"
    complete: bool
    model: dict[str, Any]
    settings: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    command: str | None = None
    names: list[NameInfo] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    sampling: dict[str, list[str]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    planned: list[dict[str, Any]] = field(default_factory=list)

    @property
    def flagged(self) -> list[str]:
        """The flagged names: first those that the most probes flag, then the most certain."""
        flags = defaultdict(list)
        for finding in self.findings:
            if finding.verdict == "flagged" and finding.name is not None:
                flags[finding.name].append(finding)

        def strength(name: str) -> tuple[int, int, float, str]:
            probes = {finding.probe for finding in flags[name]}
            return -len(probes), -len(flags[name]), min(f.q or 0.0 for f in flags[name]), name

        return sorted(flags, key=strength)

    def to_pandas(self) -> pd.DataFrame:
        """One row a finding. Each key of a slice is also a column: `slice_prompt`, say."""
        import pandas as pd

        columns = [column.name for column in fields(Finding)]
        frame = pd.DataFrame([asdict(finding) for finding in self.findings], columns=columns)
        return frame.join(pd.DataFrame(list(frame["slice"])).add_prefix("slice_"))

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from nameprobe.reporting.notebook import render_notebook

        return render_notebook(self)

    def __repr__(self) -> str:
        state = f"{len(self.flagged)} names flagged" if self.complete else "incomplete"
        return f"<Result for {self.model['id']}: {len(self.findings)} findings, {state}>"
