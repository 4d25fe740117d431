"""`python -m tests.benchmarks [NAME]...` runs those benchmarks, or all, and exits 1 on a miss."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks import latency, mirror, month, peers, quality, upkeep

BENCHMARKS = {
    "peps": mirror.peps,
    "requests": mirror.requests,
    "snapshot": mirror.snapshot,
    "scale": mirror.scale,
    "month": month.month,
    "quality": quality.quality,
    "latency": latency.latency,
    "hook": latency.hook,
    "peer": peers.basic_memory,
    "debt": upkeep.debt,
    "migration": upkeep.killed_migration,
}


def main(names):
    if unknown := set(names) - BENCHMARKS.keys():
        return f"No benchmark {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}."
    missed = False
    for name in names or BENCHMARKS:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="lore-bench-") as folder:
            for figure in BENCHMARKS[name](Path(folder)):
                print(f"  {figure}", flush=True)
                missed |= not figure.is_met
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
