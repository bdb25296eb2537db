"""Time the whole `hanria-site check` process on generated repositories of increasing size."""

import argparse
import random
import resource
import string
import subprocess
import sys
import tempfile
from pathlib import Path

FILE_AND_FACT_COUNTS = ((500, 1), (500, 200), (5_000, 200), (50_000, 200))


def create_repository(root: Path, file_count: int, fact_count: int) -> int:
    """Write 3 kB documents that each name one fact. Return how many have its previous value."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5_000)]
    subjects, filler_words = words[:fact_count], words[200:]
    paragraphs = [" ".join(rng.choices(filler_words, k=60)) + "." for _ in range(500)]
    entries = (
        f"  {name}: {{value: 10 min, previous: [5 min], names: [{name} timeout]}}\n"
        for name in subjects
    )
    (root / "facts.yaml").write_text("track:\n" + "".join(entries))
    for index in range(file_count):
        path = root / f"docs/section{index // 100}/page{index % 100}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        sentence = f"The {rng.choice(subjects)} timeout is {10 if index % 100 else 5} min."
        path.write_text("\n\n".join(["# Title", *rng.choices(paragraphs, k=6), sentence]))
    subprocess.run(["git", "init", "-q", root], check=True)
    return file_count // 100


def measure_cpu_seconds(root: Path, expected_count: int) -> float:
    """Run `check` in `root`, verify its finding count, and return its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(sys.executable).with_name("hanria-site"), "check", "--root", root]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if (count := output.count("[stale-value]")) != expected_count:
        sys.exit(f"Expected {expected_count} findings, got {count}.")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    """Print the best of three runs for each size."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    for file_count, fact_count in FILE_AND_FACT_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            root = Path(directory)
            expected_count = create_repository(root, file_count, fact_count)
            seconds = min(measure_cpu_seconds(root, expected_count) for _ in range(3))
        print(f"check, {file_count:,} files, {fact_count} facts: {seconds:.2f} s of CPU")


if __name__ == "__main__":
    main()
