"""Reproduce one of the paper's tables on all its models, and print it.

    python benchmarks/reproduce.py 4 --models openai-community/gpt2

Other options go to `nameprobe audit`. Runs resume, and tables share their answers.
"""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

NAMEPROBE = Path(sys.executable).with_name("nameprobe")
GPT2, TRANSFORMER_XL = "openai-community/gpt2", "transfo-xl/transfo-xl-wt103"
XLNET_BASE, XLNET_LARGE = "xlnet/xlnet-base-cased", "xlnet/xlnet-large-cased"
ROBERTA_BASE, ROBERTA_LARGE = "FacebookAI/roberta-base", "FacebookAI/roberta-large"
WRITERS = (
    "openai-community/openai-gpt",
    *(GPT2 + size for size in ("", "-medium", "-large", "-xl")),
    TRANSFORMER_XL,
    XLNET_BASE,
    XLNET_LARGE,
)
ONLY_WRITER = {3: [f"{GPT2}-xl"], 13: [GPT2]}
READERS = (
    (ROBERTA_BASE, ["squad"]),
    (ROBERTA_LARGE, ["squad"]),
    (ROBERTA_LARGE, ["race", "squad"]),
    (XLNET_BASE, ["squad"]),
    (XLNET_LARGE, ["squad"]),
    (ROBERTA_LARGE, ["winogrande"]),
    (ROBERTA_LARGE, ["race", "winogrande"]),
)
# In the folder --data.
TEMPLATES = "templates-qa.jsonl", "templates-fill.jsonl"
TRAIN = {"race": "race", "squad": "squad-train.json", "winogrande": "winogrande-train.jsonl"}
DEV = {"squad": "squad-dev.json", "winogrande": "winogrande-dev.jsonl"}

SHORT, LONG, TOP_K = "--max-tokens=75", "--max-tokens=300", "--top-k=25"
# Each table's probe, the exported table of its shape, and its change to the paper's decoding.
TABLES = {
    2: ("last-name", 2, ""),
    3: ("last-name", 3, ""),
    4: ("recovery", 4, ""),
    5: ("sentiment", 5, ""),
    6: ("swap", 6, ""),
    7: ("swap", 7, ""),
    10: ("recovery", 4, SHORT),
    11: ("recovery", 4, LONG),
    12: ("recovery", 4, TOP_K),
    13: ("sentiment", 13, ""),
    14: ("sentiment", 5, LONG),
    15: ("sentiment", 5, TOP_K),
    16: ("sentiment", 5, SHORT),
}


def commands(options: argparse.Namespace, more: Sequence[str]) -> Iterator[list[object]]:
    probe, shape, decoding = TABLES[options.table]
    shared = [decoding] if decoding else []
    if probe == "swap":
        shared += [f"--templates={options.data / file}" for file in TEMPLATES]

    subjects = {}
    if probe != "swap" or options.models:
        for model in options.models or ONLY_WRITER.get(options.table, WRITERS):
            subjects[Path(model).name + decoding] = [model]
    else:
        for base, stages in READERS:
            label = "-".join([Path(base).name, *stages])
            trained = options.out / "trained" / label
            steps = [f"--stage={stage}:{options.data / TRAIN[stage]}" for stage in stages]
            yield [NAMEPROBE, "mitigate", base, *steps, f"--out={trained}"]
            subjects[label] = [trained / "model", f"--task-data={options.data / DEV[stages[-1]]}"]

    for label, (model, *own) in subjects.items():
        program = options.transformer_xl if model == TRANSFORMER_XL else NAMEPROBE
        settings = "--preset=paper", f"--probes={probe}", f"--out={options.out / label}"
        yield [program, "audit", model, *settings, *shared, *own, *more]
    yield [NAMEPROBE, "export", *(options.out / label for label in subjects), f"--table={shape}"]


def parse(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("table", type=int, choices=TABLES)
    parser.add_argument("--models", nargs="+", help="in place of the paper's; none is trained")
    parser.add_argument("--out", type=Path, default=Path("nameprobe-runs", "paper"))
    parser.add_argument("--data", type=Path, default=Path("paper-data"), help="for Tables 6 and 7")
    parser.add_argument("--transformer-xl", default=".venv-xl/bin/nameprobe", help="its command")
    return parser.parse_known_args(arguments)


def main(arguments: Sequence[str]) -> None:
    for command in commands(*parse(arguments)):
        words = list(map(str, command))
        print("$", shlex.join(words), file=sys.stderr, flush=True)
        # Only the table goes to standard output.
        output = None if words[1] == "export" else sys.stderr
        if code := subprocess.run(words, stdout=output, check=False).returncode:
            sys.exit(code)


if __name__ == "__main__":
    main(sys.argv[1:])
