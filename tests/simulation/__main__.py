"""`python -m tests.simulation [FIRST] [COUNT]` plays more seeds, and shrinks each that fails."""

import argparse
import gc
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.simulation.world import play, script_for

# Memory-backed where there is such a folder: the disk's flushes are not what is being tested.
_SCRATCH = "/dev/shm" if Path("/dev/shm").is_dir() else None


def attempt(seed, script=None):
    with tempfile.TemporaryDirectory(dir=_SCRATCH) as folder:
        try:
            return None, *play(Path(folder), seed, script)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return (f"{place.name}:{place.lineno}", repr(error)[:600]), Counter(), Counter()


def shrink(seed):
    """The shortest script found that still fails in the same place."""
    script = script_for(seed)
    (place, _), *_ = attempt(seed, script)
    size = len(script) // 2
    while size:
        for start in reversed(range(0, len(script), size)):
            shorter = script[:start] + script[start + size :]
            if (failure := attempt(seed, shorter)[0]) and failure[0] == place:
                script = shorter
        size //= 2
    return script


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=1_000)
    parser.add_argument("count", type=int, nargs="?", default=2_000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--no-shrink", action="store_true")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    happened, limits, failed = Counter(), Counter(), []
    with ProcessPoolExecutor(args.jobs, initializer=gc.freeze) as pool:
        for seed, (failure, events, met) in zip(seeds, pool.map(attempt, seeds), strict=True):
            happened, limits = happened + events, limits + met
            if (seed - args.first + 1) % 100 == 0:
                print(f"{seed - args.first + 1} played", flush=True)
            if failure:
                failed.append(seed)
                print(f"seed {seed} fails at {failure[0]}: {failure[1]}", flush=True)
        for seed in [] if args.no_shrink else failed[:3]:
            print(f"seed {seed} shrinks to {shrink(seed)}", flush=True)
    print(f"{len(seeds) - len(failed)} of {len(seeds)} seeds pass.")
    for title, counts in (("What happened", happened), ("Stated limits that were met", limits)):
        print(f"{title}:", *(f"\n{count:>8g}  {name}" for name, count in sorted(counts.items())))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
