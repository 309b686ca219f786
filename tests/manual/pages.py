"""The README and the docs, as tests read them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "models/README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def code_blocks(page, *languages):
    """Each block's language and text."""
    return [block for block in CODE_BLOCK.findall(page.read_text()) if block[0] in languages]


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")


CERTIFICATE_RECIPE = code_blocks(ROOT / "docs/reference/operations.md", "sh")[0][1]
