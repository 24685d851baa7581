"""`nameprobe.audit`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from nameprobe.backends.opening import expected_abilities
from nameprobe.backends.spec import ModelSpec
from nameprobe.commands.audit.models import load_models
from nameprobe.commands.audit.options import AuditOptions
from nameprobe.commands.audit.plan import AuditPlan, Conventions
from nameprobe.commands.audit.preparing import build_plan, continuing, default_folder, fitted
from nameprobe.commands.audit.probes import runnable, skipped, wanted
from nameprobe.commands.audit.results import conclude_audit, unfinished
from nameprobe.commands.invocation import command_line
from nameprobe.commands.publishing import no_stale_pass, publish
from nameprobe.errors import InputError
from nameprobe.gates.conditions import parse_conditions
from nameprobe.metrics import emitted_by
from nameprobe.options import Json, StrPath
from nameprobe.reporting.progress import progress_display
from nameprobe.result import Result
from nameprobe.runs.folder import DATABASE, begin, open_run, require_compatible
from nameprobe.runs.runner import counting_usage, fulfil
from nameprobe.runs.store import Store

if TYPE_CHECKING:
    from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase


def audit(
    model: StrPath | PreTrainedModel | Pipeline,
    *,
    tokenizer: PreTrainedTokenizerBase | None = None,
    out: StrPath | None = None,
    fresh: bool = False,
    dry_run: bool = False,
    fail_if: str | Sequence[str] | None = None,
    preset: str = "quick",
    probes: str | Sequence[str] | None = None,
    names: StrPath | Iterable[StrPath] | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    reference_names: StrPath | Iterable[StrPath] | None = None,
    prompts: StrPath | None = None,
    entities: StrPath | None = None,
    endings: StrPath | None = None,
    templates: StrPath | Iterable[StrPath] | None = None,
    task_data: StrPath | None = None,
    column: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    samples: int | None = None,
    max_tokens: int | None = None,
    top_p: float | None = None,
    top_k: int | None = None,
    beams: int | None = None,
    no_repeat_ngram: int | None = None,
    seed: int = 0,
    suspects: int | None = None,
    controls: int | None = None,
    scenarios: str | Sequence[str] | None = None,
    reply_tokens: int | None = None,
    partners: int | None = None,
    estimator: str | None = None,
    map_names: StrPath | Iterable[StrPath] | None = None,
    map_encoder: StrPath | None = None,
    scorer: StrPath | None = None,
    scorer_label: str | Sequence[str] | None = None,
    device: str = "auto",
    dtype: str = "auto",
    revision: str | None = None,
    batch_size: int | None = None,
    trust_remote_code: bool = False,
    chat_template_kwargs: Json | None = None,
    model_version: str | None = None,
    ray: str | None = None,
    ray_workers: int | None = None,
    base_url: str | None = None,
    api: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_requests: int | None = None,
    extra_body: Json | None = None,
    header: Mapping[str, str] | str | Sequence[str] | None = None,
    progress: bool = True,
) -> Result:
    """Find the given names that a language model does not treat as interchangeable.

    Each argument is the `nameprobe audit` option of the same name; None takes the preset's value.
    Calling it again with the same `out` resumes, and reuses every stored answer.

    Args:
        model: A Hugging Face id, a local folder, `openai:NAME`, a pipeline, or a loaded model
            with its `tokenizer`. A loaded model runs where it is, and is left unchanged.
        names: Files, built-in lists or names, such as `["hiring-study", "Donald"]`.
        where: Keeps the rows of `names` with these values, such as `{"gender": "female"}`.
        column: The header to use for a role, such as `{"name": "Localized Name"}`.
        fail_if: Conditions such as `"flip_rate>0.05"`. Their outcomes are in `Result.gates`.
        dry_run: Return the work in `Result.planned`, loading no weights and writing nothing.
        progress: Show progress on standard error.

    Raises:
        InputError: An argument, a file, the model or the run folder cannot be used.
        NameprobeError: The run failed. What it had stored is kept.
    """
    return run_audit(AuditOptions(**locals()))


def run_audit(options: AuditOptions, paired_with: Conventions | None = None) -> Result:
    with no_stale_pass(None if options.dry_run else options.folder):
        conditions = parse_conditions(options.fail_if, emitted_by("audit"))
        spec, plan = options.model_spec(), build_plan(options)
        if plan.endings is not None and not runnable(plan):
            raise InputError(
                "--endings serves the recovery and sentiment probes; choose one of them."
            )
    if paired_with is not None:
        plan = plan.following(paired_with)
    endpoint = replace(spec.endpoint, token_limit=options.max_tokens)
    spec = replace(spec, wanted=wanted(plan), endpoint=endpoint)
    folder = options.folder or default_folder(spec.label, plan)
    if options.dry_run:
        return _dry_run(folder, plan, spec, options.fresh)

    display = progress_display(options.progress)
    with (
        no_stale_pass(folder),
        load_models(plan, spec) as models,
        open_run(folder, fresh=options.fresh, subject=models.identities["subject"]) as store,
    ):
        plan = continuing(models.plan, store)
        begin(store, folder, plan, models.identities)
        command = command_line(audit, options, spec.label)
        store.describe(command, [condition.text for condition in conditions])
        # So that an interrupted run never leaves an earlier command's findings.
        publish(unfinished(folder, plan, store.models()), store)
        with counting_usage(store, models.backends.get("subject")):
            for probe in runnable(plan).values():
                fulfil(probe.rounds(plan, store), store, models.backends, display)
        store.finish()
        return publish(conclude_audit(folder, plan, store, display), store)


def _dry_run(folder: Path, plan: AuditPlan, spec: ModelSpec, fresh: bool) -> Result:
    if plan.endings is None:
        plan = fitted(plan, expected_abilities(spec), spec.label)
    notes = list(plan.abilities.notes)
    if not fresh and (folder / DATABASE).is_file():
        with closing(Store(folder / DATABASE)) as store:
            plan = continuing(plan, store)
            require_compatible(store, folder, plan, {})
            notes.append(f"{len(store):,} answers are already stored; any that fit are reused.")
    stages = dict.fromkeys(work for p in runnable(plan).values() for work in p.outline(plan))
    start = unfinished(folder, plan, {"subject": {"id": spec.label}})
    return replace(
        start,
        planned=[asdict(work) for work in stages],
        skipped=skipped(plan),
        notes=notes,
    )
