"""Text as people read it."""

import re
from collections.abc import Mapping
from typing import Any

_DIGITS = re.compile(r"(\d{1,9})")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def printable(text: str) -> str:
    """With control characters and undecodable bytes escaped, for terminals and for JSON."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def natural_key(name: str) -> tuple[str | int, ...]:
    """Puts 2 before 10, and makes 02 equal to 2."""
    return tuple(int(part) if odd % 2 else part for odd, part in enumerate(_DIGITS.split(name)))


def listed(points: list[int]) -> str:
    return ", ".join(map(str, points[:20])) + (", ..." if len(points) > 20 else "")


def noun_of(metadata: Mapping[str, Any]) -> str:
    """What a model's scheme calls the thing that it aligns. Models of 0.2.0 do not say."""
    scheme = metadata.get("scheme") or {}
    return printable(
        str(scheme.get("noun") or ("face" if scheme.get("name") == "ibug-68" else "shape"))
    )
