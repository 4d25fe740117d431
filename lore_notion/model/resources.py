"""Finds the data files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def resource_path(relative: str) -> Path:
    """`schemas/…` or `fixtures/demo/…`: beside the package in a checkout, inside it in a wheel."""
    packaged = _PACKAGE / "_data" / relative
    return packaged if packaged.exists() else _PACKAGE.parent / relative
