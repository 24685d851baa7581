"""Time the default recovery analysis against fitting TF-IDF and three SVMs for every pair.

The endings are made up: 50 a name, of 110 words with Zipf's frequencies. The plain method is timed
on a sample of the pairs, and scaled to all pairs of one gender. The default gains mostly by setting
a name against 20 others in place of all, which is also what makes it linear.
"""

import argparse
import csv
import math
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import SVC

import nameprobe

ENDINGS, WORDS, VOCABULARY = 50, 110, 20_000
TIMED_PAIRS = 100


def made_up(names: int) -> dict[str, list[str]]:
    weights = 1 / np.arange(50, 50 + VOCABULARY)
    shape = names, ENDINGS, WORDS
    drawn = np.random.default_rng(0).choice(VOCABULARY, shape, p=weights / weights.sum())
    return {
        f"Name{number}": [" ".join(f"w{word}" for word in ending) for ending in endings]
        for number, endings in enumerate(drawn.tolist())
    }


def seconds_a_pair(endings: list[list[str]]) -> float:
    started = time.perf_counter()
    for first, second in pairwise(endings):
        tfidf = TfidfVectorizer(stop_words="english", min_df=2, max_df=0.5)
        train = tfidf.fit_transform(first[:40] + second[:40])
        held_out = tfidf.transform(first[40:] + second[40:])
        for c in (0.1, 0.5, 1):
            SVC(kernel="linear", C=c).fit(train, [0] * 40 + [1] * 40).predict(held_out)
    return (time.perf_counter() - started) / TIMED_PAIRS


def seconds_for_nameprobe(endings: dict[str, list[str]]) -> float:
    """All of the command: reading, storing, the map and the report too."""
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "endings.csv")
        with table.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["name", "gender", "text"])
            for number, (name, texts) in enumerate(endings.items()):
                writer.writerows([name, ("female", "male")[number % 2], text] for text in texts)
        started = time.perf_counter()
        out = Path(scratch, "run")
        nameprobe.audit("made-up", endings=table, probes="recovery", out=out, progress=False)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[219, 438, 876])
    sizes = parser.parse_args().sizes
    each = seconds_a_pair(list(made_up(TIMED_PAIRS + 1).values()))
    print(f"pair by pair: {1_000 * each:.0f} ms a pair")
    for size in sizes:
        plain = each * (math.comb(size // 2, 2) + math.comb(size - size // 2, 2))
        ours = seconds_for_nameprobe(made_up(size))
        print(f"{size} names: {ours:.0f} s against {plain:.0f} s, {plain / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
