"""Text as lower-case tokens that remember where they stood."""

import re
from typing import NamedTuple

# A hyphen separates words as a space does. A line break ends a sentence only where a new one visibly starts.
_TOKEN = re.compile(r"\d+(?:\.\d+)+|\w+|(?<![.!?])\n(?=[ \t]*[A-Z•*-])|[^\w\s\-‐‑–]")  # noqa: RUF001

Words = tuple[str, ...]


class Token(NamedTuple):
    word: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    return [Token(_word(m[0]), *m.span()) for m in _TOKEN.finditer(text)]


def words_of(text: str) -> Words:
    return tuple(map(_word, _TOKEN.findall(text)))


def _word(written: str) -> str:
    return "." if written == "\n" else written.casefold()
