"""A peer in a process of its own, so that each has its own allocator and environment."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import cast

from .engines.base import Answer, Engine, LocalEngine
from .engines.query import Query

# The worker process's one engine.
engine: Engine


class Worker:
    def __init__(self, name: str, cores: int, environment: dict[str, str] | None = None) -> None:
        self.name = name
        self.environment = environment or {}
        self.process = ProcessPoolExecutor(1, get_context("spawn"))
        self.version = self.process.submit(start, name, cores, self.environment).result()

    def time(self, query: Query, task: str, config: str) -> tuple[float, Answer]:
        return self.process.submit(time_once, query, task, config).result()

    def close(self) -> None:
        self.process.shutdown()


def load_all(workers: list[Worker], query: Query) -> None:
    for loading in [worker.process.submit(load, query) for worker in workers]:
        loading.result()


def start(name: str, cores: int, environment: dict[str, str]) -> str:
    global engine
    os.environ.update(environment)
    engine = import_module(f".engines.{name}", __package__).Peer(cores)
    return str(engine.version)


def load(query: Query) -> None:
    engine.load(query)


def time_once(query: Query, task: str, config: str) -> tuple[float, Answer]:
    """`task` names a method of the engine. Materialised rows are aggregated after the timer."""
    start = time.perf_counter()
    outcome = getattr(engine, task)(query, config)
    elapsed = time.perf_counter() - start
    if task == "materialise":
        outcome = cast(LocalEngine, engine).consume(query, outcome)
    return elapsed, outcome
