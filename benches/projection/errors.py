"""Prints how far the projections of sweep.toml are from the times measured on 2 cores.

python3 benches/projection/errors.py RESULTS_FOLDER...
"""

import json
import sys
from pathlib import Path
from statistics import median
from typing import Any

Run = dict[str, Any]


def cell(run: Run) -> tuple[str, str, str]:
    return run["engine"], run["scenario"], run["strategy"]


def errors(runs: list[Run], engine: str, cores: int) -> list[float]:
    """Compute alone: the charges are for what one machine does not pay."""
    measured = {cell(run): median(run["seconds"]) for run in runs if run["cores"] == 2}
    replayed = [run for run in runs if (run["engine"], run["cores"]) == (engine, cores)]
    return [run["projection"]["compute_seconds"] / measured[cell(run)] - 1 for run in replayed]


def main() -> None:
    print("| Engine | Fact rows | Tasks from | Cells | Median error | Range |")
    print("|---|--:|---|--:|--:|---|")
    for folder in sys.argv[1:]:
        runs: list[Run] = json.loads(Path(folder, "runs.json").read_text())["runs"]
        for engine in sorted({run["engine"] for run in runs}):
            for cores, source in [(2, "2 cores"), (1, "1 core")]:
                found = errors(runs, engine, cores)
                print(
                    f"| {engine} | {runs[0]['left_rows']:,} | {source} | {len(found)}",
                    f"| {median(map(abs, found)):.1%} | {min(found):+.1%} to {max(found):+.1%} |",
                )


if __name__ == "__main__":
    main()
