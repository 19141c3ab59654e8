import os

import pyspark
from pyspark.sql import SparkSession

from .base import Answer, Engine
from .query import Query

HINTS = {
    "broadcast": "BROADCAST",
    "shuffle-hash": "SHUFFLE_HASH",
    "sort-merge": "MERGE",
    "salted": "MERGE",
}
SALTS = 10
PARTITIONS_PER_CORE = 3
# Enough rows for the JVM to compile each strategy's code before it is timed.
WARM_UP_ROWS = {"l": 1_000_000, "r": 10_000}
LOOPBACK = "127.0.0.1"


class Peer(Engine):
    """A configuration is a strategy, by joinlab's name for it."""

    version = pyspark.__version__

    def __init__(self, cores: int) -> None:
        super().__init__(cores)
        os.environ["SPARK_LOCAL_IP"] = LOOPBACK
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        settings = {
            "spark.master": f"local[{cores}]",
            "spark.driver.bindAddress": LOOPBACK,
            "spark.driver.host": LOOPBACK,
            "spark.driver.memory": f"{memory // 3 >> 20}m",
            "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:+UseTransparentHugePages",
            "spark.log.level": "ERROR",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            # On one machine, compression costs time and saves none.
            "spark.broadcast.compress": "false",
            "spark.shuffle.compress": "false",
            "spark.sql.inMemoryColumnarStorage.compressed": "false",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.ansi.enabled": "false",
            "spark.sql.shuffle.partitions": str(PARTITIONS_PER_CORE * cores),
        }
        self.session = SparkSession.builder.config(map=dict(settings)).getOrCreate()
        self.is_warm = False

    def load(self, query: Query) -> None:
        if not self.is_warm:
            self.cache(query, WARM_UP_ROWS)
            for strategy in HINTS:
                self.checksum(query, strategy)
            self.is_warm = True
        self.cache(query, {})

    def cache(self, query: Query, limits: dict[str, int]) -> None:
        self.session.catalog.clearCache()
        for side, path in query.paths.items():
            table = self.session.read.parquet(path).select(query.carried(side))
            table = table.limit(limits[side]) if side in limits else table
            table.cache().count()
            table.createOrReplaceTempView(side)

    def checksum(self, query: Query, config: str) -> Answer:
        rows = query.join_sql("LEFT {} JOIN".format, hint=f"/*+ {HINTS[config]}(r) */")
        if config == "salted":
            rows = f"""
                WITH l AS (SELECT *, CAST(rand(42) * {SALTS} AS int) AS salt FROM l),
                     r AS (SELECT *, explode(sequence(0, {SALTS - 1})) AS salt FROM r)
                {rows} AND l.salt = r.salt"""
        [(count, total)] = self.session.sql(query.aggregate_sql(rows, "octet_length")).collect()
        return count, total
