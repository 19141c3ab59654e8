import operator
from functools import reduce
from typing import Any, cast

import polars as pl

from .base import Answer, LocalEngine
from .query import DOUBLE_SCALE, Column, Query


class Peer(LocalEngine):
    """A configuration is the name of one of its engines."""

    version = pl.__version__

    def load(self, query: Query) -> None:
        self.tables = {
            side: pl.read_parquet(path, columns=query.carried(side)).rechunk().lazy()
            for side, path in query.paths.items()
        }

    def checksum(self, query: Query, config: str) -> Answer:
        return aggregate(query, join(query, self.tables), config)

    def files(self, query: Query, config: str) -> Answer:
        tables = {side: pl.scan_parquet(path) for side, path in query.paths.items()}
        return aggregate(query, join(query, tables), config)

    def materialise(self, query: Query, config: str) -> pl.DataFrame:
        return collect(join(query, self.tables), config)

    def consume(self, query: Query, rows: pl.DataFrame) -> Answer:
        return aggregate(query, rows.lazy(), "streaming")


def join(query: Query, tables: dict[str, pl.LazyFrame]) -> pl.LazyFrame:
    return tables["l"].join(tables["r"], on=query.on, how=cast(Any, query.how)).select(query.select)


def aggregate(query: Query, rows: pl.LazyFrame, engine: str) -> Answer:
    value = reduce(operator.xor, map(term, query.columns))
    count, total = collect(rows.select(pl.len(), value.sum()), engine).row(0)
    return count, total


def collect(frame: pl.LazyFrame, engine: str) -> pl.DataFrame:
    return frame.collect(engine=cast(Any, engine))


def term(column: Column) -> pl.Expr:
    value = pl.col(column.name)
    if column.type == "string":
        value = value.str.len_bytes()
    elif column.type == "double":
        value = (value * DOUBLE_SCALE).floor()
    value = value.cast(pl.Int64)
    return value.fill_null(0) if column.nullable else value
