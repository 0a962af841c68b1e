"""A fixture of `support` is seen by every test once any file has loaded it."""

import re
from collections import Counter
from pathlib import Path

FOLDER = Path(__file__).parents[1]


def test_no_two_shared_fixtures_have_one_name():
    text = "".join(path.read_text() for path in [FOLDER / "conftest.py", *FOLDER.glob("support/*.py")])
    names = Counter(re.findall(r"^@pytest\.fixture.*\ndef (\w+)", text, re.MULTILINE))
    assert "agent" in names and [name for name, count in names.items() if count > 1] == []
