"""`python -m tests.simulation [FIRST] [COUNT]` plays more seeds, and shrinks each that fails."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation import shortcuts
from tests.simulation.attempts import attempt, shrink


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=1_000)
    parser.add_argument("count", type=int, nargs="?", default=5_000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--no-shrink", action="store_true")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    happened, limits, failed = Counter(), Counter(), []
    with ProcessPoolExecutor(args.jobs, initializer=shortcuts.take) as pool:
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
