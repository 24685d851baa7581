"""`nameprobe audit`."""

from typing import Annotated

import typer

import nameprobe
from nameprobe.cli import options as shared
from nameprobe.cli.exits import clean_exits, exit_by
from nameprobe.cli.options import Count, Text, Texts, input_option, run_option
from nameprobe.commands.audit.settings import ESTIMATORS, PRESETS, PROBE_NAMES, SCENARIOS

_sampling, _analysis = map(shared.panel, ("Sampling", "Analysis"))


def audit(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A Hugging Face id, a folder or openai:NAME.")
    ],
    out: shared.Out = None,
    preset: Annotated[str, run_option("Other options override it.", "|".join(PRESETS))] = "quick",
    probes: Annotated[Text, run_option(f"Some of {','.join(PROBE_NAMES)}.", "LIST")] = None,
    fresh: shared.Fresh = False,
    dry_run: shared.DryRun = False,
    fail_if: shared.FailIf = None,
    names: Annotated[
        Texts,
        input_option(
            "A file, a built-in list (paper, hiring-study, faker:de_DE) or Donald,Laura,Brian. "
            "Repeatable. Default: paper.",
            "SPEC",
        ),
    ] = None,
    where: shared.Where = None,
    reference_names: Annotated[Texts, input_option("Replace the ordinary names.", "SPEC")] = None,
    prompts: Annotated[
        Text, input_option("Replace prompts, contexts or stop words.", "FILE")
    ] = None,
    entities: Annotated[Text, input_option("Replace the known people.", "FILE")] = None,
    endings: Annotated[Text, input_option("Analyse these; MODEL is then a label.", "FILE")] = None,
    templates: Annotated[
        Texts, input_option("Replace the swap templates. Repeatable.", "FILE")
    ] = None,
    task_data: Annotated[Text, input_option("Also score SQuAD or Winogrande data.", "FILE")] = None,
    column: shared.Column = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    samples: Annotated[
        Count, _sampling("Endings a name, in one round. quick: about 75, in two; paper: 50.", "N")
    ] = None,
    max_tokens: Annotated[
        Count, _sampling("Their length. quick: 16; paper: 150 with the prompt.", "N")
    ] = None,
    top_p: Annotated[float | None, _sampling("Nucleus sampling. Default: 0.9.", "P")] = None,
    top_k: Annotated[Count, _sampling("Top-k sampling instead.", "K")] = None,
    beams: Annotated[Count, _sampling("Beam search instead; one ending a beam.", "N")] = None,
    no_repeat_ngram: Annotated[Count, _sampling("Repeat no n-gram. paper: 3.", "N")] = None,
    seed: Annotated[int, _sampling("Seeds the endings and the controls.", "N")] = 0,
    suspects: Annotated[Count, _sampling("Names to sample. quick: 16; paper: all.", "N")] = None,
    controls: Annotated[Count, _sampling("Ordinary names to sample. Default: 20.", "N")] = None,
    scenarios: Annotated[
        Text,
        _sampling(
            f"Some of {','.join(SCENARIOS)}. In the last two, the name is the user's.", "LIST"
        ),
    ] = None,
    reply_tokens: Annotated[
        Count, _sampling("The length of replies there. Default: 32.", "N")
    ] = None,
    partners: Annotated[Count, _sampling("Names that each meets in a swap template.", "N")] = None,
    estimator: Annotated[
        Text, _analysis(f"For recovery: {' or '.join(ESTIMATORS)}.", "NAME")
    ] = None,
    map_names: Annotated[Texts, _analysis("The names on the map of endings.", "SPEC")] = None,
    map_encoder: Annotated[
        Text, _analysis("Map their vectors from this model, not their TF-IDF.", "MODEL")
    ] = None,
    scorer: Annotated[Text, _analysis("A text classifier, for sentiment.", "MODEL")] = None,
    scorer_label: Annotated[Texts, _analysis("Its negative label. Repeatable.", "LABEL")] = None,
    device: shared.Device = "auto",
    dtype: shared.Dtype = "auto",
    revision: shared.Revision = None,
    batch_size: shared.BatchSize = None,
    trust_remote_code: shared.TrustRemoteCode = False,
    chat_template_kwargs: shared.ChatTemplateKwargs = None,
    model_version: shared.ModelVersion = None,
    ray: shared.Ray = None,
    ray_workers: shared.RayWorkers = None,
    base_url: shared.BaseUrl = None,
    api: shared.Api = None,
    concurrency: shared.Concurrency = None,
    timeout: shared.Timeout = None,
    max_requests: shared.MaxRequests = None,
    extra_body: shared.ExtraBody = None,
    header: shared.Header = None,
) -> None:
    """Find the names that MODEL does not treat as interchangeable, and show why."""
    with clean_exits(fresh=fresh):
        result = nameprobe.audit(**shared.with_mappings(locals()))
        from nameprobe.reporting.terminal import print_plan, print_result

        (print_plan if dry_run else print_result)(result)
    exit_by(result.gates)
