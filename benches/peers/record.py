"""The runs so far, saved after each addition in the form that `joinlab report` reads."""

import json
from pathlib import Path
from statistics import median
from typing import Any

from .joinlab import Run

CELL = ["grid", "scenario", "engine", "strategy", "variant", "cores", "partitions", "output"]


class Record:
    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        self.path = path
        self.header = header
        self.runs: list[Run] = []

    def add(self, runs: list[Run]) -> None:
        self.runs = pooled(self.runs + runs)
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps(self.header | {"runs": self.runs}, separators=(",", ":")))
        draft.replace(self.path)


def pooled(runs: list[Run]) -> list[Run]:
    """One run for each cell, with the times of all its turns."""
    cells: dict[str, Run] = {}
    for run in runs:
        cell = json.dumps([run.get(field) for field in CELL])
        cells.setdefault(cell, run | {"seconds": []})["seconds"] += run["seconds"]
    return list(cells.values())


def seconds(run: Run) -> float:
    return float(median(run["seconds"]))
