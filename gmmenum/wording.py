"""Small pieces of English."""

from collections.abc import Sequence


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def classes(count: int) -> str:
    return counted(count, "class", "classes")
