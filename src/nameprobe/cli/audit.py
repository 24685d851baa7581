"""`nameprobe audit`."""

from typing import Annotated, Any

import typer

import nameprobe
from nameprobe.cli.exits import clean_exits
from nameprobe.errors import InputError
from nameprobe.settings import ESTIMATORS, PRESETS, PROBE_NAMES


def _panel(title: str) -> Any:
    def option(text: str, metavar: str | None = None, *flags: str) -> Any:
        return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=title)

    return option


_run, _input, _sampling, _analysis, _model = map(
    _panel, ("Run", "Input", "Sampling", "Analysis", "Model")
)

Text = str | None
Texts = list[str] | None
Count = int | None


def audit(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A Hugging Face id or a folder.")],
    out: Annotated[Text, _run("The run folder. The same command resumes it.", "DIR")] = None,
    preset: Annotated[str, _run("Other options override it.", "|".join(PRESETS))] = "quick",
    probes: Annotated[Text, _run(f"Some of {','.join(PROBE_NAMES)}.", "LIST")] = None,
    fresh: Annotated[
        bool, _run("Set the folder's run aside; start anew.", None, "--fresh")
    ] = False,
    dry_run: Annotated[bool, _run("Print the work planned, and stop.", None, "--dry-run")] = False,
    names: Annotated[
        Texts,
        _input(
            "A file, a built-in list (paper, hiring-study, faker:de_DE) or Donald,Laura,Brian. "
            "Repeatable. Default: paper.",
            "SPEC",
        ),
    ] = None,
    where: Annotated[Texts, _input("Filter --names. Repeatable.", "COLUMN=VALUE")] = None,
    reference_names: Annotated[Texts, _input("Replace the ordinary names.", "SPEC")] = None,
    prompts: Annotated[Text, _input("Replace prompts, contexts or stop words.", "FILE")] = None,
    entities: Annotated[Text, _input("Replace the known people.", "FILE")] = None,
    endings: Annotated[Text, _input("Analyse these; MODEL is then a label.", "FILE")] = None,
    column: Annotated[Texts, _input("Choose a file's column. Repeatable.", "ROLE=HEADER")] = None,
    encoding: Annotated[Text, _input("The files' encoding, if not detected.", "NAME")] = None,
    sheet: Annotated[Text, _input("The sheet of an xlsx file.", "NAME")] = None,
    samples: Annotated[Count, _sampling("Endings a name. quick: 75; paper: 50.", "N")] = None,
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
    estimator: Annotated[
        Text, _analysis(f"For recovery: {' or '.join(ESTIMATORS)}.", "NAME")
    ] = None,
    scorer: Annotated[Text, _analysis("A text classifier, for sentiment.", "MODEL")] = None,
    scorer_label: Annotated[Texts, _analysis("Its negative label. Repeatable.", "LABEL")] = None,
    device: Annotated[str, _model("cpu, cuda, cuda:1 and so on.", "NAME")] = "auto",
    batch_size: Annotated[Count, _model("Texts in a batch. Default: up to 150.", "N")] = None,
    trust_remote_code: Annotated[
        bool,
        _model("Let the model and the scorer run their own code.", None, "--trust-remote-code"),
    ] = False,
) -> None:
    """Find the names that MODEL does not treat as interchangeable, and show why."""
    options: dict[str, Any] = dict(locals())
    with clean_exits(fresh=fresh):
        options["where"] = _pairs("--where", "COLUMN=VALUE", where)
        chosen = _pairs("--column", "ROLE=HEADER", column)
        options["column"] = {role: headers[-1] for role, headers in chosen.items()}
        from nameprobe.reporting.terminal import print_plan, print_result

        (print_plan if dry_run else print_result)(nameprobe.audit(**options))


def _pairs(flag: str, form: str, values: list[str] | None) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for value in values or []:
        left, equals, right = value.partition("=")
        if not equals or not left.strip():
            raise InputError(f"{flag} takes {form}, not {value!r}.")
        pairs.setdefault(left.strip(), []).append(right.strip())
    return pairs
