"""Keeping a library's warnings back while evidraft calls it, and no longer."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def silenced(message: str = "", module: str = "") -> Iterator[None]:
    """Both are patterns. Unlike `warnings.catch_warnings`, this may overlap in several threads."""
    filters: Any = warnings.filters
    entry = ("ignore", re.compile(message), Warning, re.compile(module), 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        filters.remove(entry)
