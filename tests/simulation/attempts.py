"""Plays a seed in a folder of its own, and shrinks the script of one that fails."""

import tempfile
import traceback
from collections import Counter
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
            return (f"{place.name}:{place.lineno}", repr(error)[:900]), Counter(), Counter()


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
