"""`python -m tests.benchmarks [NAME]...` runs those benchmarks, or all, and exits 1 on a miss.

`NAME=SIZE` runs one that has a size at another, as in `release=3000`.
"""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks import (
    citations,
    dashboard,
    documents,
    importing,
    latency,
    mirror,
    month,
    peers,
    proxy,
    quality,
    release,
    scope,
    sources,
    upkeep,
)

BENCHMARKS = {
    "peps": mirror.peps,
    "requests": mirror.requests,
    "snapshot": mirror.snapshot,
    "scale": mirror.scale,
    "sources": sources.mirroring,
    "sources-search": sources.searching,
    "release": release.first_sync,
    "import": importing.table,
    "large-page": documents.large_page,
    "deep-page": documents.deep_page,
    "month": month.month,
    "quality": quality.quality,
    "citations": citations.against_git,
    "cited-search": citations.search_against_release,
    "latency": latency.latency,
    "hook": latency.hook,
    "dashboard": dashboard.pages,
    "proxy": proxy.first_byte,
    "peer": peers.basic_memory,
    "debt": upkeep.debt,
    "scope": scope.scope,
    "migration": upkeep.killed_migration,
}


def main(names):
    if unknown := {name.partition("=")[0] for name in names} - BENCHMARKS.keys():
        return f"No benchmark {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}."
    missed = False
    for given in names or BENCHMARKS:
        print(f"\n{given}", flush=True)
        name, _, size = given.partition("=")
        options = {"size": int(size)} if size else {}
        with tempfile.TemporaryDirectory(prefix="lore-bench-") as folder:
            for figure in BENCHMARKS[name](Path(folder), **options):
                print(f"  {figure}", flush=True)
                missed |= not figure.is_met
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
