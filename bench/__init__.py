"""Times planrun beside DuckDB and Polars, on data that it generates."""
