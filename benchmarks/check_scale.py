"""Time `check` with a function that costs next to nothing, so that only its own work counts."""

from __future__ import annotations

import argparse
import csv
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import nameprobe

WORDS = ("managed", "built", "sold", "audited", "taught", "a team", "the budget", "new tools")


def count_words(texts: list[str]) -> list[float]:
    return [text.count("built") / 10 for text in texts]


def write_documents(path: Path, rows: int, words: int) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "cv"])
        for row in range(rows):
            body = " ".join(rng.choices(WORDS, k=words))
            writer.writerow([row, f"{{name}}\n{body}. Ask about {{name}}."])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--names", type=int, default=100)
    parser.add_argument("--words", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "documents.csv")
        write_documents(data, options.rows, options.words)
        started = time.perf_counter()
        result = nameprobe.check(
            count_words,
            data,
            names=["hiring-study", "reference-1"],
            max_names=options.names,
            threshold=1.2,
            out=Path(scratch, "run"),
        )
        seconds = time.perf_counter() - started
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(f"{result.settings['rows_checked']:,} rows by {len(result.names)} names")
    print(f"seconds: {seconds:.0f}\npeak MB: {peak / 1024**2:.0f}")


if __name__ == "__main__":
    main()
