"""Reference material that lives beside the checkout: recorded exchanges and data sets."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("LORE_TEST_SHARED", ROOT.parent / "shared"))
LAST_RELEASE = "1e09c8d"


def shared(relative):
    """The path of a reference file. Without it a test skips, except in CI, where it fails."""
    path = SHARED / relative
    if not path.exists():
        reason = f"reference data not found: {path} (set LORE_TEST_SHARED to its folder)"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
    return path


def last_release(folder):
    """Unpacks the last release's code from git. Without the history a test skips, except in CI."""
    command = ["git", "archive", LAST_RELEASE, "lore_notion", "schemas", "fixtures/demo"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no commit {LAST_RELEASE} here")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
