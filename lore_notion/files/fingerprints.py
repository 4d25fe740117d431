"""Fingerprints of runs of lines, by which a run can be found again without keeping its text."""

import hashlib
import os
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

LARGEST_FILE_BYTES = 5_000_000

_MODULUS = 2**61 - 1
_BASE = 1_000_003_777_216_131
_DIGITS = 10


class FileLines:
    """Line endings do not count, as git may change them from one machine to the next."""

    def __init__(self, data: bytes) -> None:
        lines = data.removesuffix(b"\n").split(b"\n") if data else []
        digests = (hashlib.blake2b(line.removesuffix(b"\r"), digest_size=8) for line in lines)
        numbers = (int.from_bytes(digest.digest()) for digest in digests)
        self._sums = [*accumulate(numbers, lambda a, b: (a * _BASE + b) % _MODULUS, initial=0)]
        self._places: dict[tuple[str, int], list[int]] = {}
        self.count = len(lines)

    def fingerprint(self, first: int, last: int) -> str:
        """Of the lines from `first` to `last`, counting from 1."""
        shift = pow(_BASE, last - first + 1, _MODULUS)
        number = (self._sums[last] - self._sums[first - 1] * shift) % _MODULUS
        return f"{number % 16**_DIGITS:0{_DIGITS}x}"

    def places(self, fingerprint: str, length: int) -> list[int]:
        """The first line of each run of that length that has this fingerprint."""
        if (fingerprint, length) not in self._places:
            sums, shift, wanted = self._sums, pow(_BASE, length, _MODULUS), int(fingerprint, 16)
            self._places[fingerprint, length] = [
                start + 1
                for start in range(self.count - length + 1)
                if (sums[start + length] - sums[start] * shift) % _MODULUS % 16**_DIGITS == wanted
            ]
        return self._places[fingerprint, length]


def file_lines(path: Path, status: os.stat_result) -> FileLines | None:
    """None if it is too large, or cannot be read."""
    if status.st_size > LARGEST_FILE_BYTES:
        return None
    return _read(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(256)
def _read(path: Path, version: object) -> FileLines | None:
    try:
        return FileLines(path.read_bytes())
    except OSError:
        return None
