"""The reports in reports/, over a wholesaler's orders: on Parquet, and on CSV."""

import re
from pathlib import Path

from . import data, engines
from .engines import Bench, Table

TABLES = {
    "customers": """
        SELECT n AS customer_id, word(n, 1) || ' ' || word(n, 3) || ' ' || n AS customer,
               ['North', 'South', 'East', 'West', 'Abroad'][skewed(n, 5, 5) + 1] AS region,
               DATE '2018-01-01' + pick(n, 6, 2900)::INTEGER AS joined
        FROM range(400_000) t(n)""",
    "products": """
        SELECT n AS product_id, word(n, 7) || ' ' || word(n, 9) || ' blend' AS product, word(n % 40, 11) AS category,
               money(n, 13, 40) AS cost
        FROM range(100_000) t(n)""",
    "orders": """
        SELECT n AS order_id, skewed(n, 14, 400_000) AS buyer,
               DATE '2022-01-01' + (n // 2000 + pick(n, 15, 30))::INTEGER AS placed,
               ['web', 'phone', 'sales visit', 'standing order'][skewed(n, 16, 4) + 1] AS channel,
               CASE WHEN pick(n, 17, 3) = 0 THEN 'leave at ' || word(n, 18) || ' house, ' || word(n, 20) END AS note
        FROM range(3_000_000) t(n)""",
    "lines": """
        SELECT n // 4 AS line_order, skewed(n, 22, 100_000) AS line_product, (1 + pick(n, 23, 40))::INTEGER AS quantity,
               money(n, 24, 90) AS price, (pick(n, 25, 11) / 100)::DECIMAL(3, 2) AS discount,
               DATE '2022-01-01' + (n // 8000 + pick(n, 26, 400))::INTEGER AS delivered,
               ['van', 'post', 'courier', 'pallet', 'collected'][pick(n, 27, 5) + 1] AS carrier,
               pick(n, 28, 100_000) / 1e3 AS weight
        FROM range(12_000_000) t(n)""",
}


def measure(bench: Bench) -> None:
    for extension, title in [("parquet", "Parquet"), ("csv", "CSV")]:
        tables = [
            Table(name, data.table(bench.folder / name, query, extension), extension, data.columns(query))
            for name, query in TABLES.items()
        ]
        statistics = bench.folder / "statistics.json"
        bench.planc("analyze", *engines.table_flags(tables), "-o", statistics)
        engines.heading(f"Report on {title}")
        ratios = []
        for source in sorted((Path(__file__).parent / "reports").glob("*.sql")):
            if bench.only not in source.stem:
                continue
            sql = source.read_text()
            read = [table for table in tables if re.search(rf"\b{table.name}\b", sql)]
            ratios.append(engines.query(bench, source.stem.replace("_", " "), sql, read, "--stats", statistics))
        engines.summary("geometric mean", ratios)
