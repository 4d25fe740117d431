"""The numbers that the sandbox enforces. They are read on every request, so may change mid-test."""

from dataclasses import dataclass


@dataclass(slots=True)
class Behaviour:
    query_lag_s: float = 2.0
    result_cap: int = 10_000
    max_page_size: int = 100
    requests_per_minute: int | None = 180
    workspace_requests_per_minute: int | None = None
    block_limit: int | None = None
    cursor_lifetime_s: float = 600.0
    markdown_block_cap: int = 20_000
    row_limit: int = 250_000
    queries_per_second: int | None = None
    search_miss_rate: float = 0.0
