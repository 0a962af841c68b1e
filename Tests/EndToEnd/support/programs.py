"""Where the built programs and the public test data are."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("THUMBLATCH_BIN", ROOT / ".build" / "debug"))


def public_data(part):
    """A path under THUMBLATCH_TEST_DATA; the test is skipped without it."""
    root = os.environ.get("THUMBLATCH_TEST_DATA")
    if not root or not (Path(root) / part).exists():
        pytest.skip(f"needs {part} under THUMBLATCH_TEST_DATA")
    return Path(root) / part
