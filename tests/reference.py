"""Reference material that lives beside the checkout: recorded exchanges and data sets."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("LORE_TEST_SHARED", ROOT.parent / "shared"))


def shared(relative):
    """The path of a reference file. Without it a test skips, except in CI, where it fails."""
    path = SHARED / relative
    if not path.exists():
        reason = f"reference data not found: {path} (set LORE_TEST_SHARED to its folder)"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
    return path
