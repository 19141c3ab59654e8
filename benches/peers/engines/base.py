"""What the worker asks of a peer."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from .query import Query

# The rows of the join, and the aggregate over them.
Answer = tuple[int, int]


class Engine(ABC):
    version: ClassVar[str]

    def __init__(self, cores: int) -> None:
        self.cores = cores

    @abstractmethod
    def load(self, query: Query) -> None:
        """Reads the carried columns into the engine's own memory, in place of the last tables."""

    @abstractmethod
    def checksum(self, query: Query, config: str) -> Answer:
        """Joins the loaded tables into the aggregate."""


class LocalEngine(Engine):
    """A peer that also runs the materialised and the Parquet races."""

    @abstractmethod
    def files(self, query: Query, config: str) -> Answer:
        """As `checksum`, but from the Parquet files."""

    @abstractmethod
    def materialise(self, query: Query, config: str) -> Any:
        """Joins the loaded tables into a table of the engine's own kind."""

    @abstractmethod
    def consume(self, query: Query, rows: Any) -> Answer:
        """Aggregates what `materialise` returned, and frees it."""
