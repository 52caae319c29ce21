"""Case tables and keyword tables."""

from evidraft.formats.tables.cases import read_cases, split_named
from evidraft.formats.tables.keywords import read_keywords, write_keywords, write_proposal

__all__ = ["read_cases", "read_keywords", "split_named", "write_keywords", "write_proposal"]
